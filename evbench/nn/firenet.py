"""FireNet (Scheerlinck et al., 2020): pictures from events with two ConvGRUs, all at full resolution."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from evbench.nn._kernels import select_kernels
from evbench.nn.firenet_layout import CHANNELS, GATES, RELU, RESIDUAL, UPDATE

BINS = 5
State = tuple[Tensor, ...]
_LAYOUT = torch.channels_last
Weights = Mapping[str, Tensor]


class _Convolutions(nn.Module):
    """Layers of the checkpoint that see the same maps, as one convolution that gives a map for each."""

    weight: Tensor
    bias: Tensor
    filters: Tensor | None = None  # `weight` in the kernel's layout, computed on first use

    def __init__(self, published: Weights, maps: int, *names: str) -> None:
        super().__init__()
        for part, shape in (("weight", (-1, maps * CHANNELS, 3, 3)), ("bias", (-1,))):
            values = torch.cat([published[f"net.{name}.{part}"].float() for name in names])
            self.register_buffer(part, values.expand(len(names) * CHANNELS, *shape[1:]).clone())

    def forward(self, maps: State, ending: int, state: Tensor, out: Tensor) -> Tensor:
        """`ending` is an epilogue of `firenet_layout`, which says what becomes of `state` and `out`."""
        if kernels := select_kernels("winograd", *maps):
            if self.filters is None:
                self.filters = kernels.transform_filters(self.weight)
            kernels.convolve(maps, self.filters, self.bias, ending, state, out)
            return out
        sums = functional.conv2d(torch.cat(maps, 1), self.weight, self.bias, padding=1).reshape(out.shape)
        if ending == UPDATE:
            state.lerp_(sums.tanh_(), out)
        elif ending == GATES:
            torch.sigmoid(sums, out=out)[:1].mul_(state)
        else:
            torch.clamp(sums + state if ending == RESIDUAL else sums, min=0, out=out)
        return out


class _ConvGRU(nn.Module):
    def __init__(self, published: Weights, name: str) -> None:
        super().__init__()
        self.gates = _Convolutions(published, 2, f"{name}.reset_gate", f"{name}.update_gate")
        self.proposal = _Convolutions(published, 2, f"{name}.out_gate")

    def forward(self, x: Tensor, state: Tensor, spare: Tensor) -> None:
        kept, update = self.gates((x, state), GATES, state, spare[:2]).split(1)
        self.proposal((x, kept), UPDATE, state, update)


class _Residual(nn.Module):
    def __init__(self, published: Weights, name: str) -> None:
        super().__init__()
        self.first, self.second = (_Convolutions(published, 1, f"{name}.conv{number}") for number in (1, 2))

    def forward(self, x: Tensor, spare: Tensor) -> Tensor:
        result: Tensor = self.second((self.first((x,), RELU, x, spare[:1]),), RESIDUAL, x, spare[2:])
        return result


class FireNet(nn.Module):
    """For inference, from the tensors of the authors' checkpoint.

    `advance` takes a voxel grid (1, 5, H, W) into the state, in place. `picture` runs the remaining layers.
    """

    def __init__(self, published: Weights) -> None:
        super().__init__()
        self.head, self.out = nn.Conv2d(BINS, CHANNELS, 3, padding=1), nn.Conv2d(CHANNELS, 1, 1)
        for layer, name in ((self.head, "head.conv"), (self.out, "pred")):
            layer.load_state_dict(
                {part: published[f"net.{name}.conv2d.{part}"] for part in ("weight", "bias")}
            )
        self.first = _ConvGRU(published, "head.recurrent_block")
        self.middle = _Residual(published, "resblocks.0.conv")
        self.second = _ConvGRU(published, "resblocks.0.recurrent_block")
        self.last = _Residual(published, "resblocks.1")
        self.requires_grad_(False)

    def advance(self, grid: Tensor, state: State | None) -> State:
        x = self.head(grid.contiguous(memory_format=_LAYOUT)).relu_().contiguous(memory_format=_LAYOUT)
        if state is None:  # with three spare maps: allocating for each layer is slow
            state = torch.zeros_like(x.expand(5, -1, -1, -1), memory_format=_LAYOUT).split([1, 1, 3])
        first, second, spare = state
        self.first(x, first, spare)
        self.second(self.middle(first, spare), second, spare)
        return state

    def picture(self, state: State) -> Tensor:
        picture: Tensor = self.out(self.last(*state[1:]))
        return picture
