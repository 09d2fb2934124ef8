"""From a stream of texts to the hashes of their word n-grams, a block at a time."""

from collections.abc import Callable, Iterator, Sized
from itertools import chain, islice
from typing import Any

import numpy as np

from fastnlpml._checks import check_choice, check_integer
from fastnlpml._threads import Pipeline, progress_bar
from fastnlpml._tokens import (
    MARK,
    ROLE_SHIFT,
    UNSPACED,
    WORDS,
    Analyzer,
    Strings,
    as_arrow,
    check_texts,
    text_blocks,
)
from fastnlpml.curate._kernels import hash_ngrams


class Ngrams:
    def __init__(self, n: Any, tokenizer: Any) -> None:
        self.n = check_integer(n, "ngram", 1, 2**31)
        tokenizer = check_choice(tokenizer, "tokenizer", ("words", "pieces", "whitespace"))
        self.analyzer = Analyzer.named(tokenizer)

    def __call__(self, block: Strings) -> tuple[np.ndarray, np.ndarray]:
        """The hashes, none of which is 0, and where each text's begin."""
        if self.analyzer.cut == WORDS:
            block = _spaced(block, self.analyzer.unicode.table)
        return hash_ngrams(*self.analyzer.scan(block), self.n)


def _spaced(block: Strings, table: np.ndarray) -> Strings:
    """A space after each run of vowel and tone marks in Thai and its kin, which have no spaces.

    The pieces are about as long as words. Single characters would make 13-grams of set phrases.
    """
    data, offsets = block
    # Those with marks begin with one of two bytes, which spares most other texts the rest.
    if not len(starts := np.flatnonzero(data[: offsets[-1]] | 1 == 0xE1)):
        return block
    first, second, third = (data[starts + at].astype(np.int32) for at in range(3))
    codes = (first & 15) << 12 | (second & 63) << 6 | third & 63
    is_unspaced = np.any([(low <= codes) & (codes <= high) for low, high in UNSPACED], axis=0)
    is_mark = table[codes] >> ROLE_SHIFT + 2 * WORDS & 3 == MARK
    cuts = np.setdiff1d(starts[is_unspaced & is_mark] + 3, starts[is_mark], assume_unique=True)
    return Strings(np.insert(data, cuts, ord(" ")), offsets + cuts.searchsorted(offsets, "right"))


def _blocks_of_batches(batches: Any, name: str) -> Iterator[Callable[[], Strings]]:
    first = 0
    for batch in batches:
        yield from text_blocks(batch, name=name, first=first)
        first += len(batch)


def map_texts(
    task: Callable[[Strings], Any], texts: Any, name: str, progress: bool, description: str
) -> Iterator[Any]:
    """``task`` of each block, in order. ``texts`` may also yield whole Arrow arrays of them."""

    def run(encode: Callable[[], Strings]) -> tuple[int, Any]:
        return (block := encode()).size, task(block)

    texts, are_batches = check_texts(texts, name), False
    if isinstance(texts, Iterator):
        head = list(islice(texts, 1))
        texts, are_batches = chain(head, texts), bool(head) and as_arrow(head[0]) is not None
    elif isinstance(texts, list | tuple) and texts:
        are_batches = as_arrow(texts[0]) is not None
    total = len(texts) if isinstance(texts, Sized) and not are_batches else None
    blocks = _blocks_of_batches(texts, name) if are_batches else text_blocks(texts, name=name)
    with progress_bar(progress, description, total) as advance:
        for size, result in Pipeline().map(run, blocks):
            yield result
            advance(size)
