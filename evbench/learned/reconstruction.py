"""Grey pictures from events: FireNet, E2VID, or a leaky integrator that needs no weights."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from evbench.core.errors import UserError
from evbench.events import limits
from evbench.learned.weights import Download, keep, load_into, locate
from evbench.representations.base import Microseconds, Representation, Source, even_edges, name_of
from evbench.representations.layout import Layout
from evbench.representations.voxel import standardise

if TYPE_CHECKING:
    from evbench.nn.e2vid import E2VID
    from evbench.nn.firenet import FireNet

Floats = NDArray[np.float32]

MAX_STEPS = 100_000
BINS = 5
E2VID_URL = "http://rpg.ifi.uzh.ch/data/E2VID/models/E2VID_lightweight.pth.tar"
DOWNLOADS = {
    "firenet": Download(
        "https://raw.githubusercontent.com/ercanburak/EVREAL/9ff47ec67bd7c46cfd2cd59a43d448b872d595f3"
        "/pretrained/FireNet/model.pth",
        "sha256:a64af3191a00e9f01cd47d086d9a88c35ff1e63756566ca44b4ff02301ca696e",
    )
}


class Reconstruction(Representation):
    """The scene at the end of each of `frames` equal parts of the clip, or after every step.

    Events are moved to the output's scale first, so the cost follows `size` and not the sensor.
    """

    values = "byte"

    network: Literal["integrator", "firenet", "e2vid"] = "integrator"
    weights: str | None = None  # a checkpoint's path, which becomes its checksum
    step_us: Microseconds = 30_000  # the longest stretch of events that is taken in at once
    decay_us: Microseconds = 500_000  # the integrator forgets all but 1/e in this time
    device: str = Field("cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$", exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _weights_by_checksum(cls, values: dict[str, Any]) -> dict[str, Any]:
        network, weights = str(values.get("network", "integrator")).lower(), values.get("weights")
        if network == "integrator" and weights:
            raise ValueError("The integrator has no weights. Set representation.network to firenet or e2vid")
        if network == "e2vid" and not weights:
            raise ValueError(
                f"E2VID needs its checkpoint. Get {E2VID_URL} and give it as representation.weights"
            )
        if not weights and network in DOWNLOADS:
            weights = DOWNLOADS[network].checksum
        return values | {"network": network, "weights": keep(str(weights)) if weights else None}

    def draw(self, source: Source, layout: Layout) -> NDArray[np.uint8]:
        length_us = max(source.end_us - source.start_us, 1)
        limits.check_duration(length_us, name_of(source))
        frames = self.frames or math.ceil(length_us / self.step_us)
        limits.check_frames(frames, name_of(source))
        self.check_room(frames, 1, 1, layout)
        steps = math.ceil(length_us / frames / self.step_us)  # for each frame
        if frames * steps > MAX_STEPS:
            raise UserError(
                f"{name_of(source)} takes over {MAX_STEPS:,} steps. Raise representation.step_us."
            )
        grids = voxel_grids(source, layout, even_edges(source.start_us, source.end_us, frames * steps))
        if self.weights is None:
            pictures = _integrate(grids, steps, math.exp(-length_us / (frames * steps) / self.decay_us))
        else:
            pictures = _infer(_network(self.network, self.weights, self.device), grids, steps, self.device)
        return np.stack([_stretched(picture) for picture in pictures])[:, None]


def voxel_grids(source: Source, layout: Layout, edges_us: NDArray[np.int64]) -> Iterator[Floats]:
    """A grid (5, H, W) for each stretch between two edges, from one pass over the events."""
    from evbench.representations import kernels

    blocks = ((block, *kernels.placed(block, layout)) for block in source.blocks())
    current = next(blocks, None)
    for start_us, end_us in zip(edges_us[:-1].tolist(), edges_us[1:].tolist(), strict=True):
        grid, bins_per_us = (
            np.zeros((BINS, *layout.shape), np.float32),
            (BINS - 1) / max(end_us - 1 - start_us, 1),
        )
        while current:
            block, x, y, x0, y0 = current
            part = slice(*block.t.searchsorted((start_us, end_us)))
            kernels.spread(
                block.t[part], start_us, bins_per_us, block.p[part], x[part], y[part], x0, y0, grid
            )
            if part.stop < len(block):
                break
            current = next(blocks, None)
        yield grid


def _integrate(grids: Iterable[Floats], steps: int, kept: float) -> Iterator[Floats]:
    level: Any = 0
    for step, grid in enumerate(grids, 1):
        level = level * kept + grid.sum(0)
        if step % steps == 0:
            yield level


def _infer(network: "FireNet | E2VID", grids: Iterable[Floats], steps: int, device: str) -> Iterator[Floats]:
    """A step without events is skipped, so the picture holds while nothing moves."""
    import torch

    state = None
    for step, grid in enumerate(grids, 1):
        if grid.any():
            standardise(grid)
            state = network.advance(torch.from_numpy(grid[None]).to(device), state)
        if step % steps == 0:
            yield grid[0] if state is None else network.picture(state)[0, 0].cpu().numpy()


def _stretched(picture: Floats) -> NDArray[np.uint8]:
    """The 1st percentile becomes black and the 99th white. A flat picture is grey."""
    low, high = np.percentile(picture, (1, 99))
    spread = np.clip((picture - (low + high) / 2) / max(high - low, 1e-6) + 0.5, 0, 1)
    levels: NDArray[np.uint8] = np.rint(spread * 255).astype(np.uint8)
    return levels


@lru_cache(maxsize=2)
def _network(name: str, checksum: str, device: str) -> "FireNet | E2VID":
    from evbench.nn.e2vid import E2VID
    from evbench.nn.firenet import FireNet

    option = "representation.weights"
    file = locate(checksum, option, DOWNLOADS.get(name))
    network = load_into(FireNet, file, option) if name == "firenet" else load_into(E2VID, file, option)
    try:
        return network.eval().requires_grad_(False).to(device)
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use representation.device={device} on this machine. Use cpu.") from error
