"""Models that never see a face. A score that does not beat them says nothing about faces."""

import torch
from torch import Tensor, nn

from evbench.baselines.base import Baseline, Problem
from evbench.core.options import Options
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch, Loader


class Majority(Baseline):
    """Always answers with the commonest training class."""

    def forward(self, batch: Batch) -> Tensor:
        counts = torch.tensor(self.problem.class_counts, dtype=torch.float32, device=batch.target.device)
        return counts.log().expand(len(batch.target), -1)


class EventRate(Baseline):
    """Logistic regression on the standardised logarithms of event counts over time."""

    mean: Tensor
    spread: Tensor

    def __init__(self, problem: Problem, spec: RunSpec, options: Options) -> None:
        super().__init__(problem, spec, options)
        frames, channels = problem.shapes["rates"]
        self.network = nn.Linear(frames * channels, problem.num_classes)
        self.register_buffer("mean", torch.zeros(frames * channels))
        self.register_buffer("spread", torch.ones(frames * channels))

    def calibrate(self, training: Loader) -> None:
        rates = torch.cat([_log_rates(batch) for batch in training])
        self.mean.copy_(rates.mean(0))
        self.spread.copy_(rates.std(0, correction=0).clamp(min=1e-2))

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.network((_log_rates(batch) - self.mean) / self.spread)
        return logits


def _log_rates(batch: Batch) -> Tensor:
    return batch.inputs["rates"].flatten(1).asinh()  # a logarithm that also takes 0 and signed sums
