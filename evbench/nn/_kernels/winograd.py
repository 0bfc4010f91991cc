"""FireNet's 3x3 convolutions and their activations on the CPU, by Winograd's method (Lavin and Gray, 2016).

A tile of 2x2 outputs takes 16 products for each pair of channels instead of 36. Eight tiles go through
all three stages together, so nothing but the maps themselves leaves the first-level cache.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from evbench.nn._kernels.threads import Floats, count_parts, run_parts
from evbench.nn._kernels.vector_maths import minus, plus, relu, sigmoid, tanh, times
from evbench.nn._kernels.vectors import WIDEST, add_scaled, load, store, zeros
from evbench.nn.firenet_layout import CHANNELS, GATES, RESIDUAL, UPDATE

_TILES = 8
_SPREAD = ((1, 0, 0), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (0, 0, 1))


def transform_filters(weight: Tensor) -> Tensor:
    """Filters (out, in, 3, 3) as `convolve` takes them: (groups, 16, in, WIDEST)."""
    spread = torch.tensor(_SPREAD, dtype=torch.float64)
    filters: Tensor = (spread @ weight.detach().double() @ spread.T).flatten(2)
    return filters.reshape(-1, WIDEST, *filters.shape[1:]).permute(0, 3, 2, 1).float().contiguous()


def convolve(
    maps: tuple[Tensor, ...], filters: Tensor, bias: Tensor, ending: int, state: Tensor, out: Tensor
) -> None:
    """Convolve one or two maps, taken as joined, into `out`. Each is (N, 16, H, W) and channels-last."""
    height, width = out.shape[2:]
    parts = count_parts((height + 1) // 2, height * width * filters.numel() // 4)
    arrays = (each.numpy().transpose(0, 2, 3, 1) for each in (maps[0], maps[-1], state, out))
    run_parts(_convolve, parts, filters, bias, ending, *arrays)


def compile_kernels() -> None:
    maps = torch.zeros(1, CHANNELS, 4, 4).contiguous(memory_format=torch.channels_last)
    filters = transform_filters(torch.ones(CHANNELS, CHANNELS, 3, 3))
    convolve((maps,), filters, torch.zeros(CHANNELS), RESIDUAL, maps, torch.empty_like(maps))


@njit(inline="always")
def _mix(a: Any, b: Any, c: Any, d: Any) -> Any:
    return minus(a, c), plus(b, c), minus(c, b), minus(b, d)


@njit(inline="always")
def _unmix(a: Any, b: Any, c: Any, d: Any) -> Any:
    return plus(a, plus(b, c)), minus(minus(b, c), d)


@njit(cache=True, nogil=True)
def _convolve(
    part: int, parts: int, filters: Floats, bias: Floats, ending: int,
    first: Floats, last: Floats, state: Floats, out: Floats,
) -> None:  # fmt: skip
    height, width = out.shape[1:3]
    lines, depth = (height + 1) // 2, filters.shape[2]
    patch = np.empty((4, 2 * _TILES + 2, CHANNELS), np.float32)
    mixed = np.empty((16, depth // CHANNELS, _TILES, CHANNELS), np.float32)
    products = np.empty((16, _TILES, WIDEST), np.float32)
    for line in range(lines * part // parts, lines * (part + 1) // parts):
        for left in range(0, width, 2 * _TILES):
            for number in range(depth // CHANNELS):
                _mix_columns(last if number else first, 2 * line, left, patch)
                _mix_rows(patch, number, mixed)
            for group in range(len(filters)):
                _multiply(mixed, filters, group, products)
                _write(products, bias, group, 2 * line, left, ending, state, out)


@njit(cache=True)
def _mix_columns(source: Floats, top: int, left: int, patch: Floats) -> None:
    """Four rows around the tiles, with zeros beyond the map's edges."""
    height, width = source.shape[1:3]
    zero, row = zeros(WIDEST), width * CHANNELS
    for column in range(2 * _TILES + 2):
        x = left + column - 1
        inside = 0 <= x < width
        for lane in range(0, CHANNELS, WIDEST):
            at = (top * width + x) * CHANNELS + lane
            values = _mix(
                load(source, at - row, WIDEST) if inside and top > 0 else zero,
                load(source, at, WIDEST) if inside else zero,
                load(source, at + row, WIDEST) if inside and top + 1 < height else zero,
                load(source, at + 2 * row, WIDEST) if inside and top + 2 < height else zero,
            )
            for y in range(4):
                store(patch, (y * (2 * _TILES + 2) + column) * CHANNELS + lane, values[y])


