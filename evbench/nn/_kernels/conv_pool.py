"""A 3D convolution, ReLU and max pooling as one CPU operation.

Forward, the eight sums of a pooling window stay in registers and only the greatest is stored; windows
that see no input are skipped. Backward, only that winner has a gradient, and only if it is positive,
which leaves about a sixteenth of a dense convolution's work.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from evbench.nn._kernels.threads import Floats, Offsets, count_parts, run_parts
from evbench.nn._kernels.vectors import WIDEST, add_scaled, add_vector, keep_greater, load, store, zeros

STEP = 8  # lanes of the backward pass; rows of a patch are too short for more
BLOCK = 256  # windows that the backward pass takes together, so that their patches stay in the cache
EMPTY = 8  # in place of a winner, 0 to 7, where the whole window saw zeros


class Layout(NamedTuple):
    """Offsets into one padded, flat `(T, H, W, C)` clip."""

    lines: Offsets  # of each line of pooling windows
    stride: int  # from one window to the next in its line
    corners: Offsets  # of a window's eight patches; they coincide along an axis that is not pooled
    row_length: int  # of a patch's contiguous rows
    pieces: Offsets  # of the vectors that cover those rows, filled up to a multiple of three
    taps: Offsets  # of all the values in a patch
    window_rows: Offsets  # of the rows that a window's patches cover between them


@lru_cache(maxsize=64)
def _layout(padded: tuple[int, ...]) -> Layout:
    *sizes, channels = padded
    strides = [math.prod(padded[axis + 1 :]) for axis in range(3)]
    pooled = [int(size > 1) for size in sizes]

    def offsets(*positions: Sequence[int]) -> Offsets:
        grids = np.meshgrid(*positions, indexing="ij")
        return np.ravel(sum(grid * stride for grid, stride in zip(grids, strides, strict=False)))

    rows = offsets(*(range(1 + 2 * is_pooled) for is_pooled in pooled[:2]))
    row_length = (1 + 2 * pooled[2]) * channels
    pieces = np.add.outer(rows, np.arange(0, row_length, STEP)).ravel()
    return Layout(
        lines=offsets(*(range(0, max(1, size - 3), 2) for size in sizes[:2])),
        stride=2 * channels,
        corners=offsets(*((0, is_pooled) for is_pooled in pooled)),
        row_length=row_length,
        pieces=np.pad(pieces, (0, -len(pieces) % 3)),
        taps=np.add.outer(rows, np.arange(row_length)).ravel(),
        window_rows=offsets(*(range(1 + 3 * is_pooled) for is_pooled in pooled[:2])),
    )


@njit(cache=True, nogil=True)
def _forward(
    part: int, parts: int, clips: Floats, weight: Floats, bias: Floats, layout: Layout,
    out: Floats, winners: NDArray[np.uint8],
) -> None:  # fmt: skip
    """`weight` is (groups, taps, WIDEST); `out` and `winners` are (B, lines, windows, channels)."""
    batch, lines, windows, channels = out.shape
    taps, corners = layout.taps, layout.corners
    reach = layout.row_length + corners[1]
    seen = np.empty((windows - 1) * layout.stride + reach, np.bool_)
    results, zero = np.empty((2, WIDEST), np.float32), zeros(WIDEST)
    for task in range(batch * lines * part // parts, batch * lines * (part + 1) // parts):
        sample, line = task // lines, task % lines
        clip = clips[sample, layout.lines[line] :]
        seen[:] = False
        for row in layout.window_rows:
            values = clip[row:]
            for i in range(len(seen)):
                seen[i] |= values[i] != 0
        for group in range(len(weight)):
            first, filters = group * WIDEST, weight[group]
            lanes, biases = min(WIDEST, channels - first), bias[first:]
            for window in range(windows):
                start = window * layout.stride
                maxima, labels = out[sample, line, window, first:], winners[sample, line, window, first:]
                if not seen[start : start + reach].any():
                    for lane in range(lanes):
                        maxima[lane], labels[lane] = max(biases[lane], np.float32(0)), EMPTY
                    continue
                right, down, later = corners[1], corners[2], corners[4]
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
                for tap in range(len(taps)):
                    at, w = start + taps[tap], load(filters, tap * WIDEST, WIDEST)
                    s0 = add_scaled(clip, at, w, s0)
                    s1 = add_scaled(clip, at + right, w, s1)
                    s2 = add_scaled(clip, at + down, w, s2)
                    s3 = add_scaled(clip, at + down + right, w, s3)
                    s4 = add_scaled(clip, at + later, w, s4)
                    s5 = add_scaled(clip, at + later + right, w, s5)
                    s6 = add_scaled(clip, at + later + down, w, s6)
                    s7 = add_scaled(clip, at + later + down + right, w, s7)
                best, label = keep_greater(s0, zero, s1, 1)
                best, label = keep_greater(best, label, s2, 2)
                best, label = keep_greater(best, label, s3, 3)
                best, label = keep_greater(best, label, s4, 4)
                best, label = keep_greater(best, label, s5, 5)
                best, label = keep_greater(best, label, s6, 6)
                best, label = keep_greater(best, label, s7, 7)
                store(results, 0, best)
                store(results, WIDEST, label)
                for lane in range(lanes):
                    value = results[0, lane] + biases[lane]
                    maxima[lane], labels[lane] = np.float32(0) if value < 0 else value, results[1, lane]


@njit(cache=True, nogil=True)
def _sum_patches(clips: Floats, patches: Offsets, scales: Floats, pieces: Offsets, sums: Floats) -> None:
    for piece in range(0, len(pieces), 3):
        a, b, c = pieces[piece], pieces[piece + 1], pieces[piece + 2]
        s0 = s1 = s2 = zeros(STEP)
        for i, patch in enumerate(patches):
            s0 = add_scaled(scales, i, load(clips, patch + a, STEP), s0)
            s1 = add_scaled(scales, i, load(clips, patch + b, STEP), s1)
            s2 = add_scaled(scales, i, load(clips, patch + c, STEP), s2)
        add_vector(sums, piece * STEP, s0)
        add_vector(sums, (piece + 1) * STEP, s1)
        add_vector(sums, (piece + 2) * STEP, s2)


@njit(cache=True, nogil=True)
def _add_to_patches(clips: Floats, patches: Offsets, scales: Floats, pieces: Offsets, weight: Floats) -> None:
    for piece, offset in enumerate(pieces):
        w = load(weight, piece * STEP, STEP)
        for i, patch in enumerate(patches):
            store(clips, patch + offset, add_scaled(scales, i, w, load(clips, patch + offset, STEP)))


@njit(cache=True, nogil=True)
def _backward(
    part: int, parts: int, clips: Floats, weight: Floats, layout: Layout, out: Floats,
    winners: NDArray[np.uint8], grad: Floats, grad_clips: Floats, grad_weights: Floats,
    grad_biases: NDArray[np.float64],
) -> None:  # fmt: skip
    """`weight` is (channels, pieces x STEP), with zeros past each row's end. Each part has its own sums."""
    batch, lines, windows, channels = out.shape
    pieces, grad_weight = layout.pieces, grad_weights[part]
    origins, patches, scales = (
        np.empty(BLOCK, np.int64),
        np.empty(BLOCK, np.int64),
        np.empty(BLOCK, np.float32),
    )
    for sample in range(part, batch, parts):
        for first in range(0, lines * windows, BLOCK):
            size = min(BLOCK, lines * windows - first)
            for i in range(size):
                line, window = divmod(first + i, windows)
                origins[i] = sample * clips.shape[1] + layout.lines[line] + window * layout.stride
            maxima = out[sample].reshape(-1, channels)[first:]
            labels = winners[sample].reshape(-1, channels)[first:]
            grads = grad[sample].reshape(-1, channels)[first:]
            for channel in range(channels):
                count, total = np.uint64(0), 0.0
                for i in range(size):  # without branches, which would be guessed wrongly
                    label, positive = labels[i, channel], not maxima[i, channel] <= 0
                    patches[count] = origins[i] + layout.corners[label & np.uint8(EMPTY - 1)]
                    scales[count] = grads[i, channel]
                    total += grads[i, channel] * np.float32(positive)
                    count += np.uint64(positive & ((label != EMPTY) | (len(grad_clips) > 0)))
                grad_biases[part, channel] += total
                _sum_patches(clips, patches[:count], scales, pieces, grad_weight[channel])
                if len(grad_clips):
                    _add_to_patches(grad_clips, patches[:count], scales, pieces, weight[channel])


