"""The simulator's inner loop."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

TIME_SHIFT = 32  # an event is one integer that sorts by time: offset_us << 32 | pixel << 1 | polarity
ROOM = 4096  # more events than one pixel can give between two frames


@njit(cache=True, nogil=True, error_model="numpy")
def cross(
    before: NDArray[np.uint8],
    after: NDArray[np.uint8],
    log_of: NDArray[np.float32],
    level: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    ready_us: NDArray[np.int64],
    start_us: int,
    length_us: int,
    refractory_us: int,
    first_pixel: int,
    out: NDArray[np.int64],
) -> tuple[int, int]:
    """Fill `out` with the events between two frames; return their number and the pixel to go on from.

    `level` (log intensity at each pixel's last crossing) and `ready_us` (when it may fire again) are updated.
    """
    count = 0
    for pixel in range(np.uint64(first_pixel), np.uint64(len(after))):
        target = log_of[after[pixel]]
        change = target - level[pixel]
        if (change < thresholds[1, pixel]) & (-change < thresholds[0, pixel]):
            continue
        if count + ROOM > len(out):
            return count, np.int64(pixel)  # type: ignore[return-value]
        origin = log_of[before[pixel]]
        if origin == target:  # only rounding is left over
            continue
        on = int(change > 0)
        step = thresholds[1, pixel] if on else -thresholds[0, pixel]
        us_per_log = length_us / np.float64(target - origin)
        for _ in range(int(change / step)):
            level[pixel] += step
            offset_us = min(max(int((level[pixel] - origin) * us_per_log), 0), length_us - 1)
            if start_us + offset_us >= ready_us[pixel]:
                ready_us[pixel] = start_us + offset_us + refractory_us
                out[count] = offset_us << TIME_SHIFT | np.int64(pixel) << 1 | on
                count += 1
    return count, len(after)
