"""From each text's term ids to a row of a sparse matrix."""

import numpy as np

from fastnlpml._compile import (
    CHUNK,
    Float,
    In,
    Index,
    Number,
    Out,
    Out2D,
    count_ones,
    greater_mask,
    inline,
    kernel,
    load,
    prefetch,
    sort_padded,
    splat,
    store,
)
from fastnlpml._tokens.codes import L1_NORM, L2_NORM, SKIP

_AHEAD, _LANES = 24, 32
_SKIP = np.uint32(SKIP)
_LOGS = np.log(np.arange(1.0, 257.0))


@kernel
def renumber(terms: Out[np.uint32], numbers: In[np.uint32]) -> None:
    """terms[i] = numbers[terms[i]], or the last number for a term beyond them."""
    for at in range(len(terms)):
        terms[at] = numbers[min(np.uintp(terms[at]), np.uintp(len(numbers) - 1))]


@kernel
def compact(
    terms: Out[np.uint32], offsets: Out[np.int64], limit: int, replacement: int
) -> np.ndarray:
    """Replace ids from ``limit`` upward, then drop every SKIP, in place. Returns what is left."""
    least, other = np.uint32(limit), np.uint32(replacement)
    n, start = np.uintp(0), np.uintp(0)
    for row in range(1, len(offsets)):
        stop = np.uintp(offsets[row])
        if other == _SKIP and least <= _SKIP:  # the usual case, in half the instructions
            for at in range(start, stop):
                terms[n] = term = terms[at]
                n += np.uintp(term < least)
        else:
            for at in range(start, stop):
                term = terms[at]
                terms[n] = other if term >= least else term
                n += np.uintp((term != _SKIP) & ((term < least) | (other != _SKIP)))
        start, offsets[row] = stop, n
    return terms[:n]


@kernel
def add_frequencies(
    terms: In[np.uint32], offsets: In[np.int64], first_row: int, frequencies: Out2D[np.int64]
) -> None:
    """Add to each term's (texts, occurrences, last text + 1); rows begin at ``first_row``."""
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(frequencies, 3 * np.int64(terms[np.uintp(min(at + _AHEAD, len(terms) - 1))]))
            term = terms[np.uintp(at)]
            frequencies[term, 0] += frequencies[term, 2] != first_row + row + 1
            frequencies[term, 1] += 1
            frequencies[term, 2] = first_row + row + 1


@kernel
def add_sorted_frequencies(
    terms: In[np.uint32], offsets: In[np.int64], low: int, high: int, frequencies: Out2D[np.int64]
) -> None:
    """Add to the (texts, occurrences) of each term from ``low`` to ``high``, for sorted rows."""
    final = np.uintp(len(terms) - 1)
    for row in range(len(offsets) - 1):
        at, stop = np.uintp(offsets[row]), np.uintp(offsets[row + 1])
        size, previous = stop - at, np.uint32(SKIP)
        while size > 1:  # a binary search with no branch on the data
            half = size >> np.uintp(1)
            at, size = at + half * np.uintp(terms[at + half] < low), size - half
        at += np.uintp(size > 0 and terms[at] < low)
        while at < stop and terms[at] < high:
            prefetch(frequencies, 2 * np.int64(terms[min(at + np.uintp(2 * _AHEAD), final)]))
            term = terms[at]
            frequencies[term, 0] += term != previous
            frequencies[term, 1] += 1
            at, previous = at + np.uintp(1), term


@kernel
def sort_rows(terms: Out[np.uint32], offsets: In[np.int64], sign_bits: int) -> np.ndarray:
    """Sort each row's terms, and return how many columns each row has.

    A term is its column, followed by ``sign_bits`` (0 or 1) bits.
    """
    widths, longest = np.empty(len(offsets) - 1, np.int64), 0
    for row in range(len(widths)):
        longest = max(longest, offsets[row + 1] - offsets[row])
    padded = np.empty(longest + CHUNK, np.uint32)
    for row in range(len(widths)):
        start, n = np.uintp(offsets[row]), offsets[row + 1] - offsets[row]
        for at in range(np.uintp(n)):
            padded[at] = terms[start + at]
        sort_padded(padded, n)
        width = min(1, n)
        for at in range(np.uintp(n)):
            terms[start + at] = padded[at]
        store(padded, n, splat(padded[max(n - 1, 0)], _LANES))
        for at in range(0, n - 1, _LANES):
            changes = load(padded, at, _LANES) ^ load(padded, at + 1, _LANES)
            width += count_ones(greater_mask(changes, sign_bits))
        widths[row] = width
    return widths


@inline
def _count_runs(
    terms: np.ndarray,
    offsets: np.ndarray,
    sign_bits: int,
    binary: bool,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    to = -1
    for row in range(len(offsets) - 1):
        previous, count = -1, 0
        for at in range(offsets[row], offsets[row + 1]):
            term = np.int64(terms[np.uintp(at)])
            column = term >> sign_bits
            is_new = np.int64(column != previous)
            to += is_new
            count = (count & (is_new - 1)) + 1 - 2 * (term & sign_bits)
            columns[np.uintp(to)], counts[np.uintp(to)] = column, 1 if binary else count
            previous = column


@kernel
def count_rows(
    terms: In[np.uint32],
    offsets: In[np.int64],
    sign_bits: int,
    binary: bool,
    columns: Out[Index],
    counts: Out[Number],
) -> None:
    """Write the distinct columns of each sorted row and their counts. A sign bit counts -1."""
    if sign_bits:
        _count_runs(terms, offsets, 1, binary, columns, counts)
    else:  # the usual case, in fewer instructions
        _count_runs(terms, offsets, 0, binary, columns, counts)


@kernel
def weigh_rows(
    indptr: In[np.int64],
    columns: In[Index],
    values: Out[Float],
    sublinear: bool,
    idf: In[np.float64],
    norm: int,
) -> None:
    """value = (1 + ln value if sublinear) * (idf[column] if there is an idf) / the row's norm."""
    for row in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            at = np.uintp(entry)
            value = np.float64(values[at])
            if sublinear:
                whole = int(min(max(1.0, value), float(len(_LOGS))))
                value = 1.0 + (_LOGS[np.uintp(whole - 1)] if whole == value else np.log(value))
            if len(idf):
                prefetch(idf, columns[np.uintp(min(entry + _AHEAD, indptr[-1] - 1))])
                value *= idf[np.uintp(columns[at])]
            values[at] = value
            total += value * value if norm == L2_NORM else abs(value)
        if norm in (L1_NORM, L2_NORM) and total:
            length = np.sqrt(total) if norm == L2_NORM else total
            for entry in range(indptr[row], indptr[row + 1]):
                values[np.uintp(entry)] /= length
