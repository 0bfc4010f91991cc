"""Kernels that turn bursts (see `events.bursts`) into events, pixel counts or TBR codes."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evbench.events._kernels.lanes import add_where, bit_count, bit_length, copy_plus, fill, or_where
from evbench.events.bursts import LANES, MASK, Longs, P, X, Y
from evbench.events.events import DTYPES
from evbench.events.time_slices import Slicing, locate_slice

kernel = njit(cache=True, nogil=True)


def _bit_positions() -> NDArray[np.uint16]:
    """Row m starts with the positions of the bits that are set in m."""
    unset = ~np.arange(MASK + 1)[:, None] >> np.arange(LANES) & 1
    return np.argsort(unset, axis=1, kind="stable").astype(np.uint16).ravel()


BIT_POSITIONS = _bit_positions()


@kernel
def survey(times: Longs, bursts: Longs) -> tuple[int, int, int, int, int, int]:
    """Of one or more bursts: events, width and height needed, earliest and latest time, longest step back."""
    events = width = height = step_back = 0
    earliest = latest = times[0]
    for i in range(len(bursts)):
        events += bit_count(bursts[i] & MASK)
        width = max(width, (bursts[i] >> X & 0xFFFF) + bit_length(bursts[i] & MASK))
        height = max(height, (bursts[i] >> Y & 0xFFFF) + 1)
    later = times[1:]
    for i in range(len(later)):
        earliest, latest = min(earliest, later[i]), max(latest, later[i])
        step_back = max(step_back, times[i] - later[i])
    return events, width, height, earliest, latest, step_back


@kernel
def to_events(
    times: Longs, bursts: Longs, events: int, positions: NDArray[np.uint16], t: Any, x: Any, y: Any, p: Any
) -> None:
    """Write the bursts' `events` events to columns that have room for LANES more."""
    if events == len(bursts):
        for i in range(events):
            t[i] = times[i]
        for i in range(events):
            x[i] = (bursts[i] >> X) + bit_length(bursts[i] & MASK) - 1
            y[i], p[i] = bursts[i] >> Y, bursts[i] >> P & 1
        return
    at = 0
    for i in range(len(bursts)):
        burst = bursts[i]
        fill(t, at, times[i])
        copy_plus(x, at, positions, (burst & MASK) * LANES, burst >> X)
        fill(y, at, burst >> Y)
        fill(p, at, burst >> P & 1)
        at += bit_count(burst & MASK)


@kernel
def to_counts(bursts: Longs, counts: NDArray[np.uint16]) -> None:
    """Count bursts that lie on the sensor into (height, width + LANES)."""
    flat, stride = counts.ravel(), counts.shape[1]
    for burst in bursts:
        add_where(flat, (burst >> Y & 0xFFFF) * stride + (burst >> X), burst & MASK, 1)


@kernel
def to_slices(times: Longs, bursts: Longs, codes: NDArray[np.uint8], slicing: Slicing) -> None:
    """Set each burst's slice bit in (frames, height, LANES + width + LANES), whose corner is at x0, y0.

    The bursts are overwritten by those in the box, as: number (63..44), place in a frame (43..12), mask.
    """
    (x0, y0, start_us, slice_us, bits), (frames, height, stride) = slicing, codes.shape
    for i in range(len(bursts)):
        x, y = (bursts[i] >> X) - x0, (bursts[i] >> Y & 0xFFFF) - y0
        outside = (x | y | (stride - LANES - x) | (height - 1 - y)) >> 63
        bursts[i] = i << 44 | (y * stride + x) << 12 | bursts[i] & MASK | outside
    inside = np.uint64(0)
    for i in range(len(bursts)):
        bursts[inside] = place = bursts[i]
        inside += np.uint64(place >= 0)
    flat, low, high, frame_at, bit = codes.ravel(), 0, 0, 0, 0
    for i in range(np.int64(inside)):
        time = times[np.uint64(bursts[i] >> 44)]
        if not low <= time < high:
            high, frame_at, bit = locate_slice(time, start_us, slice_us, bits, frames, height * stride)
            low = high - slice_us
        or_where(flat, frame_at + (bursts[i] >> 12 & 0xFFFFFFFF), bursts[i] & MASK, bit)


def compile_kernels() -> None:
    times, bursts = np.zeros(1, np.int64), np.full(1, 0b101, np.int64)
    t, x, y, p = (np.empty(2 + LANES, dtype) for dtype in DTYPES)
    survey(times, bursts)
    to_events(times, bursts, 2, BIT_POSITIONS, t, x, y, p.view(np.uint8))
    to_counts(bursts, np.zeros((1, 3 + LANES), np.uint16))
    to_slices(times, bursts, np.zeros((1, 1, 3 + 2 * LANES), np.uint8), (-LANES, 0, 0, 1, 8))
