"""How alike the two texts of each pair are."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnlpml._arrays import check_rows
from fastnlpml._checks import check_flag, check_same_length
from fastnlpml._index import unit_length
from fastnlpml._tokens import Unicode, text_list
from fastnlpml.retrieve._kernels import paired_products
from fastnlpml.retrieve._segments import in_blocks
from fastnlpml.text import Corpus, TfidfVectorizer


def similarity(
    texts_a: Iterable[str],
    texts_b: Iterable[str],
    *,
    vectorizer: Any = None,
    progress: bool = False,
) -> NDArray:
    """The cosine of ``texts_a[i]`` and ``texts_b[i]``, for each i. An empty text scores 0.

    Parameters
    ----------
    vectorizer : optional
        Anything fitted whose ``transform`` makes a matrix of texts. By default, the vectors are
        TF-IDF of character 2- and 3-grams within words, with sublinear counts. That was chosen on
        the training and development pairs of the STS Benchmark (Cer and others, 2017). The IDF is
        taken from the texts of this call, so pass a vectorizer to compare scores between calls.
    progress : bool
        Show a progress bar while the default vectorizer reads the texts.

    Examples
    --------
    >>> first = ["A man plays the guitar.", "A man plays the guitar."]
    >>> second = ["The man is playing guitar.", "Stocks fell on Monday."]
    >>> (similarity(first, second) > 0.4).tolist()
    [True, False]
    """
    check_flag(progress, "progress")
    if vectorizer is not None and not hasattr(vectorizer, "transform"):
        raise TypeError(f"vectorizer must be a fitted vectorizer or None; got {vectorizer!r:.60}.")
    first, second = _listed(texts_a, "texts_a"), _listed(texts_b, "texts_b")
    check_same_length(texts_a=len(first), texts_b=len(second))
    texts, scores = first + second, np.zeros(len(first))
    if not any(map(str.strip, texts)):
        return scores
    if vectorizer is None:
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), sublinear_tf=True)
        matrix = characters.fit_transform(Unicode.PINNED.compose(texts), progress=progress)
    else:
        matrix = vectorizer.transform(texts)
    rows = unit_length(check_rows(matrix, None, fitting=True, columns="sorted"))
    if rows.shape[0] != len(texts):
        raise ValueError(f"The vectorizer gave {rows.shape[0]:,} rows for {len(texts):,} texts.")
    work = rows.indptr[: len(first) + 1] + rows.indptr[len(first) :]
    in_blocks(partial(paired_products, rows, scores), work)
    return scores.clip(-1, 1)


def _listed(texts: Any, name: str) -> list[str]:
    if isinstance(texts, Mapping | set | frozenset):
        raise TypeError(f"{name} is a {type(texts).__name__}. Pass a list, in the pairs' order.")
    return list(map(" ".join, texts)) if isinstance(texts, Corpus) else text_list(texts, name)
