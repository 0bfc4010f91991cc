"""The loops over events. Each takes the corner of its array on the sensor and skips what is outside."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evbench.events.events import Events
from evbench.representations.layout import Layout

type Pixels = NDArray[np.uint16]
type Signs = NDArray[np.bool_]
type Longs = NDArray[np.int64]
kernel = njit(cache=True, nogil=True)

MAX_COUNT = 65_535
_NOWHERE = 65_535  # a coordinate beyond every array
_OUTSIDE = 2**32 - 1  # and such a place in a frame
_BATCH = 2048
_FADED = -6.25  # from this exponent down, a time surface rounds to 0


def placed(block: Events, layout: Layout) -> tuple[Pixels, Pixels, int, int]:
    """The events' x and y at the layout's scale, and the x and y of the box's corner among them."""
    if not layout.scales:
        return block.x, block.y, layout.box.x, layout.box.y
    x, y = np.empty((2, len(block)), np.uint16)
    _rescale(block.t, block.x, block.y, *layout.box, *layout.shape, x, y)
    return x, y, 0, 0


@kernel
def _rescale(
    t: Longs,
    x: Pixels,
    y: Pixels,
    x0: int,
    y0: int,
    w: int,
    h: int,
    height: int,
    width: int,
    new_x: Pixels,
    new_y: Pixels,
) -> None:
    """Move each event as a point inside its pixel, which a hash of the event picks.

    Scaling corners alone would give some rows and columns two pixels' events and others one, or none.
    """
    x_scale, y_scale = width / w, height / h
    for i in range(len(t)):
        column, row = np.int64(x[i]) - x0, np.int64(y[i]) - y0
        mixed = (t[i] + (column << 24) + (row << 40)) * 0x2545F4914F6CDD1D
        mixed = (mixed ^ mixed >> 32) * 0x5851F42D4C957F2D
        across, down = ((mixed >> 56 & 255) + 0.5) / 256, ((mixed >> 48 & 255) + 0.5) / 256
        inside = (column >= 0) & (column < w) & (row >= 0) & (row < h)
        new_x[i] = np.int32((column + across) * x_scale) if inside else _NOWHERE
        new_y[i] = np.int32((row + down) * y_scale)


@kernel
def _locate(
    p: Signs, on_plane: int, x: Pixels, y: Pixels, x0: int, y0: int, planes: Any, places: NDArray[np.uint32]
) -> None:
    """Each event's place in flattened (N, H, W), OFF in the first. Without the writes, it runs in SIMD."""
    height, width = np.uint32(planes.shape[1]), np.uint32(planes.shape[2])
    on_at = np.uint32(on_plane * height * width)
    for i in range(len(p)):
        column, row = np.uint32(x[i] - x0), np.uint32(y[i] - y0)
        place = np.uint32(np.uint32(p[i]) * on_at + row * width + column)
        places[i] = place if (column < width) & (row < height) else np.uint32(_OUTSIDE)


@kernel
def count(edges: Longs, p: Signs, x: Pixels, y: Pixels, x0: int, y0: int, out: Pixels, clear: bool) -> None:
    """Count events edges[k] to edges[k + 1] into out[k], by polarity."""
    places = np.empty(_BATCH, np.uint32)
    for k in range(len(out)):
        frame = out[k].ravel()
        if clear:  # only now, since it brings the frame into the processor's cache
            frame[:] = 0
        for low in range(edges[k], edges[k + 1], _BATCH):
            high = min(low + _BATCH, edges[k + 1])
            _locate(p[low:high], 1, x[low:high], y[low:high], x0, y0, out[k], places)
            for i in range(high - low):
                if places[i] != _OUTSIDE and frame[places[i]] != MAX_COUNT:
                    frame[places[i]] += 1


@kernel
def spread(
    t: Longs,
    start_us: int,
    bins_per_us: float,
    p: Signs,
    x: Pixels,
    y: Pixels,
    x0: int,
    y0: int,
    out: Any,
) -> None:
    """Share each event's sign between the two nearest bins of (T, H, W)."""
    places = np.empty(_BATCH, np.uint32)
    earlier, later = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.float32)
    last, first = len(out) - 1, 0
    for k in range(max(last, 1)):
        end = len(t)
        before, after = out[k].ravel(), out[min(k + 1, last)].ravel()
        if k < last - 1:
            end = int(np.searchsorted(t, start_us + np.int64((k + 1) / bins_per_us) + 1))
        for low in range(first, end, _BATCH):
            high = min(low + _BATCH, end)
            times, signs = t[low:high], p[low:high]
            _locate(signs, 0, x[low:high], y[low:high], x0, y0, out, places)
            for i in range(len(times)):
                sign = np.float32(2 * np.int32(signs[i]) - 1)
                later[i] = sign * np.float32((times[i] - start_us) * bins_per_us - k)
                earlier[i] = sign - later[i]
            for i in range(len(times)):
                place = places[i]
                if place != _OUTSIDE:
                    before[place] += earlier[i]
                    after[place] += later[i]
        first = end


@kernel
def stamp(
    t: Longs, now_us: int, rate: float, p: Signs, x: Pixels, y: Pixels, x0: int, y0: int, out: Any
) -> None:
    """Give each event's pixel in (2, H, W) the event's age at `now_us`, times `rate`, unless it has faded."""
    flat, places = out.ravel(), np.empty(_BATCH, np.uint32)
    for low in range(int(np.searchsorted(t, now_us - np.int64(_FADED / rate) - 1)), len(t), _BATCH):
        times, high = t[low : low + _BATCH], low + _BATCH
        _locate(p[low:high], 1, x[low:high], y[low:high], x0, y0, out, places)
        for i in range(len(times)):
            if places[i] != _OUTSIDE:
                flat[places[i]] = (now_us - times[i]) * rate


@kernel
def fade(exponents: NDArray[np.float32], step: float, levels: NDArray[np.uint8]) -> None:
    """Write 255 * exp(exponent) for exponents up to 0, and add `step` to each."""
    one, change = np.float32(1), np.float32(step)
    for i in range(len(levels)):
        # A short series at a sixteenth of the exponent, squared four times, runs in SIMD as `exp` does not.
        z = max(exponents[i], np.float32(-8)) * np.float32(1 / 16)
        value = one + z * (one + z * (np.float32(1 / 2) + z * (np.float32(1 / 6) + z * np.float32(1 / 24))))
        for _ in range(4):
            value *= value
        levels[i] = np.int32(value * np.float32(255) + np.float32(0.5))
        exponents[i] += change


@kernel
def resize_rows(source: NDArray[Any], target: NDArray[np.float32]) -> None:
    """Each row of `target` becomes the mean of the stretch of `source` that it covers."""
    old, new = len(source), len(target)
    for row in range(new):
        target[row] = 0
        for part in range(row * old // new, ((row + 1) * old - 1) // new + 1):
            weight = np.float32((min((row + 1) * old, (part + 1) * new) - max(row * old, part * new)) / old)
            for i in range(target.shape[1]):
                target[row, i] += weight * np.float32(source[part, i])
