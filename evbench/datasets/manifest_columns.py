"""A manifest's cells as the columns of an Index."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.dialect import column_key
from evbench.core.errors import UserError
from evbench.core.tables import Table
from evbench.datasets.own_data import split_named

BOX = ("x", "y", "w", "h")
OPTIONAL = ("id", "subject", "session", "split", "fold", "start", "end", "unit", "video", "boxes", *BOX)

_UNITS = {  # as typed, without a plural s: the Index's unit and the factor to it
    **dict.fromkeys(("s", "sec", "second"), ("us", 1_000_000)),
    **dict.fromkeys(("ms", "millisecond"), ("us", 1_000)),
    **dict.fromkeys(("us", "\u03bcs", "microsecond"), ("us", 1)),
    "frame": ("frame", 1),
    "event": ("event", 1),
}
_OTHER_NAMES = {  # of the columns whose loss would leak, or use whole recordings for clips
    "subject": r"(subject|subj|participant|person|user|actor|volunteer)s?_?(id|name|no|number)?",
    "split": r"subset|partition",
    "fold": r"folds",
    "start": r"(t_)?(start|begin)_?(time|frame|event|[mu]?s|sec)?",
    "end": r"(t_)?(end|stop)_?(time|frame|event|[mu]?s|sec)?",
}
_LARGEST = 2**53  # whole numbers are exact up to here


def parse(sheet: Table) -> pd.DataFrame:
    """Every column but those that name files, by line number."""
    _refuse_misnamed_columns(sheet)
    table = pd.DataFrame(index=sheet.cells.index)
    _refuse(sheet, sheet.cells["path"] == "", "path", "Name the sample's file, or remove the row.")
    _refuse(sheet, sheet.cells["label"] == "", "label", "Give the sample's class, or remove the row.")
    for column in ("id", "label", "subject", "session"):
        if is_given(sheet, column):
            table[column] = [" ".join(cell.split()) for cell in sheet.cells[column]]
    if is_given(sheet, "split"):
        table["split"] = [split_named(cell) for cell in sheet.cells["split"]]
        _refuse(sheet, table["split"].isna(), "split", "Write train, validation or test.")
    if is_given(sheet, "fold"):
        folds = _numbers(sheet, "fold")
        _refuse(sheet, (folds % 1 != 0) | (folds < 0), "fold", "Number the folds 0, 1, 2 or 1, 2, 3.")
        table["fold"] = folds.astype(np.int64)
    return table.assign(**_spans(sheet), **_boxes(sheet))


def is_given(sheet: Table, column: str) -> bool:
    """Whether every row fills the column. It is an error if only some do."""
    if column not in sheet.cells or (empty := sheet.cells[column] == "").all():
        return False
    _refuse(sheet, empty, column, "Other rows have one: fill it in every row, or remove the column.")
    return True


def _refuse_misnamed_columns(sheet: Table) -> None:
    for column, others in _OTHER_NAMES.items():
        for typed in sheet.cells.columns if column not in sheet.cells else ():
            key = column_key(typed)
            if re.fullmatch(others, key) or get_close_matches(key, [column], cutoff=0.85):
                raise UserError(
                    f"{sheet.path} has the column {typed!r} but none named {column}. Rename it to {column}, "
                    "or, if it means something else, to a name such as notes."
                )


def _refuse(sheet: Table, wrong: "pd.Series[bool] | NDArray[np.bool_]", column: str, remedy: str) -> None:
    for line in sheet.cells.index[wrong][:1]:
        cell = sheet.cells[column][line] if column in sheet.cells else ""
        raise sheet.error(line, f"{column} is {repr(cell) if cell else 'missing'}. {remedy}")


def _numbers(sheet: Table, column: str) -> NDArray[np.float64]:
    values = sheet.numbers(column) if column in sheet.cells else np.full(len(sheet.cells), np.nan)
    _refuse(sheet, np.abs(values) > _LARGEST, column, "That is too large; correct it.")
    return values


def _spans(sheet: Table) -> dict[str, "pd.Series[int] | pd.Series[str]"]:
    sides = {side: _numbers(sheet, side) for side in ("start", "end")}
    whole = np.isnan(sides["start"]) & np.isnan(sides["end"])
    if whole.all():
        return {}
    typed = [cell.casefold() for cell in sheet.cells.get("unit", [""] * len(whole))]
    units = [_UNITS.get(name) or _UNITS.get(name.removesuffix("s")) for name in typed]
    remedy = "Say in a column named unit what start and end count: s, ms, us, frame or event."
    _refuse(sheet, np.array([unit is None for unit in units]) & ~whole, "unit", remedy)
    names, factors = zip(*(unit or ("us", 1) for unit in units), strict=True)
    factor, lines = np.array(factors), sheet.cells.index
    for side, values in sides.items():
        _refuse(sheet, values < 0, side, "Count from 0, the start of the recording.")
        _refuse(sheet, (values % 1 > 0) & (factor == 1), side, "Write a whole number, or correct the unit.")
        sides[side] = np.rint(values * factor)
        _refuse(sheet, sides[side] > _LARGEST, side, "That is too large; correct it or the unit.")
    _refuse(sheet, sides["end"] <= np.nan_to_num(sides["start"]), "end", "A clip must end after its start.")
    spans = {side: pd.Series(values, lines, dtype="Int64") for side, values in sides.items()}
    return {**spans, "unit": pd.Series(names, lines)}


def _boxes(sheet: Table) -> dict[str, NDArray[np.int64]]:
    given = [is_given(sheet, column) for column in BOX]
    if not any(given):
        return {}
    if is_given(sheet, "boxes"):
        raise UserError(f"{sheet.path} gives both boxes and x, y, w, h. Keep one of the two.")
    if not all(given):
        absent = BOX[given.index(False)]
        raise sheet.error(sheet.cells.index[0], f"{absent} is missing. A box takes all of x, y, w and h.")
    box = {column: np.rint(_numbers(sheet, column)).astype(np.int64) for column in BOX}
    for side in ("w", "h"):
        _refuse(sheet, box[side] < 2, side, "Give the box's size in pixels, not as a share of the frame.")
    return box
