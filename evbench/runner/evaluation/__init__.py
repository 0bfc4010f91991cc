"""From a fold's trained model to its rows of `predictions.csv`, for each kind of task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from evbench import tasks
from evbench.baselines.base import Baseline
from evbench.core.progress import progress
from evbench.data.batches import Batch, Loader, Position
from evbench.data.inputs import Inputs
from evbench.protocols.splits import Fold, Rows
from evbench.runner.plan import Plan


@dataclass(frozen=True)
class Evaluation(ABC):
    plan: Plan

    def check(self) -> None:
        """Refuse, before any training, data that cannot be scored."""
        return

    @abstractmethod
    def predictions(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> pd.DataFrame:
        """About `plan.scored_rows(fold)`, in the task's schema and with a `fold` column."""

    @abstractmethod
    def draw(self, folder: Path, predictions: pd.DataFrame, title: str) -> None:
        """Save the run's pictures."""

    def notes(self) -> list[str]:
        """Caveats for the result, once all folds are scored."""
        return []


def evaluation_of(plan: Plan) -> Evaluation:
    kind: type[Evaluation] = resolve_name(tasks.get(plan.spec.task).evaluation)
    return kind(plan)


def batches(baseline: Baseline, inputs: Inputs, rows: Rows, batch_size: int | None = None) -> Iterator[Batch]:
    """The samples in order, on the model's device."""
    inputs.prepare(rows)
    size, at = batch_size or baseline.spec.batch_size, Position(0, baseline.device)
    return counted(
        Loader(inputs.caches, inputs.keys(rows), inputs.data.targets[rows], size, lambda: at), len(rows)
    )


def counted(stream: Iterable[Batch], samples: int) -> Iterator[Batch]:
    with progress("Scoring", samples) as advance:
        for batch in stream:
            yield batch
            advance(len(batch.target))
