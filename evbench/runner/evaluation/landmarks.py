"""Landmarks: each face's points, true and predicted."""

from typing import TYPE_CHECKING

import pandas as pd
import torch
from torch import Tensor

from evbench.baselines.landmarks import MeanShape
from evbench.baselines.scenes import Scenes
from evbench.runner.evaluation.scenes import PREDICTED_COLOUR, TRUE_COLOUR, SceneEvaluation, in_pixels
from evbench.tasks.landmarks import PREDICTED, arrays, point_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Points(SceneEvaluation):
    def columns(self, baseline: MeanShape, outputs: Tensor, scenes: Scenes) -> pd.DataFrame:
        both = in_pixels(torch.cat([scenes.points, baseline.locate(outputs)], 1), scenes)
        return pd.DataFrame(
            both, columns=point_columns(baseline.points) + point_columns(baseline.points, PREDICTED)
        )

    def mark(self, axes: "Axes", row: pd.DataFrame) -> None:
        for (points,), colour in zip(arrays(row), (TRUE_COLOUR, PREDICTED_COLOUR), strict=True):
            axes.scatter(
                points[:, 0],
                points[:, 1],
                s=6 if len(points) > 5 else 24,
                color=colour,
                edgecolors="black",
                linewidths=0.3,
            )

    def notes(self) -> list[str]:
        return [
            *super().notes(),
            "Lower is better. Each crop is off the true box by up to a tenth in place and size; the aligned "
            "error is what remains after the best shift and scale.",
        ]
