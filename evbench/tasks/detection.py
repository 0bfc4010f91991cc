"""Face detection: a row per frame, with its face if it has one, and numbered boxes with their scores."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evbench.core.errors import UserError
from evbench.datasets.base import Index
from evbench.scoring.detection import Floats, ap_by_unit, hits
from evbench.tasks.base import Measures
from evbench.tasks.detection_files import FrameTask, numbers, refuse

BOX = ("x", "y", "w", "h")
LEAST_IOU = {"ap50": 0.5, "ap75": 0.75}


class Detection(FrameTask):
    version = 1
    metrics = tuple(LEAST_IOU)
    evaluation = "evbench.runner.evaluation.detection:Boxes"
    truth_columns = BOX

    def default_model(self, index: Index) -> str:
        return "yolo"

    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        table, columns = self.open(path, BOX, require_labels)
        for suffix in ["", *(_suffixes(table.cells.columns) or ["_1"])]:
            columns |= numbers(table, [name + suffix for name in ("score",) * bool(suffix) + BOX])
            for side in (f"w{suffix}", f"h{suffix}"):
                refuse(
                    table, columns[side] <= 0, f"{side} is not above 0. For no box, leave its cells empty."
                )
        if np.isnan(columns["x"]).all():
            raise UserError(f"No frame in {path} has a face. Give the true boxes as x, y, w and h.")
        return pd.DataFrame(columns)

    def measure(self, predictions: pd.DataFrame) -> Measures:
        (unit, units), (truth, boxes, scores) = self.units(predictions), arrays(predictions)
        has_face = ~np.isnan(truth[:, 0])
        metrics = {
            name: ap_by_unit(scores, hits(truth, boxes, scores, least), has_face, units)
            for name, least in LEAST_IOU.items()
        }
        return Measures(metrics, {}, unit)


def arrays(predictions: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """True corners (N, 4), predicted corners (N, D, 4) and scores (N, D)."""

    def corners(suffix: str) -> Floats:
        sides = predictions[[name + suffix for name in BOX]].to_numpy(np.float64)
        return sides.reshape(-1, 2, 2).cumsum(1).reshape(-1, 4)

    suffixes = _suffixes(predictions.columns)
    scores = predictions[[f"score{suffix}" for suffix in suffixes]].to_numpy(np.float64)
    return corners(""), np.stack([corners(suffix) for suffix in suffixes], 1), scores


def _suffixes(columns: Iterable[str]) -> list[str]:
    matches = (re.fullmatch(r"(?:score|[xywh])(_\d+)", name) for name in columns)
    return list(dict.fromkeys(match[1] for match in matches if match))


DETECTION = Detection("detection")
