"""SGED's frame branch: an LSTM over the features of a frozen image network."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.cards.gestures import FrameOptions
from evbench.core.errors import UserError
from evbench.core.files import digest
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch, Loader
from evbench.nn.recurrent import FrameLSTM

_RELEASED_NAME = "released EfficientNet-B0 and B7 outputs"


class FramesAlone(Baseline):
    """Features are standardised with the statistics of the training frames."""

    network: FrameLSTM
    mean: Tensor
    spread: Tensor
    class_weights: Tensor
    extractor_digest: Tensor

    def __init__(self, problem: Problem, spec: RunSpec, options: FrameOptions) -> None:
        super().__init__(problem, spec, options)
        size, extractor = problem.shapes["frames"][1], options.extractor
        self.network = FrameLSTM(problem.num_classes, size, options.lstm_width, options.dropout)
        self.extractor_name = extractor.name if extractor else _RELEASED_NAME
        self.pretraining = f"frame features: {self.extractor_name}"
        self.uncounted += ("frame extractor (its parameters and latency too)",)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        counts = torch.tensor(problem.class_counts).clamp(min=1)
        self.register_buffer("class_weights", counts.sum() / counts / len(counts), persistent=False)
        identity = bytes.fromhex(digest(extractor and extractor.identity))
        self.register_buffer("extractor_digest", torch.tensor(list(identity), dtype=torch.uint8))

    def calibrate(self, training: Loader) -> None:
        count, total, squares = 0, torch.zeros((), dtype=torch.float64), torch.zeros((), dtype=torch.float64)
        for batch in training:
            frames = batch.inputs["frames"].cpu().double()  # the padding is zeros, which add nothing
            count += int(batch.lengths["frames"].sum())
            total, squares = total + frames.sum((0, 1)), squares + frames.square().sum((0, 1))
        variance = (squares / count - (total / count) ** 2).clamp(min=0)
        self.mean.copy_(total / count)
        # The second term keeps a feature that barely varies in training from exploding on new people.
        self.spread.copy_((variance + variance.mean() / 10).sqrt().clamp(min=1e-6))

    def _standardised(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return (batch.inputs["frames"] - self.mean) / self.spread, batch.lengths["frames"]

    def forward(self, batch: Batch) -> Any:
        return self.network(*self._standardised(batch))

    def features(self, batch: Batch) -> Tensor:
        return self.network.features(*self._standardised(batch))

    def loss(self, outputs: Any, target: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, target, self.class_weights)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        stored = state_dict.get("extractor_digest")
        if stored is not None and not torch.equal(stored.cpu(), self.extractor_digest.cpu()):
            raise UserError(
                f"The saved weights were trained on other frame features than {self.extractor_name}. Use "
                "that run's model.backbone and an unchanged model.weights file, or train from scratch."
            )
        return super().load_state_dict(state_dict, strict, assign)
