"""Vectors of the elements at a run of indices, for the products of sparse rows.

Each lane is a load or a store of its own, which on many CPUs beats their gather instruction.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastnlpml._compile.machine import element_address
from fastnlpml._compile.vector import Vector

_WORD = ir.IntType(64)


def _addresses(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> list:
    array, indices = signature.args[:2]
    first = element_address(context, builder, indices, args[1], args[2], lanes)
    if indices.dtype.bitwidth == 32 and lanes % 2 == 0:  # Loads are scarce: one serves two lanes.
        words = builder.bitcast(first, _WORD.as_pointer())
        pairs = [builder.load(builder.gep(words, [_WORD(at)]), align=4) for at in range(lanes // 2)]
        halves = (builder.and_, _WORD(2**32 - 1)), (builder.lshr, _WORD(32))
        wide = [take(pair, operand) for pair in pairs for take, operand in halves]
    else:
        places = [builder.load(builder.gep(first, [_WORD(lane)])) for lane in range(lanes)]
        wide = [builder.zext(place, cgutils.intp_t) for place in places]
    return [element_address(context, builder, array, args[0], place, 1) for place in wide]


@intrinsic(prefer_literal=True)
def gather(_: Any, array: Any, indices: Any, start: Any, lanes: Any) -> Any:
    """array[indices[start:start + lanes]], for contiguous arrays and unsigned indices."""
    if not isinstance(lanes, types.IntegerLiteral) or indices.dtype.signed:
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = ir.Constant(context.get_value_type(vector), None)
        for lane, address in enumerate(_addresses(context, builder, signature, args, vector.lanes)):
            value = builder.insert_element(value, builder.load(address), cgutils.int32_t(lane))
        return value

    return vector(array, indices, types.intp, lanes), emit


@intrinsic
def scatter(_: Any, array: Any, indices: Any, start: Any, vector: Any) -> Any:
    """array[indices[start:start + lanes]] = vector."""
    if array.dtype != vector.dtype or not array.mutable or indices.dtype.signed:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for lane, address in enumerate(_addresses(context, builder, signature, args, vector.lanes)):
            builder.store(builder.extract_element(args[3], cgutils.int32_t(lane)), address)

    return types.void(array, indices, types.intp, vector), emit
