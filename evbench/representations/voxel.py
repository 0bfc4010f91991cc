"""The voxel grid: signed events, interpolated between bins of time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.representations.base import FrameCount, Representation, Source
from evbench.representations.layout import Layout


class Voxel(Representation):
    """ON is +1 and OFF is -1. The first bin is at the clip's first microsecond, and the last at its last."""

    values = "real"
    has_polarity = True

    frames: FrameCount = 5
    standardise: bool = False  # give the entries that are not zero a mean of 0 and a deviation of 1

    @classmethod
    def suited(cls, duration_us: int, width: int, height: int, video_frames: int | None) -> dict[str, Any]:
        return super().suited(duration_us, width, height, video_frames) | {"standardise": True}

    def draw(self, source: Source, layout: Layout) -> NDArray[np.float32]:
        from evbench.representations import kernels

        self.check_room(self.frames, 1, 4, layout)
        grid = np.zeros((self.frames, *layout.shape), np.float32)
        bins_per_us = (self.frames - 1) / max(source.end_us - 1 - source.start_us, 1)
        for block in source.blocks():
            kernels.spread(
                block.t, source.start_us, bins_per_us, block.p, *kernels.placed(block, layout), grid
            )
        if self.standardise:
            standardise(grid)
        return grid[:, None]


def standardise(grid: NDArray[np.float32]) -> None:
    """Give the non-zero entries of a contiguous grid mean 0 and deviation 1, in place."""
    flat = grid.ravel()
    filled = np.flatnonzero(flat != 0)
    if len(entries := flat[filled]) and (deviation := entries.std()) > 1e-4:
        flat[filled] = (entries - entries.mean()) / deviation
