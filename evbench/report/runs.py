"""Finished runs on disk: finding them, and holding each to its own predictions."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from evbench import tasks
from evbench.core.errors import UserError
from evbench.core.files import digest, is_stray
from evbench.core.result import PREDICTIONS_FILE, RESULT_FILE, Estimate, Result

_TOLERANCE = 1e-9  # machines differ in the last bits


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    task: tasks.Task
    predictions: pd.DataFrame

    @classmethod
    def of(cls, result: Result) -> Self:
        path = result.folder / PREDICTIONS_FILE
        try:
            task = tasks.get(result.spec.task)
        except UserError as error:
            raise UserError(f"{result.folder / RESULT_FILE}: {error}") from error
        predictions = task.read(path)
        if len(predictions) != result.n_test:
            raise UserError(
                f"{path} has {len(predictions)} predictions, but its result counts {result.n_test}. "
                "Restore the file or rerun."
            )
        return cls(result, task, predictions)

    @property
    def test_set(self) -> str:
        """Equal for runs that scored the same items against the same truth, in any order."""
        columns = (self.predictions[name].tolist() for name in ("id", *self.task.truth_columns))
        return digest(sorted(zip(*columns, strict=True)))

    def mismatches(self) -> list[str]:
        """Where the stored metrics are not what the predictions give."""
        stored, actual = self.result.metrics, self.task.score(self.predictions).metrics
        return [
            f"{self.result.folder / RESULT_FILE} has {name} {_shown(stored.get(name))}, "
            f"but its predictions give {_shown(actual.get(name))}."
            for name in stored | actual
            if name not in stored or name not in actual or not _agree(stored[name], actual[name])
        ]


def find_result_files(root: Path) -> list[Path]:
    """Every `result.json` under `root`, in a fixed order. An unfinished run has none yet."""
    found, visited = [], set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if RESULT_FILE in files:
            found.append(Path(folder, RESULT_FILE))
        done = RESULT_FILE in files or real in visited
        subfolders[:] = [] if done else sorted(name for name in subfolders if not is_stray(name))
        visited.add(real)
    return found


def _agree(a: Estimate, b: Estimate) -> bool:
    pairs = (a.value, b.value), (a.low, b.low), (a.high, b.high)
    return all(x == y if x is None or y is None else math.isclose(x, y, abs_tol=_TOLERANCE) for x, y in pairs)


def _shown(metric: Estimate | None) -> str:
    if metric is None:
        return "none"
    return f"{metric.value:.6g}" + (
        "" if metric.low is None else f" [{metric.low:.6g}, {metric.high or 0:.6g}]"
    )
