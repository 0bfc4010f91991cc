"""What is known about a model before torch is imported."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evbench.core.options import Options
from evbench.core.settings import Settings
from evbench.core.spec import RunSpec
from evbench.data.pipeline import Input, Pipeline

CLASS_TASKS = ("fer", "gesture", "classify")
FEATURE_TASKS = (*CLASS_TASKS, "retrieval", "verification")  # for models with `features`
PLAIN_RECIPE = {"epochs": 30, "lr": 1e-3, "batch_size": 16, "weight_decay": 1e-4}


def clip_input(pipeline: Pipeline, options: Any) -> dict[str, Input]:
    return {"clip": pipeline}


class Stage(NamedTuple):
    """A run that another starts from. It is scored on validation samples alone."""

    settings: Settings  # without `dataset`, it trains on the data and folds of the run that needs it
    root: Path | None = None
    root_option: str = "model.stage_root"  # how the user gives `root`


@dataclass(frozen=True)
class ModelCard:
    target: str  # `module:Class`: a Baseline, or a network with the signature that users' models have
    options: type[Options] | None = Options  # the `model.x` settings; None passes on whatever is given
    defaults: Settings = field(default_factory=lambda: PLAIN_RECIPE)
    inputs: Callable[[Pipeline, Any], dict[str, Input]] | None = clip_input  # None: it sees only labels
    stage: Callable[[RunSpec, Any], Stage | None] | None = None  # from spec and options; --init replaces it
    tasks: tuple[str, ...] = CLASS_TASKS
    version: int = 1  # raise it when the same settings would train or predict differently
