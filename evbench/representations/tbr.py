"""Temporal Binary Representation: a pixel's bits say in which recent slices it fired."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evbench.events import limits
from evbench.events.geometry import Box
from evbench.representations.base import SUITED_FRAMES, Microseconds, Representation, Source, name_of
from evbench.representations.layout import Layout

if TYPE_CHECKING:
    from evbench.events.video import Video


class TBR(Representation):
    """Coded at the sensor's resolution, then resized by area. Without `frames`, the whole clip is coded."""

    values = "byte"

    slice_us: Microseconds | None = 15_000  # None divides each clip evenly, however long it is
    bits: int = Field(default=8, ge=1, le=8)  # slices a frame; the newest is the byte's top bit

    @classmethod
    def suited(cls, duration_us: int, width: int, height: int, video_frames: int | None) -> dict[str, Any]:
        # Long clips get more frames, since nearly every pixel fires in a long slice.
        timing = {"frames": SUITED_FRAMES * (2 if duration_us > 3_000_000 else 1), "slice_us": None}
        return super().suited(duration_us, width, height, video_frames) | timing

    @classmethod
    def fitted(
        cls, given: Mapping[str, Any], duration_us: int, width: int, height: int, video_frames: int | None
    ) -> Self:
        """Slices of a given length get as many frames as cover the clip."""
        tbr = super().fitted(given, duration_us, width, height, video_frames)
        if tbr.slice_us and "frames" not in given:
            return tbr.model_copy(update={"frames": _parts(duration_us, tbr.slice_us * tbr.bits)})
        return tbr

    def draw(self, source: Source, layout: Layout) -> NDArray[np.uint8]:
        from evbench.events.raster import slice_codes

        slices = (self.frames or SUITED_FRAMES) * self.bits
        slice_us = self.slice_us or _parts(source.end_us - source.start_us, slices)
        frames = self.frames or _parts(source.end_us - source.start_us, slice_us * self.bits)
        limits.check_frames(frames, name_of(source))
        self.check_room(frames, 1, 1, layout)
        return layout.resized(slice_codes(source, layout.box, frames, slice_us, self.bits))[:, None]

    def from_encoded(self, video: "Video", box: Box | None = None) -> NDArray[np.uint8]:
        """Crop and resize frames that are TBR already."""
        layout, frames = self.layout(video, box), self.frames or len(video.frames)
        self.check_room(frames, 1, 1, layout)
        result = np.zeros((frames, 1, *layout.shape), np.uint8)
        for picture, target in zip(video.frames, result, strict=False):
            target[:] = layout.resized(layout.cropped(picture[..., :1])[None, ..., 0])
        return layout.padded(result)


def _parts(whole: int, part: int) -> int:
    return max(math.ceil(whole / part), 1)