def _interior(flat: Tensor, padded: tuple[int, ...]) -> Tensor:
    inside = (slice(1, -1) if size > 1 else slice(None) for size in padded[:3])
    return flat[:, :-STEP].view(len(flat), *padded)[:, *inside]


class _ConvPool(torch.autograd.Function):
    """Takes `(B, T, H, W, C)` clips and `(out, t, h, w, C)` weights."""

    @staticmethod
    def forward(ctx: Any, clips: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        batch, *sizes, channels = clips.shape
        padded = (*(size + 2 * (size > 1) for size in sizes), channels)
        flat = clips.new_zeros(batch, math.prod(padded) + STEP)  # the last vector may reach past the clip
        _interior(flat, padded).copy_(clips)
        layout, pooled = _layout(padded), [max(1, size // 2) for size in sizes]
        out = clips.new_empty(batch, len(layout.lines), pooled[2], len(weight))
        winners = torch.empty_like(out, dtype=torch.uint8)
        groups = F.pad(weight.flatten(1), (0, 0, 0, -len(weight) % WIDEST)).unflatten(0, (-1, WIDEST))
        parts = count_parts(batch * len(layout.lines), out.numel() * len(layout.taps) * len(layout.corners))
        run_parts(_forward, parts, flat, groups.mT.contiguous(), bias.contiguous(), layout, out, winners)
        out = out.view(batch, *pooled, len(weight))
        ctx.save_for_backward(flat, weight, out, winners)
        ctx.padded = padded
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        flat, weight, out, winners = ctx.saved_tensors
        layout, to_input = _layout(ctx.padded), ctx.needs_input_grad[0]
        rows = F.pad(weight.reshape(len(weight), -1, layout.row_length), (0, -layout.row_length % STEP))
        pieces = F.pad(rows.flatten(1), (0, len(layout.pieces) * STEP - rows[0].numel())).contiguous()
        parts = count_parts(len(flat), out.numel() * len(layout.taps))
        grad_flat = torch.zeros_like(flat if to_input else flat[:0])
        grad_pieces = flat.new_zeros(parts, *pieces.shape)
        grad_biases = flat.new_zeros(parts, len(weight), dtype=torch.float64)
        cells = out.view_as(winners), winners, grad.contiguous().view_as(winners)
        run_parts(_backward, parts, flat, pieces, layout, *cells, grad_flat, grad_pieces, grad_biases)
        grad_rows = grad_pieces.sum(0)[:, : rows[0].numel()].view(rows.shape)
        return (
            _interior(grad_flat, ctx.padded) if to_input else None,
            grad_rows[..., : layout.row_length].reshape(weight.shape),
            grad_biases.sum(0).float(),
        )


def conv_pool(clips: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`max_pool3d(relu(conv3d(clips, weight, bias, padding=1)))` for 3x3x3 kernels, in float32."""
    if clips.ndim != 5 or clips.shape[1] != weight.shape[1]:
        raise ValueError(f"Expected (B, {weight.shape[1]}, T, H, W), got {tuple(clips.shape)}.")
    # Along an axis of length 1, the outer weights meet only padding.
    weight = weight[:, :, *(slice(None) if size > 1 else slice(1, 2) for size in clips.shape[2:])]
    out: Tensor = _ConvPool.apply(clips.movedim(1, -1), weight.movedim(1, -1), bias)
    return out.movedim(-1, 1)


def compile_kernels() -> None:
    weight = torch.ones(1, 1, 3, 3, 3, requires_grad=True)
    torch.autograd.grad(conv_pool(torch.ones(2, 1, 4, 4, 4), weight, torch.zeros(1)).sum(), weight)
