"""What detection and landmarks share: labels from a dataset's frames, and tables of coordinates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evbench.core.dialect import column_key
from evbench.core.errors import Incompatible, UserError
from evbench.core.tables import Table, read_table
from evbench.datasets.base import Index
from evbench.tasks.base import Task

_FAR_PX = 1e9


class FrameTask(Task):
    """Scores single frames of videos, from which events are simulated."""

    def view(self, index: Index) -> Index:
        if index.media not in ("video", "events+video"):
            raise Incompatible(
                f"{self.name} takes its labels from the frames of videos, and {index.name} has none. "
                "Use a video dataset; `evbench annotate` then applies the model to event recordings."
            )
        table = index.table
        if "video" in table:
            table = table.assign(path=table["video"]).drop(columns="video")
        return replace(index, table=table, media="video")

    def open(self, path: Path, required: Sequence[str], require_labels: bool) -> tuple[Table, dict[str, Any]]:
        """The file with its columns in lower case, and the columns that say which frame a row is."""
        if not require_labels:
            raise UserError(f"{path} must hold its own truth for {self.name}. Score it without --dataset.")
        table = read_table(path, ("id", *required), ("subject", "group", "fold"))
        names = pd.Index([re.sub(r"(?<=[a-z])(?=\d)", "_", column_key(name)) for name in table.cells.columns])
        if names.has_duplicates:
            raise UserError(f"{path} has the column {names[names.duplicated()][0]} twice. Keep one of them.")
        table = replace(table, cells=table.cells.set_axis(names, axis=1))
        if table.cells.empty:
            raise UserError(f"{path} has a header but no predictions. Add a row per frame.")
        columns = {}
        for name in ("id", "subject", "group", "fold"):
            if name == "id" or (name in table.cells and any(table.cells[name])):
                refuse(table, table.cells[name] == "", f"{name} is empty. Fill it in.")
                columns[name] = table.cells[name].tolist()
        refuse(
            table, table.cells["id"].duplicated(), "this id is on an earlier line too. Keep one row a frame."
        )
        blank = table.cells.isin(["nan", "NaN", "NA"])  # as NumPy and R write a missing box
        return replace(table, cells=table.cells.mask(blank, "")), columns


def numbers(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Columns of which each row fills all or none."""
    if absent := [name for name in names if name not in table.cells]:
        raise UserError(f"{table.path} lacks the column {absent[0]}. Add it.")
    values = {name: table.numbers(name) for name in names}
    filled = ~np.isnan(list(values.values()))
    for name, given in zip(names, filled, strict=True):
        refuse(table, filled.any(0) & ~given, f"{name} is empty, and others of its kind are not. Fill it in.")
        if not name.startswith("score"):
            refuse(
                table, np.abs(values[name]) > _FAR_PX, f"{name} is far from any picture. Give it in pixels."
            )
    return values


def refuse(table: Table, wrong: Any, problem: str) -> None:
    for line in table.cells.index[wrong][:1]:
        raise table.error(line, problem)
