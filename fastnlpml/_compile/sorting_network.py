"""Sorting uint32 with no branch on the data: Batcher's bitonic network, a vector at a time.

Every comparison puts the lesser value at the lower index. Two sorted runs of length k merge by
comparing i with i ^ (2k - 1), and then i with i ^ d for d = k/2, k/4, ..., 1. Values beyond the end
count as infinite, so their comparisons are left out and the length need not be a power of two.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from fastnlpml._compile.jit import inline
from fastnlpml._compile.machine import call_llvm
from fastnlpml._compile.vector import load, maximum, splat, store

CHUNK = 64
_SHORT = 16
_REGISTER_BITS = 3  # eight values to a register
_TOP = np.uint32(0xFFFFFFFF)


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(cgutils.int32_t, len(picks))(picks))


def _exchange(builder: Any, value: Any, flips: list[int], bits: list[int]) -> Any:
    """For each flip in turn, order every element i with element i ^ flip.

    Bit k of an element's place in the vector is bit ``bits[k]`` of its index i. Only elements in
    different registers compare without shuffles, so the bit that tells a pair apart first trades
    places with whichever of the registers' bits is needed last. The result is in index order.
    """
    n, tops = value.type.count, [flip.bit_length() - 1 for flip in flips]
    order = _indices(bits)
    for step, flip in enumerate(flips):
        if (at := bits.index(tops[step])) < _REGISTER_BITS:
            coming = [*tops[step:], *bits]
            other = bits.index(max(bits[_REGISTER_BITS:], key=coming.index))
            bits[at], bits[other] = bits[other], bits[at]
        lows = [i for i in _indices(bits) if i < i ^ flip]
        highs = [i ^ flip for i in lows]
        pair = [
            _shuffle(builder, value, value, list(map(order.index, own))) for own in (lows, highs)
        ]
        low, high = (
            call_llvm(builder, f"llvm.{name}.v{n // 2}i32", pair[0].type, *pair)
            for name in ("umin", "umax")
        )
        value, order = _shuffle(builder, low, high, list(range(n))), lows + highs
    return _shuffle(builder, value, value, list(map(order.index, range(n))))


def _indices(bits: list[int]) -> list[int]:
    places = range(1 << len(bits))
    return [sum((place >> k & 1) << bit for k, bit in enumerate(bits)) for place in places]


def _halvings(length: int) -> list[int]:
    return [length >> step for step in range(1, length.bit_length())]


@intrinsic
def _sort_lanes(_: Any, vector: Any) -> Any:
    runs = _halvings(vector.lanes)[::-1]
    flips = [flip for run in runs for flip in (2 * run - 1, *_halvings(run))]
    bits = list(range(len(runs)))[::-1]  # any will do, as the values are in no order yet
    return vector(vector), lambda _, builder, __, args: _exchange(builder, args[0], flips, bits[:])


@intrinsic
def _finish_merge(_: Any, vector: Any) -> Any:
    flips = _halvings(vector.lanes)
    bits = list(range(len(flips)))
    return vector(vector), lambda _, builder, __, args: _exchange(builder, args[0], flips, bits[:])


@intrinsic
def _reverse(_: Any, vector: Any) -> Any:
    picks = list(range(vector.lanes))[::-1]
    return vector(vector), lambda _, builder, __, args: _shuffle(builder, args[0], args[0], picks)


@inline
def sort_padded(values: np.ndarray, n: int) -> None:
    """Sort values[:n]. The CHUNK values after them are overwritten."""
    store(values, n, splat(_TOP, CHUNK))
    if n <= _SHORT:
        store(values, 0, _sort_lanes(load(values, 0, _SHORT)))
        return
    for at in range(0, n, CHUNK):
        store(values, at, _sort_lanes(load(values, at, CHUNK)))
    run, end = CHUNK, -(-n // CHUNK) * CHUNK
    while run < n:
        for middle in range(run, n, 2 * run):
            for high in range(middle, min(middle + run, end), _SHORT):
                low = 2 * middle - high - _SHORT
                left, right = load(values, low, _SHORT), _reverse(load(values, high, _SHORT))
                larger = maximum(left, right)
                store(values, low, left ^ right ^ larger)
                store(values, high, _reverse(larger))
        distance = run // 2
        while distance >= CHUNK:
            for middle in range(distance, n, 2 * distance):
                for high in range(middle, min(middle + distance, end), _SHORT):
                    left, right = load(values, high - distance, _SHORT), load(values, high, _SHORT)
                    larger = maximum(left, right)
                    store(values, high - distance, left ^ right ^ larger)
                    store(values, high, larger)
            distance //= 2
        for at in range(0, n, CHUNK):
            store(values, at, _finish_merge(load(values, at, CHUNK)))
        run *= 2
