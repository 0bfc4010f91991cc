"""LANES array items at once, for Numba kernels. A loop over a mask's bits would mispredict at each end.

These are portable LLVM vector operations. Every index is checked under NUMBA_BOUNDSCHECK.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evbench.events.bursts import LANES


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    """The address of `array[at : at + LANES]` as one vector."""
    assert kind.ndim == 1 and kind.layout == "C"
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(view.data, [at]), vector.as_pointer())


def _repeated(context: Any, builder: Any, dtype: Any, value: Any) -> Any:
    vector = ir.VectorType(context.get_data_type(dtype), LANES)
    first = builder.insert_element(vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector(None), ir.VectorType(ir.IntType(32), LANES)(None))


def _saturating_sum(builder: Any, left: Any, right: Any) -> Any:
    total = builder.add(left, right)
    return builder.or_(total, builder.sext(builder.icmp_unsigned("<", total, left), total.type))


def _masked(operation: Any) -> Any:
    """A kernel function that applies `value` to `array[at + k]` for each bit k of `mask`."""

    def typed(_: Any, array: Any, at: Any, mask: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            pointer = _pointer(context, builder, array, *arguments[:2])
            # Without AVX-512, LLVM can abort on a bitcast from an integer to a vector of bits.
            masks = _repeated(context, builder, types.uint16, arguments[2])
            bits = builder.and_(masks, masks.type([1 << lane for lane in range(LANES)]))
            selected = builder.icmp_unsigned("!=", bits, masks.type(None))
            values = _repeated(context, builder, array.dtype, arguments[3])
            change = builder.select(selected, values, values.type(None))
            builder.store(operation(builder, builder.load(pointer, align=1), change), pointer, align=1)

        return types.void(array, types.int64, types.int64, types.int64), emit

    return intrinsic(typed)


def _fill(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, *arguments[:2])
        builder.store(_repeated(context, builder, array.dtype, arguments[2]), pointer, align=1)

    return types.void(array, types.int64, types.int64), emit


def _copy_plus(_: Any, array: Any, at: Any, table: Any, start: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        row = builder.load(_pointer(context, builder, table, *arguments[2:4]), align=1)
        values = builder.add(row, _repeated(context, builder, array.dtype, arguments[4]))
        builder.store(values, _pointer(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.int64, table, types.int64, types.int64), emit


def _bit_count(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, arguments: builder.ctpop(*arguments)


def _bit_length(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), emit


add_where: Any = _masked(_saturating_sum)
or_where: Any = _masked(ir.IRBuilder.or_)
fill: Any = intrinsic(_fill)  # array[at : at + LANES] = value
copy_plus: Any = intrinsic(_copy_plus)  # array[at : at + LANES] = table[start : start + LANES] + value
bit_count: Any = intrinsic(_bit_count)
bit_length: Any = intrinsic(_bit_length)
