"""Rows of unequal length, held as one flat array and the offsets at which they begin."""

from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import Any

import numpy as np

from fastnlpml._threads import check_interrupt, map_blocks, ranges_by_size

_VALUES_PER_STEP = 1 << 18
_ENTRIES_PER_BLOCK = 1 << 20


def offsets_from(lengths: Any) -> np.ndarray:
    """int64 offsets, one more than there are rows."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def offsets_of(rows: list[Any] | tuple[Sized, ...]) -> np.ndarray:
    """The offsets that these rows would have if they were laid end to end."""
    return offsets_from(np.fromiter(map(len, rows), np.int64, len(rows)))


def row_numbers(offsets: np.ndarray) -> np.ndarray:
    """For each value, the row that it lies in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def split_rows(values: list[Any], offsets: np.ndarray) -> list[list[Any]]:
    """A list for each row."""
    return [values[start:stop] for start, stop in pairwise(offsets.tolist())]


def joined(rows: Sequence[np.ndarray]) -> np.ndarray:
    """``np.concatenate`` of one or more flat arrays of one type, on the pool."""
    offsets = offsets_of(list(rows))
    flat = np.empty(offsets[-1], rows[0].dtype)

    def copy(own: tuple[int, int]) -> None:
        np.concatenate(rows[own[0] : own[1]], out=flat[offsets[own[0]] : offsets[own[1]]])

    map_blocks(copy, ranges_by_size(offsets, _ENTRIES_PER_BLOCK))
    return flat


def take_rows(offsets: np.ndarray, rows: Any, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """Some rows of each flat array, in the order given, and then their offsets."""
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    taken = offsets_from(lengths)
    shifts = starts - taken[:-1]
    outs = [np.empty(taken[-1], values.dtype) for values in arrays]
    for first, last in ranges_by_size(taken, _VALUES_PER_STEP):
        check_interrupt()
        low, high = taken[first], taken[last]
        places = np.repeat(shifts[first:last], lengths[first:last]) + np.arange(low, high)
        for values, out in zip(arrays, outs, strict=True):
            values.take(places, out=out[low:high], mode="clip")  # which is not buffered
    return *outs, taken


def with_room(array: np.ndarray, size: int) -> np.ndarray:
    """The array if it has ``size`` rows, or else a longer copy that ends in zeros."""
    if len(array) >= size:
        return array
    longer = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
