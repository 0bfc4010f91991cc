"""A frozen image network that turns each frame into a vector."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.files import file_digest

if TYPE_CHECKING:
    from evbench.nn.backbones import Backbone

_FRAMES_PER_PASS = 8  # on a CPU, more only fall out of its caches
_running = threading.Lock()  # torch spreads one pass over all cores; the other threads decode meanwhile


@dataclass(frozen=True)
class Extractor:
    """The pooled features of a timm network, with its published weights or those of a file."""

    backbone: str
    weights: Path | None = None
    device: str = "cpu"

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.backbone, file_digest(self.weights) if self.weights else None

    @property
    def name(self) -> str:
        return self.backbone + (f" with {self.weights.name}" if self.weights else "")

    def __call__(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From (N, 1 or 3, H, W) to (N, features)."""
        import torch

        with _running, torch.inference_mode():
            network = _network(self, self.identity, frames.shape[2:])
            parts = torch.from_numpy(frames).split(_FRAMES_PER_PASS)
            return torch.cat([network(part.to(self.device) / 255) for part in parts]).cpu().numpy()


@lru_cache(maxsize=1)
def _network(extractor: Extractor, _identity: object, size: tuple[int, ...]) -> "Backbone":
    from evbench.nn.backbones import make_backbone

    network = make_backbone(extractor.backbone, 3, str(extractor.weights or "pretrained"), size=size)
    try:
        return network.eval().to(extractor.device)
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use model.extractor_device={extractor.device} here. Use cpu.") from error
