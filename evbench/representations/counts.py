"""Event counts in equal stretches of time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evbench.events.events import Events
from evbench.events.geometry import Box
from evbench.representations.base import SUITED_FRAMES, FrameCount, Representation, Source, even_edges
from evbench.representations.layout import Layout


class Counts(Representation):
    """Channel 0 counts OFF events and channel 1 ON events, up to 65,535. Resizing loses no event."""

    values = "count"
    has_polarity = True

    frames: FrameCount = SUITED_FRAMES

    def draw(self, source: Source, layout: Layout) -> NDArray[np.uint16]:
        from evbench.representations import kernels

        self.check_room(self.frames, 2, 2, layout)
        result, blank = np.empty((self.frames, 2, *layout.shape), np.uint16), True
        for block, edges in self.binned(source, layout.box):
            kernels.count(edges, block.p, *kernels.placed(block, layout), result, blank)
            blank = False
        return np.zeros_like(result) if blank else result

    def binned(self, source: Source, box: Box) -> Iterator[tuple[Events, NDArray[np.int64]]]:
        """Blocks of events, each with the positions in it at which the frames start and end."""
        edges_us = even_edges(source.start_us, source.end_us, self.frames)
        for block in source.blocks():
            yield block, block.t.searchsorted(edges_us)
