"""Retrieval: each fold's scored samples, searched by the model's features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from evbench.baselines.base import MAIN, Baseline
from evbench.core.errors import Incompatible, UserError
from evbench.data.batches import Batch
from evbench.data.inputs import Inputs
from evbench.protocols.queries import Search, fixed_search, papers_search
from evbench.protocols.splits import Fold, Rows
from evbench.report.plots import Panel, save_curves
from evbench.runner.describe import scored_columns
from evbench.runner.evaluation import Evaluation, batches
from evbench.runner.evaluation.classes import class_scores
from evbench.scoring.retrieval import CUTOFFS, NEIGHBOURS, nearest_first, vote
from evbench.tasks.retrieval import RETRIEVAL, ranks_text

_PAPERS_QUERIES = (
    "As in the MAFER paper, each model's queries are samples that it classifies correctly, and the gallery "
    "holds frames of their own takes. Both flatter it."
)


@dataclass(frozen=True)
class Ranking(Evaluation):
    def check(self) -> None:
        for fold in self.plan.folds:
            if not len(self._fixed(fold).queries):
                raise Incompatible(
                    f"No class has scored samples from two recordings or sessions in fold {fold.number}, so "
                    "no query has anything to find. Use fewer folds or more samples."
                )

    def predictions(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> pd.DataFrame:
        rows = self.plan.scored_rows(fold)
        scored = inputs.data.table.iloc[rows]
        search = self._papers(rows, baseline, inputs) if self._as_in_paper else self._fixed(fold)
        queries = scored[["id", "label"]].iloc[search.queries].reset_index(drop=True)
        if self._as_in_paper:
            # Each model has its own queries. Numbering them puts the models on one board all the same.
            queries["sample"], numbers = queries["id"], queries.groupby("label").cumcount()
            queries["id"] = f"fold{fold.number}/" + queries["label"] + "/" + numbers.astype(str)
        else:
            queries = queries.assign(**scored_columns(self.plan.scored, rows[search.queries], None))
        found = _found(search, scored["label"].to_numpy(), sample_features(baseline, inputs, rows))
        return queries.assign(fold=fold.number).join(found)

    def draw(self, folder: Path, predictions: pd.DataFrame, title: str) -> None:
        metrics, panels = RETRIEVAL.score(predictions).metrics, []
        for name in ("precision", "recall"):
            points = [(str(k), metrics[key]) for k in CUTOFFS if (key := f"{name}_at_{k}") in metrics]
            panels.append(Panel(f"{name.capitalize()}@k", "k", "Score", {title: points}))
        save_curves(folder / "retrieval.png", panels, title)

    def notes(self) -> list[str]:
        return [_PAPERS_QUERIES] * self._as_in_paper

    @property
    def _as_in_paper(self) -> bool:
        return self.plan.spec.protocol == "paper"

    def _fixed(self, fold: Fold) -> Search:
        plan = self.plan
        trained = fold.train if plan.scored is plan.setup else fold.train[:0]
        return fixed_search(plan.scored.data.table, plan.scored_rows(fold), trained)

    def _papers(self, rows: Rows, baseline: Baseline, inputs: Inputs) -> Search:
        best = class_scores(baseline, batches(baseline, inputs, rows))[MAIN].argmax(1)
        predicted = np.array([name.casefold() for name in baseline.problem.classes])[best]
        table = inputs.data.table
        return papers_search(table, rows, predicted == table["label"].iloc[rows].str.casefold().to_numpy())


def _found(search: Search, labels: NDArray[Any], features: NDArray[np.float32]) -> pd.DataFrame:
    rows, classes = [], pd.factorize(labels)[0]
    orders = nearest_first(features[search.queries], features[search.gallery])
    for query, order in zip(search.queries, orders, strict=True):
        items = search.gallery[order]
        items = items[search.takes[items] != search.takes[query]]
        ranks = np.flatnonzero(classes[items] == classes[query]) + 1
        rows.append((vote(labels[items[:NEIGHBOURS]].tolist()), len(items), ranks_text(ranks)))
    return pd.DataFrame(rows, columns=["prediction", "gallery", "ranks"])


@torch.no_grad()
def sample_features(baseline: Baseline, inputs: Inputs, rows: Rows) -> NDArray[np.float32]:
    features = torch.cat([_features(baseline, batch).cpu() for batch in batches(baseline, inputs, rows)])
    if not features.isfinite().all():
        raise UserError("The model's features are not finite, so training diverged. Lower lr, or use fp32.")
    return features.float().numpy()


def _features(baseline: Baseline, batch: Batch) -> Tensor:
    """A model trained on stills gives the mean over a clip's frames."""
    clips = batch.inputs.get("clip")
    if clips is None or clips.shape[1] == 1 or baseline.problem.shapes["clip"][0] > 1:
        return baseline.features(batch)
    stills = (Batch({"clip": clip[:, None]}, {}, batch.target[:1].expand(len(clip))) for clip in clips)
    return torch.stack([baseline.features(frames).mean(0) for frames in stills])
