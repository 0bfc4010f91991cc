"""An opened event file. A format says how to decode it; checks, order and the clock are shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events import limits
from evbench.events.events import Columns, Events, check_inside, extent, in_time_order, joined, typed
from evbench.events.units import check_unit


class Once[T]:
    """A cached property. Python 3.11's own has one lock for all instances, so threads would read in turn."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class Recording(ABC):
    """Read lazily and in bounded memory. It holds no open file, and every pass starts afresh.

    A format whose header gives the sensor's (width, height) sets `header_sensor` in its `__init__`.
    One that states no unit of time passes `time_unit` to `units.decide_unit`.
    """

    format: str
    header_sensor: tuple[int, int] | None = None

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        check_unit(time_unit)
        self.path = path if isinstance(path, Path) else Path(path)  # parsing it again slows tiny files
        self.sensor_hint = sensor
        self.time_unit = time_unit
        self._last_event_us: int | None = None  # known after any whole pass

    @classmethod
    @abstractmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        """Whether a file that starts with `head` (up to 64 KiB) is in this format."""

    @abstractmethod
    def columns(self) -> Iterator[Columns]:
        """Blocks of (t, x, y, p) as stored, with t in microseconds. A block's arrays are not reused."""

    def frames(self) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """The stored time in microseconds and the (H, W, 1 or 3) RGB picture of each frame."""
        return iter(())

    @property
    def sensor_stated(self) -> bool:
        """False if the size is only as far as the events reach."""
        return bool(self.header_sensor or self.sensor_hint)

    @Once
    def sensor(self) -> tuple[int, int]:
        size = self.header_sensor or self.sensor_hint
        if size is None:
            sizes = [(1, 1), *(extent(x, y) for _, x, y, _ in self._ordered())]
            size = max(width for width, _ in sizes), max(height for _, height in sizes)
        limits.check_sensor(*size, f"The sensor of {self.path}")
        return int(size[0]), int(size[1])

    @property
    def width(self) -> int:
        return self.sensor[0]

    @property
    def height(self) -> int:
        return self.sensor[1]

    @Once
    def frame_times_us(self) -> list[int]:
        return [int(t) for t, _ in self.frames()]

    @Once
    def start_us(self) -> int:
        """The time of the first event or frame, whichever is earlier."""
        block, frame = next(self._ordered(), None), next(self.frames(), None)
        return min(([int(block[0][0])] if block else []) + ([int(frame[0])] if frame else []), default=0)

    @Once
    def end_us(self) -> int:
        """Just after the last event or frame. This takes a pass, unless one has been made."""
        if self._last_event_us is None:
            self._scan()
        events = [] if self._last_event_us is None else [self._last_event_us]
        return max(events + self.frame_times_us, default=-1) + 1

    def blocks(self) -> Iterator[Events]:
        """All events in time order, in blocks that are not empty and each have their own clock."""
        for t, x, y, p in self._ordered():
            check_inside(extent(x, y), self.sensor, self.path)
            yield Events(t, x, y, p, *self.sensor, int(t[0]), int(t[-1]) + 1)

    def load(self) -> Events:
        """The whole recording as one clip."""
        parts, count = [], 0
        for part in self._ordered():
            parts.append(part)
            count += len(part[0])
            limits.check_event_count(count, self.path)
        columns = parts[0] if len(parts) == 1 else joined(parts)
        return self._clip(columns, extent(columns[1], columns[2]))

    def _clip(self, columns: Columns, needed: tuple[int, int]) -> Events:
        """All the events, in order, with what they tell of the sensor and the clock."""
        if not self.sensor_stated:
            limits.check_sensor(*needed, f"The sensor of {self.path}")
            self.sensor = needed
        check_inside(needed, self.sensor, self.path)
        if len(t := columns[0]):
            self.start_us, self._last_event_us = min([int(t[0]), *self.frame_times_us]), int(t[-1])
        return Events(*columns, *self.sensor, self.start_us, self.end_us)

    def _scan(self) -> None:
        for _ in self._ordered():
            pass

    def _ordered(self) -> Iterator[Columns]:
        """Typed blocks in time order. Each waits for the next, which may start with late events."""
        held: Columns | None = None
        released_us = -limits.MAX_TIME_US
        for stored in self.columns():
            block = self._sorted(typed(stored, self.path))
            if not len(block[0]):
                continue
            if held is not None and block[0][0] < held[0][-1]:
                self._check_step_back(int(held[0][-1]), int(block[0][0]), block[0][0] < released_us)
                count, (t, x, y, p) = len(held[0]), in_time_order(joined([held, block]))
                held = t[:count], x[:count], y[:count], p[:count]
                block = t[count:], x[count:], y[count:], p[count:]
            if held is not None:
                released_us = int(held[0][-1])
                yield held
            held = block
        if held is not None:
            self._last_event_us = int(held[0][-1])
            yield held

    def _sorted(self, stored: Columns) -> Columns:
        block = in_time_order(stored)
        if len(t := block[0]) and max(-int(t[0]), int(t[-1])) > limits.MAX_TIME_US:
            raise self.damaged("it has a time that no clock reaches")
        if block is not stored:
            latest = np.maximum.accumulate(stored[0])
            worst = np.argmax(latest - stored[0])
            self._check_step_back(int(latest[worst]), int(stored[0][worst]))
        return block

    def _check_step_back(self, from_us: int, to_us: int, too_late: bool = False) -> None:
        if too_late or from_us - to_us > limits.MAX_STEP_BACK_US:
            raise UserError(
                f"Time runs backwards in {self.path}, from {from_us:,} to {to_us:,} us: a stray timestamp, "
                "a clock reset or unsorted events. Remove the stray event, split the file, or sort it."
            )

    def damaged(self, cause: str) -> UserError:
        return UserError(f"{self.path} is cut or damaged: {cause}. Copy or download it again.")
