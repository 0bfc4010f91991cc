"""Xception (Chollet, 2017) as a regressor of landmarks."""

from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn

_HEAD_SIDE = 3  # the head reads a grid this wide: pooling everything would forget where things are


def _separable(inputs: int, outputs: int) -> list[nn.Module]:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    return [depthwise, nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs)]


class _Block(nn.Module):
    def __init__(self, *widths: int, halve: bool) -> None:
        super().__init__()
        layers = [layer for pair in pairwise(widths) for layer in (nn.ReLU(), *_separable(*pair))]
        self.body = nn.Sequential(*layers, *[nn.MaxPool2d(3, 2, 1)] * halve)
        shortcut = [nn.Conv2d(widths[0], widths[-1], 1, 2, bias=False), nn.BatchNorm2d(widths[-1])]
        self.shortcut = nn.Sequential(*shortcut * halve)

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.body(maps) + self.shortcut(maps)
        return summed


class Xception(nn.Module):
    """From pictures (N, C, H, W) to (N, points, 2). `width=1, blocks=8` is the published network."""

    def __init__(self, shape: tuple[int, ...], points: int, width: float = 1.0, blocks: int = 8) -> None:
        super().__init__()
        a, b, c, d, e, f, g, h = (8 * ceil(n * width / 8) for n in (32, 64, 128, 256, 728, 1024, 1536, 2048))
        sides = [ceil(side / 32) for side in shape[1:]]
        pool = (ceil(sides[0] / _HEAD_SIDE), ceil(sides[1] / _HEAD_SIDE))
        self.body = nn.Sequential(
            *(nn.Conv2d(shape[0], a, 3, 2, 1, bias=False), nn.BatchNorm2d(a), nn.ReLU()),
            *(nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b)),
            _Block(b, c, c, halve=True),
            _Block(c, d, d, halve=True),
            _Block(d, e, e, halve=True),
            *(_Block(e, e, e, e, halve=False) for _ in range(blocks)),
            _Block(e, e, f, halve=True),
            *(*_separable(f, g), nn.ReLU(), *_separable(g, h), nn.ReLU()),
            nn.AvgPool2d(pool, ceil_mode=True),
        )
        self.head = nn.Linear(h * ceil(sides[0] / pool[0]) * ceil(sides[1] / pool[1]), 2 * points)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.body(pictures.contiguous(memory_format=torch.channels_last)).flatten(1)
        points: Tensor = self.head(features).unflatten(1, (-1, 2))
        return points.float()
