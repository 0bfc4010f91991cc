"""Exponential time surfaces: how lately each pixel fired."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evbench.events.events import Events
from evbench.representations.base import (
    SUITED_FRAMES,
    FrameCount,
    Microseconds,
    Representation,
    Source,
    even_edges,
)
from evbench.representations.layout import Layout

_NOTHING = Events.from_arrays((), (), (), ())


class TimeSurface(Representation):
    """255 * exp(-age / tau_us) at each frame's last microsecond. Channel 0 is OFF and channel 1 is ON."""

    values = "byte"
    has_polarity = True

    frames: FrameCount = SUITED_FRAMES
    tau_us: Microseconds | None = None  # None is the length of a frame

    def draw(self, source: Source, layout: Layout) -> NDArray[np.uint8]:
        from evbench.representations import kernels

        self.check_room(self.frames, 2, 1, layout)
        box, result = layout.box, np.empty((self.frames, 2, *layout.shape), np.uint8)
        edges_us = even_edges(source.start_us, source.end_us, self.frames).tolist()
        rate = -1 / (self.tau_us or max((source.end_us - source.start_us) / self.frames, 1))
        exponents = np.full((2, box.h, box.w), -np.inf, np.float32)
        levels = np.empty(exponents.shape, np.uint8)
        for k, part, ends_frame in _by_frame(source, edges_us):
            kernels.stamp(part.t, edges_us[k + 1] - 1, rate, part.p, part.x, part.y, box.x, box.y, exponents)
            if ends_frame:
                to_next_us = edges_us[min(k + 2, self.frames)] - edges_us[k + 1]
                kernels.fade(exponents.ravel(), to_next_us * rate, levels.ravel())
                result[k] = layout.resized(levels)
        return result


def _by_frame(source: Source, edges_us: list[int]) -> Iterator[tuple[int, Events, bool]]:
    """Each frame's number with its events, in one or more parts, and whether a part is its last."""
    k, frames = 0, len(edges_us) - 1
    for block in source.blocks():
        while k < frames:
            first, last = block.t.searchsorted(edges_us[k : k + 2]).tolist()
            yield k, block[first:last], last < len(block)
            if last == len(block):
                break
            k += 1
    yield from ((rest, _NOTHING, True) for rest in range(k, frames))
