"""One run. It is assembled in a hidden folder and renamed, so a run folder is always whole."""

import shutil
import time
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from evbench.core.collector import collector_paused
from evbench.core.errors import UserError
from evbench.core.progress import note
from evbench.core.result import PREDICTIONS_FILE, RESULT_FILE, Result
from evbench.runner.plan import Plan

UNFINISHED = ".unfinished"
_ABOUT_WEIGHTS = ("robustness", "resolution", "tsne")  # files that new weights make untrue


def finished(plan: Plan) -> Result | None:
    if not all((plan.folder / name).is_file() for name in (RESULT_FILE, PREDICTIONS_FILE)):
        return None
    return Result.load(plan.folder).model_copy(update={"reused": True})


def execute(plan: Plan) -> Result:
    """The plan's result: the finished one if there is one, and otherwise whatever is left is done now."""
    result = (not plan.job.force and finished(plan)) or _compute(plan)
    if plan.job.wandb:
        from evbench.report.wandb import publish_run

        publish_run(result, plan.job.wandb, plan.job.wandb_group)
    return result


def prepare(plan: Plan) -> int:
    """Fill the cache, which also finds every unreadable file. Returns the number of arrays made."""
    if not all(len(fold.validation) for fold in plan.folds) and (plan.trials or not plan.spec.test):
        raise UserError(
            f"The protocol {plan.spec.protocol} leaves no validation samples here, which --no-test and "
            "tuning need. Use another protocol, or add subjects."
        )
    fitted = np.unique(np.concatenate([fold.known for fold in plan.folds]))
    scored = np.unique(np.concatenate([plan.scored_rows(fold) for fold in plan.folds]))
    made = 0
    for trial in plan.candidates:
        made += trial.inputs.prepare(fitted if plan.target else np.union1d(fitted, scored))
        if trial.target and plan.spec.test:
            made += trial.inputs_of(trial.target).prepare(scored)
    return made


def _compute(plan: Plan) -> Result:
    started = time.monotonic()
    prepare(plan)
    preparing_s = time.monotonic() - started
    with collector_paused():
        from evbench.runner.assemble import assemble, check

    check(plan)
    for earlier in [trial for _, trial in plan.trials] or filter(None, [plan.stage]):
        execute(earlier)
    work = plan.job.out / UNFINISHED / plan.folder.name
    with _lock(work):
        if not plan.job.force and (result := finished(plan)):
            return result
        for abandoned in work.glob(".part-*"):
            abandoned.unlink()
        assemble(plan, work, preparing_s)
        _swap_in(work, plan.folder)
    return Result.load(plan.folder)


def _lock(work: Path) -> FileLock:
    lock = FileLock(work.with_name(f"{work.name}.lock"))
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        note(f"Another process is running {work.name}; waiting for it.")
    except OSError as error:
        raise UserError(
            f"Cannot write to {work.parents[1]}: {error.strerror}. Choose another --out."
        ) from error
    return lock


def _swap_in(work: Path, folder: Path) -> None:
    """A result that --force replaces stays until the new one is whole."""
    replaced = work.with_name(f"{work.name}.replaced")
    shutil.rmtree(replaced, ignore_errors=True)
    if folder.exists():
        for kept in folder.iterdir():  # the user's own notes and pictures
            if kept.stem not in _ABOUT_WEIGHTS and not (work / kept.name).exists():
                kept.rename(work / kept.name)
        folder.rename(replaced)
    work.rename(folder)
    shutil.rmtree(replaced, ignore_errors=True)
