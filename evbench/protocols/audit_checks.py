"""Checks on the table of an Index alone. They open no file, so every run makes them."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from evbench.core.errors import some
from evbench.datasets.base import Index


def quick_checks(index: Index) -> list[str]:
    """A sentence for each thing that would make a score mean less than it seems to."""
    table = index.table
    return [*_counts(index), *_untrained_classes(table), *_shared_footage(table), *_lookalike_subjects(table)]


def side_column(table: pd.DataFrame) -> str | None:
    """The column that keeps samples apart, if the dataset has its own."""
    return next((column for column in ("fold", "split") if column in table), None)


def _counts(index: Index) -> list[str]:
    table, notes = index.table, []
    found = {"all": len(table), **(table["split"].value_counts().to_dict() if "split" in table else {})}
    for split, official in index.official_counts.items():
        if (count := found.get(split, 0)) != official:
            samples = "samples" if split == "all" else f"{split} samples"
            notes.append(f"There are {count:,} {samples}, but the official dataset has {official:,}.")
    return notes


def _untrained_classes(table: pd.DataFrame) -> list[str]:
    if "subject" in table and table["label"].equals(table["subject"]):
        return []  # the classes are people, and those tested are meant to be new
    if "split" not in table or not (trained := set(table["label"][table["split"] == "train"].unique())):
        return []
    untrained = sorted(set(table["label"].unique()) - trained)
    return [f"Some classes have no training samples: {some(untrained)}."] if untrained else []


def _shared_footage(table: pd.DataFrame) -> list[str]:
    side = side_column(table)
    if side is None or table["path"].is_unique:
        return []
    shared = table[table.groupby("path")[side].transform("nunique") > 1]
    if shared.empty:
        return []
    clips = shared.reindex(columns=["id", "path", side, "start", "end"]).astype(
        {"start": float, "end": float}
    )
    clips = clips.fillna({"start": -np.inf, "end": np.inf}).sort_values("start")
    reach: dict[str, dict[object, float]] = defaultdict(dict)  # where each side's clips of a file end so far
    overlapping = []
    for name, path, where, start, end in clips.itertuples(index=False):
        if any(start < last for other, last in reach[path].items() if other != where):
            overlapping.append(name)
        reach[path][where] = max(end, reach[path].get(where, end))
    if overlapping:
        return [f"Some clips overlap a clip of another {side}, which leaks: {some(overlapping)}."]
    return [
        f"Some recordings have clips in more than one {side}, which may leak: {some(shared['id'].tolist())}."
    ]


def _lookalike_subjects(table: pd.DataFrame) -> list[str]:
    """Spreadsheets drop leading zeros, which can make two people of one."""
    alike = defaultdict(list)
    for subject in table["subject"].unique() if "subject" in table else ():
        alike[tuple(re.findall(r"[1-9]\d*|0(?!\d)|[^\W\d_]+", subject.casefold()))].append(subject)
    pairs = [" and ".join(sorted(names)) for names in alike.values() if len(names) > 1]
    return [f"These subjects count as different people, but look like one: {some(pairs)}."] if pairs else []
