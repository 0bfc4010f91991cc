"""What evbench adds to Lightning's loop: seeding by epoch, choosing the weights, and resuming."""

import math
import random
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

from evbench.baselines.base import Baseline
from evbench.core.errors import UserError
from evbench.data.batches import derive_seed
from evbench.runner.checkpoint import load_tensors, save_tensors


def reseed(*parts: int) -> None:
    seed = derive_seed(*parts)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (a user's model may draw from it)
    torch.manual_seed(seed)


def weights_of(baseline: Baseline) -> dict[str, Tensor]:
    return {name: value.detach().to("cpu", copy=True) for name, value in baseline.state_dict().items()}


class Reseed(Callback):
    """Lightning saves no random state, so each epoch gets its own: a resumed run then draws alike."""

    def __init__(self, *seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        reseed(*self.seed, trainer.current_epoch, trainer.global_rank)


class Selection(Callback):
    """Keeps the history, and the weights with the best validation score; loss breaks ties."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Any] = {}
        self.seconds = 0.0
        self._losses: list[Tensor] = []
        self._since = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        if isinstance(outputs, Mapping) and "loss" in outputs:
            self._losses.append(outputs["loss"].detach())

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        validated = self.baseline.validated
        rank = [validated[self.baseline.selection], -validated["val_loss"]]
        if math.isfinite(rank[1]) and (not self.best or rank > self.best["rank"]):
            self.best = {
                "rank": rank,
                "epoch": trainer.current_epoch + 1,
                "weights": weights_of(self.baseline),
            }

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {"epoch": trainer.current_epoch + 1.0, **self.baseline.validated}
        if self._losses:
            row["train_loss"] = float(trainer.strategy.reduce(torch.stack(self._losses).float().mean()))
            self._losses.clear()
        if not all(map(math.isfinite, row.values())):
            raise UserError(f"Training diverged in epoch {row['epoch']:g}: the loss is not finite. Lower lr.")
        self.history.append(row)
        self.seconds, self._since = self.seconds + time.monotonic() - self._since, time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best, "seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


class SaveEachEpoch(Checkpoint):
    """As a `Checkpoint`, it runs after the other callbacks."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


class SafeCheckpointIO(TorchCheckpointIO):
    """Writes by rename and never unpickles code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        checkpoint.pop("hyper_parameters", None)  # a user's module may keep any object there
        save_tensors(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load_tensors(Path(path))


class Advance(Callback):
    def __init__(self, advance: Callable[[int], None]) -> None:
        self.advance = advance

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.advance(trainer.current_epoch * int(trainer.num_training_batches))

    def on_train_batch_end(self, *_: Any) -> None:
        self.advance(1)
