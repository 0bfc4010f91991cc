"""Verification: do two samples show the same person?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.files import natural_key
from evbench.datasets.base import Index
from evbench.scoring.verification import Flags, Floats, People, Roc, accepted_across_folds, accuracy
from evbench.tasks.base import Measures, Task
from evbench.tasks.class_files import loose_name
from evbench.tasks.verification_files import PEOPLE, id_hashes, read_pairs

FALSE_ACCEPT_RATES = {f"tar_at_far_{rate:g}": rate for rate in (0.1, 0.01, 0.001)}
_PAIR_GROUPS = 100  # stand in for people where a file names none


class Verification(Task):
    version = 1
    metrics = ("auc", "eer", *FALSE_ACCEPT_RATES, "accuracy")
    evaluation = "evbench.runner.evaluation.verification:Pairs"
    truth_columns = ("same",)
    unit_columns = PEOPLE

    def view(self, index: Index) -> Index:
        """People become both the classes and the subjects, so every protocol splits by person."""
        people = index.table["subject" if "subject" in index.table else "label"]
        table = index.table.assign(label=people, subject=people)
        if index.pairs is not None:
            table["fold"] = _folds_of_people(table, index.pairs)
        classes = tuple(sorted(people.unique(), key=natural_key))
        return replace(
            index, table=table, classes=classes, labels="default" if index.pairs is None else index.labels
        )

    def default_model(self, index: Index) -> str:
        return "embedding"

    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        return read_pairs(path, require_labels)

    def measure(self, predictions: pd.DataFrame) -> Measures:
        (same, scores), (unit, people) = same_and_scores(predictions), _people(predictions)
        roc, impostors, omitted = Roc(same, scores, people), np.count_nonzero(~same), {}
        metrics = {"auc": roc.auc(), "eer": roc.equal_error_rate()}
        for name, rate in FALSE_ACCEPT_RATES.items():
            if impostors < round(1 / rate):
                omitted[name] = f"it needs {1 / rate:,.0f} impostor pairs, and there are {impostors}"
            else:
                metrics[name] = roc.true_accepts(rate)
        del roc
        if "accepted" in predictions:
            metrics["accuracy"] = accuracy(predictions["accepted"].to_numpy(bool) == same, people)
        elif "fold" in predictions and predictions["fold"].nunique() > 1:
            folds = pd.Categorical(predictions["fold"]).codes
            metrics["accuracy"] = accuracy(accepted_across_folds(same, scores, folds) == same, people)
        else:
            omitted["accuracy"] = "a threshold must come from other pairs: give a column `fold` or `accepted`"
        return Measures(metrics, omitted, unit)

    def units(self, predictions: pd.DataFrame) -> tuple[str, NDArray[np.intp]]:
        """The unit of each pair's first sample."""
        unit, people = _people(predictions)
        return unit, people.a.astype(np.intp)


def same_and_scores(predictions: pd.DataFrame) -> tuple[Flags, Floats]:
    return predictions["same"].to_numpy(bool), predictions["score"].to_numpy(np.float64)


def _folds_of_people(table: pd.DataFrame, pairs: pd.DataFrame) -> "pd.Series[int]":
    """Each sample's fold by the official pairs. People who are in none are spread over the folds."""
    person_of = dict(zip(table["id"], table["subject"], strict=True))
    fold_of: dict[str | None, int] = dict(
        zip(sorted(set(table["subject"])), cycle(sorted(set(pairs["fold"]))))
    )
    for side in ("id_a", "id_b"):
        fold_of |= zip(map(person_of.get, pairs[side]), pairs["fold"], strict=True)
    return table["subject"].map(fold_of)


def _people(predictions: pd.DataFrame) -> tuple[str, People]:
    if PEOPLE[0] not in predictions:
        count = min(len(predictions), _PAIR_GROUPS)
        groups = np.empty(len(predictions), np.int32)
        groups[np.argsort(id_hashes(predictions["id"]))] = np.arange(len(groups), dtype=np.int32) % count
        return "pair group", People(groups, groups, count)
    sides = [pd.Categorical(predictions[column]) for column in PEOPLE]
    spellings = [[loose_name(str(name)) for name in side.categories] for side in sides]  # `S01` is `s01`
    names = pd.Index(sorted({*spellings[0], *spellings[1]}))
    a, b = (
        names.get_indexer(pd.Index(spelt)).astype(np.int32)[side.codes]
        for side, spelt in zip(sides, spellings, strict=True)
    )
    return "subject", People(a, b, len(names))


VERIFICATION = Verification("verification")
