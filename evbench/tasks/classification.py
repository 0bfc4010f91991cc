"""Tasks with one class per sample: expressions, gestures, or anything else."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from evbench.core.errors import UserError, some
from evbench.core.files import natural_key
from evbench.scoring.classification import count_metrics, one_vs_rest_auc, share
from evbench.tasks.base import Confusion, Measures, Task
from evbench.tasks.class_files import BRANCH, SCORE, SEEN, read_predictions

MAX_CLASSES = 1_000  # beyond it, a score for each class would take gigabytes, and a confusion matrix too


def predictions_table(
    ids: ArrayLike,
    labels: ArrayLike,
    classes: Sequence[str],
    scores: ArrayLike,
    subject: ArrayLike | None = None,
    fold: ArrayLike | None = None,
    branches: Mapping[str, ArrayLike] | None = None,
    group: ArrayLike | None = None,
    seen_in_training: ArrayLike | None = None,
) -> pd.DataFrame:
    """The table that `predictions.csv` holds. `labels` are class names; scores have a column per class."""
    names, finite = np.array(list(classes), object), _finite(scores)
    columns: dict[str, Any] = {"id": ids, "label": labels, "prediction": names[finite.argmax(1)]}
    columns |= {"subject": subject, "group": group, "fold": fold}
    if seen_in_training is not None:
        columns[SEEN] = np.asarray(seen_in_training, np.int64)
    columns |= {BRANCH + name: names[_finite(values).argmax(1)] for name, values in (branches or {}).items()}
    if len(classes) <= MAX_CLASSES:
        columns |= {SCORE + name: column for name, column in zip(classes, finite.T, strict=True)}
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items() if values is not None})


def _finite(scores: ArrayLike) -> NDArray[np.floating[Any]]:
    values = np.asarray(scores)
    if np.isnan(values).any():
        raise UserError("The model's scores hold NaN, so training diverged. Lower lr, or use precision=fp32.")
    finite: NDArray[np.floating[Any]] = np.nan_to_num(values.astype(np.result_type(values, np.float32)))
    return finite


class Classification(Task):
    version = 1
    metrics = (
        "accuracy",
        "mean_class_accuracy",
        "weighted_precision",
        "weighted_recall",
        "weighted_f1",
        "macro_f1",
        "auc",
    )
    truth_columns = ("label",)

    def read(self, path: Path, require_labels: bool = True, classes: Sequence[str] = ()) -> pd.DataFrame:
        return read_predictions(path, require_labels, classes)

    def measure(self, predictions: pd.DataFrame) -> Measures:
        unit, units = self.units(predictions)
        labels, predicted = predictions["label"].tolist(), predictions["prediction"].tolist()
        present = sorted(set(labels))
        classes = present + sorted(set(predicted).difference(present))
        truth, guess = _codes(labels, classes), _codes(predicted, classes)
        metrics, omitted = count_metrics(truth, guess, units), {}

        if lacking := [SCORE + name for name in present if SCORE + name not in predictions]:
            omitted["auc"] = f"it needs a score per class, and these columns are absent: {some(lacking)}"
        elif len(present) < 2:
            omitted["auc"] = "all scored samples are of one class"
        else:
            scores = [predictions[SCORE + name].to_numpy(np.float64) for name in present]
            metrics["auc"] = one_vs_rest_auc(truth, scores, units)

        for branch in _suffixes(predictions, BRANCH):
            hits = _codes(predictions[BRANCH + branch].tolist(), classes) == truth
            metrics[f"accuracy_{branch}"] = share(hits, np.ones_like(hits), units)
        if SEEN in predictions:
            if (unseen := predictions[SEEN].to_numpy() == 0).any():
                metrics["accuracy_unseen"] = share(truth == guess, unseen, units)
            else:
                omitted["accuracy_unseen"] = "every scored sample also occurs in training"
        return Measures(metrics, omitted, unit)

    def confusion(self, predictions: pd.DataFrame) -> Confusion | None:
        labels, predicted = predictions["label"].tolist(), predictions["prediction"].tolist()
        classes = _suffixes(predictions, SCORE)
        classes += sorted({*labels, *predicted}.difference(classes), key=natural_key)
        if len(classes) > MAX_CLASSES:
            return None
        cells = _codes(labels, classes) * len(classes) + _codes(predicted, classes)
        return Confusion(classes, np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1))


def _suffixes(predictions: pd.DataFrame, prefix: str) -> list[str]:
    return [name.removeprefix(prefix) for name in predictions.columns.tolist() if name.startswith(prefix)]


def _codes(names: list[str], classes: list[str]) -> NDArray[np.intp]:
    code = {name: number for number, name in enumerate(classes)}
    return np.array([code.get(name, -1) for name in names], np.intp)


FER = Classification("fer")
GESTURE = Classification("gesture")
CLASSIFY = Classification("classify")
