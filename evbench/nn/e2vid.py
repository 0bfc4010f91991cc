"""E2VID (Rebecq et al., 2019): pictures from events with a U-Net whose encoders are ConvLSTMs."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from evbench.nn.firenet import BINS, State


class _Normalised(nn.Module):
    """A convolution and its batch norm, under the names that the authors' checkpoints use."""

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        self.add_module("conv2d" if isinstance(layer, nn.Conv2d) else "transposed_conv2d", layer)
        self.norm_layer = nn.BatchNorm2d(layer.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.children():
            x = layer(x)
        return x


class _Encoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _Normalised(nn.Conv2d(width, 2 * width, 5, 2, 2, bias=False))
        self.recurrent_block = nn.ModuleDict({"Gates": nn.Conv2d(4 * width, 8 * width, 3, padding=1)})

    def forward(self, x: Tensor, state: State) -> State:
        x = self.conv(x).relu_()
        hidden, cell = state or (torch.zeros_like(x),) * 2
        admit, remember, show, new = self.recurrent_block["Gates"](torch.cat([x, hidden], 1)).chunk(4, 1)
        cell = remember.sigmoid() * cell + admit.sigmoid() * new.tanh()
        return show.sigmoid() * cell.tanh(), cell


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in range(2))
        self.bn1, self.bn2 = nn.BatchNorm2d(width), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())))


class E2VID(nn.Module):
    """Used like FireNet. The width, the depth and the kind of decoder are those of the checkpoint."""

    def __init__(self, published: Mapping[str, Tensor]) -> None:
        super().__init__()
        weights = {name.removeprefix("unetrecurrent."): tensor for name, tensor in published.items()}
        width, levels = len(weights["head.conv2d.weight"]), sum("Gates.weight" in name for name in weights)
        widths = [width << level for level in range(levels)]
        self.upsamples = "decoders.0.conv2d.weight" in weights
        self.head = nn.ModuleDict({"conv2d": nn.Conv2d(BINS, width, 5, padding=2)})
        self.encoders = nn.ModuleList(map(_Encoder, widths))
        blocks = sum(name.endswith("conv1.weight") for name in weights)
        self.resblocks = nn.Sequential(*(_Residual(width << levels) for _ in range(blocks)))
        self.decoders = nn.ModuleList(
            _Normalised(
                nn.Conv2d(2 * narrow, narrow, 5, padding=2, bias=False)
                if self.upsamples
                else nn.ConvTranspose2d(2 * narrow, narrow, 5, 2, 2, output_padding=1, bias=False)
            )
            for narrow in reversed(widths)
        )
        self.pred = _Normalised(nn.Conv2d(width, 1, 1, bias=False))
        self.load_state_dict(weights)

    def advance(self, grid: Tensor, state: State | None) -> State:
        """The state is the grid, the head's output, and each encoder's hidden and cell values."""
        height, width = (-side % 2 ** len(self.encoders) for side in grid.shape[2:])
        padded = functional.pad(grid, (0, width, 0, height)).contiguous(memory_format=torch.channels_last)
        x = self.head["conv2d"](padded).relu_()
        new, old = [grid, x], (state or ())[2:]
        for level, encoder in enumerate(self.encoders):
            x, cell = encoder(x, old[2 * level : 2 * level + 2])
            new += [x, cell]
        return tuple(new)

    def picture(self, state: State) -> Tensor:
        grid, head, hidden = state[0], state[1], state[2::2]
        x = self.resblocks(hidden[-1])
        for decoder, skipped in zip(self.decoders, reversed(hidden), strict=True):
            x = x + skipped
            x = decoder(
                functional.interpolate(x, scale_factor=2, mode="bilinear") if self.upsamples else x
            ).relu_()
        return torch.sigmoid(self.pred(x + head))[..., : grid.shape[2], : grid.shape[3]]
