"""The one event type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evbench.core.errors import UserError
from evbench.events import limits

type Columns = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]  # t, x, y, p
DTYPES = (np.int64, np.uint16, np.uint16, np.bool_)


@dataclass(frozen=True, eq=False)
class Events:
    """A clip in time order. The origin is the top-left pixel, and `p` is true for ON.

    [start_us, end_us) is the clip's clock, on which representations lay their bins. It is that of the
    span the clip was cut by, and otherwise runs from the first event to just after the last.
    """

    t: NDArray[np.int64]  # microseconds, as stored
    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    p: NDArray[np.bool_]
    width: int
    height: int
    start_us: int
    end_us: int

    def __post_init__(self) -> None:
        if not len(self.t) == len(self.x) == len(self.y) == len(self.p):
            raise UserError("Events need t, x, y and p of one length. Build them with Events.from_arrays.")

    @classmethod
    def from_arrays(
        cls,
        t: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        p: ArrayLike,
        width: int | None = None,
        height: int | None = None,
        start_us: int | None = None,
        end_us: int | None = None,
    ) -> "Events":
        """Checked and sorted events from any numeric arrays; those outside a given clock are left out."""
        what = "The event array"
        t, x, y, p = in_time_order(typed((np.asarray(t), np.asarray(x), np.asarray(y), np.asarray(p)), what))
        needed = extent(x, y)
        width, height = (
            needed[0] if width is None else int(width),
            needed[1] if height is None else int(height),
        )
        limits.check_sensor(width, height, "The sensor")
        check_inside(needed, (width, height), what)
        if start_us is None:
            start_us = int(t[0]) if len(t) else 0
            start_us = start_us if end_us is None else min(start_us, end_us)
        if end_us is None:
            end_us = max(int(t[-1]) + 1, start_us) if len(t) else start_us
        if end_us < start_us:
            raise UserError(f"end_us={end_us} is before start_us={start_us}. Swap them.")
        first, last = np.searchsorted(t, (start_us, end_us))
        return cls(t, x, y, p, width, height, int(start_us), int(end_us))[first:last]

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Events":
        """Some of the events, on the same sensor and clock."""
        columns = self.t[which], self.x[which], self.y[which], self.p[which]
        return Events(*columns, self.width, self.height, self.start_us, self.end_us)

    @property
    def columns(self) -> Columns:
        return self.t, self.x, self.y, self.p

    def blocks(self) -> Iterator["Events"]:
        yield self

    def to_structured(self) -> NDArray[np.void]:
        """A copy as tonic's transforms take it. Fields are signed, since they subtract and write -1."""
        array = np.empty(len(self), [("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", np.int8)])
        for name, column in zip("txyp", self.columns, strict=True):
            array[name] = column
        return array


def as_events(source: Events | NDArray[Any], width: int | None = None, height: int | None = None) -> Events:
    """Events from a structured array with fields t (microseconds), x, y and p. Events pass as they are."""
    if isinstance(source, Events):
        return source
    if not isinstance(source, np.ndarray) or not set("txyp") <= set(source.dtype.names or ()):
        raise UserError(
            f"Cannot take a {type(source).__name__} without fields t, x, y and p as events. "
            "Pass Events (see Events.from_arrays) or a structured array with those fields."
        )
    return Events.from_arrays(source["t"], source["x"], source["y"], source["p"], width, height)


def typed(columns: Columns, what: object) -> Columns:
    """Contiguous columns in the dtypes of Events. Values that a cast would change are refused."""
    t, x, y, p = columns
    if any(c.ndim != 1 or len(c) != t.size or c.dtype.kind not in "biuf" for c in columns):
        raise UserError(f"{what} needs t, x, y and p as columns of numbers of one length. Check its layout.")
    if len(t):
        if t.dtype != np.int64:
            _check_range(t, -limits.MAX_TIME_US, limits.MAX_TIME_US, "time", what)
        if t.dtype.kind == "f":
            if np.ptp(t) < 1000 and (t % 1).any():
                raise UserError(f"{what} has times that look like seconds. Give them in whole microseconds.")
            t = np.rint(t)
        for name, column in (("x", x), ("y", y)):
            if column.dtype != np.uint16:
                _check_range(column, 0, limits.MAX_SENSOR_SIDE - 1, name, what)
        if p.dtype != np.bool_:
            _check_range(p, -1, 1, "polarity", what)
            p = p > 0
    t, x, y, p = (np.ascontiguousarray(c, dtype) for c, dtype in zip((t, x, y, p), DTYPES, strict=True))
    return t, x, y, p


def _check_range(column: NDArray[Any], low: int, high: int, name: str, what: object) -> None:
    for value in (column.min().item(), column.max().item()):
        if not low <= value <= high:
            raise UserError(
                f"{what} has an event with {name} {value}, outside {low} to {high}. "
                "Check the order of its columns, and that it is not damaged."
            )


def in_time_order(columns: Columns) -> Columns:
    t, x, y, p = columns
    if not (t[1:] < t[:-1]).any():
        return columns
    order = np.argsort(t, kind="stable")
    return t[order], x[order], y[order], p[order]


def extent(x: NDArray[Any], y: NDArray[Any]) -> tuple[int, int]:
    """The smallest sensor that holds these pixels."""
    return int(x.max(initial=0)) + 1, int(y.max(initial=0)) + 1


def check_inside(needed: tuple[int, int], sensor: tuple[int, int], what: object) -> None:
    if needed[0] > sensor[0] or needed[1] > sensor[1]:
        raise UserError(
            f"{what} has events as far as x={needed[0] - 1}, y={needed[1] - 1}, outside its "
            f"{sensor[0]}x{sensor[1]} sensor. Give the right sensor size, or check that it is not damaged."
        )


def joined(parts: Iterable[Columns]) -> Columns:
    """The parts end to end, in new arrays."""
    nothing = tuple(np.empty(0, dtype) for dtype in DTYPES)
    t, x, y, p = (np.concatenate(column) for column in zip(nothing, *parts, strict=True))
    return t, x, y, p
