"""What scoring boxes and landmarks share: a row for each labelled frame, and examples to look at."""

from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from evbench.baselines.base import Baseline
from evbench.baselines.scenes import SceneBaseline, Scenes
from evbench.core.errors import UserError
from evbench.data.inputs import Inputs
from evbench.learned.faces import FaceFinder
from evbench.protocols.splits import Fold
from evbench.report.pictures import coloured
from evbench.report.plots import literal, save_figure
from evbench.runner.describe import scored_columns
from evbench.runner.evaluation import Evaluation, batches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRUE_COLOUR, PREDICTED_COLOUR = "white", "lime"
_EXAMPLE_GRID = 3, 4
_EXAMPLES = _EXAMPLE_GRID[0] * _EXAMPLE_GRID[1]


@dataclass(frozen=True)
class SceneEvaluation(Evaluation):
    frames: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[NDArray[Any], float, pd.DataFrame]] = field(default_factory=list)

    @abstractmethod
    def columns(self, baseline: Any, outputs: Tensor, scenes: Scenes) -> pd.DataFrame:
        """The true and predicted coordinates, in pixels of the scene at the video's resolution."""

    @abstractmethod
    def mark(self, axes: "Axes", row: pd.DataFrame) -> None:
        """Draw one row over its picture."""

    @torch.no_grad()
    def predictions(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> pd.DataFrame:
        assert isinstance(baseline, SceneBaseline)
        rows, done = self.plan.scored_rows(fold), 0
        parts: list[pd.DataFrame] = []
        units = scored_columns(self.plan.scored, rows, None)
        clips = pd.DataFrame({"id": inputs.data.table["id"].iloc[rows], **units})
        every = max(len(rows) * len(self.plan.folds) // (_EXAMPLES * baseline.spec.batch_size), 1)
        for number, batch in enumerate(batches(baseline, inputs, rows)):
            scenes = baseline.scenes(batch)
            self.frames.update(searched=int(batch.lengths["labels"].sum()), labelled=len(scenes.boxes))
            if len(scenes.boxes):
                coordinates = self.columns(baseline, baseline.network(scenes.pictures), scenes)
                frames = clips.iloc[done + scenes.clips.numpy()].reset_index(drop=True)
                frames["id"] += [f"#{position}" for position in scenes.positions.tolist()]
                parts.append(frames.assign(fold=fold.number).join(coordinates))
                if number % every == 0 and len(self.examples) < _EXAMPLES:
                    shown = scenes.pictures[-1:].cpu().numpy(), float(scenes.sides_px[-1]), coordinates[-1:]
                    self.examples.append(shown)
            done += len(batch.target)
        if not parts:
            raise UserError(
                f"No face was found in the scored frames of fold {fold.number}. Try another face.detector."
            )
        return pd.concat(parts, ignore_index=True)

    def draw(self, folder: Path, predictions: pd.DataFrame, title: str) -> None:
        from matplotlib.figure import Figure

        figure = Figure((9.0, 7.2), layout="constrained")
        figure.suptitle(f"{literal(title)}: labels in white, predictions in green", wrap=True)
        for number, (picture, side_px, row) in enumerate(self.examples, 1):
            axes = figure.add_subplot(*_EXAMPLE_GRID, number)
            axes.imshow(coloured(picture, "real")[0], extent=(0, side_px, side_px, 0))
            axes.autoscale(False)
            axes.set_axis_off()
            self.mark(axes, row)
        save_figure(figure, folder / "examples.png")

    def notes(self) -> list[str]:
        finder, searched = FaceFinder.parse(self.plan.scored.spec.face), self.frames["searched"]
        if finder.detector == "drawing":
            return ["The labels are those from which the faces were drawn."]
        return [
            f"The truth is model-labelled, by {finder.name} on the RGB frames. Frames in which it found "
            f"no face have no truth and go unscored: {searched - self.frames['labelled']} of {searched}."
        ]


def in_pixels(shares: Tensor, scenes: Scenes) -> NDArray[np.float64]:
    """A row for each scene."""
    pixels = shares.flatten(1).cpu().double() * scenes.sides_px[:, None]
    if not pixels.isfinite().all():
        raise UserError(
            "The model's outputs hold NaN, so training diverged. Lower lr, or use precision=fp32."
        )
    return pixels.numpy().round(1)
