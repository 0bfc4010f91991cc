"""Events on the sensor's own pixels. Prophesee files go there straight from their words."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evbench.events import limits
from evbench.events.bursts import LANES, Longs, import_burst_kernels
from evbench.events.events import Events
from evbench.events.geometry import Box
from evbench.events.readers.prophesee import Prophesee
from evbench.events.recording import Recording
from evbench.events.time_slices import Slicing, locate_slice

kernel = njit(cache=True, nogil=True)


def pixel_counts(source: Events | Recording) -> NDArray[np.uint16]:
    """How often each pixel fired, up to 65,535, as (height, width)."""
    limits.check_sensor(source.width, source.height, "The sensor")
    counts = np.zeros((source.height, source.width + LANES), np.uint16)
    if isinstance(source, Prophesee) and (kernels := import_burst_kernels()):
        for chunk in source.chunks():
            kernels.to_counts(chunk.bursts, counts)
    else:
        for block in source.blocks():
            _count(block.x, block.y, counts)
    return counts[:, : source.width]


def slice_codes(
    source: Events | Recording, box: Box, frames: int, slice_us: int, bits: int
) -> NDArray[np.uint8]:
    """(frames, box.h, box.w) bytes whose top `bits` bits say in which slices a pixel fired, newest first."""
    shape = frames, box.h, LANES + box.w + LANES
    limits.check_array(shape, 1, "Coding slices at the sensor's resolution")
    codes = np.zeros(shape, np.uint8)
    slicing = box.x - LANES, box.y, int(source.start_us), slice_us, bits
    if isinstance(source, Prophesee) and (kernels := import_burst_kernels()):
        for chunk in source.chunks():
            kernels.to_slices(chunk.times, chunk.bursts, codes, slicing)
    else:
        for block in source.blocks():
            _mark(block.t, block.x, block.y, codes, slicing)
    return codes[:, :, LANES:-LANES]


@kernel
def _count(x: NDArray[np.uint16], y: NDArray[np.uint16], counts: NDArray[np.uint16]) -> None:
    for i in range(len(x)):
        if y[i] < counts.shape[0] and x[i] < counts.shape[1]:
            counts[y[i], x[i]] += counts[y[i], x[i]] != 65_535


@kernel
def _mark(
    t: Longs, x: NDArray[np.uint16], y: NDArray[np.uint16], codes: NDArray[np.uint8], slicing: Slicing
) -> None:
    (x0, y0, start_us, slice_us, bits), (frames, height, width) = slicing, codes.shape
    flat, i = codes.ravel(), 0
    while i < len(t):
        end_us, frame_at, bit = locate_slice(t[i], start_us, slice_us, bits, frames, height * width)
        while True:
            column, row = np.int64(x[i]) - x0, np.int64(y[i]) - y0
            inside = ~((column | row | (width - 1 - column) | (height - 1 - row)) >> 63)
            flat[np.uint64((frame_at + row * width + column) & inside)] |= bit & inside
            i += 1
            if i == len(t) or t[i] >= end_us:
                break
