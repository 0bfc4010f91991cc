"""The filters' inner loops. Each returns which events to keep."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_NEVER = np.iinfo(np.int64).min


@njit(cache=True, nogil=True)
def rested(
    t: NDArray[np.int64], x: NDArray[np.uint16], y: NDArray[np.uint16], width: int, height: int, rest_us: int
) -> NDArray[np.bool_]:
    keep = np.empty(len(t), np.bool_)
    last_us = np.full((height, width), _NEVER)
    for i in range(len(t)):
        keep[i] = last_us[y[i], x[i]] <= t[i] - rest_us
        if keep[i]:
            last_us[y[i], x[i]] = t[i]
    return keep


@njit(cache=True, nogil=True)
def supported(
    t: NDArray[np.int64],
    x: NDArray[np.uint16],
    y: NDArray[np.uint16],
    width: int,
    height: int,
    within_us: int,
) -> NDArray[np.bool_]:
    keep = np.empty(len(t), np.bool_)
    last_us = np.full((height + 2, width + 2), _NEVER)  # with a border, so that no pixel lacks neighbours
    for i in range(len(t)):
        row, column = np.int64(y[i]), np.int64(x[i])
        last_us[row + 1, column + 1] = latest_us = _NEVER  # a pixel does not vouch for itself
        for dy in range(3):
            for dx in range(3):
                latest_us = max(latest_us, last_us[row + dy, column + dx])
        keep[i] = latest_us >= t[i] - within_us
        last_us[row + 1, column + 1] = t[i]
    return keep
