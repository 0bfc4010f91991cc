"""FireNet as its paper describes it, a frame at a time: the peer in the race, and the oracle in tests."""

import torch
from torch.nn import functional


def plain_firenet(weights, grids):
    """A picture (H, W) after each voxel grid (5, H, W). `weights` is the authors' state_dict."""

    def conv(name, x):
        weight = weights[f"net.{name}.weight"]
        return functional.conv2d(x, weight, weights[f"net.{name}.bias"], padding=weight.shape[-1] // 2)

    def gru(name, x, state):
        state = torch.zeros_like(x) if state is None else state
        both = torch.cat([x, state], 1)
        update, reset = (torch.sigmoid(conv(f"{name}.{gate}_gate", both)) for gate in ("update", "reset"))
        proposal = torch.tanh(conv(f"{name}.out_gate", torch.cat([x, reset * state], 1)))
        return (1 - update) * state + update * proposal

    def residual(name, x):
        return torch.relu(x + conv(f"{name}.conv2", torch.relu(conv(f"{name}.conv1", x))))

    first = second = None
    for grid in grids:
        first = gru("head.recurrent_block", torch.relu(conv("head.conv.conv2d", grid[None])), first)
        second = gru("resblocks.0.recurrent_block", residual("resblocks.0.conv", first), second)
        yield conv("pred.conv2d", residual("resblocks.1", second))[0, 0]


def random_weights():
    """Tensors with the names and shapes of the published ones."""
    shapes = {"head.conv.conv2d": (16, 5, 3, 3), "pred.conv2d": (1, 16, 1, 1)}
    for block in ("head", "resblocks.0"):
        shapes |= {f"{block}.recurrent_block.{g}_gate": (16, 32, 3, 3) for g in ("reset", "update", "out")}
    for block in ("resblocks.0.conv", "resblocks.1"):
        shapes |= {f"{block}.conv{number}": (16, 16, 3, 3) for number in (1, 2)}
    random = torch.Generator().manual_seed(0)
    return {
        f"net.{name}.{part}": 0.08 * torch.randn(size, generator=random)
        for name, shape in shapes.items()
        for part, size in (("weight", shape), ("bias", shape[:1]))
    }
