"""Vectors of floats that Numba kernels hold in registers.

LLVM does not vectorise loops as short as a convolution's, so the kernels spell their vectors out.
Arrays are contiguous float32, an index counts floats from the array's start, and nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, models, register_model

FLOAT, INT = ir.FloatType(), ir.IntType(32)
# Numba keys its cache by these same features, so a cached kernel always agrees with WIDEST.
_FEATURES = vars(config)["CPU_FEATURES"]
WIDEST = 16 if "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.ir = ir.VectorType(FLOAT, lanes)
        super().__init__(f"float32x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.ir)  # type: ignore[no-untyped-call]


def _inline(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels from one that takes Numba's context and types, and emits LLVM code."""
    return intrinsic(prefer_literal=True)(definition)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """Of the element that the first two arguments, an array and an index, name."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]], inbounds=True), pointee.as_pointer())


def _repeat(builder: Any, scalar: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), scalar, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, vector.count)(None))


@_inline
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array[index : index + lanes]`, for a constant number of lanes."""
    vector = Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector.ir), align=4)

    return vector(array, types.intp, lanes), emit


@_inline
def zeros(_: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda *_: vector.ir(None)


@_inline
def add_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index : index + lanes] += vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, vector.ir)
        builder.store(builder.fadd(builder.load(address, align=4), values[2]), address, align=4)

    return types.none(array, types.intp, vector), emit


@_inline
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector.ir), align=4)

    return types.none(array, types.intp, vector), emit


@_inline
def add_scaled(_: Any, array: Any, index: Any, vector: Any, total: Any) -> Any:
    """`total + array[index] * vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scale = builder.load(_address(context, builder, signature, values, FLOAT))
        kind = ir.FunctionType(vector.ir, [vector.ir] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{vector.ir.count}f32")
        return builder.call(fused, [_repeat(builder, scale, vector.ir), *values[2:]])

    return vector(array, types.intp, vector, total), emit


@_inline
def keep_greater(_: Any, best: Any, best_label: Any, rival: Any, label: Any) -> Any:
    """Lane by lane, the greater of `best` and `rival`, and its label. A tie goes to `best`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wins = builder.fcmp_ordered(">", values[2], values[0])
        labels = builder.select(wins, _repeat(builder, values[3], best.ir), values[1])
        pair = builder.select(wins, values[2], values[0]), labels
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(best, 2)(best, best_label, rival, types.float32), emit


@_inline
def nonzero_bits(_: Any, vector: Any) -> Any:
    """Of 64 lanes, those that are not zero, with the first lane as the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", values[0], vector.ir(None)), ir.IntType(64))

    return types.uint64(vector), emit
