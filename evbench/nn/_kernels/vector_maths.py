"""Arithmetic and activations on the vectors of `vectors`, lane by lane."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from evbench.nn._kernels.vectors import INT

_REACH = 40.0  # of an exponent; beyond it a sigmoid is 0 or 1 in float32
_TERMS = 8  # of the series for exp(r) with |r| < 0.35, which float32 cannot tell from the function


def _unary(emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return intrinsic(
        lambda _, x: (x(x), lambda _context, builder, _signature, values: emit(builder, *values))
    )


def _binary(instruction: str) -> Callable[..., Any]:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)

    return intrinsic(lambda _, left, right: (left(left, right), emit))


def _all(like: Any, value: float) -> Any:
    return like.type([value] * like.type.count)


def _unless(builder: Any, x: Any, comparison: str, bound: float) -> Any:
    """`x`, or the bound where `x` is past it."""
    return builder.select(builder.fcmp_ordered(comparison, x, _all(x, bound)), _all(x, bound), x)


def _logistic(builder: Any, x: Any, slope: float, low: float) -> Any:
    """From `low` to 1 as 1 / (1 + exp(-slope * x)), with exp(y) = 2**n * exp(r) for a whole n."""
    y = builder.fmul(x, _all(x, -slope))
    y = _unless(builder, _unless(builder, y, ">", _REACH), "<", -_REACH)
    biased = builder.fadd(builder.fmul(y, _all(x, 1 / math.log(2))), _all(x, 127.5))
    exponent = builder.fptosi(biased, ir.VectorType(INT, x.type.count))  # n, as a float32 stores it
    n = builder.fsub(builder.sitofp(exponent, x.type), _all(x, 127.0))
    r, series = (
        builder.fsub(y, builder.fmul(n, _all(x, math.log(2)))),
        _all(x, 1 / math.factorial(_TERMS - 1)),
    )
    for power in reversed(range(_TERMS - 1)):
        series = builder.fmul(series, r, flags=["contract"])
        series = builder.fadd(series, _all(x, 1 / math.factorial(power)), flags=["contract"])
    exp = builder.fmul(series, builder.bitcast(builder.shl(exponent, _all(exponent, 23)), x.type))
    return builder.fadd(builder.fdiv(_all(x, 1 - low), builder.fadd(exp, _all(x, 1.0))), _all(x, low))


plus, minus, times = _binary("fadd"), _binary("fsub"), _binary("fmul")
relu = _unary(lambda builder, x: _unless(builder, x, "<", 0.0))
sigmoid = _unary(lambda builder, x: _logistic(builder, x, 1.0, 0.0))
tanh = _unary(lambda builder, x: _logistic(builder, x, 2.0, -1.0))
