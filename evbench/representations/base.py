"""What every representation shares: its frames, its size, and the box that it shows."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from evbench.core.errors import Incompatible, UserError
from evbench.core.options import Options
from evbench.events import limits
from evbench.events.events import Events, as_events
from evbench.events.geometry import Box
from evbench.events.recording import Recording
from evbench.representations.layout import Fit, Layout

SUITED_SIDE = 112
SUITED_FRAMES = 16

type Source = Events | Recording
type FrameCount = Annotated[int, Field(ge=1, le=limits.MAX_FRAMES)]
type Side = Annotated[int, Field(ge=1, le=limits.MAX_SENSOR_SIDE)]
type Offset = Annotated[int, Field(ge=-limits.MAX_SENSOR_SIDE, le=limits.MAX_SENSOR_SIDE)]
type Microseconds = Annotated[int, Field(ge=1, le=limits.MAX_CLIP_US)]


class Representation(Options):
    """A callable from a clip to an array (T, C, H, W). A subclass implements `draw`."""

    version: ClassVar[int] = 1
    takes: ClassVar[Literal["events", "video"]] = "events"
    values: ClassVar[Literal["byte", "count", "real"]]
    has_polarity: ClassVar[bool] = False  # as the sign of one channel, or as an OFF and an ON channel

    frames: FrameCount | None = None
    size: tuple[Side, Side] | None = None  # height, width; one number is a square, and None keeps the box's
    fit: Fit = "pad"
    crop: tuple[Offset, Offset, Side, Side] | None = None  # x, y, w, h, for calls without a box

    @field_validator("size", "crop", mode="before")
    @classmethod
    def _from_text(cls, value: Any, info: Any) -> Any:
        if isinstance(value, str):
            value = re.split(r"\s*[x×,\s]\s*", value.lower().strip("()[] "))  # noqa: RUF001
        if isinstance(value, int | float | np.integer):
            value = [value]
        if isinstance(value, list | tuple):
            if info.field_name == "size" and len(value) == 1:
                return [value[0]] * 2
            if len(value) != (2 if info.field_name == "size" else 4):
                raise ValueError(
                    "give a side or HxW" if info.field_name == "size" else "give x,y,w,h in pixels"
                )
        return value

    @classmethod
    def suited(cls, duration_us: int, width: int, height: int, video_frames: int | None) -> dict[str, Any]:
        """Default options for a dataset whose typical clip and box are these."""
        scale = min(SUITED_SIDE / max(width, height), 1)
        size = max(round(height * scale), 1), max(round(width * scale), 1)
        return {"frames": min(SUITED_FRAMES, video_frames or SUITED_FRAMES), "size": size}

    @classmethod
    def fitted(
        cls, given: Mapping[str, Any], duration_us: int, width: int, height: int, video_frames: int | None
    ) -> Self:
        """With the `representation.x` settings that were given, and what suits such clips for the rest."""
        return cls.parse({**cls.suited(duration_us, width, height, video_frames), **given}, "representation.")

    def __call__(self, source: Any, box: Box | None = None) -> NDArray[Any]:
        """`source` is Events, a Recording or a structured array, or a Video if that is what this takes."""
        if hasattr(source, "t_us") != (self.takes == "video"):
            raise Incompatible(
                f"{type(self).__name__} takes {self.takes}, not {type(source).__name__}. "
                "Use `rgb` for frames, or simulate events from them for the other representations."
            )
        if self.takes == "events" and not isinstance(source, Recording):
            source = as_events(source)
        layout = self.layout(source, box)
        array = layout.padded(self.draw(source, layout))
        if self.takes == "events":  # checked last, when a recording knows its end without another pass
            limits.check_duration(source.end_us - source.start_us, name_of(source))
        return array

    def layout(self, source: Any, box: Box | None) -> Layout:
        box = Box(*map(int, box or self.crop or (0, 0, source.width, source.height)))
        limits.check_sensor(box.w, box.h, "The box")
        if max(abs(box.x), abs(box.y)) > limits.MAX_SENSOR_SIDE:
            raise UserError(f"The box at x={box.x}, y={box.y} is far from any sensor. Give it in pixels.")
        return Layout.of(box, self.size, self.fit)

    @abstractmethod
    def draw(self, source: Any, layout: Layout) -> NDArray[Any]:
        """The layout's box as (T, C, *layout.shape)."""

    def check_room(self, frames: int, channels: int, item_bytes: int, layout: Layout) -> None:
        limits.check_array((frames, channels, *layout.outer), item_bytes, type(self).__name__)


def name_of(source: object) -> object:
    return getattr(source, "path", "The clip")


def even_edges(start: int, end: int, parts: int) -> NDArray[np.int64]:
    """Whole-number edges that split [start, end) evenly: v falls in part (v - start) * parts // length."""
    whole, rest = divmod(int(end) - int(start), parts)
    steps = np.arange(parts + 1, dtype=np.int64)
    return start + steps * whole + (steps * rest + parts - 1) // parts
