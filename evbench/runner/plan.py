"""A job with every default filled in and its ids known. Planning needs no torch."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evbench import tasks
from evbench.baselines.model import Model
from evbench.core.files import digest
from evbench.core.result import Result
from evbench.core.spec import RunSpec
from evbench.data.inputs import Inputs
from evbench.data.setup import Setup
from evbench.protocols.groups import people_or_samples
from evbench.protocols.splits import Fold, Rows, cut_validation
from evbench.runner.job import Job

VERSION = 1  # raise it when the same spec would be split, trained or scored differently
_TESTING = ("task", "test", "test_dataset", "test_dataset_options")


@dataclass(frozen=True, eq=False)
class Plan:
    job: Job
    spec: RunSpec
    model: Model
    setup: Setup  # of the training data
    target: Setup | None = None  # of the test data, when that is another dataset
    stage: "Plan | None" = None  # the run that the model's card says it starts from
    trials: tuple[tuple[dict[str, Any], "Plan"], ...] = ()  # each combination of `spec.tune`

    @cached_property
    def folds(self) -> list[Fold]:
        """For transfer, one model is trained: on the dataset's own split, or else on all of it."""
        if self._trains_on_all:
            table = self.setup.data.table
            rows = np.arange(len(table))
            return [cut_validation(self.setup.splitting, 0, rows, rows[:0], people_or_samples(table))]
        return self.setup.folds

    @property
    def _trains_on_all(self) -> bool:
        return self.target is not None and len(self.setup.folds) > 1

    @property
    def candidates(self) -> list["Plan"]:
        """The plans whose weights may be scored: the tuning trials, or else this one."""
        return [trial for _, trial in self.trials] or [self]

    @property
    def scored(self) -> Setup:
        """The dataset that the metrics are about."""
        return self.target if self.target and self.spec.test else self.setup

    def as_trained(self, fold: Fold) -> Fold:
        """With `refit`, the validation samples train too."""
        return Fold(fold.number, fold.known, fold.validation[:0], fold.test) if self.spec.refit else fold

    def scored_rows(self, fold: Fold) -> Rows:
        if not self.spec.test:
            return fold.validation
        return np.sort(np.concatenate([f.test for f in self.target.folds])) if self.target else fold.test

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.setup.data, self.model.inputs(self.setup.pipeline))

    def inputs_of(self, setup: Setup) -> Inputs:
        return self.inputs if setup is self.setup else Inputs(setup.data, self.model.inputs(setup.pipeline))

    @cached_property
    def training_id(self) -> str:
        spec = self.spec.model_dump(mode="json", exclude=set(_TESTING)) | {
            "protocol": self.setup.spec.protocol
        }
        return digest([spec, self._trains_on_all, self._identity(self.setup)])[:16]

    @cached_property
    def run_id(self) -> str:
        return digest([self.setup_id, self.spec.seed, self.spec.init])[:16]

    @cached_property
    def setup_id(self) -> str:
        """A run's id without its seed, nor the seed of the run that it starts from."""
        spec = self.spec.model_dump(mode="json", exclude={"seed", "init"})
        start = self.stage.setup_id if self.stage else self.job.init and Result.load(self.job.init).setup_id
        data = [self._identity(setup) for setup in (self.setup, self.target) if setup]
        trials = [trial.setup_id for _, trial in self.trials]
        return digest([spec, start, data, trials, tasks.get(self.spec.task).version])[:16]

    def _identity(self, setup: Setup) -> Any:
        inputs = {name: source.describe() for name, source in self.model.inputs(setup.pipeline).items()}
        return [VERSION, self.model.identity, inputs, setup.data.dataset.version, setup.data.fingerprint]

    @property
    def init(self) -> Path | None:
        """The folder of the run whose weights training starts from."""
        return self.stage.folder if self.stage else self.job.init

    @property
    def folder(self) -> Path:
        spec = self.spec
        representation = "tuned" if "representation" in spec.tune else spec.representation
        parts = [self.scored.data.index.name, spec.model, representation, f"s{spec.seed}"]
        return self.job.out / folder_name(*parts, None if spec.test else "notest", self.run_id[:10])


def folder_name(*parts: str | None) -> str:
    """Safe on any file system, whatever users have named their data and models."""
    words = (re.sub(r"[^a-z0-9]+", "-", part.lower()).strip("-")[:40] for part in parts if part)
    return "_".join(filter(None, words))
