"""Training one fold."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from lightning import Trainer
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from lightning.pytorch.utilities.exceptions import MisconfigurationException  # type: ignore[attr-defined]

from evbench.baselines.base import Baseline, Problem
from evbench.core.errors import UserError
from evbench.core.progress import note, progress, quiet
from evbench.core.result import Training
from evbench.core.spec import Precision
from evbench.data.datamodule import DataModule
from evbench.protocols.splits import Fold
from evbench.runner.callbacks import (
    Advance,
    Reseed,
    SafeCheckpointIO,
    SaveEachEpoch,
    Selection,
    reseed,
    weights_of,
)
from evbench.runner.checkpoint import Checkpoint, checkpoint_path
from evbench.runner.devices import Devices
from evbench.runner.plan import Plan
from evbench.runner.precision import allow_emulated_bf16, resolve_precision
from evbench.runner.transfer import marks, start_from, starting_point


def train_fold(plan: Plan, fold: Fold, work: Path) -> None:
    """Write the fold's checkpoint into `work`, going on from the last finished epoch if there is one."""
    spec, data, fold = plan.spec, plan.setup.data, plan.as_trained(fold)
    module = DataModule.of(plan.inputs, fold, spec)
    counts = np.bincount(data.targets[fold.train], minlength=len(data.index.classes))
    start = starting_point(plan, fold)
    problem = Problem(
        data.index.classes, plan.inputs.shapes(fold.train), tuple(counts.tolist()), start is not None
    )
    reseed(spec.seed, abs(fold.number))
    baseline = plan.model.build(problem, spec)
    baseline.calibrate(module.loader(fold.train))
    seen, trained_on = marks(data, fold.known), marks(data, fold.train)
    if start:
        start_from(baseline, start, plan, fold)
        seen, trained_on = np.union1d(seen, start.seen), np.union1d(trained_on, start.trained_on)

    selection, resume = Selection(baseline), work / f"resume-{fold.number}.ckpt"
    precision = None
    if spec.epochs:
        device = Devices.parse(plan.job.devices).first
        precision = resolve_precision(baseline, device, module)
        # Lightning logs tips about options that are already chosen.
        with allow_emulated_bf16(precision, device), quiet("lightning.pytorch", "lightning.fabric"):
            if not _fit(plan, baseline, module, selection, resume, precision):
                return
    best = selection.best or {"epoch": spec.epochs, "weights": weights_of(baseline), "rank": [None]}
    training = Training(
        fold=fold.number,
        epoch=best["epoch"],
        validation=best["rank"][0],
        history=selection.history,
        precision=precision,
    )
    source = plan.setup.pipeline.source if plan.setup.pipeline else None
    Checkpoint(
        spec,
        plan.model.settings,
        problem,
        source,
        training,
        baseline.pretraining,
        selection.seconds,
        torch.from_numpy(seen),
        torch.from_numpy(trained_on),
        best["weights"],
    ).save(checkpoint_path(work, fold.number))
    resume.unlink(missing_ok=True)


def _fit(
    plan: Plan,
    baseline: Baseline,
    module: DataModule,
    selection: Selection,
    resume: Path,
    precision: Precision,
) -> bool:
    """Returns whether this is the process that keeps the result."""
    spec, fold, devices = plan.spec, module.fold, Devices.parse(plan.job.devices)
    trainee, callbacks = baseline.for_trainer()
    title = f"Training {spec.model}" + (f", fold {fold.number}" if len(plan.folds) > 1 else "")
    if resume.exists() and os.environ.get("LOCAL_RANK", "0") == "0":
        note(f"{title}: resuming after the last finished epoch.")
    with progress(title, spec.epochs * len(module.train_dataloader())) as advance:
        trainer = Trainer(
            accelerator=devices.accelerator,
            devices=devices.for_lightning,
            strategy="ddp_find_unused_parameters_true" if len(devices.indices) > 1 else "auto",
            precision="bf16-mixed" if precision == "bf16" else "32-true",
            max_epochs=spec.epochs,
            callbacks=[
                *callbacks,
                Reseed(spec.seed, abs(fold.number)),
                selection,
                Advance(advance),
                SaveEachEpoch(resume),
            ],
            # Without its own environment, Lightning would take a Slurm job's tasks for its processes.
            plugins=[SafeCheckpointIO(), LightningEnvironment()],
            limit_val_batches=None if len(fold.validation) else 0,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=DummyLogger(),  # a user's module may call it
            default_root_dir=resume.parent,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        with _honest_exits(trainer):
            trainer.fit(trainee, datamodule=module, ckpt_path=resume if resume.exists() else None)
    return trainer.is_global_zero


@contextmanager
def _honest_exits(trainer: Trainer) -> Iterator[None]:
    """Lightning turns Ctrl-C into an exit and then ignores it; on SIGTERM it exits as if all were done."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except MisconfigurationException as error:
        raise UserError(f"Lightning cannot train this model here: {error}") from error
    except SystemExit as stop:
        if trainer.received_sigterm:
            raise SystemExit(128 + signal.SIGTERM) from None
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