@njit(cache=True)
def _mix_rows(patch: Floats, number: int, mixed: Floats) -> None:
    for y in range(4):
        for tile in range(_TILES):
            for lane in range(0, CHANNELS, WIDEST):
                at = (y * (2 * _TILES + 2) + 2 * tile) * CHANNELS + lane
                values = _mix(
                    load(patch, at, WIDEST),
                    load(patch, at + CHANNELS, WIDEST),
                    load(patch, at + 2 * CHANNELS, WIDEST),
                    load(patch, at + 3 * CHANNELS, WIDEST),
                )
                for x in range(4):
                    place = ((4 * y + x) * mixed.shape[1] + number) * _TILES + tile
                    store(mixed, place * CHANNELS + lane, values[x])


@njit(cache=True)
def _multiply(mixed: Floats, filters: Floats, group: int, products: Floats) -> None:
    maps = mixed.shape[1]
    for place in range(16):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros(WIDEST)
        for number in range(place * maps, (place + 1) * maps):
            for channel in range(CHANNELS):
                at = number * _TILES * CHANNELS + channel
                w = load(filters, ((group * 16 * maps + number) * CHANNELS + channel) * WIDEST, WIDEST)
                s0 = add_scaled(mixed, at, w, s0)
                s1 = add_scaled(mixed, at + CHANNELS, w, s1)
                s2 = add_scaled(mixed, at + 2 * CHANNELS, w, s2)
                s3 = add_scaled(mixed, at + 3 * CHANNELS, w, s3)
                s4 = add_scaled(mixed, at + 4 * CHANNELS, w, s4)
                s5 = add_scaled(mixed, at + 5 * CHANNELS, w, s5)
                s6 = add_scaled(mixed, at + 6 * CHANNELS, w, s6)
                s7 = add_scaled(mixed, at + 7 * CHANNELS, w, s7)
        sums = s0, s1, s2, s3, s4, s5, s6, s7
        for tile in range(_TILES):
            store(products, (place * _TILES + tile) * WIDEST, sums[tile])


@njit(inline="always")
def _unmix_row(products: Floats, y: int, tile: int) -> Any:
    at, step = (4 * y * _TILES + tile) * WIDEST, _TILES * WIDEST
    a, b = load(products, at, WIDEST), load(products, at + step, WIDEST)
    return _unmix(a, b, load(products, at + 2 * step, WIDEST), load(products, at + 3 * step, WIDEST))


@njit(cache=True)
def _write(
    products: Floats, bias: Floats, group: int, top: int, left: int, ending: int, state: Floats, out: Floats
) -> None:
    height, width = out.shape[1:3]
    number, lane = divmod(group * WIDEST, CHANNELS)
    offset = load(bias, group * WIDEST, WIDEST)
    for tile in range(_TILES):
        a, b = _unmix_row(products, 0, tile), _unmix_row(products, 1, tile)
        c, d = _unmix_row(products, 2, tile), _unmix_row(products, 3, tile)
        for side in range(2):
            x, values = left + 2 * tile + side, _unmix(a[side], b[side], c[side], d[side])
            for y in range(2):
                if x < width and top + y < height:
                    at = ((top + y) * width + x) * CHANNELS + lane
                    total, held = plus(values[y], offset), load(state, at, WIDEST)
                    if ending == UPDATE:
                        change = minus(tanh(total), held)
                        store(state, at, plus(held, times(load(out, at, WIDEST), change)))
                        continue
                    if ending == GATES:
                        total = sigmoid(total) if number else times(sigmoid(total), held)
                    else:
                        total = relu(plus(total, held) if ending == RESIDUAL else total)
                    store(out, number * height * width * CHANNELS + at, total)
