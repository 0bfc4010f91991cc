"""Detection: each frame's face, and the detector's best boxes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from evbench.baselines.detection import Detector
from evbench.baselines.scenes import Scenes
from evbench.runner.evaluation.scenes import PREDICTED_COLOUR, TRUE_COLOUR, SceneEvaluation, in_pixels
from evbench.scoring.detection import Floats
from evbench.tasks.detection import BOX, arrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_SCORE = 0.001  # lower ones would only lengthen the file
_DRAWN_SCORE = 0.2


class Boxes(SceneEvaluation):
    def columns(self, baseline: Detector, outputs: Tensor, scenes: Scenes) -> pd.DataFrame:
        truth = np.where(scenes.has_face.cpu()[:, None], _sides(scenes.boxes, scenes), np.nan)
        columns = dict(zip(BOX, truth.T, strict=True))
        boxes, scores = baseline.detect(outputs)
        for rank, score in enumerate(scores.cpu().double().numpy().T):
            values = np.column_stack([score.round(5), _sides(boxes[:, rank], scenes)])
            values[score < _LEAST_SCORE] = np.nan
            columns |= {
                f"{name}_{rank + 1}": each for name, each in zip(("score", *BOX), values.T, strict=True)
            }
        return pd.DataFrame(columns)

    def mark(self, axes: "Axes", row: pd.DataFrame) -> None:
        (truth,), (boxes,), (scores,) = arrays(row)
        _outline(axes, truth, TRUE_COLOUR)
        for box, score in zip(boxes[scores >= _DRAWN_SCORE], scores[scores >= _DRAWN_SCORE], strict=True):
            _outline(axes, box, PREDICTED_COLOUR)
            axes.text(
                box[0], box[3], f" {score:.2f}", color=PREDICTED_COLOUR, size=8, va="bottom", clip_on=True
            )

    def notes(self) -> list[str]:
        moved = (
            "Each frame is shifted and scaled by 0.5 to 1.5; in about a fifth the face is moved out of sight."
        )
        return [*super().notes(), moved]


def _sides(corners: Tensor, scenes: Scenes) -> Floats:
    sides = in_pixels(torch.cat([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1), scenes)
    sides[:, 2:] = sides[:, 2:].clip(0.1)
    return sides


def _outline(axes: "Axes", corners: Floats, colour: str) -> None:
    axes.plot(corners[[0, 2, 2, 0, 0]], corners[[1, 1, 3, 3, 1]], color=colour, linewidth=1)
