"""Class tasks: a score for each class of each sample."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from evbench.baselines.base import MAIN, Baseline
from evbench.core.errors import some
from evbench.data.batches import Batch
from evbench.data.inputs import Inputs
from evbench.protocols.splits import Fold
from evbench.report.plots import save_confusion
from evbench.runner.describe import scored_columns
from evbench.runner.evaluation import Evaluation, batches
from evbench.tasks.classification import predictions_table

Scores = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Classes(Evaluation):
    frame_votes: Counter[str] = field(default_factory=Counter)

    def predictions(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> pd.DataFrame:
        plan, rows = self.plan, self.plan.scored_rows(fold)
        scores = class_scores(baseline, batches(baseline, inputs, rows), self.frame_votes)
        classes, scores = _matched(baseline.problem.classes, inputs.data.index.classes, scores)
        table, main = inputs.data.table.iloc[rows], scores.pop(MAIN)
        units = scored_columns(
            plan.scored, rows, plan.as_trained(fold) if plan.scored is plan.setup else None
        )
        folds = np.full(len(rows), fold.number)
        return predictions_table(
            table["id"], table["label"], classes, main, fold=folds, branches=scores, **units
        )

    def draw(self, folder: Path, predictions: pd.DataFrame, title: str) -> None:
        save_confusion(folder / "confusion.png", predictions, title)

    def notes(self) -> list[str]:
        notes = []
        learnt = {name.casefold() for name in self.plan.setup.data.index.classes}
        if unlearnt := [
            name for name in self.plan.scored.data.index.classes if name.casefold() not in learnt
        ]:
            notes.append(f"The training data has no {some(unlearnt, 8)}; those samples count as wrong.")
        if total := self.frame_votes.total():
            shares = ", ".join(
                f"{name} {count / total:.0%}" for name, count in self.frame_votes.most_common()
            )
            notes.append(f"A still-image model, averaged over each clip's frames. Single frames: {shares}.")
        return notes


@torch.no_grad()
def class_scores(
    baseline: Baseline, stream: Iterable[Batch], frame_votes: Counter[str] | None = None
) -> Scores:
    """Scores (N, classes) of the model and of each of its branches, always in full precision."""
    parts = [_scores(baseline, batch, Counter() if frame_votes is None else frame_votes) for batch in stream]
    return {name: torch.cat([part[name] for part in parts]).float().cpu().numpy() for name in parts[0]}


def _scores(baseline: Baseline, batch: Batch, frame_votes: Counter[str]) -> dict[str, Tensor]:
    """A model trained on stills is applied to each frame of a clip."""
    clips = batch.inputs.get("clip")
    if clips is None or clips.shape[1] == 1 or baseline.problem.shapes["clip"][0] > 1:
        return baseline.scores(baseline(batch))
    stills = (Batch({"clip": clip[:, None]}, {}, batch.target[:1].expand(len(clip))) for clip in clips)
    by_frame = torch.stack([baseline.scores(baseline(frames))[MAIN] for frames in stills])
    frame_votes.update(baseline.problem.classes[best] for best in by_frame.argmax(2).flatten().tolist())
    return {MAIN: by_frame.mean(1)}


def _matched(known: Sequence[str], wanted: Sequence[str], scores: Scores) -> tuple[list[str], Scores]:
    """Classes matched by name. One that the model never learnt scores 0, so its samples count as wrong."""
    spelling = {name.casefold(): name for name in wanted}
    classes = [spelling.pop(name.casefold(), name) for name in known]
    padding = ((0, 0), (0, len(spelling)))
    return [*classes, *spelling.values()], {name: np.pad(values, padding) for name, values in scores.items()}
