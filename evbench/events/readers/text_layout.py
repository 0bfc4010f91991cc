"""What the first lines of a text event file say about the rest."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from evbench.core.dialect import LINES_ABOVE_HEADER, NumberStyle, column_key, is_comment, split_row

POLARITY_WORDS = {"true": "1", "false": "0", "on": "1", "off": "0"}

_DELIMITERS = ";\t|, "  # the comma late, since it may be a decimal mark
_ORDERS = ("txyp", "xypt", "xytp", "tpxy")  # without a header
_NAME = re.compile(
    r"(?P<t>t|ts|time|time_?stamps?)(?:[_(\[/]*(?P<unit>s|sec|seconds|[mnu\u03bc]s)[)\]]?)?"
    r"|(?:(?P<x>xs?|x_?(?:addr|pos|coord)\w*|col|column)|(?P<y>ys?|y_?(?:addr|pos|coord)\w*|row)|"
    r"(?P<p>ps?|pol|polarity|polarities|on))(?:[(\[].*)?"
)
_NUMBER = re.compile(r"[+\u2212-]?[.,]?\d[\d.,'\s]*(e[+-]?\d+)?|true|false|on|off", re.IGNORECASE)
_SENSOR = re.compile(r"(?:%\s*geometry:?\s*)?([1-9]\d{1,3})[x, \t]([1-9]\d{1,3})")
_SAMPLE_ROWS = 200
LINES_READ = LINES_ABOVE_HEADER + _SAMPLE_ROWS


@dataclass(frozen=True)
class Layout:
    lines_above: int
    delimiter: str
    positions: tuple[int, ...]  # of t, x, y and p
    width: int  # cells in a row, without empty ones at its end
    style: NumberStyle
    time_unit: str | None = None
    sensor: tuple[int, int] | None = None


def find_layout(lines: list[str]) -> Layout | None:
    """None if these are not the first lines of an event file."""
    sensor = None
    for number, line in enumerate(lines[:LINES_ABOVE_HEADER]):
        if size := _SENSOR.fullmatch(line.strip()):
            sensor = int(size[1]), int(size[2])
        elif header := _header(line):
            delimiter, positions, width, unit = header
            body = _data_lines(lines[number + 1 :])
            # NumPy writes a header as it is given, whatever separates the numbers.
            marks = [mark for mark in delimiter + _DELIMITERS if body and _count_numbers(body[0], mark) >= 3]
            delimiter = marks[0] if marks else delimiter
            style = NumberStyle.of((cell for row in body for cell in split_row(row, delimiter)), delimiter)
            return Layout(number + 1, delimiter, positions, width, style, unit, sensor)
        elif not is_comment(line) and (
            marks := [mark for mark in _DELIMITERS if _count_numbers(line, mark) >= 3]
        ):
            rows = [split_row(row, marks[0]) for row in _data_lines(lines[number:])]
            style = NumberStyle.of((cell for row in rows for cell in row), marks[0])
            order = _order([row[:4] for row in rows if len(row) >= 4 and not any(row[4:])], style)
            if order is None or (number and _contradicts(lines[number - 1], marks[0], order)):
                return None
            return Layout(number, marks[0], tuple(map(order.index, "txyp")), 4, style, None, sensor)
    return None


def _header(line: str) -> tuple[str, tuple[int, ...], int, str | None] | None:
    """The delimiter, the positions of t, x, y and p, the number of columns and the unit of t."""
    line = re.sub(r"(?<=\w) +(?=[(\[])", "", line.lstrip("#% "))
    for delimiter in _DELIMITERS:
        cells = split_row(line, delimiter)
        matches = [_NAME.fullmatch(column_key(cell)) for cell in cells]
        found = [[i for i, match in enumerate(matches) if match and match[name]] for name in "txyp"]
        if all(len(places) == 1 for places in found) and (time := matches[found[0][0]]):
            unit = time["unit"] and ("s" if time["unit"][0] == "s" else time["unit"].replace("\u03bc", "u"))
            width = max(i for i, cell in enumerate(cells) if cell) + 1
            return delimiter, tuple(places[0] for places in found), width, unit
    return None


def _contradicts(line: str, delimiter: str, order: str) -> bool:
    """Whether a header that names only some columns has them in another order, or leaves x and y open."""
    matches = [_NAME.fullmatch(column_key(cell)) for cell in split_row(line.lstrip("#% "), delimiter)]
    if len(matches) != len(order) or not any(matches):
        return False
    named = {name: bool(match[name]) for match, name in zip(matches, order, strict=True) if match}
    return not all(named.values()) or not named.keys() & {"x", "y"}


def _data_lines(lines: list[str]) -> list[str]:
    return [line for line in lines[:_SAMPLE_ROWS] if line.strip() and not is_comment(line)]


def _count_numbers(line: str, delimiter: str) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in split_row(line, delimiter))


def _order(rows: list[list[str]], style: NumberStyle) -> str | None:
    """The usual order in which p is mostly a polarity and, if that leaves a choice, time runs forwards."""

    @cache
    def is_polarity(cell: str) -> bool:
        return cell.lower() in POLARITY_WORDS or _value(cell, style) in (-1, 0, 1)

    def steps_back(order: str) -> int:
        return sum(b < a for a, b in pairwise(_value(row[order.index("t")], style) for row in rows))

    hits = {order: sum(is_polarity(row[order.index("p")]) for row in rows) for order in _ORDERS}
    best = [order for order in _ORDERS if hits[order] == max(hits.values()) > len(rows) / 2]
    return best[0] if len(best) == 1 else min(best, key=steps_back, default=None)


def _value(cell: str, style: NumberStyle) -> float:
    try:
        return style.parse(cell)
    except ValueError:
        return float("nan")  # reading the file reports it, with its line
