"""Many strings in one UTF-8 buffer, and a hash table of them."""

from collections.abc import Iterable
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._runtime.ragged import offsets_of, take_rows, with_room
from fastnlpml.text._codes import MAX_TERMS, PADDING
from fastnlpml.text._kernels.order import break_ties
from fastnlpml.text._kernels.strings import add_strings, find_strings, index_strings

SPARE_BYTES, SPARE_CHARACTERS = bytes(PADDING), "\0" * PADDING
_SLOTS_PER_STRING = 2.5  # a sparse table keeps probes short and their branch predictable


class Strings(NamedTuple):
    """String i is ``data[offsets[i]:offsets[i + 1]]``. ``data`` ends in PADDING spare bytes."""

    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        """Encode strings, lone surrogates too. Anything else is a ``TypeError``."""
        pieces = list(map(str.encode, strings, repeat("utf-8"), repeat("surrogatepass")))
        offsets = offsets_of(pieces)
        pieces.append(SPARE_BYTES)
        return cls(np.frombuffer(bytearray().join(pieces), np.uint8), offsets)

    @classmethod
    def of_one(cls, string: str) -> "Strings":
        """As ``of([string])``, in a third of the time."""
        data = bytearray(string + SPARE_CHARACTERS, "utf-8", "surrogatepass")
        return cls(np.frombuffer(data, np.uint8), np.array((0, len(data) - PADDING), np.int64))

    @classmethod
    def padded(cls, data: np.ndarray, offsets: np.ndarray) -> "Strings":
        """Copy bytes that have no spare ones after them."""
        return cls(np.concatenate([data, np.zeros(PADDING, np.uint8)]), offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def spans(self) -> np.ndarray:
        return np.column_stack([self.offsets[:-1], self.offsets[1:]])

    def take(self, rows: Any) -> "Strings":
        return Strings.padded(*take_rows(self.data, self.offsets, rows))

    def followed_by(self, other: "Strings") -> "Strings":
        end = self.offsets[-1]
        offsets = np.concatenate([self.offsets, other.offsets[1:] + end])
        return Strings(np.concatenate([self.data[:end], other.data]), offsets)

    def to_list(self) -> list[str]:
        data = self.data.tobytes()
        bounds = pairwise(self.offsets.tolist())
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in bounds]

    def argsort(self) -> np.ndarray:
        """The order of the strings by code point."""
        words = np.ndarray(len(self.data) - 7, ">u8", self.data, strides=(1,))
        beyond = (8 * (8 - np.minimum(np.diff(self.offsets), 8))).astype(np.uint64)
        keys = words[self.offsets[:-1]].astype(np.uint64) >> beyond << beyond
        order = np.argsort(keys)
        break_ties(order, keys[order], self.data, self.offsets)
        return order


class Spans(NamedTuple):
    """String i is ``text[spans[i, 0]:spans[i, 1]]``. ``text`` ends in PADDING spare bytes."""

    text: np.ndarray
    spans: np.ndarray


def spans_of(strings: list[str]) -> Spans:
    """Encode many short strings in one call, and find them again by the NUL after each."""
    data = bytearray("\0".join(strings) + SPARE_CHARACTERS + "\0", "utf-8", "surrogatepass")
    text = np.frombuffer(data, np.uint8)
    stops = np.flatnonzero(text[:-PADDING] == 0)
    if len(stops) != len(strings):  # there are none, or one holds a NUL
        separate = Strings.of(strings)
        return Spans(separate.data, separate.spans())
    spans = np.zeros((len(stops), 2), np.int64)
    spans[1:, 0], spans[:, 1] = stops[:-1] + 1, stops
    return Spans(text, spans)


class StringTable:
    """A mapping from strings to uint32 values, read and extended by spans of a buffer.

    Any number of threads may ``find`` at once, but none while another adds.
    """

    def __init__(self, strings: Strings | None = None, values: Any = None) -> None:
        strings = Strings.of([]) if strings is None else strings
        self._data, self._offsets, self.size = strings.data, strings.offsets, strings.size
        self._values = np.array(np.arange(self.size) if values is None else values, np.uint32)
        self._index(self.size)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The table as kernels take it."""
        return self._slots, self._data, self._offsets

    @property
    def strings(self) -> Strings:
        offsets = self._offsets[: self.size + 1].copy()
        return Strings.padded(self._data[: offsets[-1]], offsets)

    @property
    def values(self) -> np.ndarray:
        return self._values[: self.size]

    def find(self, text: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The value of each span of a padded buffer, or MISSING."""
        return find_strings(*self.arrays, text, spans)

    def add(self, text: np.ndarray, spans: np.ndarray, value: int | None = None) -> np.ndarray:
        """As ``find``, but new strings join the table, with values from ``value`` upward."""
        if not len(spans):
            return np.empty(0, np.uint32)
        value, most = self.size if value is None else value, self.size + len(spans)
        check_term_count(value + len(spans))
        n_bytes = int((spans[:, 1] - spans[:, 0]).sum())
        self._data = with_room(self._data, self._offsets[self.size] + n_bytes + PADDING)
        self._offsets, self._values = (
            with_room(self._offsets, most + 1),
            with_room(self._values, most),
        )
        if 4 * most > len(self._slots):  # more than half full
            self._index(most)
        found, n_new = add_strings(*self.arrays, self.size, value, text, spans)
        self._values[self.size : self.size + n_new] = np.arange(value, value + n_new)
        self.size += n_new
        return found

    def _index(self, room: int) -> None:
        self._slots = np.zeros(2 << int(room * _SLOTS_PER_STRING + 1).bit_length(), np.uint64)
        index_strings(*self.arrays, self.values)


def check_term_count(n_terms: int) -> None:
    if n_terms > MAX_TERMS:
        raise ValueError(
            f"The texts have more than {MAX_TERMS:,} distinct terms, which is the limit. "
            "Use shorter n-grams, or HashingVectorizer."
        )
