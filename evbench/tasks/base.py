"""What a task is: a table of predictions in, metrics out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.errors import Incompatible
from evbench.core.files import atomic_path, digest
from evbench.core.result import Estimate
from evbench.datasets.base import Index
from evbench.scoring.jackknife import Jackknife, estimate


class Scores(NamedTuple):
    metrics: dict[str, Estimate]
    omitted: dict[str, str]  # metrics that could not be computed, with the reason


class Measures(NamedTuple):
    """Metrics before their intervals, ready to be averaged over seeds or paired with another run's."""

    metrics: dict[str, Jackknife]
    omitted: dict[str, str]
    unit: str  # what is left out in turn: `subject`, `group` or `sample`

    def scores(self) -> Scores:
        return Scores({name: estimate(metric) for name, metric in self.metrics.items()}, self.omitted)


class Confusion(NamedTuple):
    classes: list[str]
    counts: NDArray[np.intp]  # a row per true class, a column per predicted class


@dataclass(frozen=True)
class Task(ABC):
    """Predictions are a table with a unique `id` per scored item; the other columns are the task's own."""

    name: str

    version: ClassVar[int]  # raise it when the same predictions would score differently
    metrics: ClassVar[tuple[str, ...]]  # the first is the headline: it ranks the leaderboard
    evaluation: ClassVar[str] = "evbench.runner.evaluation.classes:Classes"  # makes predictions with a model
    higher_is_better: ClassVar[bool] = True  # of the headline
    truth_columns: ClassVar[tuple[str, ...]]  # with `id`, they make the test set
    unit_columns: ClassVar[tuple[str, ...]] = ("subject", "group")

    @abstractmethod
    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        """Validated predictions. `classes` are the dataset's, when the labels will come from it."""

    @abstractmethod
    def measure(self, predictions: pd.DataFrame) -> Measures:
        """Every metric. Units come in sorted order, so that runs on the same samples can be paired."""

    def view(self, index: Index) -> Index:
        """The dataset as this task sees it. Raises Incompatible where it cannot serve."""
        if len(index.classes) < 2:
            raise Incompatible(
                f"{index.name} has only the class {index.classes[0]!r}, and {self.name} takes two or more. "
                "Check its labels, or choose another --task."
            )
        return index

    def default_model(self, index: Index) -> str:
        if "model" in index.defaults:
            return str(index.defaults["model"])
        if index.media == "image":
            return "timm:resnet18.tv_in1k"
        if self.name == "gesture":
            return "dual-flow" if index.media in ("video", "events+video") else "snn"
        return "c3d"

    def fingerprint(self, predictions: pd.DataFrame) -> str:
        """Equal for runs that scored the same items against the same truth, in any order."""
        columns = (predictions[name].tolist() for name in ("id", *self.truth_columns))
        return digest(sorted(zip(*columns, strict=True)))[:16]

    def confusion(self, predictions: pd.DataFrame) -> Confusion | None:
        """The confusion matrix, for a task that has one."""
        return None

    def score(self, predictions: pd.DataFrame) -> Scores:
        return self.measure(predictions).scores()

    def write(self, path: Path, predictions: pd.DataFrame) -> None:
        with atomic_path(path) as temporary:
            predictions.to_csv(temporary, index=False, lineterminator="\n")

    def with_same_units(self, runs: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
        """Give runs on the same ids the same subjects: those of the first run that names any."""
        shared = list(runs)
        for column in self.unit_columns:
            if (source := next((run for run in runs if column in run), None)) is None:
                continue
            unit_of = dict(zip(source["id"].tolist(), source[column].tolist(), strict=True))
            for number, run in enumerate(shared):
                units = [unit_of[sample] for sample in run["id"].tolist()]
                if column not in run or run[column].tolist() != units:
                    shared[number] = run.assign(**{column: units})
        return shared

    def units(self, predictions: pd.DataFrame) -> tuple[str, NDArray[np.intp]]:
        """What the independent unit is, and each row's unit as a code."""
        for column in self.unit_columns:
            if (
                column in predictions
            ):  # `S01` and `s01` are one person: counting two would overstate certainty
                return column, _sorted_codes([str(name).casefold() for name in predictions[column].tolist()])
        return "sample", _sorted_codes(predictions["id"].tolist())


def _sorted_codes(names: list[str]) -> NDArray[np.intp]:
    code = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([code[name] for name in names], np.intp)
