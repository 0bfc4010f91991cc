"""Groups of samples that must stay on one side of a split, and dealing them into parts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.files import digest

_RECORDINGS_PER_CLASS = 3  # one each for training, validation and test


def recordings(table: pd.DataFrame) -> "pd.Series[str]":
    """A name for each sample's recording, shared by identical copies of a file."""
    return table.groupby("content" if "content" in table else "path")["id"].transform("min")


def cuts_recordings(table: pd.DataFrame) -> bool:
    """Whether the clips come from too few recordings to hold whole ones out."""
    if "unit" not in table:
        return False
    return bool(recordings(table).groupby(table["label"]).nunique().min() < _RECORDINGS_PER_CLASS)


def sample_groups(table: pd.DataFrame) -> "pd.Series[str]":
    """Whole recordings where there are enough of them, and otherwise runs of overlapping clips."""
    names = recordings(table)
    if not cuts_recordings(table):
        return names
    start, end = (table[side].astype(float) for side in ("start", "end"))
    spans = pd.DataFrame({"name": names, "start": start.fillna(-np.inf), "end": end.fillna(np.inf)})
    spans = spans.sort_values(["name", "start"])
    reach = spans.groupby("name")["end"].cummax().groupby(spans["name"]).shift()
    stretch = (~(spans["start"] < reach)).cumsum()
    return table["id"].groupby(stretch).transform("min")


def people_or_samples(table: pd.DataFrame) -> "pd.Series[str]":
    return table["subject"] if "subject" in table else sample_groups(table)


def deal(groups: "pd.Series[str]", labels: "pd.Series[str]", parts: int, seed: int) -> NDArray[np.intp]:
    """Each sample's part. Groups stay whole, and each goes where its classes are scarcest.

    The order comes from hashing names, so it depends neither on row order nor on a library's generator.
    """
    group_of, names = pd.factorize(groups)
    class_of, classes = pd.factorize(labels, sort=True)
    pairs, counts = np.unique(group_of * len(classes) + class_of, return_counts=True)
    members: list[list[tuple[int, int]]] = [[] for _ in names]
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        members[pair // len(classes)].append((pair % len(classes), count))

    held = [[0] * len(classes) for _ in range(parts)]
    sizes = [0] * parts
    part_of = np.empty(len(names), np.intp)
    keys = [digest([seed, name]) for name in names]
    for group in sorted(range(len(names)), key=keys.__getitem__):
        crowding = [sum(row[label] * count for label, count in members[group]) for row in held]
        part_of[group] = part = min(zip(crowding, sizes, range(parts), strict=True))[2]
        for label, count in members[group]:
            held[part][label] += count
            sizes[part] += count
    return part_of[group_of]
