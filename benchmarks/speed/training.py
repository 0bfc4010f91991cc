"""What the races of training steps share."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.speed.timing import seconds_of

Loss = Callable[[Tensor, Tensor], Tensor]


def event_density(shape: tuple[int, ...]) -> Tensor:
    """Events per pixel and frame: a busy oval, as a face or a hand gives, with noise around it."""
    down, across = (torch.linspace(-1, 1, size) for size in shape[-2:])
    is_busy = (down[:, None] / 0.9) ** 2 + (across / 0.7) ** 2 < 1
    return torch.where(is_busy, 0.1, 0.005).expand(shape)


def _loss(network: nn.Module, clips: Tensor, loss: Loss) -> tuple[Tensor, Tensor]:
    output = network(clips).float()
    labels = torch.arange(len(clips), device=clips.device) % output.shape[1]
    return output, loss(output, F.one_hot(labels, output.shape[1]).float())


def check_equal(ours: nn.Module, peer: nn.Module, clips: Tensor, loss: Loss, tolerance: float) -> None:
    """Stop unless the output and every gradient agree within `tolerance` of their norm."""
    results = []
    for network in (ours, peer):
        output, value = _loss(network, clips, loss)
        results.append([output, *torch.autograd.grad(value, list(network.parameters()))])
    for mine, theirs in zip(*results, strict=True):
        if not (mine - theirs).norm() <= tolerance * theirs.norm():
            raise AssertionError(
                f"{type(ours).__name__} differs from {type(peer).__name__}; nothing was timed."
            )


def training_step(network: nn.Module, clips: Tensor, loss: Loss, bf16: bool = False) -> Callable[[], float]:
    """A contender: forward, backward and Adam. A rate of 0 keeps the work the same in every round."""
    optimizer = torch.optim.Adam(network.parameters(), lr=0, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=bf16):
            _, value = _loss(network, clips, loss)
        value.backward()
        optimizer.step()
        if clips.is_cuda:
            torch.cuda.synchronize()

    return seconds_of(step)
