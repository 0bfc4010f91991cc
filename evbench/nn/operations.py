"""Synaptic operations of PyTorch's primitives, as NeuroBench defines them. Biases and padding are free."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

# For each matrix product, the position of its first factor among the arguments.
FIRST_FACTOR = {"mm": 0, "bmm": 0, "mv": 0, "dot": 0, "addmm": 1, "addmv": 1, "addbmm": 1, "baddbmm": 1}


class Operations(NamedTuple):
    dense: float  # all products
    effective: float  # those of two factors that are not zero
    spiking: bool  # a factor holds only 0, 1 and -1, so that adding is enough


def _total(counts: Tensor) -> float:
    return counts.cpu().sum(dtype=torch.float64).item()


def _is_spikes(values: Tensor) -> bool:
    return torch.equal(values, values.sign())


def _matrix_product(left: Tensor, right: Tensor) -> Operations:
    left = left[None] if left.ndim == 1 else left
    right = right[:, None] if right.ndim == 1 else right
    effective = _total(left.count_nonzero(-2) * right.count_nonzero(-1))
    return Operations(left.numel() * right.shape[-1], effective, _is_spikes(left) or _is_spikes(right))


def _convolution(input: Tensor, weight: Tensor, _bias: object, *geometry: Any) -> Operations:
    """Counted without convolving: along each axis, a tap of the kernel meets a known set of inputs."""
    stride, padding, dilation, transposed, output_padding, groups = geometry[:6]
    met, reach = (input != 0).sum(0, dtype=torch.float32).cpu(), 1.0
    for axis, (length, taps) in enumerate(zip(input.shape[2:], weight.shape[2:], strict=True)):
        spacing = (values[axis % len(values)] for values in (stride, padding, dilation, output_padding))
        meets = _meetings(length, taps, transposed, *spacing)
        met = torch.tensordot(met, meets.to(met.dtype), ([1], [1])).double()  # the taps become the last axis
        reach *= _total(meets)
    used = weight != 0
    fan_out = used.sum(1) if transposed else used.unflatten(0, (groups, -1)).sum(1).flatten(0, 1)
    dense = reach * len(input) * weight.shape[0] * weight.shape[1]
    return Operations(dense, _total(met * fan_out.cpu()), _is_spikes(input))


def _meetings(
    length: int, taps: int, transposed: bool, stride: int, padding: int, dilation: int, output_padding: int
) -> Tensor:
    """(taps, length): whether the tap and that input are multiplied for some output."""
    inputs, offsets = torch.arange(length), torch.arange(taps)[:, None] * dilation - padding
    span = dilation * (taps - 1)
    if transposed:
        outputs = inputs * stride + offsets
        return (outputs >= 0) & (outputs <= (length - 1) * stride - 2 * padding + span + output_padding)
    starts = inputs - offsets
    return (starts >= 0) & (starts <= length - 1 + 2 * padding - span) & (starts % stride == 0)


def gate_operations(left: Tensor, right: Tensor) -> Operations:
    """Of an elementwise product in a recurrent cell."""
    both = torch.logical_and(left, right)
    return Operations(both.numel(), _total(both), spiking=False)


def count_operations(name: str, arguments: Sequence[Any]) -> Operations | None:
    """Of a call to the ATen operator `name`, if it is a convolution or a product of dense matrices."""
    if any(
        isinstance(value, Tensor) and (value.layout != torch.strided or value.is_nested)
        for value in arguments
    ):
        return None
    if name in ("convolution", "_convolution"):
        return _convolution(*arguments)
    if name in FIRST_FACTOR:
        return _matrix_product(*arguments[FIRST_FACTOR[name] :][:2])
    return None
