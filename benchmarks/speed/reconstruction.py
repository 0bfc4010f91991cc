"""FireNet against the same network in stock PyTorch layers, with equal pictures.

Speed does not depend on the weights, so these are random.
"""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.speed.plain_firenet import plain_firenet, random_weights
from benchmarks.speed.timing import Race, interleave, seconds_of
from evbench.nn.firenet import FireNet
from evbench.runner.precision import has_native_bf16

STEPS = 24
SIZES = ((112, 112), (180, 240))


def ours(network: FireNet, grids: torch.Tensor, every: int = 1) -> list[torch.Tensor]:
    state, pictures = None, []
    for step, grid in enumerate(grids, 1):
        state = network.advance(grid[None], state)
        if step % every == 0:
            pictures.append(network.picture(state)[0, 0])
    return pictures


def plain(weights: dict, grids: torch.Tensor, bf16: bool = False) -> list[torch.Tensor]:
    with torch.autocast("cpu", enabled=bf16):
        return list(plain_firenet(weights, grids))


def races() -> Iterator[Race]:
    torch.manual_seed(0)
    weights = random_weights()
    network = FireNet(weights)
    channels_last = {
        name: value.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else value
        for name, value in weights.items()
    }
    for size in SIZES:
        grids = torch.randn(STEPS, 5, *size) * (torch.rand(STEPS, 5, *size) < 0.1)
        torch.testing.assert_close(ours(network, grids), plain(weights, grids), atol=1e-4, rtol=0)
        work = {
            "evbench": partial(ours, network, grids),
            "evbench, a picture in four": partial(ours, network, grids, 4),
            "plain": partial(plain, weights, grids),
            "plain channels-last": partial(plain, channels_last, grids),
        }
        if has_native_bf16(grids.device):
            work["plain channels-last bf16"] = partial(plain, channels_last, grids, True)
        seconds = interleave({name: seconds_of(each) for name, each in work.items()})
        for setting, mine, peer, target in (
            ("fp32", "evbench", "plain", 2),
            ("fp32, a picture every four steps", "evbench, a picture in four", "plain", None),
            ("fp32, peer in channels-last", "evbench", "plain channels-last", None),
            (
                "fp32 against a peer in bf16, whose pictures differ",
                "evbench",
                "plain channels-last bf16",
                None,
            ),
        ):
            title = f"FireNet, {STEPS} steps of {size[1]}x{size[0]}, {setting}"
            if peer in seconds:
                yield Race(title, {mine: seconds[mine], peer: seconds[peer]}, mine, (peer,), target)
