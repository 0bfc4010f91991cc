"""Verification: the cosine similarity of each pair's features, and a threshold from other people."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.baselines.base import Baseline
from evbench.core.errors import UserError
from evbench.core.files import write_text
from evbench.data.inputs import Inputs
from evbench.protocols.pairs import SAME_SESSION, draw_pairs, pair_caveats, scored_pairs
from evbench.protocols.splits import Fold
from evbench.report.roc import save_roc
from evbench.runner.evaluation import Evaluation
from evbench.runner.evaluation.retrieval import sample_features
from evbench.scoring.verification import best_cut

THRESHOLDS_FILE = "thresholds.json"
_THRESHOLD_PAIRS = 2_000
_DECIMALS = 6


@dataclass(frozen=True)
class Pairs(Evaluation):
    thresholds: dict[int, float] = field(default_factory=dict)  # by fold

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        plan, setup = self.plan, self.plan.scored
        rows = (
            {f.number: f.test for f in setup.folds}
            if plan.spec.test
            else {f.number: f.validation for f in plan.folds}
        )
        return scored_pairs(setup.data.index, setup.spec.protocol, rows, plan.spec.split_seed, plan.spec.test)

    def check(self) -> None:
        _ = self._pairs, [self._held_in(fold) for fold in self.plan.folds]

    def predictions(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> pd.DataFrame:
        plan, pairs = self.plan, self._pairs
        if plan.scored is plan.setup:  # otherwise one model scores every fold of the test dataset
            pairs = pairs[pairs["fold"] == fold.number]
        scores = _similarities(baseline, inputs, pairs)
        table = pairs.drop(columns=["a", "b"])
        table.insert(2, "score", scores)
        threshold = self._threshold(fold, baseline, inputs if plan.scored is plan.setup else plan.inputs)
        self.thresholds[fold.number] = threshold
        if plan.spec.test:  # otherwise the scored pairs are those that chose it
            table["accepted"] = (scores >= threshold).astype(np.int64)
        return table

    def draw(self, folder: Path, predictions: pd.DataFrame, title: str) -> None:
        save_roc(folder / "roc.png", predictions, title)
        write_text(folder / THRESHOLDS_FILE, json.dumps(self.thresholds, indent=1) + "\n")

    def notes(self) -> list[str]:
        plan = self.plan
        notes = pair_caveats(plan.scored.data.index, plan.scored.spec.protocol)
        if plan.spec.test and not all(len(fold.validation) for fold in plan.folds):
            notes.append(
                "Too few people are left to validate on, so thresholds come from the training people."
            )
        return notes

    def _held_in(self, fold: Fold) -> pd.DataFrame:
        """Pairs of the validation people; failing that, of the training people too."""
        setup, known = self.plan.setup, fold.known
        choices = (fold.validation, setup.spec.protocol), (known, setup.spec.protocol), (known, SAME_SESSION)
        for rows, protocol in choices:
            pairs = draw_pairs(setup.data.table, rows, protocol, setup.spec.split_seed, _THRESHOLD_PAIRS)
            if len(pairs):
                return pairs
        raise UserError(
            f"Fold {fold.number} trains on fewer than two people, or on nobody with two samples, "
            "so no threshold can be chosen. Add people or recordings."
        )

    def _threshold(self, fold: Fold, baseline: Baseline, inputs: Inputs) -> float:
        pairs = self._held_in(fold)
        cut = best_cut(pairs["same"].to_numpy(bool), _similarities(baseline, inputs, pairs))
        return float(np.clip(cut, -1, 1).mean())


def cosines(features: NDArray[np.float32], pairs: Iterable[Sequence[int]]) -> NDArray[np.float64]:
    """Of pairs of rows. They are rounded, so that a decision follows from the score as it is saved."""
    exact = features.astype(np.float64)
    exact /= np.linalg.norm(exact, axis=1, keepdims=True).clip(1e-12)
    return np.array([exact[a] @ exact[b] for a, b in pairs]).round(_DECIMALS)


def _similarities(baseline: Baseline, inputs: Inputs, pairs: pd.DataFrame) -> NDArray[np.float64]:
    if pairs.empty:
        return np.empty(0)
    rows, places = np.unique(pairs[["a", "b"]].to_numpy().ravel(), return_inverse=True)
    return cosines(sample_features(baseline, inputs, rows), places.reshape(-1, 2).tolist())
