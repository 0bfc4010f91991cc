"""The ROC curve of scored pairs, on a logarithmic axis: low false-accept rates are the ones in use."""

from pathlib import Path

import numpy as np
import pandas as pd

from evbench.report import words
from evbench.report.plots import literal, save_figure
from evbench.scoring.verification import auc, true_accepts_at
from evbench.tasks.verification import same_and_scores

Curve = list[tuple[float, float]]  # false-accept and true-accept rates

_POINTS_PER_DECADE = 16


def roc_curve(predictions: pd.DataFrame) -> Curve | None:
    """From the lowest rate that the pairs can show, up to 1. None for predictions that are not of pairs."""
    if "same" not in predictions:
        return None
    same, scores = same_and_scores(predictions)
    lowest = -int(_POINTS_PER_DECADE * np.log10(np.count_nonzero(~same)))
    rates = [round(10 ** (step / _POINTS_PER_DECADE), 9) for step in range(lowest, 1)]
    return list(zip(rates, true_accepts_at(same, scores, rates), strict=True))


def save_roc(path: Path, predictions: pd.DataFrame, title: str) -> None:
    from matplotlib.figure import Figure

    false_accepts, true_accepts = 100 * np.array(roc_curve(predictions)).T
    figure = Figure((5.2, 4.0), layout="constrained")
    axes = figure.subplots()
    axes.plot(false_accepts, true_accepts, label=f"AUC {words.percent(auc(*same_and_scores(predictions)))}")
    axes.plot(false_accepts, false_accepts, ":", color="grey", label="chance")
    axes.set(xscale="log", xlabel="False accepts (%)", ylabel="True accepts (%)", ylim=(0, 102))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.suptitle(literal(title), wrap=True)
    save_figure(figure, path)
