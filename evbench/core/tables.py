"""The one reader of tables that people type or save: manifests, predictions, label lists."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.dialect import (
    DELIMITERS,
    LINES_ABOVE_HEADER,
    NumberStyle,
    column_key,
    is_comment,
    split_row,
)
from evbench.core.errors import UserError, some
from evbench.core.files import read_text

MAX_TABLE_BYTES = 1 << 30

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a\u202c]")  # left by pasting and by joining files


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, so that `None`, `NA` and `007` stay what they are."""

    path: Path
    cells: pd.DataFrame  # indexed by line number; known columns under the names they were asked for by
    delimiter: str = ","

    def error(self, line: int, problem: str) -> UserError:
        return _error(self.path, line, problem)

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column as numbers, with either decimal mark; an empty cell is NaN."""
        cells = self._columns[column]
        joined = "".join(cells)
        if "_" not in joined and (self.delimiter == "," or "." not in joined):
            with suppress(ValueError):
                values = np.fromiter(map(float, cells), np.float64, len(cells))
                if not np.isnan(values).any():
                    return values
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            try:
                if cell:
                    values[row] = self._number_style.parse(cell)
            except ValueError as reason:
                raise self.error(self.cells.index[row], f"{column} is {cell!r}, which {reason}.") from None
        return values

    @cached_property
    def _columns(self) -> dict[str, list[str]]:
        return dict(zip(self.cells.columns.tolist(), self.cells.to_numpy().T.tolist(), strict=True))

    @cached_property
    def _number_style(self) -> NumberStyle:
        return NumberStyle.of(set().union(*self._columns.values()), self.delimiter)


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the table whose header names the `required` columns. Other columns keep their spelling."""
    stream = io.StringIO(_clean_text(path), newline=None)
    known = {column_key(name): name for name in (*required, *optional)}
    header_line, delimiter, header = _find_header(path, stream, required, known)
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise _error(path, header_line, f"the column {some(repeated)} appears twice. Keep one of the two.")
    stream.seek(0)
    width, lines, rows = len(header), [], []
    first_key = column_key(header[0])
    for line, row in _rows(path, stream.readlines(), header_line, delimiter):
        if len(row) != width:
            if any(row[width:]):
                raise _error(
                    path,
                    line,
                    f"there are more cells than the header's {width}. Put quotes around text that holds "
                    f"{delimiter!r}, and write numbers with a decimal point.",
                )
            if len(row) == 1 and is_comment(row[0]):
                continue
            row = (row + [""] * width)[:width]
        if row[0].casefold() == first_key and _names(row, known) == header:
            continue  # files joined end to end repeat their header
        lines.append(line)
        rows.append(row)
    named = [position for position, name in enumerate(header) if name]
    cells = np.array(rows, dtype=object).reshape(len(rows), width)[:, named]
    columns = pd.Index([header[position] for position in named], dtype=object)
    return Table(path, pd.DataFrame(cells, np.array(lines, np.int64), columns, dtype=object), delimiter)


def _error(path: Path, line: int, problem: str) -> UserError:
    return UserError(f"{path}, line {line}: {problem}")


def _clean_text(path: Path) -> str:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is a spreadsheet. Save it as CSV.")
    with suppress(OSError):  # reading reports it
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(
                f"{path} is over {MAX_TABLE_BYTES >> 30} GiB, the limit for a table. Check the path."
            )
    text = read_text(path)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _error(path, line, "there is a NUL character. Save the table as CSV in UTF-8.")
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def _names(row: Sequence[str], known: Mapping[str, str]) -> list[str]:
    return [known.get(column_key(cell), cell) for cell in row]


def _find_header(
    path: Path, stream: io.StringIO, required: Sequence[str], known: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names."""
    wanted, closest = set(known.values()), (0, 0, [""])
    for line, text in enumerate(islice(stream, LINES_ABOVE_HEADER), 1):
        readings = {mark: _names(split_row(text, mark), known) for mark in DELIMITERS if mark in text}
        readings = readings or {",": _names(split_row(text, ","), known)}
        delimiter = max(readings, key=lambda mark: len(wanted.intersection(readings[mark])))
        header = readings[delimiter]
        while header and not header[-1]:
            header.pop()
        if header and set(required) <= set(header):
            return line, delimiter, header
        if (found := len(wanted.intersection(header))) > closest[0]:
            closest = found, line, header
    found, line, header = closest
    if found:
        absent = ", ".join(name for name in required if name not in header)
        raise _error(path, line, f"the header lacks {absent}; it has {some(header, 12)}. Add or rename it.")
    state = "has no header" if stream.getvalue().strip() else "is empty"
    raise UserError(f"{path} {state}. Its first line must name the columns, as in: {','.join(required)}")


def _rows(path: Path, lines: list[str], header_line: int, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows below the header that hold anything, each with the line it starts on."""
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True)
    rows, line = [], header_line + 1
    try:
        for cells in reader:
            last = header_line + reader.line_num
            if last > line:  # a line break in quotes, or an open quote that swallows the rows after it
                list(csv.reader(lines[line - 1 : last], reader.dialect, strict=True))
            if any(row := list(map(str.strip, cells))):
                rows.append((line, row))
            line = last + 1
    except csv.Error:
        raise _error(
            path, line, "a quotation mark opens here and is never closed. Close or remove it."
        ) from None
    return rows
