"""How a box on the sensor becomes a picture of the wanted size."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evbench.events.geometry import Box

type Fit = Literal["pad", "crop", "stretch"]


@dataclass(frozen=True)
class Layout:
    """`box` is scaled to `shape`, which is centred in `outer`. Both are (height, width)."""

    box: Box
    shape: tuple[int, int]
    outer: tuple[int, int]

    @classmethod
    def of(cls, box: Box, size: tuple[int, int] | None, fit: Fit) -> "Layout":
        height, width = size = size or (box.h, box.w)
        if fit == "pad":
            return cls(box, _largest_inside(size, (box.h, box.w)), size)
        if fit == "crop":
            h, w = _largest_inside((box.h, box.w), size)
            box = Box(box.x + (box.w - w) // 2, box.y + (box.h - h) // 2, w, h)
        return cls(box, (height, width), size)

    @property
    def scales(self) -> bool:
        return self.shape != (self.box.h, self.box.w)

    def cropped(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The box out of an (H, W, C) picture, black where it reaches past the edge."""
        x, y, w, h = self.box
        part = picture[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)]
        if part.shape[:2] == (h, w):
            return part
        whole = np.zeros((h, w, picture.shape[2]), picture.dtype)
        whole[max(-y, 0) :, max(-x, 0) :][: part.shape[0], : part.shape[1]] = part
        return whole

    def resized(self, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(N, box.h, box.w) planes at `shape`. A pixel is the mean of the area that it covers."""
        if not self.scales:
            return np.ascontiguousarray(planes)
        import cv2

        from evbench.representations.kernels import resize_rows

        # Whole rows are averaged far faster than neighbours in a row, hence the turns.
        height, width = self.shape
        result = np.zeros((len(planes), height, width), np.uint8)
        rows, columns = np.empty((height, planes.shape[2]), np.float32), np.empty((width, height), np.float32)
        for plane, target in zip(planes, result, strict=True):
            resize_rows(np.ascontiguousarray(plane), rows)
            resize_rows(cv2.transpose(rows), columns)
            cv2.transpose(cv2.convertScaleAbs(columns), target)
        return result

    def padded(self, array: NDArray[Any]) -> NDArray[Any]:
        """(T, C, *shape) in the middle of (T, C, *outer)."""
        if self.shape == self.outer:
            return array
        spare = [outer - inner for outer, inner in zip(self.outer, self.shape, strict=True)]
        return np.pad(array, [(0, 0), (0, 0), *((n // 2, n - n // 2) for n in spare)])


def _largest_inside(room: tuple[int, int], proportions: tuple[int, int]) -> tuple[int, int]:
    scale = min(room[0] / proportions[0], room[1] / proportions[1])
    return max(round(proportions[0] * scale), 1), max(round(proportions[1] * scale), 1)
