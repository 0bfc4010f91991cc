"""How people and spreadsheets write rows, column names and numbers."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 100  # titles, comments and export details

_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|#+[,;\t])|%|```)")  # a spreadsheet's #DIV/0! is none
_PLAIN = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f\u2019])\d{3}(?:\1\d{3})*((?!\1)[.,]\d*)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def split_row(line: str, delimiter: str) -> list[str]:
    """One line's cells. The delimiter `" "` stands for any run of blanks."""
    if delimiter == " ":
        return [cell.strip('"') for cell in line.split()]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def is_comment(text: str) -> bool:
    return _COMMENT.match(text) is not None


def column_key(name: str) -> str:
    """What is left of a column's name without letter case, spacing and a comment sign."""
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("#% ").casefold())


@dataclass(frozen=True)
class NumberStyle:
    """What a file's plain cases show about its point and comma, which settles `1.234` and `1,234`."""

    decimal: frozenset[str]
    grouping: frozenset[str]

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> "NumberStyle":
        decimal, grouping = set[str](), set[str]()
        for cell in cells:
            if cell.isdecimal() or _EITHER.fullmatch(cell):
                continue
            if grouped := _GROUPED.fullmatch(cell):
                grouping.add(grouped[1])
                decimal.update((grouped[2] or "")[:1])
            elif _PLAIN.fullmatch(cell):
                decimal.update(mark for mark in ".," if mark in cell)
        if not decimal and "." not in grouping and delimiter != ";":  # semicolons hint at decimal commas
            decimal.add(".")
        return cls(frozenset(decimal), frozenset(grouping))

    def parse(self, cell: str) -> float:
        """The number, or a ValueError that completes the sentence "It is 'abc', which ..."."""
        if cell.isdecimal():
            return float(cell)
        text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        if either := _EITHER.fullmatch(text):
            mark = either[1]
            if (mark in self.decimal) == (mark in self.grouping):
                whole, fraction = text.replace(mark, ""), text.replace(mark, ".")
                raise ValueError(
                    f"may mean {whole} or {fraction}. Write {whole}, or {text}0 for the fraction, "
                    "and use no thousands separators"
                )
            return float(text.replace(mark, "." if mark in self.decimal else ""))
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not _PLAIN.fullmatch(text):
            raise ValueError("is not a number. Correct it or remove the row")
        return float(text.replace(",", "."))
