"""Reading the predictions of a class task, as any framework or spreadsheet saves them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evbench.core.errors import UserError, some
from evbench.core.tables import Table, read_table

SCORE, BRANCH, SEEN = "score_", "prediction_", "seen_in_training"
_OPTIONAL = ("subject", "group", "fold", SEEN)
_FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def read_predictions(path: Path, require_labels: bool, classes: Sequence[str]) -> pd.DataFrame:
    """The columns that scoring knows, with each class under one spelling. Other columns are dropped."""
    required = ("id", "label", "prediction") if require_labels else ("id", "prediction")
    table = read_table(path, required, _OPTIONAL if require_labels else ("label", *_OPTIONAL))
    if table.cells.empty:
        raise UserError(f"{path} has a header but no predictions. Add a row per test sample.")

    columns: dict[str, Any] = {}
    for name in ("id", "label", "prediction", *_OPTIONAL):
        cells = table.cells[name].tolist() if name in table.cells else []
        if name in required or any(cells):
            columns[name] = filled(table, name, cells)
    refuse_repeats(table, columns["id"])
    if SEEN in columns:
        columns[SEEN] = _flags(table, columns[SEEN])

    scored, branches = _prefixed(table, SCORE), _prefixed(table, BRANCH)
    names = _ClassNames(table, classes, columns.get("label", []), list(scored))
    for name in {"label", "prediction"} & columns.keys():
        columns[name] = names.respell(columns[name])
    names.refuse_strangers(columns["prediction"])
    for branch, column in branches.items():
        cells = names.respell(table.cells[column].tolist())
        if not names.known.isdisjoint(cells):  # else it is something like `prediction_time`
            columns[BRANCH + branch] = filled(table, column, cells)
    for name, column in zip(names.respell(list(scored)), scored.values(), strict=True):
        columns[SCORE + name] = scores = table.numbers(column)
        for line in table.cells.index[np.isnan(scores)] if np.isnan(scores).any() else ():
            raise table.error(line, f"{column} has no number. Fill it in, or remove the score columns.")
    return pd.DataFrame(columns)


class _ClassNames:
    """`Happy` and `happy`, or `3` and `3.0`, are one class unless the dataset or the header has both."""

    def __init__(self, table: Table, classes: Sequence[str], labels: list[str], scored: list[str]) -> None:
        self.table = table
        self.known = {name for names in (classes, scored) for pair in _lookalikes(names) for name in pair}
        self.spelling = {loose_name(name): name for name in (*scored, *sorted(set(labels)), *classes)}
        declared = {loose_name(name) for name in (*scored, *classes)}
        for first, second in _lookalikes(dict.fromkeys(labels)):
            if loose_name(first) not in declared:
                raise table.error(
                    table.cells.index[labels.index(second)],
                    f"the label {second!r} is also spelled {first!r}. Use one spelling; if they are two "
                    f"classes, give each a {SCORE}<class> column.",
                )
        self.known.update(self.spelling.values())
        self.complete = bool(classes or labels) and declared == self.spelling.keys()  # every class is listed

    def respell(self, names: list[str]) -> list[str]:
        spelled = {name: self.spelling.get(loose_name(name), name) for name in set(names) - self.known}
        return [spelled.get(name, name) for name in names] if spelled else names

    def refuse_strangers(self, predicted: list[str]) -> None:
        """A typing slip, or numbers for names, would otherwise just count as wrong answers."""
        strangers = [name for name in dict.fromkeys(predicted) if name not in self.known]
        if not strangers or not self.known:
            return
        numbered = [all(loose_name(name).isdecimal() for name in names) for names in (predicted, self.known)]
        if self.complete or (numbered[0] != numbered[1] and self.known.isdisjoint(predicted)):
            raise self.table.error(
                self.table.cells.index[predicted.index(strangers[0])],
                f"the prediction {strangers[0]!r} is not among the classes ({some(sorted(self.known), 12)}). "
                f"Write it as one of them; a further class needs its own {SCORE}<class> column.",
            )


def loose_name(name: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain).removesuffix(".")


def _lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    first: dict[str, str] = {}
    return [
        (first[loose_name(name)], name) for name in names if first.setdefault(loose_name(name), name) != name
    ]


def _prefixed(table: Table, prefix: str) -> dict[str, str]:
    """The columns that start with `prefix`, by what follows it."""
    found: dict[str, str] = {}
    for name in table.cells.columns.tolist():
        if name.lower().replace(" ", "_").startswith(prefix):
            first = found.setdefault(name[len(prefix) :], name)
            if first != name:
                raise UserError(f"{table.path} has both the columns {first} and {name}. Keep one of them.")
    return found


def filled(table: Table, column: str, cells: list[str]) -> list[str]:
    if "" in cells:
        line = table.cells.index[cells.index("")]
        raise table.error(line, f"{column} is empty. Fill it in: no sample may go unscored.")
    return cells


def refuse_repeats(table: Table, ids: list[str]) -> None:
    if len(set(ids)) == len(ids):
        return
    first: dict[str, int] = {}
    for line, sample in zip(table.cells.index, ids, strict=True):
        if first.setdefault(sample, line) != line:
            raise table.error(line, f"the id {sample!r} is also on line {first[sample]}. Keep one of them.")


def _flags(table: Table, cells: list[str]) -> list[int]:
    flags = {cell: _FLAGS.get(loose_name(cell), -1) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, flag in flags.items() if flag < 0):
        raise table.error(table.cells.index[cells.index(cell)], f"{SEEN} is {cell!r}. Write 0 or 1.")
    return [flags[cell] for cell in cells]
