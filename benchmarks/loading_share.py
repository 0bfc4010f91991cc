"""The share of an epoch's processor time that loading and augmentation take.

    python benchmarks/loading_share.py GRID.yaml

For the grid's first cell it times a whole pass of the training loader, and a few forward and backward passes.
"""

import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from evbench.baselines.base import Problem
from evbench.data.datamodule import DataModule
from evbench.runner.grid import read_grid
from evbench.runner.job import Job
from evbench.runner.planning import make_plan
from evbench.runner.precision import resolve_precision

STEPS = 4


def main(grid: Path) -> None:
    plan = make_plan(read_grid(grid, Job())[0])
    fold, data, spec = plan.folds[0], plan.setup.data, plan.spec
    module = DataModule.of(plan.inputs, fold, spec)
    loader = module.train_dataloader()
    started = time.process_time()
    for _ in loader:
        pass
    loading_s = (time.process_time() - started) / len(loader)

    counts = tuple(np.bincount(data.targets[fold.train], minlength=len(data.index.classes)).tolist())
    model = plan.model.build(Problem(data.index.classes, plan.inputs.shapes(fold.train), counts, True), spec)
    precision = resolve_precision(model, torch.device("cpu"), module)
    steps_s = []
    for batch in islice(loader, STEPS + 1):
        started = time.process_time()
        with torch.autocast("cpu", torch.bfloat16, precision == "bf16"):
            loss = model.loss(model(batch), batch.target)
        loss.backward()
        steps_s.append(time.process_time() - started)
    step_s = np.median(steps_s[1:])  # the first one prepares kernels
    print(f"{spec.model}: a batch {loading_s * 1e3:.1f} ms, its step {step_s * 1e3:.0f} ms.")
    print(f"Loading and augmentation: {loading_s / (loading_s + step_s):.1%} of an epoch.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
