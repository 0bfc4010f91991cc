"""Finding the events among the named arrays of an HDF5 or NumPy file."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError, some
from evbench.events.events import Columns
from evbench.events.limits import MAX_SENSOR_SIDE
from evbench.events.recording import Recording
from evbench.events.units import NANOSECONDS, decide_unit, to_microseconds

_BLOCK_EVENTS = 1 << 19
_NAMES = {
    "t": r"(t|ts|time|times|timestamps?)(_(?P<unit>s|ms|us|ns))?",
    "x": r"xs?|x_?pos",
    "y": r"ys?|y_?pos",
    "p": r"ps?|pol|polarity|polarities|on",
}
_ORDERS = ("txyp", "xytp", "xypt")


@dataclass(frozen=True)
class Array:
    """A stored array. `read(start, stop)` gives that range of events, along the first axis."""

    shape: tuple[int, ...]
    fields: tuple[str, ...]
    read: Callable[[int, int], NDArray[Any]]

    @property
    def length(self) -> int:
        return self.shape[1] if lies_sideways(self.shape) else self.shape[0]


@dataclass
class Contents:
    arrays: dict[str, Array] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # single values, such as width


def lies_sideways(shape: tuple[int, ...]) -> bool:
    """Whether events run along the second axis, as in 4 x N and in MATLAB's 1 x N."""
    return len(shape) == 2 and shape[0] in (1, 4) and shape[1] != 4


class Container(Recording):
    """Events as four named arrays, as one array with named fields, or as one plain N x 4 array."""

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        with self.contents() as contents:
            self._names = self._find(contents.arrays)
            facts = {name: str(value) for name, value in contents.facts.items()}
        size = facts.get("geometry", f"{facts.get('width')}x{facts.get('height')}")
        if found := re.fullmatch(r"(\d+)(?:\.0)?x(\d+)(?:\.0)?", size):
            self.header_sensor = int(found[1]), int(found[2])
        if facts.get("time_unit") in NANOSECONDS:
            self.time_unit = facts["time_unit"]
        elif "t_offset" in facts or self._names == ["CD/events"]:  # DSEC and Prophesee
            self.time_unit = "us"
        try:
            self._offset_us = np.int64(facts.get("t_offset", 0))
        except (ValueError, OverflowError) as error:
            raise self.damaged("its t_offset is not a whole number of microseconds") from error

    @abstractmethod
    def contents(self) -> AbstractContextManager[Contents]:
        """The opened file. Errors of its library become UserErrors."""

    def columns(self) -> Iterator[Columns]:
        with self.contents() as contents:
            arrays = [contents.arrays[name] for name in self._names]
            if len({array.length for array in arrays}) > 1:
                raise self.damaged(f"{', '.join(self._names)} differ in length")
            named = _named(arrays[0].fields or self._names)
            stated = named and _match("t", named[0])
            unit, order = (stated and stated["unit"]) or self.time_unit, None
            for start in range(0, arrays[0].length, _BLOCK_EVENTS):
                parts = [array.read(start, min(start + _BLOCK_EVENTS, array.length)) for array in arrays]
                if not named:
                    order = order or self._order(parts[0])
                    parts = [parts[0][:, order.index(role)] for role in "txyp"]
                elif arrays[0].fields:
                    parts = [parts[0][name] for name in named]
                t, x, y, p = (part.reshape(-1) for part in parts)
                unit = unit or decide_unit(t, None, self.path)
                t = to_microseconds(t, unit, self.path)
                yield t + self._offset_us if self._offset_us else t, x, y, p

    def _find(self, arrays: dict[str, Array]) -> list[str]:
        """The names of the t, x, y and p arrays, or that of the one array that holds them all."""
        groups: dict[str, list[str]] = {}
        for name in arrays:
            groups.setdefault(dirname(name), []).append(name)
        found = [names for group in groups.values() if (names := _named(group))]
        found += [[name] for name, array in arrays.items() if _named(array.fields)]
        plain = [[name] for name, array in arrays.items() if len(array.shape) == 2 and 4 in array.shape]
        found = found or [names for names in plain if "event" in names[0].lower()] or plain
        if len(found) > 1:
            raise UserError(
                f"{self.path} holds several sets of events ({some([names[0] for names in found])}). "
                "Copy the one you want to its own file."
            )
        if not found:
            held = some([f"{name} {array.fields or array.shape}" for name, array in arrays.items()], 6)
            raise UserError(
                f"No events in {self.path}, which holds {held or 'no arrays'}. "
                "Save them as arrays or fields named t, x, y and p."
            )
        return found[0]

    def _order(self, rows: NDArray[Any]) -> str:
        numeric = rows.dtype.kind in "iuf" and np.isfinite(rows).all()
        fitting = [order for order in _ORDERS if numeric and _fits(dict(zip(order, rows.T, strict=True)))]
        if len(fitting) != 1:
            raise UserError(
                f"Cannot tell which columns of {self.path} are t, x, y and p: {len(fitting) or 'none'} of "
                f"the orders {', '.join(_ORDERS)} fit. Save them by name: np.savez(path, t=t, x=x, y=y, p=p)."
            )
        return fitting[0]


def _match(role: str, name: str) -> re.Match[str] | None:
    return re.fullmatch(f"(?:events?_)?(?:{_NAMES[role]})", basename(name).strip().lower())


def _named(names: Iterable[str]) -> list[str]:
    """Which of `names` are t, x, y and p; empty unless each is there once."""
    matches = [[name for name in names if _match(role, name)] for role in "txyp"]
    return [found[0] for found in matches] if all(len(found) == 1 for found in matches) else []


def _fits(columns: dict[str, NDArray[Any]]) -> bool:
    t = columns["t"].astype(np.float64)
    backwards = -np.diff(t).clip(max=0).sum()  # cameras are slightly out of order
    return bool(
        backwards <= 0.1 * (t[-1] - t[0])
        and np.isin(columns["p"], (-1, 0, 1)).all()
        and all(0 <= columns[axis].min() <= columns[axis].max() < MAX_SENSOR_SIDE for axis in "xy")
    )
