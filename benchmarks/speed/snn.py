"""A training step of the spiking network on the CPU against snnTorch and SpikingJelly.

Each peer runs in both memory formats, and the fastest one counts.
Only snnTorch is checked for equal results, since SpikingJelly's neuron resets before the decay, not after.
"""

import copy
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.speed.plain import FlattenChannelsLast, SnnTorchNet, round_weights
from benchmarks.speed.timing import Race, interleave
from benchmarks.speed.training import check_equal, event_density, training_step
from evbench.core.progress import note
from evbench.nn.spiking import SpikingNet
from evbench.runner.precision import has_native_bf16

sys.path.append(str(Path(__file__).parents[2] / ".venv-peers/torch-peers"))

SHAPES = ((16, 12, 2, 128, 128), (32, 12, 2, 34, 34), (4, 12, 2, 260, 346))


class SpikingJellyNet(nn.Module):
    """Our layers and weights in multi-step mode."""

    def __init__(self, ours: SpikingNet) -> None:
        from spikingjelly.activation_based import layer, neuron, surrogate

        super().__init__()
        self.layers = nn.Sequential()
        for stateless in (*ours.convs, nn.Sequential(FlattenChannelsLast(), ours.neck), ours.head):
            lif = neuron.LIFNode(
                tau=1 / (1 - ours.lif.beta),
                decay_input=False,
                v_reset=None,
                surrogate_function=surrogate.ATan(),
                detach_reset=True,
                step_mode="m",
            )
            self.layers.extend([layer.SeqToANNContainer(copy.deepcopy(stateless)), lif])

    def forward(self, planes: Tensor) -> Tensor:
        for lif in self.layers[1::2]:
            lif.reset()
        return self.layers(planes.transpose(0, 1)).mean(0)


def make_case(shape: tuple[int, ...], device: str) -> tuple[dict[str, nn.Module], Tensor]:
    """Return evbench's network followed by each installed peer's, and a batch of `shape`."""
    torch.manual_seed(0)
    planes = ((16 * torch.poisson(event_density(shape)).log1p()).round() / 16).to(device)
    ours = SpikingNet(10, shape[1:])
    round_weights(ours)
    builders = {"snnTorch": SnnTorchNet}
    if find_spec("spikingjelly"):
        builders["SpikingJelly"] = SpikingJellyNet
    else:
        note("SpikingJelly is not installed, and is left out. `make speed` installs it.")
    networks: dict[str, nn.Module] = {"evbench": ours.to(device)}
    for name, build in builders.items():
        networks[name] = build(ours).to(device)
        networks[f"{name} channels-last"] = build(ours).to(device, memory_format=torch.channels_last)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        check_equal(ours, networks["snnTorch"], planes, F.mse_loss, tolerance=1e-3)
    return networks, planes


def races() -> Iterator[Race]:
    for shape in SHAPES:
        networks, planes = make_case(shape, "cpu")
        for bf16 in (False, True) if has_native_bf16(planes.device) else (False,):
            steps = {name: training_step(net, planes, F.mse_loss, bf16) for name, net in networks.items()}
            work = f"SNN step, {'x'.join(map(str, shape))}, {'bf16 autocast' if bf16 else 'fp32'}"
            peers = tuple(networks)[1:]
            yield Race(work, interleave(steps, rounds=3), "evbench", peers, None if bf16 else 2)
