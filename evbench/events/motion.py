"""Frames for the simulator that the video does not have: between its frames, or of a moving still."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

Timed = tuple[int, NDArray[np.uint8]]  # time in microseconds and a grey (H, W) frame

_TRIANGLE = np.array([(0, 0), (0.5, 0.866), (1, 0), (0, 0)])
_FLOW_MIN_SIDE = 64  # DIS needs room for its pyramid


def grey(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    plane = frame[..., 0] if frame.shape[2] == 1 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return np.require(plane, np.uint8, ("C", "W"))


def saccades(still: NDArray[np.uint8], start_us: int, length_us: int, reach: float) -> Iterator[Timed]:
    """The still as a camera sees it along a triangle whose sides are `reach` of its shorter side."""
    height, width = still.shape
    side_px = max(1.0, reach * min(height, width))
    steps = 3 * int(np.clip(np.ceil(side_px), 4, 32))
    for step in range(steps + 1):
        dx, dy = (side_px * np.interp(3 * step / steps, range(4), axis) for axis in _TRIANGLE.T)
        shift = np.array([[1, 0, dx], [0, 1, dy]])
        moved = cv2.warpAffine(still, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        yield start_us + length_us * step // steps, np.asarray(moved, np.uint8)


def in_between(frames: Iterable[Timed], count: int) -> Iterator[Timed]:
    """`frames` with `count` more in each gap, moved along the optical flow and blended."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for gap, ((t0_us, before), (t1_us, after)) in enumerate(pairwise(frames)):
        if gap == 0:
            yield t0_us, before
            height, width = before.shape
            grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
            margin = [(0, max(0, _FLOW_MIN_SIDE - side)) for side in before.shape]
        padded = np.pad(before, margin, "edge"), np.pad(after, margin, "edge")
        forward, backward = (
            finder.calc(one, other, None)[:height, :width]  # type: ignore[call-overload]
            for one, other in (padded, padded[::-1])
        )
        for step in range(1, count + 1):
            share = step / (count + 1)
            # The flow at the new frame's own pixels, from the flows at its neighbours' (Jiang et al., 2018).
            flow = (1 - share) * forward - share * backward
            early, late = _sample(before, grid - share * flow), _sample(after, grid + (1 - share) * flow)
            blend = cv2.addWeighted(early, 1 - share, late, share, 0)
            yield t0_us + round(share * (t1_us - t0_us)), np.asarray(blend, np.uint8)
        yield t1_us, after


def _sample(frame: NDArray[np.uint8], at: NDArray[np.float32]) -> cv2.typing.MatLike:
    return cv2.remap(frame, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
