"""Python strings to UTF-8 or code points, without the GIL.

Nothing here knows how CPython lays out an object: functions of its stable ABI do the reading. Those
that run without the GIL only read immutable objects, from 3.11 to 3.14, if their arguments are
valid: they allocate nothing, count no reference and touch no thread's state. `measure_texts` checks
the arguments with the GIL, which also readies any legacy string of 3.11. A string is asked for its
UTF-8 only if it is ASCII, and so is its own UTF-8.
"""

from typing import Any

import numpy as np
from numba import types

from fastnlpml._compile import (
    In,
    Out,
    convert,
    count_ones,
    greater_mask,
    inline,
    kernel,
    load,
    splat,
    store,
    store_word,
    trailing_zeros,
    where_greater,
)
from fastnlpml._tokens.codes import PADDING
from fastnlpml._tokens.kernels.fold import encode

_LANES = 32
_FEW = 2  # characters beyond ASCII among those, up to which each is quicker alone
_tuple_item = types.ExternalFunction("PyTuple_GetItem", types.voidptr(types.voidptr, types.intp))
_copy_code_points = types.ExternalFunction(
    "PyUnicode_AsUCS4", types.voidptr(types.voidptr, types.voidptr, types.intp, types.intc)
)
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.voidptr(types.voidptr, types.intp))
_copy = types.ExternalFunction("memcpy", types.voidptr(types.voidptr, types.voidptr, types.uintp))
_length = types.ExternalFunction("PyUnicode_GetLength", types.intp(types.voidptr))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())
_take_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
_release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))


@kernel
def measure_texts(address: int, offsets: Out[np.int64]) -> bool:
    """Whether the tuple at ``address`` holds only str. If so, ``offsets`` totals their lengths.

    They are the true lengths, whatever a subclass reports. Otherwise ``offsets`` is undefined.
    """
    length = offsets[0] = 0
    state = _take_gil()
    for row in range(len(offsets) - 1):
        length = _length(_tuple_item(address, row))
        if length < 0:
            _clear_error()
            break
        offsets[row + 1] = offsets[row] + length
    _release_gil(state)
    return length >= 0


@inline
def _encode_lanes(codes: Any, n: int, room: np.ndarray, at: int, out: np.ndarray, to: int) -> int:
    """Append the UTF-8 of a vector's first n code points, by way of two vectors of room[at:]."""
    fours = codes >> 18 | codes >> 4 & 0x3F00 | codes << 10 & 0x3F0000 | codes << 24 & 0x3F000000
    words, widths = codes, splat(np.uint32(1), _LANES)
    for width, most, marks in (2, 0x7F, 0x80C0), (3, 0x7FF, 0x8080E0), (4, 0xFFFF, 0x808080F0):
        words = where_greater(codes, most, fours >> 8 * (4 - width) | marks, words)
        widths = where_greater(codes, most, width, widths)
    store(room, at, words)
    store(room, at + _LANES, widths)
    for lane in range(np.uintp(at), np.uintp(at + n)):
        store_word(out, to, np.uint64(room[lane]))
        to += room[lane + np.uintp(_LANES)]
    return to


@kernel
def encode_texts(
    address: int, offsets: In[np.int64], is_ascii: In[np.uint8]
) -> tuple[np.ndarray, np.ndarray]:
    """The padded UTF-8, lone surrogates too, and byte offsets of the tuple of str at ``address``.

    ``offsets`` comes from `measure_texts`, and the caller keeps the tuple alive. ``is_ascii`` says
    which texts can simply be copied, and may be empty.
    """
    n_texts, longest = len(offsets) - 1, 0
    for row in range(n_texts):
        longest = max(longest, offsets[row + 1] - offsets[row])
    spare = longest + _LANES
    codes = np.empty(spare + 2 * _LANES, np.uint32)
    out = np.empty(4 * (offsets[-1] - offsets[0]) + PADDING, np.uint8)
    starts = np.empty(n_texts + 1, np.int64)
    to = starts[0] = 0
    for row in range(n_texts):
        at, length = 0, offsets[row + 1] - offsets[row]
        if row < len(is_ascii) and is_ascii[row]:
            _copy(out.ctypes.data + np.uintp(to), _utf8(_tuple_item(address, row), 0), length)
            starts[row + 1] = to = to + length
            continue
        _copy_code_points(_tuple_item(address, row), codes.ctypes.data, length, 0)
        for step in range(_LANES):
            codes[np.uintp(length + step)] = 0
        while at < length:
            chunk, n = load(codes, at, _LANES), min(length - at, _LANES)
            wide = greater_mask(chunk, 127)
            if count_ones(wide) > _FEW:
                to = _encode_lanes(chunk, n, codes, spare, out, to)
                at += n
                continue
            store(out, to, convert(chunk, np.uint8))
            if not wide:
                at += _LANES
                to += n
                continue
            at += trailing_zeros(wide)
            to = encode(out, to + trailing_zeros(wide), np.int64(codes[np.uintp(at)]))
            at += 1
        starts[row + 1] = to
    for step in range(PADDING):
        out[np.uintp(to + step)] = 0
    return out[: to + PADDING], starts


@kernel
def widen_texts(address: int, offsets: In[np.int64]) -> np.ndarray:
    """The code points of the same tuple's texts, end to end, and padded with zeros."""
    codes = np.empty(offsets[-1] + PADDING, np.uint32)
    for row in range(len(offsets) - 1):
        place = codes.ctypes.data + np.uintp(4 * offsets[row])
        length = offsets[row + 1] - offsets[row]
        _copy_code_points(_tuple_item(address, row), place, length, 0)
    for step in range(PADDING):
        codes[np.uintp(offsets[-1] + step)] = 0
    return codes
