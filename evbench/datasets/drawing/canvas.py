"""Smooth shapes on a small picture, and the curves and colours they are made of."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_OVERSAMPLING = 4
_FRACTION_BITS = 4


class Canvas:
    """Drawn oversampled and then shrunk, so that motion of less than a pixel shows.

    Coordinates are in pixels of the finished picture, from its top-left corner.
    """

    def __init__(self, backdrop: NDArray[np.uint8]) -> None:
        self._pixels = backdrop.copy()

    @staticmethod
    def backdrop(side: int, top: ArrayLike, bottom: ArrayLike) -> NDArray[np.uint8]:
        rows = np.linspace(np.asarray(top), np.asarray(bottom), side * _OVERSAMPLING).astype(np.uint8)
        return np.repeat(rows[:, None], side * _OVERSAMPLING, axis=1)

    def copy(self) -> "Canvas":
        return Canvas(self._pixels)

    def fill(self, outline: Floats, colour: Floats) -> None:
        cv2.fillPoly(self._pixels, [_fixed_point(outline)], colour.tolist(), shift=_FRACTION_BITS)

    def stroke(self, path: Floats, colour: Floats, width: float) -> None:
        thickness = max(1, round(width * _OVERSAMPLING))
        points = [_fixed_point(path)]
        cv2.polylines(self._pixels, points, False, colour.tolist(), thickness, shift=_FRACTION_BITS)

    def picture(self) -> NDArray[np.uint8]:
        half = cv2.resize(self._pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        # OpenCV halves twice far faster than it quarters once.
        return np.asarray(cv2.resize(half, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def _fixed_point(points: Floats) -> NDArray[np.int32]:
    return (points * (_OVERSAMPLING << _FRACTION_BITS)).astype(np.int32)


@cache
def _spline(knots: int) -> Floats:
    """Weights that turn `knots` points into a Catmull-Rom curve through them."""
    s = np.linspace(0, 1, 4, endpoint=False)[:, None]
    cubic = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    unit = np.eye(knots)[[0, *range(knots), knots - 1]]
    pieces = [s ** np.arange(4) @ cubic @ unit[knot : knot + 4] for knot in range(knots - 1)]
    return np.vstack([*pieces, unit[-1:]])


def curve(points: Floats) -> Floats:
    """A smooth path through `points`, shaped (..., knots, 2)."""
    return _spline(points.shape[-2]) @ points


def arc(radius_x: float, radius_y: float, start_deg: float = 0, end_deg: float = 360) -> Floats:
    """Part of an ellipse around the origin, clockwise from the right since y points down."""
    angle = np.radians(np.linspace(start_deg, end_deg, 21))
    return np.stack([radius_x * np.cos(angle), radius_y * np.sin(angle)], axis=-1)


def turned(points: Floats, angle_rad: float | Floats) -> Floats:
    """`points` rotated about the origin; the angle broadcasts against all axes but the last."""
    x, y, cos, sin = points[..., 0], points[..., 1], np.cos(angle_rad), np.sin(angle_rad)
    return np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)


def skin_colour(rng: np.random.Generator) -> Floats:
    darkness = rng.uniform()
    return np.array([252 - 112 * darkness, 218 - 126 * darkness, 192 - 130 * darkness])
