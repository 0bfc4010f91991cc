"""What is wrong with a dataset, found before any training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from evbench.core.errors import some
from evbench.datasets.base import Index
from evbench.protocols.audit_checks import quick_checks, side_column
from evbench.protocols.groups import deal, people_or_samples

_FOLDS = 5
_SHORTCUT_MARGIN = 0.05  # over the majority rate; less is of no use to a model
_HOT_SHARE = 0.01  # of all events
_SPLIT_WORDS = {"train": "training", "validation": "validation", "test": "test"}


@dataclass(frozen=True, eq=False)
class Audit:
    summary: dict[str, Any]  # plain JSON; `problems` holds sentences
    samples: pd.DataFrame  # the Index's table, with what each sample was found to hold


def audit(index: Index) -> Audit:
    """Read every sample, and check them against each other and against the official counts."""
    from evbench.protocols.audit_measure import measure

    samples = pd.concat([index.table, measure(index)], axis="columns")
    if "x" in samples:  # two boxes in one picture are two samples
        samples["content"] += (
            samples[["x", "y", "w", "h"]].astype(str).agg(" {0.x},{0.y},{0.w},{0.h}".format, axis=1)
        )
    unreadable = samples[samples["error"].notna()]
    splits = dict(iter(samples.groupby("split"))) if "split" in samples else {}
    summary: dict[str, Any] = {
        "dataset": index.name,
        "kind": index.kind,
        "media": index.media,
        **_sizes(samples),
        "classes": samples["label"].value_counts().reindex(index.classes, fill_value=0).to_dict(),
        "splits": {split: _sizes(splits[split]) for split in _SPLIT_WORDS if split in splits},
        "missing": list(index.missing),
        "unreadable": dict(zip(unreadable["id"], unreadable["error"], strict=True)),
        "empty": samples["id"][samples["empty"]].tolist(),
        "hot_pixels": _hot_pixels(samples),
        "shortcuts": {
            "length": shortcut_accuracy(samples, "seconds"),
            "order": shortcut_accuracy(samples, "order"),
        },
        "notes": list(index.caveats),
    }
    summary["problems"] = [
        *_file_problems(summary, samples),
        *quick_checks(index),
        *_shared_subjects(samples),
        *_copies(samples[samples["content"].notna()]),
        *_shortcut_problems(summary),
    ]
    return Audit(summary, samples)


def shortcut_accuracy(samples: pd.DataFrame, column: str) -> float | None:
    """The accuracy of a small tree that sees one number, on people or recordings it was not fitted to."""
    if column not in samples or samples[column].nunique() < 2:
        return None
    from sklearn.tree import DecisionTreeClassifier

    known = samples[samples[column].notna()]
    groups = people_or_samples(known)
    if groups.nunique() < 2:
        return None
    parts = deal(groups, known["label"], _FOLDS, seed=0)
    values, (targets, classes) = known[[column]].to_numpy(float), pd.factorize(known["label"], sort=True)
    if len(known) < 3 * len(classes):
        return None
    correct = 0
    for part in np.unique(parts):
        held = parts == part
        tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(classes), min_samples_leaf=2, random_state=0)
        correct += int((tree.fit(values[~held], targets[~held]).predict(values[held]) == targets[held]).sum())
    return correct / len(known)


def _sizes(samples: pd.DataFrame) -> dict[str, Any]:
    return {
        "samples": len(samples),
        "subjects": samples["subject"].nunique() if "subject" in samples else 0,
        "majority_rate": float(samples["label"].value_counts(normalize=True).max()),
    }


def _hot_pixels(samples: pd.DataFrame) -> dict[str, float] | None:
    if not (events := int(samples["on_events"].sum() + samples["off_events"].sum())):
        return None
    return {
        "samples": int((samples["hot_pixels"] > 0).sum()),
        "most_in_a_sample": int(samples["hot_pixels"].max()),
        "event_share": int(samples["hot_events"].sum()) / events,
    }


def _are(count: int, kind: str = "") -> str:
    return " ".join(filter(None, (f"{count:,}", kind, "sample is" if count == 1 else "samples are")))


def _file_problems(summary: dict[str, Any], samples: pd.DataFrame) -> Iterator[str]:
    for state in ("missing", "unreadable", "empty"):
        if names := list(summary[state]):
            cause = f" {summary[state][names[0]]}" if state == "unreadable" else ""
            yield f"{_are(len(names))} {state}: {some(names)}.{cause}"
    if len(sensors := samples.dropna(subset="sensor").drop_duplicates("sensor")) > 1:
        sizes = [f"{size} ({name})" for size, name in zip(sensors["sensor"], sensors["id"], strict=True)]
        yield f"The recordings come from sensors of different sizes: {some(sizes)}."
    if (hot := summary["hot_pixels"]) and hot["event_share"] >= _HOT_SHARE:
        yield (
            f"Hot pixels, up to {hot['most_in_a_sample']:,} in a sample, fire {hot['event_share']:.1%} "
            "of all events. Remove them with --set filter.hot_pixels=true."
        )


def _shared_subjects(samples: pd.DataFrame) -> Iterator[str]:
    if "subject" in samples and (side := side_column(samples)):
        sides = samples.groupby("subject")[side].nunique()
        if shared := sides.index[sides > 1].tolist():
            yield f"Some subjects are in more than one {side}, which leaks: {some(shared)}."


def _copies(samples: pd.DataFrame) -> Iterator[str]:
    def sentence(copies: pd.DataFrame, kind: str, other: str, originals: pd.DataFrame) -> str:
        copy = copies.iloc[0]
        twin = originals["id"][originals["content"] == copy["content"]].iloc[0]
        return f"{_are(len(copies), kind)} identical to {other}, such as {copy['id']} and {twin}."

    if "split" in samples:
        splits = {word: samples[samples["split"] == split] for split, word in _SPLIT_WORDS.items()}
        for (seen, originals), (held, later) in combinations(splits.items(), 2):
            if len(copies := later[later["content"].isin(originals["content"])]):
                yield sentence(copies, held, f"a {seen} sample", originals)
        if len(copies := samples[samples.duplicated(["content", "split"])]):
            peers = samples[samples["split"] == copies["split"].iloc[0]]
            yield sentence(copies, "", "an earlier sample of the same split", peers)
    elif len(copies := samples[samples.duplicated("content")]):
        yield sentence(copies, "", "an earlier sample", samples)
    for column in ("fold", "subject", "label"):
        if column in samples:
            first = samples.groupby("content")[column].transform("first")
            if len(copies := samples[samples[column] != first]):
                yield sentence(copies, "", f"a sample of another {column}", samples)


def _shortcut_problems(summary: dict[str, Any]) -> Iterator[str]:
    rate = summary["majority_rate"]
    luck = 3 * math.sqrt(rate * (1 - rate) / summary["samples"])
    for key, name in (("length", "Clip length"), ("order", "Recording order")):
        accuracy = summary["shortcuts"][key]
        if accuracy is not None and accuracy - rate > max(luck, _SHORTCUT_MARGIN):
            yield f"{name} alone predicts {accuracy:.1%} of the labels; the majority rate is {rate:.1%}."
