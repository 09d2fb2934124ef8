"""From texts or lists of tokens to word ids, and the words in the model file."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._runtime.checks import check_choice, check_flag, check_integer
from fastnlpml._runtime.ragged import offsets_from
from fastnlpml._runtime.saving import Record
from fastnlpml.text import Corpus
from fastnlpml.text._codes import TOKENIZERS
from fastnlpml.text._saved import read_strings
from fastnlpml.text._strings import StringTable, spans_of

_ROWS_PER_BLOCK = 1024


class Ranked(NamedTuple):
    """Text i is ``ids[offsets[i]:offsets[i + 1]]``. A rare word has the id ``len(words)``."""

    words: list[str]  # the most frequent first, with ties by code point
    counts: np.ndarray
    ids: np.ndarray  # uint32
    offsets: np.ndarray


def read_corpus(texts: Any, tokenizer: str | None, lowercase: bool, progress: bool) -> Corpus:
    """Strings are tokenised, lists of tokens are not, and a Corpus is taken as it is."""
    check_choice(tokenizer, "tokenizer", TOKENIZERS)
    check_flag(lowercase, "lowercase")
    if isinstance(texts, Corpus):
        return texts
    if isinstance(texts, Iterator):
        head = list(islice(texts, 1))
        texts = chain(head, texts)
    else:
        is_collection = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping)
        head = list(islice(texts, 1)) if is_collection else []
    if head and isinstance(head[0], list | tuple | np.ndarray):
        return _from_token_lists(iter(texts), lowercase)
    return Corpus.from_texts(texts, tokenizer=tokenizer, lowercase=lowercase, progress=progress)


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


def rank_words(corpus: Corpus, min_count: Any) -> Ranked:
    counts = corpus._counts
    n_words = np.count_nonzero(counts >= check_integer(min_count, "min_count", 1))
    order = np.argsort(-counts, kind="stable")[:n_words]
    ranks = np.full(len(counts), n_words, np.uint32)
    ranks[order] = np.arange(n_words)
    words = corpus._words.take(order).to_list()
    return Ranked(words, counts[order], ranks[corpus._ids], corpus._offsets)


def check_enough_words(ranked: Ranked, name: str, wanted: int, min_count: int) -> None:
    if len(ranked.words) < wanted:
        raise ValueError(
            f"{name} is {wanted:,}, but only {len(ranked.words):,} distinct words reach "
            f"min_count={min_count}. Lower {name} or min_count, or pass more text."
        )


def read_words(record: Record) -> tuple[str, ...]:
    words = tuple(read_strings(record.record("words")).to_list())
    record.require(0 < len(set(words)) == len(words), "has no words, or one of them twice")
    return words
