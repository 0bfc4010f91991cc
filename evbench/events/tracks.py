"""One face's boxes over time: an array (N, 4) of x, y, w, h, with NaN where none was found."""

import numpy as np
from numpy.typing import NDArray

from evbench.events.geometry import Box

Track = NDArray[np.float64]


def smoothed(track: Track) -> Track:
    """Gaps are interpolated, then a median of three removes any single stray box. It needs one box."""
    found = np.flatnonzero(~np.isnan(track[:, 0]))
    boxes = track[found]
    if len(boxes) >= 3:
        middles = np.median(np.lib.stride_tricks.sliding_window_view(boxes, 3, axis=0), axis=-1)
        boxes = np.vstack([middles[:1], middles, middles[-1:]])
    return np.column_stack([np.interp(np.arange(len(track)), found, side) for side in boxes.T])


def enclosing_square(track: Track, margin: float = 0.0) -> Box:
    """The square that holds every box, wider by `margin` of its side all round.

    A clip keeps one crop, since a crop that moved would add motion that its events do not have.
    """
    low, high = track[:, :2].min(0), (track[:, :2] + track[:, 2:]).max(0)
    side = max(round((high - low).max() * (1 + 2 * margin)), 2)
    x, y = np.rint((low + high - side) / 2)
    return Box(int(x), int(y), side, side)
