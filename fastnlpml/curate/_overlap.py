"""The share of each text's n-grams that occur in a reference set."""

from collections.abc import Iterable

import numpy as np

from fastnlpml._arrays import joined
from fastnlpml._threads import check_interrupt
from fastnlpml._tokens import Strings, check_texts
from fastnlpml.curate._kernels import KeySet, link_keys, shares_known
from fastnlpml.curate._ngrams import Ngrams, map_texts

_MAX_NGRAMS = 2**32 - 1
_KEYS_PER_CELL = 4  # at which the filter lets through about 1 unknown n-gram in 200
_KEYS_PER_STEP = 1 << 20


def overlap(
    texts: Iterable[str],
    reference: Iterable[str],
    *,
    ngram: int = 13,
    tokenizer: str = "words",
    progress: bool = False,
) -> np.ndarray:
    """For each text, the share of its lower-cased word n-grams that occur in any reference text.

    An n-gram counts as often as the text has it, and a text with fewer than ``ngram`` words gets 0.
    Both sets are read once. Only the reference is held, at 15 to 25 bytes a word.

    Parameters
    ----------
    texts, reference : iterable of str
        Or an iterator of Arrow arrays of them, such as a column's batches.
    tokenizer : {"words", "pieces", "whitespace"}
        As for the vectorizers. "words" ignores punctuation, and here also cuts Thai and its kin.

    Examples
    --------
    >>> overlap(["The late bus left.", "fresh bread"], ["a late bus left"], ngram=2).round(2)
    array([0.67, 0.  ])
    """
    ngrams = Ngrams(ngram, tokenizer)
    check_texts(texts)

    def hashes(block: Strings) -> np.ndarray:
        return ngrams(block)[0].copy()  # without the spare room

    blocks = map_texts(hashes, reference, "reference", progress, "Hashing texts")
    keys = joined([np.zeros(0, np.uint64), *blocks])
    if len(keys) > _MAX_NGRAMS:
        raise ValueError(f"reference has over {_MAX_NGRAMS:,} n-grams. Pass a part at a time.")
    n_cells = 1 + len(keys) // _KEYS_PER_CELL
    links, heads = np.zeros(len(keys), np.uint32), np.zeros(n_cells, np.uint32)
    known = KeySet(keys, links, heads, np.zeros(n_cells, np.uint64))
    for first in range(0, len(keys), _KEYS_PER_STEP):
        check_interrupt()
        link_keys(known, first, min(first + _KEYS_PER_STEP, len(keys)))

    def shares(block: Strings) -> np.ndarray:
        return shares_known(known, *ngrams(block))

    return np.concatenate([[], *map_texts(shares, texts, "texts", progress, "Matching texts")])
