"""Resamples drawn a stratum at a time.

Stratum s is the slots ``bounds[s]:bounds[s + 1]``, a power of two of them and at most 1,024, and
stands for ``units[s] - units[s + 1]`` units. A resample first draws how many of its units fall in
the stratum, from a binomial, and then which slots they hit. That is exactly the ordinary bootstrap,
but a slot takes ten random bits, six to a word, and a stratum stays in the first-level cache.
"""

import numpy as np

from fastnlpml._arrays import bits, stream_key
from fastnlpml._compile import (
    In,
    In2D,
    In3D,
    Out,
    Out2D,
    convert,
    fma,
    fold_product,
    inline,
    kernel,
    load,
    splat,
    store,
    subroutine,
)
from fastnlpml.stats._resample.kernels.binomial import binomials

STRATUM_SLOTS = 1024
LANES = 8  # resamples whose weights for one row share a cache line
PANEL = 4  # columns whose sums for so many resamples fill eight vector registers


@inline
def _word(key: np.uint64, position: int) -> np.uint64:
    """Wang Yi's wyrand. It takes one multiplication where ``bits`` takes two and three shifts."""
    state = key + np.uint64(position) * np.uint64(0xA0761D6478BD642F)
    return fold_product(state, state ^ np.uint64(0xE7037ED1A0B428DB))


@inline
def _field(word: np.uint64, index: int, mask: int) -> np.int64:
    """Bits 10 index + 1 and up, left in place: twice the number of a slot."""
    return np.int64(word >> np.uint64(10 * index)) & mask


