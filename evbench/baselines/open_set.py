"""Validation on people whom training never saw: class scores say nothing there, and pairs of features do."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from evbench.scoring.verification import auc

_MOST_SAMPLES = 2_000  # two million pairs


class PairValidation:
    def __init__(self) -> None:
        self._seen: list[tuple[Tensor, Tensor]] = []

    def update(self, features: Tensor, people: Tensor) -> None:
        self._seen.append((functional.normalize(features.float()).cpu(), people.cpu()))

    def finish(self) -> dict[str, float]:
        """AUC over all pairs. The loss falls as genuine pairs grow more alike than the others."""
        features, people = (torch.cat(column) for column in zip(*self._seen, strict=True))
        self._seen.clear()
        count = min(len(people), _MOST_SAMPLES)
        chosen = torch.linspace(0, len(people) - 1, count).round().long()
        first, second = torch.triu_indices(count, count, 1)
        features, people = features[chosen].double(), people[chosen]
        scores, same = (features @ features.T)[first, second], people[first] == people[second]
        if same.all() or not same.any():
            return {"val_loss": 1.0, "val_auc": 0.5}
        loss = float(1 - scores[same].mean() + scores[~same].mean())
        return {
            "val_loss": loss,
            "val_auc": auc(same.numpy(), scores.numpy()) if math.isfinite(loss) else 0.5,
        }
