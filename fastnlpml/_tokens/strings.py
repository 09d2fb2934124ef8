"""Many strings in one UTF-8 buffer, and a hash table of them."""

from collections.abc import Iterable
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_of, take_rows, with_room
from fastnlpml._threads import map_blocks, thread_count
from fastnlpml._tokens.codes import MAX_TERMS, PADDING
from fastnlpml._tokens.kernels.order import break_ties, order_keys
from fastnlpml._tokens.kernels.strings import add_strings, find_strings, index_strings

SPARE_BYTES, SPARE_CHARACTERS = bytes(PADDING), "\0" * PADDING
_SORTED_AT_ONCE, _MOST_AT_ONCE, _TOP = 1 << 14, 1 << 19, 2**64 - 1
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
        return Strings.padded(*take_rows(self.offsets, rows, self.data))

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
        # A sample sort. A key is the first bytes of a string, with its index in the low bits.
        n_bits = self.size.bit_length()
        keys = order_keys(*self, n_bits)
        n_buckets = min(1 + self.size // _SORTED_AT_ONCE, thread_count())
        n_buckets *= min(1 + self.size // (n_buckets * _MOST_AT_ONCE), 16)  # for Ctrl-C
        sample = np.sort(keys[:: 1 + self.size // (256 * n_buckets)]) >> n_bits << n_bits
        bounds = [0, *(sample[n * len(sample) // n_buckets] for n in range(1, n_buckets)), _TOP]

        def sort(limits: tuple[int, int]) -> np.ndarray:
            own = keys.compress((limits[0] <= keys) & (keys < limits[1]))
            own.sort()
            return break_ties(own, n_bits, *self)

        return np.concatenate(map_blocks(sort, pairwise(bounds)))


class Spans(NamedTuple):
    """String i is ``text[spans[i, 0]:spans[i, 1]]``. ``text`` ends in PADDING spare bytes."""

    text: np.ndarray
    spans: np.ndarray


class Tokens(NamedTuple):
    """A block of texts: token t is ``text[spans[t, 0]:spans[t, 1]]``; ``offsets`` group them."""

    text: np.ndarray
    spans: np.ndarray
    offsets: np.ndarray

    def to_list(self) -> list[str]:
        data, spans = self.text.data, self.spans.tolist()
        return [str(data[start:stop], "utf-8", "surrogatepass") for start, stop in spans]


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

    Any number of threads may ``find`` while one adds. They may miss what is being added.
    """

    def __init__(self, strings: Strings | None = None, values: Any = None) -> None:
        strings = Strings.of([]) if strings is None else strings
        self.size = strings.size
        self._values = np.array(np.arange(self.size) if values is None else values, np.uint32)
        # The table as kernels take it. It is replaced whole, so a reader's three arrays agree.
        self.arrays = self._indexed(*strings, self.size), strings.data, strings.offsets

    @property
    def strings(self) -> Strings:
        _, data, offsets = self.arrays
        return Strings.padded(data[: offsets[self.size]], offsets[: self.size + 1].copy())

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
        self._make_room(most, int((spans[:, 1] - spans[:, 0]).sum()))
        found, n_new = add_strings(*self.arrays, self.size, value, text, spans)
        self._values[self.size : self.size + n_new] = np.arange(value, value + n_new)
        self.size += n_new
        return found

    def _make_room(self, n_strings: int, n_more_bytes: int) -> None:
        slots, data, offsets = self.arrays
        n_bytes = int(offsets[self.size]) + n_more_bytes + PADDING
        crowded = 4 * n_strings > len(slots)  # more than half full
        if crowded or n_bytes > len(data) or n_strings >= len(offsets):
            # Readers may hold the old slots, which must never point beyond the old data.
            data, offsets = with_room(data, 4 * n_bytes), with_room(offsets, 4 * n_strings)
            slots = self._indexed(data, offsets, n_strings) if crowded else slots.copy()
            self.arrays = slots, data, offsets
        self._values = with_room(self._values, n_strings)

    def _indexed(self, data: np.ndarray, offsets: np.ndarray, room: int) -> np.ndarray:
        slots = np.zeros(2 << int(room * _SLOTS_PER_STRING + 1).bit_length(), np.uint64)
        index_strings(slots, data, offsets, self.values)
        return slots


def check_term_count(n_terms: int) -> None:
    if n_terms > MAX_TERMS:
        raise ValueError(
            f"The texts have more than {MAX_TERMS:,} distinct terms, which is the limit. "
            "Use shorter n-grams, or HashingVectorizer."
        )
