"""Retrieval: each query ranks a gallery, and the items of its own class are the relevant ones."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evbench.core.errors import UserError
from evbench.core.tables import MAX_TABLE_BYTES, Table, read_table
from evbench.scoring.retrieval import CUTOFFS, Ranks, by_query, mean
from evbench.tasks.base import Measures, Task
from evbench.tasks.class_files import filled, loose_name, refuse_repeats

VOTE = "accuracy_3nn"

_OPTIONAL = ("label", "prediction", "subject", "group", "fold", "gallery")
_WHOLE_NUMBER = re.compile(r"([1-9]\d{0,11})(?:\.00?)?")
# A comma alone may also be a decimal or thousands mark, as in `1,234`; a list has at least one other sign.
_LONE_COMMA = re.compile(r"\d{1,3},(\d{3}|00?)")


def ranks_text(ranks: Ranks) -> str:
    return " ".join(map(str, ranks.tolist()))


class Retrieval(Task):
    """A row per query. `ranks` lists where its relevant items come, and `prediction` is the 3-NN vote."""

    version = 1
    metrics = ("map", *(f"precision_at_{k}" for k in CUTOFFS), *(f"recall_at_{k}" for k in CUTOFFS), VOTE)
    evaluation = "evbench.runner.evaluation.retrieval:Ranking"
    truth_columns = ("label",)

    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        csv.field_size_limit(MAX_TABLE_BYTES)  # one cell holds all of a query's ranks
        table = read_table(path, ("id", "ranks"), _OPTIONAL)
        if table.cells.empty:
            raise UserError(f"{path} has a header but no queries. Add a row per query.")
        cells = {name: table.cells[name].tolist() for name in ("id", *_OPTIONAL) if name in table.cells}
        queries = pd.DataFrame(
            {name: filled(table, name, own) for name, own in cells.items() if name == "id" or any(own)}
        )
        refuse_repeats(table, cells["id"])
        lines = table.cells.index.tolist()
        ranks = [_ranks(table, line, text) for line, text in zip(lines, table.cells["ranks"], strict=True)]
        if "gallery" in queries:
            sizes = table.numbers("gallery")
            for line, size, own in zip(lines, sizes.tolist(), ranks, strict=True):
                if size < own[-1] or not size.is_integer():
                    raise table.error(
                        line,
                        f"gallery is {size:g} and the last rank {own[-1]}. "
                        "Give the number of items that the query was compared with.",
                    )
            queries["gallery"] = sizes.astype(np.int64)
        return queries.assign(ranks=list(map(ranks_text, ranks)))

    def measure(self, predictions: pd.DataFrame) -> Measures:
        unit, units = self.units(predictions)
        values = by_query([np.array(text.split(), np.int64) for text in predictions["ranks"].tolist()])
        omitted = {}
        smallest = predictions["gallery"].min() if "gallery" in predictions else np.inf
        for name in (
            f"{metric}_at_{k}" for metric in ("precision", "recall") for k in CUTOFFS if k > smallest
        ):
            del values[name]
            omitted[name] = f"the smallest gallery has {smallest} items"
        if "label" in predictions and "prediction" in predictions:
            labels, votes = (predictions[name].map(loose_name) for name in ("label", "prediction"))
            values[VOTE] = np.asarray(labels == votes, np.float64)
        else:
            omitted[VOTE] = "it needs the columns label and prediction"
        return Measures({name: mean(each, units) for name, each in values.items()}, omitted, unit)


def _ranks(table: Table, line: int, text: str) -> Ranks:
    """Numbers in any order between spaces, commas, semicolons or bars; Python's brackets may stand around."""
    if _LONE_COMMA.fullmatch(text):
        raise table.error(
            line, f"ranks is {text!r}, which can be one number or two. Put spaces between ranks."
        )
    words = re.findall(r"[^\s,;|]+", text.strip("[]()"))
    if not words:
        raise table.error(line, "ranks is empty. Leave out a query that has no relevant item in the gallery.")
    numbers = [match[1] for word in words if (match := _WHOLE_NUMBER.fullmatch(word))]
    if len(numbers) < len(words):
        odd = next(word for word in words if not _WHOLE_NUMBER.fullmatch(word))
        raise table.error(
            line, f"ranks holds {odd[:30]!r}. List every rank as a whole number; the nearest item has rank 1."
        )
    ranks, counts = np.unique(np.array(numbers, np.int64), return_counts=True)
    if counts.max() > 1:
        raise table.error(line, f"the rank {ranks[counts.argmax()]} is listed twice. Give each item its own.")
    return ranks


RETRIEVAL = Retrieval("retrieval")
