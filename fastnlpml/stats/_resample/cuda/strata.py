"""Resamples drawn a stratum at a time, as ``kernels/strata.py`` defines them.

Only the counts of a resample's strata depend on each other, so they are drawn first. After that
each pair of a stratum and a resample is a job of its own.
"""

import numpy as np

from fastnlpml._gpu import BLOCK, WARP, DeviceArray, cuda, device_empty, device_kernel, warp_sum
from fastnlpml.stats._resample.cuda.generator import binomial, bits, stream_key, sum_of_hits, word
from fastnlpml.stats._resample.kernels.strata import STRATUM_SLOTS

_CLEARED_PER_THREAD = 16
_HALF = np.uint64(30)  # the bits of three fields


@device_kernel("i8[:], u8, i8[:], i8[:,:]")
def _count_by_stratum(
    units: DeviceArray, seed: np.uint64, resamples: DeviceArray, counts: DeviceArray
) -> None:
    b = cuda.grid(1)
    if b < len(resamples):
        key, left = stream_key(seed, resamples[b]), units[0]
        for stratum in range(len(counts)):
            size = units[stratum] - units[stratum + 1]
            count = binomial(bits(key, 2 * stratum), left, size, units[stratum])
            counts[stratum, b] = count
            left -= count


def _draw_counts(units: DeviceArray, seed: np.uint64, resamples: DeviceArray) -> DeviceArray:
    """How many units each resample takes from each stratum: (n_strata, n_resamples)."""
    counts = device_empty((len(units) - 1, len(resamples)), np.int64)
    # Few threads with long chains: small blocks spread them over all the multiprocessors.
    _count_by_stratum.over(len(resamples), units, seed, resamples, counts, threads=WARP)
    return counts


@device_kernel("f8[:,:], i8[:], i8[:,:], u8, i8[:], f8[:,:,:]")
def _sum_by_stratum(
    columns: DeviceArray,
    bounds: DeviceArray,
    counts: DeviceArray,
    seed: np.uint64,
    resamples: DeviceArray,
    parts: DeviceArray,
) -> None:
    """A block holds one column of one stratum in shared memory, and a thread is a resample."""
    table = cuda.shared.array(STRATUM_SLOTS, np.float64)
    n_tiles = (len(resamples) + BLOCK - 1) // BLOCK
    job, tile = cuda.blockIdx.x // n_tiles, cuda.blockIdx.x % n_tiles
    stratum, column = job // len(columns), job % len(columns)
    start, width = bounds[stratum], bounds[stratum + 1] - bounds[stratum]
    for slot in range(cuda.threadIdx.x, width, BLOCK):
        table[slot] = columns[column, start + slot]
    cuda.syncthreads()
    b = tile * BLOCK + cuda.threadIdx.x
    if b < len(resamples):
        count, key = counts[stratum, b], bits(stream_key(seed, resamples[b]), 2 * stratum + 1)
        if width == STRATUM_SLOTS:  # with a constant mask, a slot's address takes 32-bit steps
            total = sum_of_hits(table, np.uint64(STRATUM_SLOTS - 1), _HALF, key, count)
        elif width == 1:
            total = table[0] * count
        else:
            total = sum_of_hits(table, np.uint64(width - 1), _HALF, key, count)
        parts[stratum, column, b] = total


@device_kernel("f8[:,:,:], f8[:,:]")
def _add_strata(parts: DeviceArray, out: DeviceArray) -> None:
    column, b = cuda.grid(1) // out.shape[1], cuda.grid(1) % out.shape[1]
    if column < len(out):
        total = 0.0
        for stratum in range(len(parts)):
            total += parts[stratum, column, b]
        out[column, b] = total


def draw_column_sums(
    columns: DeviceArray,
    bounds: DeviceArray,
    units: DeviceArray,
    seed: np.uint64,
    resamples: DeviceArray,
    out: DeviceArray,
) -> None:
    """``out[c, b]`` = the sum over resample ``resamples[b]`` of ``columns[c]``, (n_slots,)."""
    counts = _draw_counts(units, seed, resamples)
    parts = device_empty((len(counts), len(columns), len(resamples)))
    n_blocks = len(counts) * len(columns) * -(-len(resamples) // BLOCK)
    _sum_by_stratum.launch(n_blocks, columns, bounds, counts, seed, resamples, parts)
    _add_strata.over(out.size, parts, out)


@device_kernel("f8[:]")
def _clear(values: DeviceArray) -> None:
    for at in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        values[at] = 0.0


@device_kernel("u8[:], i8[:], i8[:,:], u8, i8[:], f8[:,:]")
def _count_hits(
    rows: DeviceArray,
    bounds: DeviceArray,
    counts: DeviceArray,
    seed: np.uint64,
    resamples: DeviceArray,
    weights: DeviceArray,
) -> None:
    """A warp is one stratum of one resample. Whole numbers add exactly, so in any order."""
    job, lane = cuda.grid(1) // WARP, cuda.grid(1) % WARP
    b, stratum = job // len(counts), job % len(counts)
    if b >= len(resamples):
        return
    start, count, out = bounds[stratum], counts[stratum, b], weights[b]
    mask = np.uint64(bounds[stratum + 1] - start - 1)
    if mask == 0:
        if lane == 0:
            cuda.atomic.add(out, np.int64(rows[start]), np.float64(count))
        return
    key = bits(stream_key(seed, resamples[b]), 2 * stratum + 1)
    for position in range(lane, (count + 5) // 6, WARP):
        fields = word(key, position)
        for index in range(min(6, count - 6 * position)):
            slot = start + np.int64((fields >> np.uint64(10 * index + 1)) & mask)
            cuda.atomic.add(out, np.int64(rows[slot]), 1.0)


def draw_weights(
    rows: DeviceArray,
    bounds: DeviceArray,
    units: DeviceArray,
    seed: np.uint64,
    resamples: DeviceArray,
    out: DeviceArray,
) -> None:
    """``out[b, r]`` = how often resample ``resamples[b]`` hits the slots of row r."""
    counts = _draw_counts(units, seed, resamples)
    _clear.over(-(-out.size // _CLEARED_PER_THREAD), out.reshape(out.size))
    _count_hits.over(counts.size * WARP, rows, bounds, counts, seed, resamples, out)


@device_kernel("i8[:], i8[:], f8[:], f8[:,:], f8[:,:]")
def _weigh_columns(
    indptr: DeviceArray,
    indices: DeviceArray,
    values: DeviceArray,
    weights: DeviceArray,
    out: DeviceArray,
) -> None:
    """A warp is one column of one resample. Neighbours share the resample, and so the cache."""
    job, lane = cuda.grid(1) // WARP, cuda.grid(1) % WARP
    b, column = job // len(out), job % len(out)
    if b < len(weights):
        total = 0.0
        for entry in range(indptr[column] + lane, indptr[column + 1], WARP):
            total += values[entry] * weights[b, indices[entry]]
        total = warp_sum(total)
        if lane == 0:
            out[column, b] = total


def draw_sparse_sums(
    indptr: DeviceArray,
    indices: DeviceArray,
    values: DeviceArray,
    n_rows: int,
    rows: DeviceArray,
    bounds: DeviceArray,
    units: DeviceArray,
    seed: np.uint64,
    resamples: DeviceArray,
    out: DeviceArray,
) -> None:
    """``out[c, b]`` = the sum over resample ``resamples[b]`` of column c of a CSC matrix."""
    weights = device_empty((len(resamples), n_rows))
    draw_weights(rows, bounds, units, seed, resamples, weights)
    _weigh_columns.over(out.size * WARP, indptr, indices, values, weights, out)
