"""From each text's term ids to a row of a sparse matrix."""

import numpy as np

from fastnlpml._runtime.jit import inline, kernel
from fastnlpml._runtime.machine import prefetch
from fastnlpml.text._codes import L1_NORM, L2_NORM, SKIP

_GROUP = 8192  # terms sorted together: few enough to stay in the cache
_FEW = 48  # below this, clearing the histograms costs more than an insertion sort
_MAX_DIGIT_BITS = 11
_HALF = np.uint64(32)
_AHEAD = 24
_LOGS = np.log(np.arange(1.0, 257.0))


@kernel
def renumber(terms: np.ndarray, numbers: np.ndarray) -> None:
    """terms[i] = numbers[terms[i]]."""
    for at in range(len(terms)):
        terms[at] = numbers[terms[at]]


@kernel
def compact(terms: np.ndarray, offsets: np.ndarray, limit: int, replacement: int) -> np.ndarray:
    """Replace ids from ``limit`` upward, then drop every SKIP, in place. Returns what is left."""
    n, start = 0, 0
    for row in range(1, len(offsets)):
        for at in range(start, offsets[row]):
            term = np.int64(terms[np.uintp(at)])
            term = replacement if (term >= limit) & (term != SKIP) else term
            terms[np.uintp(n)] = term
            n += term != SKIP
        start, offsets[row] = offsets[row], n
    return terms[:n]


@kernel
def tally_terms(terms: np.ndarray, offsets: np.ndarray, first_row: int, tally: np.ndarray) -> None:
    """Add to each term's (texts, occurrences, last text + 1); rows begin at ``first_row``."""
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(tally, 3 * np.int64(terms[np.uintp(min(at + _AHEAD, len(terms) - 1))]))
            term = terms[np.uintp(at)]
            tally[term, 0] += tally[term, 2] != first_row + row + 1
            tally[term, 1] += 1
            tally[term, 2] = first_row + row + 1


@inline
def _insertion_sort(terms: np.ndarray, first: int, last: int) -> None:
    for at in range(first + 1, last):
        term, to = terms[at], at
        while to > first and terms[to - 1] > term:
            terms[to] = terms[to - 1]
            to -= 1
        terms[to] = term


@inline
def _radix_pass(
    source: np.ndarray, target: np.ndarray, n: int, shift: int, bits: int, heads: np.ndarray
) -> None:
    mask, down = np.uint64((1 << bits) - 1), np.uint64(shift)
    for digit in range(1 << bits):
        heads[digit] = 0
    for at in range(n):
        heads[source[at] >> down & mask] += np.uint64(1)
    total = np.uint64(0)
    for digit in range(1 << bits):
        heads[digit], total = total, total + heads[digit]
    for at in range(n):
        key = source[at]
        to = heads[key >> down & mask]
        target[to], heads[key >> down & mask] = key, to + np.uint64(1)


@kernel
def sort_rows(terms: np.ndarray, offsets: np.ndarray, bits: int, sign_bits: int) -> np.ndarray:
    """Sort each row's terms, which have ``bits`` bits, and return how many columns each row has.

    A term is its column, followed by ``sign_bits`` (0 or 1) bits. Several rows are radix-sorted by
    term together and then dealt back to their rows, which needs no unpredictable branch.
    """
    n_rows, longest = len(offsets) - 1, 0
    cursors = np.empty(n_rows, np.int64)
    for row in range(n_rows):
        cursors[row], longest = offsets[row], max(longest, offsets[row + 1] - offsets[row])
    n_passes = max(1, -(-bits // _MAX_DIGIT_BITS))
    digit_bits = -(-bits // n_passes)
    room = min(len(terms), max(_GROUP, longest))
    scratch = np.empty(2 * room + (1 << digit_bits) if room > _FEW else 0, np.uint64)

    last = 0
    while last < n_rows:
        first, last = last, last + 1
        while last < n_rows and offsets[last + 1] - offsets[first] <= _GROUP:
            last += 1
        start, n = offsets[first], offsets[last] - offsets[first]
        if n <= _FEW:
            for row in range(first, last):
                _insertion_sort(terms, offsets[row], offsets[row + 1])
            continue
        source, target, heads = scratch[:room], scratch[room : 2 * room], scratch[2 * room :]
        for row in range(first, last):
            for at in range(offsets[row], offsets[row + 1]):
                source[np.uintp(at - start)] = np.uint64(row) << _HALF | terms[np.uintp(at)]
        for shift in range(0, bits, max(digit_bits, 1)):
            _radix_pass(source, target, n, shift, min(digit_bits, bits - shift), heads)
            source, target = target, source
        for at in range(n):
            owner = source[at] >> _HALF
            terms[np.uintp(cursors[owner])] = np.uint32(source[at])
            cursors[owner] += 1

    widths = cursors
    for row in range(n_rows):
        width = min(1, offsets[row + 1] - offsets[row])
        for at in range(offsets[row] + 1, offsets[row + 1]):
            width += np.uint32(terms[np.uintp(at)] ^ terms[np.uintp(at - 1)]) > np.uint32(sign_bits)
        widths[row] = width
    return widths


@kernel
def count_rows(
    terms: np.ndarray,
    offsets: np.ndarray,
    sign_bits: int,
    binary: bool,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write the distinct columns of each sorted row and their counts. A sign bit counts -1."""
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
def weigh_rows(
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    sublinear: bool,
    idf: np.ndarray,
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
                value *= idf[np.uintp(columns[at])]
            values[at] = value
            total += value * value if norm == L2_NORM else abs(value)
        if norm in (L1_NORM, L2_NORM) and total:
            length = np.sqrt(total) if norm == L2_NORM else total
            for entry in range(indptr[row], indptr[row + 1]):
                values[np.uintp(entry)] /= length
