"""The chosen weights of one fold, with all that is needed to use them again."""

import io
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.model import Model
from evbench.core.errors import UserError
from evbench.core.files import natural_key, write_bytes
from evbench.core.result import CODE_FOLDER, Training
from evbench.core.spec import RunSpec
from evbench.data.source import Source

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    spec: RunSpec
    model_options: dict[str, Any]
    problem: Problem
    source: Source | None
    training: Training
    pretraining: str | None
    seconds: float
    seen: Tensor  # hashes of the people and recordings behind these weights, those of earlier stages too
    trained_on: Tensor  # those among them that did more than validate
    weights: dict[str, Tensor]

    def save(self, path: Path) -> None:
        plain = {
            "spec": self.spec.model_dump(mode="json"),
            "training": self.training.model_dump(mode="json"),
            "problem": asdict(self.problem),
            "source": self.source and asdict(self.source),
        }
        save_tensors(path, {"format_version": FORMAT_VERSION, **vars(self), **plain})

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        stored = load_tensors(path)
        if stored.pop("format_version", 0) != FORMAT_VERSION:
            raise UserError(f"{path} is not a checkpoint of this evbench. Upgrade evbench, or train again.")
        stored["spec"] = RunSpec.model_validate(stored["spec"])
        stored["training"] = Training.model_validate(stored["training"])
        stored["problem"] = Problem(**stored["problem"])
        stored["source"] = stored["source"] and Source(**stored["source"])
        return cls(**stored)

    def model(self, folder: Path) -> Model:
        """The model of the run in `folder`. The user's own comes from the copy of its code kept there."""
        return Model.find(self.spec.model, folder / CODE_FOLDER).with_options(self.model_options)

    def restore(self, model: Model) -> Baseline:
        baseline = model.build(replace(self.problem, restoring=True), self.spec)
        baseline.load_state_dict(self.weights)
        return baseline.eval()


def checkpoint_path(folder: Path, fold: int) -> Path:
    return folder / f"fold-{fold}.ckpt"


def load_checkpoints(folder: Path) -> Iterator[Checkpoint]:
    paths = sorted(folder.glob("fold-*.ckpt"), key=lambda path: natural_key(path.name))
    if not paths:
        raise UserError(
            f"{folder} holds no checkpoint. Pass a folder that `evbench run` wrote, not a submitted copy."
        )
    return map(Checkpoint.load, paths)


def save_tensors(path: Path, value: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch reports a full disk as a corrupt archive
    torch.save(value, buffer)
    write_bytes(path, buffer.getvalue())


def load_tensors(path: Path) -> dict[str, Any]:
    """Tensors and plain values only: nothing in the file is executed."""
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (RuntimeError, UnpicklingError, EOFError, OSError, TypeError, ValueError, KeyError) as error:
        raise UserError(
            f"{path} is damaged or holds more than weights. Delete it and train again."
        ) from error
