"""SGED's pseudo dual-flow network: the frame branch and the spiking network, joined at their outputs."""

from typing import NamedTuple

from torch import Tensor

from evbench.baselines.base import MAIN, Problem
from evbench.baselines.cards.gestures import DualFlowOptions
from evbench.baselines.frame_lstm import FramesAlone
from evbench.baselines.snn import rate_loss, spiking_net
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch


class Branches(NamedTuple):
    rates: Tensor  # from events
    logits: Tensor  # from frames


class DualFlow(FramesAlone):
    options: DualFlowOptions

    def __init__(self, problem: Problem, spec: RunSpec, options: DualFlowOptions) -> None:
        super().__init__(problem, spec, options)
        self.spiking = spiking_net(problem, options)

    def forward(self, batch: Batch) -> Branches:
        return Branches(self.spiking(batch.inputs["clip"]), super().forward(batch))

    def loss(self, outputs: Branches, target: Tensor) -> Tensor:
        return super().loss(outputs.logits, target) + self.options.mse_weight * rate_loss(
            outputs.rates, target
        )

    def scores(self, outputs: Branches) -> dict[str, Tensor]:
        rates, logits = outputs.rates.float(), outputs.logits.float()
        frames = logits.softmax(1)
        # Rates fitted to one-hot targets by MSE already estimate probabilities.
        fused = (rates + logits).softmax(1) if self.options.fusion == "sum" else (rates + frames) / 2
        return {MAIN: fused, "events": rates, "frames": frames}
