"""SGED's event branch: a spiking network whose firing rates are its class scores."""

from torch import Tensor
from torch.nn import functional

from evbench.baselines.base import MAIN, Baseline, Problem
from evbench.baselines.cards.gestures import SpikingOptions
from evbench.core.spec import RunSpec
from evbench.nn.spiking import SpikingNet


def spiking_net(problem: Problem, options: SpikingOptions) -> SpikingNet:
    own = options.model_dump(include=set(SpikingOptions.model_fields))
    return SpikingNet(problem.num_classes, problem.shapes["clip"], **own)


def rate_loss(rates: Tensor, target: Tensor) -> Tensor:
    """The true class's neuron should fire at every step, and the others never."""
    return functional.mse_loss(rates, functional.one_hot(target, rates.shape[1]).to(rates.dtype))


class Spiking(Baseline):
    def __init__(self, problem: Problem, spec: RunSpec, options: SpikingOptions) -> None:
        super().__init__(problem, spec, options)
        self.network = spiking_net(problem, options)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        return rate_loss(outputs, target)

    def scores(self, outputs: Tensor) -> dict[str, Tensor]:
        return {MAIN: outputs.float()}
