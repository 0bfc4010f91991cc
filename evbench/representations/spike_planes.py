"""SGED's dense spike planes: event counts in equal shares of the events."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.events.events import Events
from evbench.events.geometry import Box
from evbench.representations.base import FrameCount, Source, even_edges
from evbench.representations.counts import Counts


class SpikePlanes(Counts):
    """Each plane counts the same number of the box's events, to within one: OFF in channel 0, ON in 1."""

    frames: FrameCount = 12

    @classmethod
    def suited(cls, duration_us: int, width: int, height: int, video_frames: int | None) -> dict[str, Any]:
        return {"size": super().suited(duration_us, width, height, video_frames)["size"]}

    def binned(self, source: Source, box: Box) -> Iterator[tuple[Events, NDArray[np.int64]]]:
        edges = even_edges(0, sum(len(_inside(block, box)) for block in source.blocks()), self.frames)
        for whole in source.blocks():
            block = _inside(whole, box)
            yield block, np.minimum(np.maximum(edges, 0), len(block))
            edges -= len(block)


def _inside(block: Events, box: Box) -> Events:
    right, bottom = box.x + box.w, box.y + box.h
    if box.x <= 0 and box.y <= 0 and right >= block.width and bottom >= block.height:
        return block
    return block[
        np.flatnonzero((block.x >= box.x) & (block.x < right) & (block.y >= box.y) & (block.y < bottom))
    ]
