"""How often whole words are linked, and the translations that follow from that."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_from, row_numbers
from fastnlpml._storage import Record
from fastnlpml._tokens import Strings, TokenIds, read_strings, strings_state
from fastnlpml.align._bitext import SIDES, Bitext
from fastnlpml.align._kernels import SOURCE, TARGET
from fastnlpml.align._table import MIN_COUNT


class Lexicon(NamedTuple):
    """Source word w is linked to ``targets[starts[w]:starts[w + 1]]``, so often for each side."""

    words: Sequence[Strings]
    starts: np.ndarray
    targets: np.ndarray
    counts: np.ndarray

    def translations(self, side: int, least: float) -> dict[str, list[tuple[str, float]]]:
        ends = row_numbers(self.starts), self.targets
        words, translations, counts = ends[side], ends[1 - side], self.counts[:, side]
        shares = counts / np.bincount(words, counts).clip(np.finfo(float).tiny)[words]
        kept = np.flatnonzero(shares >= least)
        kept = kept[np.lexsort((-shares[kept], words[kept]))]
        given, generated = (self.words[s].to_list() for s in (side, 1 - side))
        lexicon: dict[str, list[tuple[str, float]]] = {}
        columns = (column[kept].tolist() for column in (words, translations, shares))
        for word, translation, share in zip(*columns, strict=True):
            lexicon.setdefault(given[word], []).append((generated[translation], share))
        return lexicon

    def state(self) -> dict[str, Any]:
        words = dict(zip(SIDES, map(strings_state, self.words), strict=True))
        return words | {"starts": self.starts, "partners": self.targets, "counts": self.counts}

    @classmethod
    def from_state(cls, record: Record) -> "Lexicon":
        words = [read_strings(record.record(name)) for name in SIDES]
        targets = record.array("partners", np.uint32, None, below=words[TARGET].size)
        starts = record.offsets("starts", words[SOURCE].size, len(targets))
        counts = record.array("counts", np.float64, len(targets), 2)
        record.require(((counts >= 0) & (counts < 2**53)).all(), "has counts out of range")
        return cls(words, starts, targets, counts)


class LinkCounter:
    """Counts the links of whole words, while their prefixes are aligned."""

    def __init__(self, sides: list[TokenIds], bitext: Bitext) -> None:
        self._words = bitext.vocabularies(sides)
        self._blocks = bitext.renumbered(sides, self._words).blocks()
        self._links: list[Any] = [None] * len(self._blocks)

    def add(self, index: int, counts: np.ndarray) -> None:
        """Take the expected counts of a block's cells. Most are too small to matter."""
        block, cells = self._blocks[index], np.flatnonzero(np.maximum(*counts.T) >= MIN_COUNT)
        first_cells = offsets_from(block.lengths.prod(axis=1))
        pairs = first_cells.searchsorted(cells, "right") - 1
        places = np.divmod(cells - first_cells[pairs], block.lengths[pairs, TARGET])
        source, target = (
            words[offsets_from(lengths)[pairs] + place]
            for words, lengths, place in zip(block.words, block.lengths.T, places, strict=True)
        )
        self._links[index] = _summed(source.astype(np.int64) << 32 | target, counts[cells])

    def lexicon(self) -> Lexicon:
        keys, counts = _summed(*map(np.concatenate, zip(*self._links, strict=True)))
        starts = offsets_from(np.bincount(keys >> 32, minlength=self._words[SOURCE].size))
        words = [table.strings for table in self._words]
        return Lexicon(words, starts, keys.astype(np.uint32), counts)


def _summed(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, rows = np.unique(keys, return_inverse=True)
    sums = [np.bincount(rows, column, len(keys)) for column in counts.T]
    return keys, np.column_stack(sums).astype(np.float64, copy=False)
