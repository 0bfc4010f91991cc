"""Our networks as one would write them with stock layers, holding copies of our weights.

They are the peers of the speed benchmarks and the oracles of the tests.
"""

import copy
from collections.abc import Sequence

import snntorch
import torch
from torch import Tensor, nn

from evbench.nn.c3d import C3D
from evbench.nn.spiking import SpikingNet


class PlainC3D(nn.Module):
    def __init__(self, ours: C3D, input_shape: Sequence[int]) -> None:
        super().__init__()
        sizes = [input_shape[0], *input_shape[2:]]
        self.layers = nn.Sequential()
        for block in ours.blocks:
            conv = nn.Conv3d(block.in_channels, block.out_channels, 3, padding=1)
            conv.load_state_dict(block.state_dict())
            self.layers.extend([conv, nn.ReLU(inplace=True), nn.MaxPool3d([min(2, size) for size in sizes])])
            sizes = [max(1, size // 2) for size in sizes]
        self.layers.extend(copy.deepcopy([*ours.neck, ours.head]))

    def forward(self, clips: Tensor) -> Tensor:
        return self.layers(clips.transpose(1, 2))


class FlattenChannelsLast(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.movedim(-3, -1).flatten(-3)


class SnnTorchNet(nn.Module):
    """snnTorch's loop over time steps."""

    def __init__(self, ours: SpikingNet) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for layer in (*ours.convs, ours.neck, ours.head):
            if layer is ours.neck:
                self.layers.append(FlattenChannelsLast())
            neuron = snntorch.Leaky(ours.lif.beta, init_hidden=True, output=layer is ours.head)
            self.layers.extend([copy.deepcopy(layer), neuron])

    def forward(self, planes: Tensor) -> Tensor:
        for layer in self.layers:
            if isinstance(layer, snntorch.Leaky):
                layer.reset_mem()
        return torch.stack([self.layers(plane)[0] for plane in planes.unbind(1)]).mean(0)


def round_weights(network: nn.Module) -> None:
    """Make sums over round input exact in any order. Otherwise rounding flips a spike, which spreads."""
    for parameter in network.parameters():
        parameter.data = (256 * parameter.data).round() / 256
