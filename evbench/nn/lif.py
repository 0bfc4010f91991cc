"""Spiking neurons that take all time steps at once. Membrane state lives only inside `forward`."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import snntorch
import snntorch.surrogate
import torch
from torch import Tensor, nn

from evbench.core.errors import UserError, unknown

Spike = Callable[[Tensor], Tensor]

# Each takes the membrane's excess over the threshold of 1.
SURROGATES: dict[str, Spike] = {
    "atan": snntorch.surrogate.atan(),
    "fast_sigmoid": snntorch.surrogate.fast_sigmoid(),
    # At snnTorch's slope of 25 a silent neuron never learns. Its gradient overflows far below the threshold.
    "sigmoid": lambda excess: snntorch.surrogate.sigmoid(slope=5)(excess.clamp(min=-8)),
    "spike_rate_escape": snntorch.surrogate.spike_rate_escape(),
    "straight_through_estimator": snntorch.surrogate.straight_through_estimator(),
}

# `beta` is the slowest decay of each; a second decay is half of it.
NEURONS: dict[str, Callable[[float, Spike], nn.Module]] = {
    "leaky": lambda beta, spike: snntorch.Leaky(beta, spike_grad=spike),
    "synaptic": lambda beta, spike: snntorch.Synaptic(beta / 2, beta, spike_grad=spike),
    "alpha": lambda beta, spike: snntorch.Alpha(beta, beta / 2, spike_grad=spike),
    # This resistance lets a current through at full strength, as the other neurons do.
    "lapicque": lambda beta, spike: snntorch.Lapicque(beta, R=-1 / math.log(beta), spike_grad=spike),
}


class _Membrane(torch.autograd.Function):
    """The membrane at every step. The reset has no gradient, so backward is a plain decay."""

    @staticmethod
    def forward(ctx: Any, current: Tensor, beta: float) -> Tensor:
        ctx.beta = beta
        membrane = current.clone()
        steps = membrane.unbind(1)
        for before, now in pairwise(steps):
            now.add_(beta * before).sub_((before > 1).to(now.dtype))
        return membrane

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        grad = grad.clone(memory_format=torch.contiguous_format)
        for step in reversed(range(1, grad.shape[1])):
            grad[:, step - 1].add_(grad[:, step], alpha=ctx.beta)
        return grad, None


class LIF(nn.Module):
    """Currents `(B, T, ...)` in, spikes out, as snnTorch's neuron of that name gives them from rest."""

    def __init__(self, beta: float = 0.9, neuron: str = "leaky", surrogate: str = "atan") -> None:
        super().__init__()
        if neuron not in NEURONS:
            raise unknown("neuron", neuron, NEURONS)
        if surrogate not in SURROGATES:
            raise unknown("surrogate gradient", surrogate, SURROGATES)
        if not 0 < beta < 1:
            raise UserError(f"Cannot use beta={beta}: it is the membrane's decay. Choose between 0 and 1.")
        self.beta, self.neuron, self.surrogate = beta, neuron, surrogate

    def forward(self, current: Tensor) -> Tensor:
        # 16 bits are too coarse for a sum that is compared with a threshold.
        current = current.to(torch.promote_types(current.dtype, torch.float32))
        if self.neuron == "leaky":
            return self.fire(_Membrane.apply(current, self.beta))
        return self._step_through(current)

    def fire(self, membrane: Tensor) -> Tensor:
        return SURROGATES[self.surrogate](membrane - 1).to(membrane.dtype)

    def _step_through(self, current: Tensor) -> Tensor:
        # snnTorch keeps state in its neurons and lists them all globally, so each call gets an unlisted one.
        neuron = NEURONS[self.neuron](self.beta, SURROGATES[self.surrogate]).to(current.device)
        snntorch.SpikingNeuron.instances.remove(neuron)
        return torch.stack([neuron(step)[0] for step in current.unbind(1)], 1)

    def extra_repr(self) -> str:
        return f"{self.neuron}, beta={self.beta}, surrogate={self.surrogate}"
