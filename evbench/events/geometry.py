"""Where and when: boxes on the sensor and spans of a recording."""

from typing import Literal, NamedTuple


class Box(NamedTuple):
    """In pixels from the top-left corner. It may reach past the sensor; what lies outside is empty."""

    x: int
    y: int
    w: int
    h: int


class Span(NamedTuple):
    """[start, end) of a recording; None leaves that side open.

    `us` counts from the recording's start (its first event or frame, whichever is earlier), `stored_us`
    is the file's own clock, and `frame` and `event` are positions from 0.
    """

    start: int | None = None
    end: int | None = None
    unit: Literal["us", "stored_us", "frame", "event"] = "us"
