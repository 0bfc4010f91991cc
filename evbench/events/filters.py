"""Removal of sensor noise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evbench.core.options import Options
from evbench.events.events import Events

_HOT_RATIO = 8
_HOT_SLACK = 2  # added to the neighbour's count, so that a few events in a quiet corner are not hot
_NEIGHBOURS = [(dy, dx) for dy in range(3) for dx in range(3) if (dy, dx) != (1, 1)]


class Filters(Options):
    """Applied in the order of the fields; 0 turns a time off."""

    hot_pixels: bool = False
    refractory_us: int = Field(0, ge=0, le=10**12)  # drop what follows a pixel's last kept event sooner
    background_us: int = Field(
        0, ge=0, le=10**12
    )  # drop events unless a neighbour fired at most this long ago

    @property
    def active(self) -> bool:
        return bool(self.hot_pixels or self.refractory_us or self.background_us)

    def __call__(self, events: Events) -> Events:
        if self.hot_pixels:
            events = events[~hot_pixels(pixel_counts(events))[events.y, events.x]]
        if self.refractory_us:
            from evbench.events.filter_kernels import rested

            events = events[rested(*_columns(events), self.refractory_us)]
        if self.background_us:
            from evbench.events.filter_kernels import supported

            events = events[supported(*_columns(events), self.background_us)]
        return events


def pixel_counts(events: Events) -> NDArray[np.intp]:
    pixels = events.y.astype(np.intp) * events.width + events.x
    return np.bincount(pixels, minlength=events.width * events.height).reshape(events.height, events.width)


def hot_pixels(counts: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels that fire far more than their second busiest neighbour.

    A moving edge excites at least two neighbours as well, whereas hot pixels come alone or in pairs.
    """
    ys, xs = np.nonzero(counts > _HOT_RATIO * _HOT_SLACK)
    padded = np.pad(counts, 1)
    around = np.stack([padded[ys + dy, xs + dx] for dy, dx in _NEIGHBOURS], axis=1)
    second = np.sort(around, axis=1)[:, -2].astype(np.float64)
    hot = np.zeros(counts.shape, bool)
    hot[ys, xs] = counts[ys, xs] > _HOT_RATIO * (second + _HOT_SLACK)
    return hot


def _columns(events: Events) -> tuple[NDArray[np.int64], NDArray[np.uint16], NDArray[np.uint16], int, int]:
    if len(events) and (events.x.max() >= events.width or events.y.max() >= events.height):
        raise ValueError("Events lie outside their sensor; build them with Events.from_arrays.")
    return events.t, events.x, events.y, events.width, events.height