@subroutine
def _draw_counts(
    units: np.ndarray, seed: np.uint64, resamples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each resample's key, and how many units it draws per stratum: (n_strata, n_resamples)."""
    n = len(resamples)
    keys, own_keys = np.empty(n, np.uint64), np.empty(n, np.uint64)
    counts = np.empty((len(units) - 1, n), np.int64)
    left = counts[-1]  # the last stratum takes what the others leave
    for b in range(n):
        keys[b], left[b] = stream_key(seed, resamples[b]), units[0]
    for stratum in range(len(counts) - 1):
        for b in range(n):
            own_keys[b] = bits(keys[b], 2 * stratum)
        size = units[stratum] - units[stratum + 1]
        binomials(own_keys, left, size, units[stratum], counts[stratum])
        for b in range(n):
            left[b] -= counts[stratum, b]
    return keys, counts


@kernel
def draw_pair_sums(
    pairs: In2D[np.float64],
    bounds: In[np.int64],
    units: In[np.int64],
    seed: np.uint64,
    resamples: In[np.int64],
    out: Out2D[np.float64],
) -> None:
    """Add to ``out[b]`` the sum over resample ``resamples[b]`` of ``pairs``, (n_slots, 2)."""
    keys, counts = _draw_counts(units, seed, resamples)
    for stratum in range(len(bounds) - 1):
        table = pairs[bounds[stratum] : bounds[stratum + 1]]
        mask = 2 * (len(table) - 1)
        for b in range(len(resamples)):
            key, count = keys[b], counts[stratum, b]
            if mask == 0:
                total = load(table, 0, 2) * count
            else:
                key, total = bits(key, 2 * stratum + 1), splat(0.0, 2)
                word = _word(key, np.int64(0))
                for position in range(count // 6):
                    part = load(table, _field(word, np.int64(0), mask), 2)
                    for index in range(1, 6):
                        part += load(table, _field(word, index, mask), 2)
                    total, word = total + part, _word(key, position + 1)
                for index in range(count % 6):
                    total += load(table, _field(word, index, mask), 2)
            store(out, 2 * b, load(out, 2 * b, 2) + total)


@inline
def _three_hits(table: np.ndarray, word: np.uint64, mask: np.uint64) -> float:
    """The sum of the slots that the fields at bits 1, 11 and 21 name."""
    first, second = table[(word >> np.uint64(1)) & mask], table[(word >> np.uint64(11)) & mask]
    return first + second + table[(word >> np.uint64(21)) & mask]


@inline
def _half(filled: np.ndarray) -> np.uint64:
    """The 30 bits of three fields, as a number that LLVM does not know, from any array not empty.

    It would merge a constant with each field's own shift. Then it takes three instructions for a
    field, where one in the lower 32 bits of a word takes one.
    """
    return np.uint64(30 if filled.size else 0)


@inline
def _sum_of_hits(
    table: np.ndarray, mask: np.uint64, half: np.uint64, key: np.uint64, count: int
) -> float:
    # Words are made a turn early, so that no load waits for one. A turn takes two, or the speed of
    # so short a loop would depend on where its code happens to start.
    low, high, word, second = 0.0, 0.0, _word(key, np.int64(0)), _word(key, np.int64(1))
    for position in range(0, count // 12 * 2, 2):
        low += _three_hits(table, word, mask)
        high += _three_hits(table, word >> half, mask)
        word = _word(key, position + 2)
        low += _three_hits(table, second, mask)
        high += _three_hits(table, second >> half, mask)
        second = _word(key, position + 3)
    for index in range(count % 12):
        low += table[((word if index < 6 else second) >> np.uint64(10 * (index % 6) + 1)) & mask]
    return low + high


@kernel
def draw_sums(
    values: In[np.float64],
    bounds: In[np.int64],
    units: In[np.int64],
    seed: np.uint64,
    resamples: In[np.int64],
    out: Out[np.float64],
) -> None:
    """``draw_pair_sums`` for one column."""
    keys, counts = _draw_counts(units, seed, resamples)
    half = _half(counts)
    for stratum in range(len(bounds) - 1):
        table = values[bounds[stratum] : bounds[stratum + 1]]
        for b in range(len(resamples)):
            key, count = keys[b], counts[stratum, b]
            key = bits(key, 2 * stratum + 1)
            if len(table) == STRATUM_SLOTS:  # a constant mask is quicker
                out[b] += _sum_of_hits(table, np.uint64(STRATUM_SLOTS - 1), half, key, count)
            elif len(table) == 1:
                out[b] += table[0] * count
            else:
                out[b] += _sum_of_hits(table, np.uint64(len(table) - 1), half, key, count)


@inline
def _add_hits(
    table: np.ndarray, mask: np.uint64, half: np.uint64, key: np.uint64, count: int, out: np.ndarray
) -> None:
    word = _word(key, np.int64(0))
    for position in range(count // 6):
        for index in range(6):
            part = word if index < 3 else word >> half
            out[table[(part >> np.uint64(10 * (index % 3) + 1)) & mask]] += 1
        word = _word(key, position + 1)
    for index in range(5):
        out[table[(word >> np.uint64(10 * index + 1)) & mask]] += index < count % 6


@inline
def _count_hits(
    table: np.ndarray, half: np.uint64, key: np.uint64, count: int, out: np.ndarray
) -> None:
    """Add 1 to ``out[table[slot]]`` for each slot of a stratum that a resample hits."""
    if len(table) == STRATUM_SLOTS:
        _add_hits(table, np.uint64(STRATUM_SLOTS - 1), half, key, count, out)
    elif len(table) == 1:
        out[table[0]] += count
    else:
        _add_hits(table, np.uint64(len(table) - 1), half, key, count, out)


@kernel
def draw_weights(
    rows: In[np.uint64],
    bounds: In[np.int64],
    units: In[np.int64],
    seed: np.uint64,
    resamples: In[np.int64],
    out: Out2D[np.float64],
) -> None:
    """Add to ``out[b, rows[slot]]`` how often resample ``resamples[b]`` hits each slot."""
    keys, counts = _draw_counts(units, seed, resamples)
    for b in range(len(resamples)):
        for stratum in range(len(counts)):
            table, key = rows[bounds[stratum] : bounds[stratum + 1]], bits(keys[b], 2 * stratum + 1)
            _count_hits(table, _half(units), key, counts[stratum, b], out[b])


@subroutine
def _draw_lanes(
    starts: np.ndarray,
    bounds: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    first: int,
    hits: np.ndarray,
) -> None:
    """``hits[starts[slot] + lane]`` = how often resample ``first + lane`` holds a slot's row."""
    hits[:], half = 0, _half(hits)
    for stratum in range(len(counts)):
        table = starts[bounds[stratum] : bounds[stratum + 1]]
        if len(table) == 1:
            drawn = convert(load(counts, stratum * len(keys) + first, LANES), np.int32)
            store(hits, np.int64(table[0]), load(hits, np.int64(table[0]), LANES) + drawn)
            continue
        for lane in range(LANES):
            key = bits(keys[first + lane], 2 * stratum + 1)
            _count_hits(table, half, key, counts[stratum, first + lane], hits[lane:])


@kernel
def draw_sparse_sums(
    indptr: In[np.int64],
    indices: In[np.int64],
    values: In[np.float64],
    n_rows: int,
    rows: In[np.uint64],
    bounds: In[np.int64],
    units: In[np.int64],
    seed: np.uint64,
    resamples: In[np.int64],
    out: Out2D[np.float64],
) -> None:
    """``out[c, b]`` = the sum over resample ``resamples[b]`` of column c of a CSC matrix.

    The number of resamples is a multiple of LANES.
    """
    hits = np.empty(n_rows * LANES, np.int32)
    starts, (keys, counts) = rows * np.uint64(LANES), _draw_counts(units, seed, resamples)
    fixed = np.full(len(out), np.nan)  # the total of a constant column, such as a count of items
    for column in range(len(out)):
        own = values[indptr[column] : indptr[column + 1]]
        if len(own) == n_rows and own.min() == own.max():
            fixed[column] = own[0] * units[0]
    for first in range(0, len(resamples), LANES):
        _draw_lanes(starts, bounds, keys, counts, first, hits)
        for column in range(len(out)):
            if not np.isnan(fixed[column]):
                store(out, column * len(resamples) + first, splat(fixed[column], LANES))
                continue
            one = other = splat(0.0, LANES)  # so that no sum waits for the last
            for entry in range(np.uint64(indptr[column]), np.uint64(indptr[column + 1])):
                weight = convert(load(hits, indices[entry] * LANES, LANES), np.float64)
                one, other = other, fma(weight, values[entry], one)
            store(out, column * len(resamples) + first, one + other)


@kernel
def draw_dense_sums(
    panels: In3D[np.float64],
    rows: In[np.uint64],
    bounds: In[np.int64],
    units: In[np.int64],
    seed: np.uint64,
    resamples: In[np.int64],
    out: Out2D[np.float64],
) -> None:
    """``draw_sparse_sums`` for a dense matrix whose column c is ``panels[c // 4, :, c % 4]``."""
    n_rows, stride = panels.shape[1], len(resamples)
    hits = np.empty(n_rows * LANES, np.int32)
    starts, (keys, counts) = rows * np.uint64(LANES), _draw_counts(units, seed, resamples)
    for first in range(0, len(resamples), LANES):
        _draw_lanes(starts, bounds, keys, counts, first, hits)
        for at in range(len(panels)):
            sum0 = sum1 = sum2 = sum3 = splat(0.0, LANES)
            for row in range(n_rows):
                weight = convert(load(hits, row * LANES, LANES), np.float64)
                sum0 = fma(weight, panels[at, row, 0], sum0)
                sum1 = fma(weight, panels[at, row, 1], sum1)
                sum2 = fma(weight, panels[at, row, 2], sum2)
                sum3 = fma(weight, panels[at, row, 3], sum3)
            start = PANEL * at * stride + first
            store(out, start, sum0)
            store(out, start + stride, sum1)
            store(out, start + 2 * stride, sum2)
            store(out, start + 3 * stride, sum3)
