"""Facial landmarks: a row per face, with its true and predicted points."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evbench.core.errors import UserError
from evbench.core.files import digest
from evbench.datasets.base import Index
from evbench.scoring.detection import EYES, Floats, aligned, landmark_errors, mean_by_unit
from evbench.tasks.base import Measures
from evbench.tasks.detection_files import FrameTask, numbers, refuse

PREDICTED = "predicted_"


class Landmarks(FrameTask):
    version = 1
    metrics = ("nme", "aligned_nme")
    higher_is_better = False
    evaluation = "evbench.runner.evaluation.landmarks:Points"
    truth_columns = ("x_1", "y_1")

    def default_model(self, index: Index) -> str:
        return "xception"

    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        table, columns = self.open(path, (), require_labels)
        if (count := _count(table.cells.columns)) not in EYES:
            raise UserError(
                f"{path} has {count} true points. Give 5 or 68, as x_1, y_1, ... and "
                f"{PREDICTED}x_1, {PREDICTED}y_1, ..."
            )
        columns |= numbers(table, point_columns(count) + point_columns(count, PREDICTED))
        refuse(
            table, np.isnan(columns["x_1"]), "the points are empty. Fill them in: no face may go unscored."
        )
        return pd.DataFrame(columns)

    def measure(self, predictions: pd.DataFrame) -> Measures:
        (unit, units), (truth, points) = self.units(predictions), arrays(predictions)
        errors = landmark_errors(truth, points), landmark_errors(truth, aligned(truth, points))
        metrics = {name: mean_by_unit(each, units) for name, each in zip(self.metrics, errors, strict=True)}
        return Measures(metrics, {}, unit)

    def fingerprint(self, predictions: pd.DataFrame) -> str:
        return digest(sorted(zip(predictions["id"], arrays(predictions)[0].tolist(), strict=True)))[:16]


def point_columns(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{axis}_{number}" for number in range(1, count + 1) for axis in "xy"]


def arrays(predictions: pd.DataFrame) -> tuple[Floats, Floats]:
    """True and predicted points (N, P, 2)."""
    count = _count(predictions.columns)
    truth, points = (
        predictions[point_columns(count, prefix)].to_numpy(np.float64) for prefix in ("", PREDICTED)
    )
    return truth.reshape(-1, count, 2), points.reshape(-1, count, 2)


def _count(columns: Iterable[str]) -> int:
    return sum(re.fullmatch(r"x_\d+", name) is not None for name in columns)


LANDMARKS = Landmarks("landmarks")
