"""Texts that have been cut into tokens, and kept as ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fastnlpml._arrays import offsets_from, take_rows
from fastnlpml._threads import map_blocks, ranges_by_size
from fastnlpml._tokens.analyzer import Analyzer, Block, Tokenised, Tokens
from fastnlpml._tokens.builder import VocabularyBuilder
from fastnlpml._tokens.kernels.rows import renumber
from fastnlpml._tokens.strings import Strings
from fastnlpml._tokens.token_lists import sentence_blocks

_TOKENS_PER_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class TokenIds:
    """Text i is the ``words`` numbered ``ids[offsets[i]:offsets[i + 1]]``.

    The words are sorted. Some texts taken from others share their words, and may not use them all.
    """

    words: Strings
    ids: np.ndarray  # uint32
    offsets: np.ndarray

    @classmethod
    def read(
        cls, texts: Any, analyzer: Analyzer, progress: bool = False, name: str = "texts"
    ) -> "TokenIds":
        """Strings are tokenised, lists of tokens are not, and a Corpus gives its own arrays."""
        if isinstance(texts, Tokenised):
            return texts._tokens
        return cls.of_blocks(sentence_blocks(texts, analyzer, name), progress)

    @classmethod
    def of_blocks(cls, source: Iterator[Block], progress: bool = False) -> Self:
        builder = VocabularyBuilder(Analyzer(), with_frequencies=False)
        blocks = list(builder.read_blocks(source, progress))
        (terms, _, _), numbers = builder.finish()
        map_blocks(lambda rows: renumber(rows.terms, numbers), blocks)
        ids = np.concatenate([np.empty(0, np.uint32), *(rows.terms for rows in blocks)])
        lengths = np.concatenate([np.empty(0, np.int64), *(np.diff(b.offsets) for b in blocks)])
        return cls(terms.tokens.take(np.argsort(terms.token_nodes)), ids, offsets_from(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        counts, step = np.zeros(self.words.size, np.int64), max(1 << 22, self.words.size)
        for first in range(0, len(self.ids), step):  # bincount copies its input to int64
            counts += np.bincount(self.ids[first : first + step], minlength=len(counts))
        return counts

    def take(self, rows: Any) -> "TokenIds":
        """Some of the texts. As in NumPy, a run of them is a view."""
        if isinstance(rows, slice) and (run := range(len(self))[rows]) and run.step == 1:
            offsets = self.offsets[run.start : run.stop + 1]
            return TokenIds(self.words, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
        return TokenIds(self.words, *take_rows(self.offsets, rows, self.ids))

    def blocks(self) -> Iterator[Block]:
        spans = self.words.spans()

        def tokens(first: int, last: int) -> Tokens:
            part = self.take(slice(first, last))
            return Tokens(self.words.data, spans.take(part.ids, axis=0), part.offsets)

        return (partial(tokens, *rows) for rows in ranges_by_size(self.offsets, _TOKENS_PER_BLOCK))
