"""Events as text, a row each: `t x y p`, or any order under a header."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from evbench.core.dialect import is_comment, split_row
from evbench.core.errors import UserError
from evbench.core.files import encoding_of
from evbench.events.events import Columns
from evbench.events.readers import HEAD_BYTES
from evbench.events.readers.text_layout import LINES_READ, POLARITY_WORDS, Layout, find_layout
from evbench.events.recording import Recording
from evbench.events.units import decide_unit, to_microseconds

BLOCK_CHARACTERS = 1 << 22
UNIT_EVENTS = 50_000  # decide the unit of time; a first block holds this many in any dialect

_BINARY = re.compile(rb"(?!\xff\xfe|\xfe\xff).{0,255}?[\x01-\x08\x0e-\x19]", re.DOTALL)
_FIELDS = ("t", "x", "y", "p")


class TextFile(Recording):
    format = "text"

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        with self.path.open("rb") as file:
            sniffed = sniff(file.read(HEAD_BYTES), self.path)
        if sniffed is None:
            raise UserError(f"{path} has no rows of events. Write them as `t x y p`, a row each.")
        self._encoding, self._layout = sniffed
        self.header_sensor = self._layout.sensor

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return sniff(head, path) is not None

    def columns(self) -> Iterator[Columns]:
        unit, line = None, self._layout.lines_above + 1
        with self.path.open(encoding=self._encoding, errors="replace") as file:
            for _ in range(self._layout.lines_above):
                file.readline()
            while text := file.read(BLOCK_CHARACTERS).lstrip("\ufeff") + file.readline(BLOCK_CHARACTERS):
                quick = _parse_quickly(text, self._layout)
                (t, x, y, p), lines = quick or (self._parse_carefully(text, line), text.count("\n"))
                line += lines
                if len(t):
                    unit = unit or decide_unit(
                        t[:UNIT_EVENTS], self._layout.time_unit or self.time_unit, self.path
                    )
                    yield to_microseconds(t, unit, self.path), x, y, p

    def _parse_carefully(self, block: str, first_line: int) -> Columns:
        """Cell by cell, for whatever the kernel does not take, and to name the line at fault."""
        layout, events = self._layout, []
        for line, text in enumerate(block.split("\n"), first_line):
            cells = split_row(text, layout.delimiter)
            if not any(cells) or is_comment(text):
                continue
            try:
                if len(cells) <= max(layout.positions) or any(cells[layout.width :]):
                    raise ValueError(
                        f"expected {layout.width} cells but found {len(cells)}. If the file is cut, copy it "
                        "again; otherwise correct or remove the row"
                    )
                named = zip(_FIELDS, layout.positions, strict=True)
                events.append([self._number(name, cells[position]) for name, position in named])
            except ValueError as problem:
                raise UserError(f"{self.path}, line {line}: {problem}.") from None
        t, x, y, p = (np.array([event[field] for event in events]) for field in range(4))
        return t, x, y, p

    def _number(self, name: str, cell: str) -> float:
        text = POLARITY_WORDS.get(cell.lower(), cell) if name == "p" else cell
        if text.isdecimal() and len(text) < 20 and int(text) < 2**63:
            return int(text)  # a float would round nanoseconds since 1970
        try:
            value = self._layout.style.parse(text)
        except ValueError as reason:
            raise ValueError(f"{name} is {cell!r}, which {reason}") from None
        if not math.isfinite(value):
            raise ValueError(f"{name} is {cell!r}. Correct it or remove the row")
        return value


@lru_cache(maxsize=4)  # asked to recognise the file, then to open it
def sniff(head: bytes, path: Path) -> tuple[str, Layout] | None:
    """The encoding and layout of the file that starts with `head`, if it holds events as text."""
    if _BINARY.match(head):
        return None
    try:
        encoding = encoding_of(head, path)
    except UserError:
        return None
    lines = re.split(r"\r\n?|\n", head.decode(encoding).removeprefix("\ufeff"), maxsplit=LINES_READ)
    layout = find_layout(lines[:-1] if len(head) == HEAD_BYTES else lines)
    return (encoding, layout) if layout else None


def _parse_quickly(block: str, layout: Layout) -> tuple[Columns, int] | None:
    """The events and the number of lines. None unless every row is plain numbers where they belong."""
    from evbench.events.readers.text_kernels import parse

    decimal = "," if layout.delimiter != "," and layout.style.decimal == {","} else "."
    if decimal not in layout.style.decimal - layout.style.grouping and decimal in block:
        return None
    text = np.frombuffer((block if block.endswith("\n") else block + "\n").encode(), np.uint8)
    fields = np.full(layout.width, -1)
    fields[list(layout.positions)] = range(len(_FIELDS))
    lines = int(np.count_nonzero(text == ord("\n")))
    ticks, values = np.empty(lines, np.int64), np.empty((len(_FIELDS), lines))
    rows, whole = parse(text, ord(layout.delimiter), ord(decimal), fields, ticks, values)
    t, x, y, p = values[:, :rows]
    return None if rows < 0 else ((ticks[:rows] if whole else t, x, y, p), lines)
