"""A video's own frames."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evbench.events import limits
from evbench.representations.base import Representation
from evbench.representations.layout import Layout

if TYPE_CHECKING:
    from evbench.events.video import Video


class RGB(Representation):
    """The middle frame of each of `frames` equal parts of the clip, or every frame."""

    takes = "video"
    values = "byte"

    grey: bool = False  # one channel; otherwise three, whatever the video has

    def draw(self, source: "Video", layout: Layout) -> NDArray[np.uint8]:
        import cv2

        stored, channels = len(source.frames), 1 if self.grey else 3
        frames = self.frames or max(stored, 1)
        limits.check_frames(frames, "The video")
        self.check_room(frames, channels, 1, layout)
        result = np.zeros((frames, channels, *layout.shape), np.uint8)
        method = cv2.INTER_LINEAR if layout.shape[0] > layout.box.h else cv2.INTER_AREA
        for k in range(frames if stored else 0):
            picture = layout.cropped(source.frames[(2 * k + 1) * stored // (2 * frames)])
            small = cv2.resize(picture, layout.shape[::-1], interpolation=method)
            if self.grey and small.ndim == 3:
                small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
            result[k] = small if small.ndim == 2 else small.transpose(2, 0, 1)
        return result
