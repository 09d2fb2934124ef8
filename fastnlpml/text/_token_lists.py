"""A Corpus from texts or from lists of tokens, whichever a user has."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from fastnlpml._runtime.checks import check_choice, check_flag
from fastnlpml._runtime.ragged import offsets_from
from fastnlpml.text._codes import TOKENIZERS
from fastnlpml.text._corpus import Corpus
from fastnlpml.text._strings import StringTable, spans_of

_ROWS_PER_BLOCK = 1024


def read_corpus(texts: Any, tokenizer: str | None, lowercase: bool, progress: bool) -> Corpus:
    """Strings are tokenised, lists of tokens are not, and a Corpus is taken as it is."""
    check_choice(tokenizer, "tokenizer", TOKENIZERS)
    check_flag(lowercase, "lowercase")
    if isinstance(texts, Corpus):
        return texts
    is_cut, texts = holds_token_lists(texts)
    if is_cut:
        return _from_token_lists(iter(texts), lowercase)
    return Corpus.from_texts(texts, tokenizer=tokenizer, lowercase=lowercase, progress=progress)


def holds_token_lists(texts: Any) -> tuple[bool, Any]:
    """Whether the first item is a list, and the texts with that item still in them."""
    if isinstance(texts, Iterator):
        head = list(islice(texts, 1))
        texts = chain(head, texts)
    else:
        is_collection = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping)
        head = list(islice(texts, 1)) if is_collection else []
    return bool(head) and isinstance(head[0], list | tuple | np.ndarray), texts


def _from_token_lists(rows: Iterator[Any], lowercase: bool) -> Corpus:
    table, ids = StringTable(), []
    lengths: list[int] = []
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        tokens: list[str] = []
        for row in block:
            is_list = isinstance(row, list | tuple | np.ndarray)
            if not is_list or not all(issubclass(kind, str) for kind in set(map(type, row))):
                raise TypeError(
                    f"Item {len(lengths)} is {row!r:.60}, which is not a list of strings. "
                    "Pass either a string for each item, or a list of tokens for each."
                )
            tokens.extend(map(str.lower, row) if lowercase else row)
            lengths.append(len(row))
        ids.append(table.add(*spans_of(tokens)))
    words = table.strings
    order = words.argsort()
    numbers = np.argsort(order).astype(np.uint32)[np.concatenate(ids)]
    return Corpus._of(words.take(order), numbers, offsets_from(lengths), None, lowercase)
