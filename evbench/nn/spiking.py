"""A convolutional spiking network in the manner of Amir et al. (2017): strided convolutions, no pooling."""

from collections.abc import Sequence

from torch import Tensor, nn

from evbench.core.errors import UserError
from evbench.nn._kernels import select_kernels
from evbench.nn.lif import LIF

LARGEST_MAP = 8  # the side at which the convolutions end


class SpikingNet(nn.Module):
    """Each convolution halves the map; the last of `widths` repeats until the map is small.

    A hidden and an output layer follow. All layers spike, and `forward` gives the output's firing rates.
    """

    def __init__(
        self,
        num_classes: int,
        input_shape: Sequence[int],
        neuron: str = "leaky",
        surrogate: str = "atan",
        beta: float = 0.9,
        widths: Sequence[int] = (16, 32, 64),
        hidden: int = 128,
    ) -> None:
        super().__init__()
        if min(widths, default=0) < 1 or hidden < 1:
            raise UserError(f"Cannot use widths={widths}, hidden={hidden}: give each layer 1 or more units.")
        _, channels, height, width = input_shape
        self.convs = nn.ModuleList()
        while len(self.convs) < len(widths) or max(height, width) > LARGEST_MAP:
            out_channels = widths[min(len(self.convs), len(widths) - 1)]
            self.convs.append(nn.Conv2d(channels, out_channels, 3, stride=2, padding=1, bias=False))
            channels, height, width = out_channels, (height + 1) // 2, (width + 1) // 2
        self.neck = nn.Linear(height * width * channels, hidden)
        self.head = nn.Linear(hidden, num_classes)
        self.lif = LIF(beta, neuron, surrogate)
        # At Kaiming's 1.4, sparse input dies out before the last layers, which then get no gradient.
        gain = 2.0 if len(self.convs) <= 3 else 2.8
        for layer in (*self.convs, self.neck):
            weight = layer.get_parameter("weight")
            nn.init.normal_(weight, std=gain / weight[0].numel() ** 0.5)

    def _conv_spikes(self, planes: Tensor) -> Tensor:
        """The last convolution's spikes as `(B, T, H, W, C)`."""
        maps, lif = planes.movedim(2, -1).contiguous(), self.lif
        weights = list(self.convs.parameters())
        is_fusable = (lif.neuron, lif.surrogate) == ("leaky", "atan")
        if is_fusable and (kernels := select_kernels("conv_lif", maps, *weights)):
            for depth, weight in enumerate(weights):
                maps = kernels.conv_lif(maps, weight, lif.beta, fires=depth > 0)
            return lif.fire(maps)
        for conv in self.convs:  # they see time as more of the batch, with channels last in memory
            current = conv(maps.flatten(0, 1).movedim(-1, 1))
            maps = lif(current.movedim(1, -1).unflatten(0, planes.shape[:2]))
        return maps

    def _hidden_spikes(self, planes: Tensor) -> Tensor:
        spikes: Tensor = self.lif(self.neck(self._conv_spikes(planes).flatten(2)))
        return spikes

    def features(self, planes: Tensor) -> Tensor:
        """The hidden layer's firing rates, from `(B, T, C, H, W)`."""
        return self._hidden_spikes(planes).mean(1)

    def forward(self, planes: Tensor) -> Tensor:
        spikes: Tensor = self.lif(self.head(self._hidden_spikes(planes)))
        return spikes.mean(1)
