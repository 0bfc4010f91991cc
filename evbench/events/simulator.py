"""Events from frames, after ESIM (Rebecq et al., 2018)."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evbench.core.errors import UserError
from evbench.core.options import Options
from evbench.events.events import Events
from evbench.events.video import Video, open_footage, uniform_frames

MAX_SIMULATED_EVENTS = 200_000_000  # held at once
MAX_FRAME_GAP_US = 600_000_000


class Simulator(Options):
    """A pixel fires each time its log intensity, taken as linear between frames, moves by its threshold."""

    version: ClassVar[int] = 1

    threshold: float = Field(0.1, ge=0.02, le=5)
    threshold_spread: float = Field(0.1, ge=0, le=1)  # standard deviation over pixels, as a share
    dark_level: float = Field(20.0, ge=1, le=255)  # added before the logarithm, or shadows fire on any speck
    refractory_us: int = Field(500, ge=0, le=10**9)
    noise_hz: float = Field(0.05, ge=0, le=100)  # random events of one pixel
    in_between: int = Field(0, ge=0, le=64)  # motion-compensated frames added to each gap
    still_us: int = Field(300_000, ge=1_000, le=60_000_000)  # how long the camera moves over a still
    still_reach: float = Field(0.04, gt=0, le=0.5)  # and how far, as a share of its shorter side

    def __call__(self, video: Video, seed: int = 0) -> Events:
        """The events of `video` on its clock. A still gets a clock of `still_us`."""
        frames = zip(video.t_us.tolist(), video.frames, strict=True)
        blocks, count = [], 0
        for block in self._blocks(frames, len(video), video.start_us, video.end_us, seed):
            blocks.append(block)
            _check_count(count := count + len(block))
        t, x, y, p = (np.concatenate([getattr(block, name) for block in blocks]) for name in "txyp")
        return Events(t, x, y, p, video.width, video.height, video.start_us, blocks[-1].end_us)

    def stream(self, path: Path, seed: int = 0, fps: float = 30.0) -> Iterator[Events]:
        """The events of a whole file, one gap between frames at a time, so its length does not matter."""
        footage = open_footage(path, fps)
        t_us = footage.t_us.tolist()
        frames = ((t_us[at], frame) for at, frame in uniform_frames(footage, np.arange(len(t_us))))
        return self._blocks(frames, len(t_us), t_us[0], footage.end_us, seed)

    def _blocks(
        self,
        frames: Iterable[tuple[int, NDArray[np.uint8]]],
        count: int,
        start_us: int,
        end_us: int,
        seed: int,
    ) -> Iterator[Events]:
        from evbench.events import motion

        greys: Iterator[motion.Timed] = ((t_us, motion.grey(frame)) for t_us, frame in frames)
        if count == 1:
            end_us = start_us + self.still_us
            greys = motion.saccades(next(greys)[1], start_us, self.still_us, self.still_reach)
        if self.in_between:
            greys = motion.in_between(greys, self.in_between)
        first = next(greys)
        sensor = _Sensor(self, first[1], start_us, seed)
        # Before the first frame and after the last the picture stands still, and only noise fires.
        for t_us, frame in chain([first], greys):
            if t_us > sensor.now_us:
                yield sensor.advance(t_us, frame)
        if end_us > sensor.now_us:
            yield sensor.advance(end_us, sensor.frame)


class _Sensor:
    """The state of every pixel."""

    def __init__(self, options: Simulator, frame: NDArray[np.uint8], now_us: int, seed: int) -> None:
        self.options, self.frame, self.now_us = options, frame, now_us
        self.random = np.random.default_rng(seed)
        self.log_of = np.array([math.log(value + options.dark_level) for value in range(256)], np.float32)
        self.level = self.log_of[frame.ravel()]
        spread = options.threshold_spread * self.random.standard_normal((2, frame.size), np.float32)
        self.thresholds = (options.threshold * (1 + spread).clip(0.25)).astype(np.float32)  # OFF, then ON
        self.ready_us = np.full(frame.size, now_us, np.int64)
        self.buffer = np.empty(1 << 18, np.int64)

    def advance(self, t_us: int, frame: NDArray[np.uint8]) -> Events:
        """The events from now until `frame` is seen at `t_us`."""
        from evbench.events.crossings import TIME_SHIFT, cross

        start_us, length_us = self.now_us, t_us - self.now_us
        if length_us > MAX_FRAME_GAP_US:
            raise UserError(
                f"Cannot simulate across {length_us / 1e6:.0f} s without a frame; the limit is "
                f"{MAX_FRAME_GAP_US / 1e6:.0f} s. Check the frame rate and the clip's span."
            )
        total = self.random.poisson(self.options.noise_hz * frame.size * length_us / 1e6)
        _check_count(total)
        noise_us, noise_at = (self.random.integers(top, size=total) for top in (length_us, 2 * frame.size))
        parts, pixel = [noise_us << TIME_SHIFT | noise_at], 0
        state = self.frame.ravel(), frame.ravel(), self.log_of, self.level, self.thresholds, self.ready_us
        while pixel < frame.size:
            count, pixel = cross(*state, start_us, length_us, self.options.refractory_us, pixel, self.buffer)
            parts.append(self.buffer[:count].copy())
            _check_count(total := total + count)
        self.frame, self.now_us = frame, t_us
        packed = np.concatenate(parts)
        packed.sort()
        height, width = frame.shape
        address = packed.astype(np.uint32)
        y, x = (axis.astype(np.uint16) for axis in np.divmod(address >> 1, width))
        t = (packed >> TIME_SHIFT) + start_us
        return Events(t, x, y, (address & 1).astype(bool), width, height, start_us, t_us)


def _check_count(count: int) -> None:
    if count > MAX_SIMULATED_EVENTS:
        raise UserError(
            f"Simulating this clip gives over {MAX_SIMULATED_EVENTS:,} events, the limit. "
            "Cut it into shorter clips, scale it down or raise the simulator's threshold."
        )
