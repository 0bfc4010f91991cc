"""Anything that holds frames, behind one interface: their times first, their pixels on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events import images
from evbench.events.geometry import Span
from evbench.events.images import Frame

if TYPE_CHECKING:
    from evbench.events.recording import Recording


class Footage(ABC):
    path: Path
    t_us: NDArray[np.int64]
    end_us: int

    @abstractmethod
    def frames(self, positions: NDArray[np.int64]) -> Iterator[Frame]:
        """The frames at these rising positions, of which there is at least one."""

    def name(self, position: int) -> str:
        return f"frame {position}"

    def clocks(self, spans: Sequence[Span]) -> list[tuple[int, int]]:
        """Each span as [start_us, end_us)."""
        edges_us = np.append(self.t_us, self.end_us)
        clocks = []
        for start, end, unit in spans:
            if unit == "event":
                raise UserError(f"{self.path} holds no events to count. Give its spans in time or in frames.")
            if unit == "frame":
                start, end = (
                    None if edge is None else int(edges_us[min(max(edge, 0), len(self.t_us))])
                    for edge in (start, end)
                )
            clocks.append((start or 0, self.end_us if end is None else end))
        return clocks

    def _space_evenly(self, count: int, fps: float) -> None:
        edges_us = np.rint(np.arange(count + 1) * (1e6 / fps)).astype(np.int64)
        self.t_us, self.end_us = edges_us[:-1], int(edges_us[-1])


class Stills(Footage):
    """One picture, or a folder of them at a steady rate."""

    def __init__(self, path: Path, files: list[Path], fps: float) -> None:
        if not files:
            raise UserError(f"{path} holds no images. Name the folder that holds the frames themselves.")
        self.path, self._files = path, files
        self._space_evenly(len(files), fps)

    def frames(self, positions: NDArray[np.int64]) -> Iterator[Frame]:
        return (images.read_image(self._files[position]) for position in positions)

    def name(self, position: int) -> str:
        return self._files[position].name


class Animation(Footage):
    """The frames of a GIF, PNG or WebP at their own times, or the pages of a TIFF at a steady rate."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path = path
        durations_ms = []
        with images.opened(path) as image:
            for position in range(getattr(image, "n_frames", 1)):
                image.seek(position)
                image.load()  # WebP tells a frame's duration only once it is decoded
                durations_ms.append(image.info.get("duration") or 1e3 / fps)
        edges_us = np.rint(np.cumsum([0, *durations_ms]) * 1e3).astype(np.int64)
        self.t_us, self.end_us = edges_us[:-1], int(edges_us[-1])

    def frames(self, positions: NDArray[np.int64]) -> Iterator[Frame]:
        with images.opened(self.path) as image:
            for position in positions.tolist():
                image.seek(position)
                yield images.pixels(image)


class CameraFrames(Footage):
    """The frames that an event camera stored beside its events, on the same clock."""

    def __init__(self, recording: "Recording") -> None:
        self.path, self._recording = recording.path, recording
        self.t_us = np.array([t_us for t_us, _ in recording.frames()], np.int64)
        if not len(self.t_us):
            raise UserError(f"{self.path} holds events but no frames. Use an event representation.")
        self.end_us = recording.end_us

    def frames(self, positions: NDArray[np.int64]) -> Iterator[Frame]:
        wanted = set(positions.tolist())
        for position, (_, frame) in enumerate(self._recording.frames()):
            if position in wanted:
                yield frame
            if position == positions[-1]:
                return

    def clocks(self, spans: Sequence[Span]) -> list[tuple[int, int]]:
        from evbench.events.spans import cut

        found = {position: (clip.start_us, clip.end_us) for position, clip in cut(self._recording, spans)}
        return [found[position] for position in range(len(spans))]
