"""A finished run brought back with its data, to score it again under other conditions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evbench import tasks
from evbench.baselines.base import Baseline
from evbench.core.errors import UserError
from evbench.core.result import Result
from evbench.data.inputs import Inputs
from evbench.data.pipeline import Pipeline
from evbench.protocols.splits import Fold
from evbench.runner import describe
from evbench.runner.checkpoint import load_checkpoints
from evbench.runner.devices import Devices
from evbench.runner.evaluation import evaluation_of
from evbench.runner.job import Job
from evbench.runner.plan import Plan
from evbench.runner.planning import Opened, single_plan
from evbench.tasks import Scores

Change = Callable[[Pipeline], Pipeline]


@dataclass(frozen=True)
class TrainedFold:
    plan: Plan
    fold: Fold
    baseline: Baseline

    def inputs(self, change: Change | None = None) -> Inputs:
        """Of the scored dataset, through the run's pipeline or a changed one."""
        setup = self.plan.scored
        pipeline = change(setup.pipeline) if change and setup.pipeline else setup.pipeline
        return Inputs(setup.data, self.plan.model.inputs(pipeline))


class Replay:
    def __init__(
        self, run: Path, root: Path | None, test_root: Path | None = None, devices: str = "auto"
    ) -> None:
        self.result = result = Result.load(run)
        self.folds: list[TrainedFold] = []
        opened: Opened = {}
        testing = {
            key: value
            for key, value in result.spec.settings().items()
            if key.startswith(("test", "task", "protocol"))
        }
        for checkpoint in load_checkpoints(result.folder):
            trained = {
                key: value for key, value in checkpoint.spec.settings().items() if not key.startswith("test")
            }
            given = (
                trained | {f"model.{key}": value for key, value in checkpoint.model_options.items()} | testing
            )
            job = Job(root=root, test_root=test_root, devices=devices)
            plan = single_plan(job, given, checkpoint.model(result.folder), opened)
            fold = next((fold for fold in plan.folds if fold.number == checkpoint.training.fold), None)
            if fold is None or plan.scored.data.fingerprint != result.data.fingerprint:
                raise UserError(f"The data is not that which {run} was scored on. Check --root.")
            self.folds.append(
                TrainedFold(plan, fold, checkpoint.restore(plan.model).to(Devices.parse(devices).first))
            )

    def predictions(self, change: Change | None = None) -> pd.DataFrame:
        parts = [
            evaluation_of(each.plan).predictions(each.fold, each.baseline, each.inputs(change))
            for each in self.folds
        ]
        return describe.pooled(parts)

    def scores(self, change: Change | None = None) -> Scores:
        return tasks.get(self.result.spec.task).score(self.predictions(change))
