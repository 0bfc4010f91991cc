"""A 3x3 convolution of stride 2 and its leaky neurons, over all time steps, as one CPU operation.

The convolution and its weight gradient are driven by events: they visit only inputs that are not zero.
Layers hand on membranes, from which the next layer derives spikes and their arctangent surrogate
gradient, so neither currents nor spikes go through memory. Maps are `(B, T, H, W, C)`.
"""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor

from evbench.nn._kernels.threads import Floats, Offsets, count_parts, run_parts
from evbench.nn._kernels.vectors import WIDEST, add_scaled, add_vector, load, nonzero_bits, store, zeros

CHUNK, ROW_CHUNK = 4 * WIDEST, 2 * WIDEST  # lanes, which LLVM splits among several registers


@njit(cache=True, nogil=True, error_model="numpy")
def _visit_events(frame: Floats, fires: bool, weight: Floats, outputs: Floats, backward: np.bool_) -> None:
    """Add each event's `weight` to `outputs`, or going backward, its `outputs` to `weight`.

    `weight` is (kernel row, column parity, channel, the two neighbouring outputs that an event reaches).
    """
    height, width, channels = frame.shape
    span, length = weight.shape[3], width * channels
    flat = frame.reshape(height, length)
    values = np.zeros(length + 64, np.float32)
    is_odd = np.zeros_like(values)
    for column in range(1, width, 2):
        for i in range(channels):
            is_odd[column * channels + i] = 1
    reciprocal = 2**40 // (2 * channels) + 1  # to divide by multiplying
    for y in range(height):
        row = flat[y]
        for i in range(length):
            values[i] = np.float32(row[i] > 1) if fires else row[i]
        for kernel_row in range(1 - y % 2, 3, 2):
            taps, cells = weight[kernel_row], outputs[(y + 1 - kernel_row) // 2]
            for lane in range(0, span, CHUNK):
                for start in range(0, length, 64):
                    events = nonzero_bits(load(values, start, 64))
                    if lane >= cells.shape[1]:  # only odd columns reach a second output
                        events &= nonzero_bits(load(is_odd, start, 64))
                    while events:
                        event = start + np.int64(trailing_zeros(events))  # type: ignore[call-arg]
                        events &= events - np.uint64(1)
                        pair = event * reciprocal >> 40  # of columns, which reach the same outputs
                        tap = (event - pair * 2 * channels) * span + lane
                        cell = pair * cells.shape[1] + lane
                        tapped, reached = load(taps, tap, CHUNK), load(cells, cell, CHUNK)
                        if backward:
                            store(taps, tap, add_scaled(values, event, reached, tapped))
                        else:
                            store(cells, cell, add_scaled(values, event, tapped, reached))


@njit(cache=True, nogil=True)
def _forward(
    part: int, parts: int, maps: Floats, fires: bool, weight: Floats, beta: np.float32, out: Floats,
    scratch: Floats,
) -> None:  # fmt: skip
    """`out` is (B, T, H, W * C). Each part has its own `scratch` for a frame of currents."""
    batch, steps, height, length = out.shape
    current, rest = scratch[part], np.zeros((height, length), np.float32)
    rows = current.reshape(len(current), -1)
    for sample in range(part, batch, parts):
        for step in range(steps):
            _visit_events(maps[sample, step], fires, weight, current, np.bool_(False))
            for y in range(height):
                before = out[sample, step - 1, y] if step else rest[y]
                now, inflow = out[sample, step, y], rows[y]
                for i in range(length):
                    now[i] = beta * before[i] + inflow[i] - np.float32(before[i] > 1)
                    inflow[i] = 0


@njit(cache=True, nogil=True)
def _spread(grad: Floats, cells: Offsets, weight: Floats, corners: Offsets, out: Floats) -> None:
    """The transposed convolution: each of `grad`'s `cells`, four at a time, adds to a patch of `out`.

    `weight` is (kernel row, chunk of that row, out channel, ROW_CHUNK).
    """
    for i in range(0, len(cells), 4):
        for kernel_row in range(3):
            for chunk in range(weight.shape[1]):
                taps, offset = weight[kernel_row, chunk], kernel_row * out.shape[1] + chunk * ROW_CHUNK
                s0 = s1 = s2 = s3 = zeros(ROW_CHUNK)
                for channel in range(len(taps)):
                    w = load(taps, channel * ROW_CHUNK, ROW_CHUNK)
                    s0 = add_scaled(grad, cells[i] + channel, w, s0)
                    s1 = add_scaled(grad, cells[i + 1] + channel, w, s1)
                    s2 = add_scaled(grad, cells[i + 2] + channel, w, s2)
                    s3 = add_scaled(grad, cells[i + 3] + channel, w, s3)
                add_vector(out, corners[i] + offset, s0)
                add_vector(out, corners[i + 1] + offset, s1)
                add_vector(out, corners[i + 2] + offset, s2)
                add_vector(out, corners[i + 3] + offset, s3)


@njit(cache=True, nogil=True, error_model="numpy")
def _backward(
    part: int, parts: int, maps: Floats, fires: bool, by_row: Floats, cells: Offsets, corners: Offsets,
    beta: np.float32, grad: Floats, grad_maps: Floats, grad_weights: Floats, scratch: Floats,
    bordered: Floats,
) -> None:  # fmt: skip
    """Each part has its own sums, `scratch` for an output frame and `bordered` for an input frame."""
    batch, steps, height, length = grad.shape
    one, pi = np.float32(1), np.float32(np.pi)
    carried, spread = scratch[part], bordered[part]
    rows = carried.reshape(len(carried), -1)
    for sample in range(part, batch, parts):
        for step in range(steps - 1, -1, -1):
            for y in range(height):  # the reset has no gradient, which leaves a plain decay
                row, incoming = rows[y], grad[sample, step, y]
                for i in range(length):
                    row[i] = incoming[i] if step == steps - 1 else beta * row[i] + incoming[i]
            _visit_events(maps[sample, step], fires, grad_weights[part], carried, np.bool_(True))
            if not len(grad_maps):
                continue
            _spread(carried, cells, by_row, corners, spread)
            frame = maps[sample, step].reshape(maps.shape[2], -1)
            for y in range(len(frame)):
                membrane, outgoing = frame[y], grad_maps[sample, step, y]
                incoming = spread[y + 1, maps.shape[4] :]
                for i in range(len(membrane)):
                    excess = pi * (membrane[i] - one) if fires else np.float32(0)
                    outgoing[i], incoming[i] = incoming[i] / (one + excess * excess), 0


def _scratch(parts: int, height: int, width: int, channels: int) -> Tensor:
    """Frames with spare rows and columns, into which vectors and groups of cells may overshoot."""
    return torch.zeros(parts, height + 3, width + 2 + CHUNK // channels, channels, dtype=torch.float32)


class _ConvLIF(torch.autograd.Function):
    """Takes the weights twice. `by_event` is laid out for `_visit_events` and gets their gradient."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, by_event: Tensor, weight: Tensor, beta: float, fires: bool) -> Tensor:
        batch, steps, height, width, _ = maps.shape
        out = maps.new_empty(batch, steps, (height + 1) // 2, (width + 1) // 2, len(weight))
        ctx.parts, ctx.beta, ctx.fires = count_parts(batch, 16 * out.numel()), np.float32(beta), fires
        ctx.save_for_backward(maps, by_event, weight)
        scratch = _scratch(ctx.parts, *out.shape[2:])
        run_parts(_forward, ctx.parts, maps, fires, by_event, ctx.beta, out.flatten(3), scratch)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        maps, by_event, weight = ctx.saved_tensors
        height, width, channels = *grad.shape[2:4], maps.shape[4]
        by_row = F.pad(weight.movedim(1, -1).flatten(2), (0, -3 * channels % ROW_CHUNK))
        by_row = by_row.unflatten(2, (-1, ROW_CHUNK)).movedim(0, 2).contiguous()
        scratch = _scratch(ctx.parts, *grad.shape[2:])
        bordered = _scratch(ctx.parts, 2 * height + 4, 2 * width, channels)
        y, x = np.divmod(np.arange(4 * math.ceil(height * width / 4)), width)
        cells, corners = (y * frames.stride(1) + x * frames.stride(2) for frames in (scratch, bordered))
        grad_maps = torch.empty_like(maps if ctx.needs_input_grad[0] else maps[:0])
        grad_weights = maps.new_zeros(ctx.parts, *by_event.shape)
        run_parts(
            _backward, ctx.parts, maps, ctx.fires, by_row, cells, 2 * corners, ctx.beta,
            grad.flatten(3).contiguous(), grad_maps.flatten(3), grad_weights, scratch, bordered.flatten(2),
        )  # fmt: skip
        return grad_maps if ctx.needs_input_grad[0] else None, grad_weights.sum(0), None, None, None


def conv_lif(maps: Tensor, weight: Tensor, beta: float, fires: bool) -> Tensor:
    """The membranes of `Conv2d(.., 3, stride=2, padding=1, bias=False)` and `LIF(beta)`, in float32.

    With `fires`, `maps` are the membranes of the layer before, and their spikes are the input.
    """
    if maps.ndim != 5 or maps.shape[4] != weight.shape[1]:
        raise ValueError(f"Expected (B, T, H, W, {weight.shape[1]}), got {tuple(maps.shape)}.")
    # An even column meets the kernel's middle and nothing else; an odd one its right, then its left.
    left, middle, right = weight.permute(3, 2, 1, 0)
    by_event = torch.stack([F.pad(middle, (0, len(weight))), torch.cat([right, left], 2)], 1)
    by_event = F.pad(by_event, (0, -2 * len(weight) % CHUNK)).contiguous()
    membranes: Tensor = _ConvLIF.apply(maps.contiguous(), by_event, weight.detach(), beta, fires)
    return membranes


def compile_kernels() -> None:
    weight = torch.ones(2, 2, 3, 3, requires_grad=True)
    torch.autograd.grad(conv_lif(torch.ones(2, 2, 4, 4, 2), weight, 0.5, fires=False).sum(), weight)
