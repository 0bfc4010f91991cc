"""The 3D convolutional network of the NEFER paper (Berlincioni et al., 2023)."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evbench.core.errors import UserError
from evbench.nn._kernels import select_kernels


class ConvPool(nn.Conv3d):
    """A 3x3x3 convolution, ReLU and max pooling by 2. An axis of length 1 is not pooled."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, 3, padding=1)

    def forward(self, input: Tensor) -> Tensor:
        if self.bias is not None and (kernels := select_kernels("conv_pool", input, self.weight)):
            pooled: Tensor = kernels.conv_pool(input, self.weight, self.bias)
            return pooled
        # The fastest kernels of cuDNN and oneDNN are channels-last.
        weight = self.weight if input.is_mps else self.weight.to(memory_format=torch.channels_last_3d)
        window = [min(2, size) for size in input.shape[2:]]
        return F.max_pool3d(F.relu(F.conv3d(input, weight, self.bias, padding=1), inplace=True), window)


class C3D(nn.Module):
    """Blocks of convolution, ReLU and pooling, then linear layers of 512, 64 and `num_classes` units."""

    def __init__(
        self, num_classes: int, input_shape: Sequence[int], widths: Sequence[int] = (8, 16, 32, 64, 72)
    ) -> None:
        super().__init__()
        if min(widths, default=0) < 1:
            raise UserError(f"Cannot use widths={widths}: give each block 1 or more channels.")
        frames, channels, height, width = input_shape
        self.blocks = nn.Sequential(*map(ConvPool, (channels, *widths), widths))
        cells = math.prod(max(1, size >> len(widths)) for size in (frames, height, width))
        self.neck = nn.Sequential(
            nn.Flatten(), nn.Linear(cells * widths[-1], 512), nn.ReLU(), nn.Linear(512, 64), nn.ReLU()
        )
        self.head = nn.Linear(64, num_classes)
        # Without normalisation, PyTorch's default scale lets a sparse input fade away behind the biases.
        for layer in (*self.blocks, *self.neck):
            if isinstance(layer, nn.Conv3d | nn.Linear) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)

    def features(self, clips: Tensor) -> Tensor:
        """The 64 values before the last layer, from `(B, T, C, H, W)`."""
        features: Tensor = self.neck(self.blocks(clips.transpose(1, 2)))
        return features

    def forward(self, clips: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(clips))
        return logits
