"""Filling a run's folder: a checkpoint for each fold, then predictions, cost and the result."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from evbench import tasks
from evbench.baselines.base import Baseline
from evbench.core.files import write_bytes
from evbench.core.progress import note
from evbench.core.result import CODE_FOLDER, PREDICTIONS_FILE, RESULT_FILE, Cost, Result
from evbench.data.inputs import Inputs
from evbench.nn.cost import count_cost, measure_latency_ms
from evbench.protocols.splits import Fold, Rows
from evbench.report.words import marked
from evbench.runner import describe
from evbench.runner.checkpoint import Checkpoint, checkpoint_path
from evbench.runner.commands import run_command
from evbench.runner.devices import Devices
from evbench.runner.evaluation import batches, evaluation_of
from evbench.runner.plan import Plan
from evbench.runner.planning import Opened, make_plan
from evbench.runner.training import train_fold
from evbench.runner.transfer import check_target, starting_point
from evbench.runner.worker import train_in_processes

_COST_SAMPLES = 8
_REFITTED = "The scored weights were trained on the validation samples too, and are those of the last epoch."


def check(plan: Plan) -> None:
    """Refuse now what would otherwise fail after some training."""
    Devices.parse(plan.job.devices)
    check_target(plan)
    evaluation_of(plan).check()
    for fold in () if plan.stage else plan.folds:  # a stage is not trained yet
        starting_point(plan, fold)


def assemble(plan: Plan, work: Path, preparing_s: float) -> None:
    devices, task = Devices.parse(plan.job.devices), tasks.get(plan.spec.task)
    evaluation = evaluation_of(plan)
    tables, training, training_s, scoring_s, cost, pretraining = [], [], 0.0, 0.0, Cost(), None
    opened: Opened = {}
    for fold in plan.folds:
        chosen, winner = _winner(plan, fold, opened)
        checkpoint = _checkpoint(winner, fold, work, len(devices.indices), plan)
        started = time.monotonic()
        baseline = checkpoint.restore(winner.model).to(devices.first)
        inputs = winner.inputs_of(winner.target if winner.target and plan.spec.test else winner.setup)
        tables.append(evaluation.predictions(fold, baseline, inputs))
        if fold is plan.folds[0]:
            rows = (
                fold.train if plan.target else plan.scored_rows(fold)
            )  # samples of the shape it was built for
            cost = _cost(baseline, winner.inputs, rows, devices)
            pretraining = checkpoint.pretraining
        training.append(checkpoint.training.model_copy(update={"chosen": chosen}))
        training_s, scoring_s = training_s + checkpoint.seconds, scoring_s + time.monotonic() - started

    task.write(work / PREDICTIONS_FILE, describe.pooled(tables))
    predictions = task.read(work / PREDICTIONS_FILE)  # metrics come from the file, as anyone's would
    scores = task.score(predictions)
    data = describe.data_info(
        plan.scored,
        predictions,
        None if plan.scored is plan.setup else plan.setup,
        [*evaluation.notes(), *baseline.caveats, *[_REFITTED] * plan.spec.refit],
    )
    if plan.trials:
        data = describe.tuned(
            data, [trial.target or trial.setup for trial in plan.candidates], plan.spec.tune
        )
    title = marked(f"{plan.spec.model} on {data.name}", data.kind)
    evaluation.draw(work, predictions, title)
    if code := plan.model.code:
        for file in code.files:
            write_bytes(work / CODE_FOLDER / file.relative_to(code.folder), file.read_bytes())
    timings_s = {"prepare": preparing_s, "train": training_s, "score": scoring_s}
    Result(
        run_id=plan.run_id,
        setup_id=plan.setup_id,
        training_id=plan.training_id,
        spec=plan.spec,
        data=data,
        n_test=len(predictions),
        metrics=scores.metrics,
        omitted=scores.omitted,
        training=training,
        trials=len(plan.trials) or 1,
        pretraining=pretraining,
        cost=cost,
        command=run_command(plan),
        versions=describe.versions("torch", "lightning", "numpy", "numba"),
        hardware=devices.description,
        timings_s={step: round(seconds, 2) for step, seconds in timings_s.items()},
    ).save(work)


def _winner(plan: Plan, fold: Fold, opened: Opened) -> tuple[dict[str, Any], Plan]:
    """Each fold chooses for itself: one fold's validation people are another's test people."""

    def validation(trial: tuple[dict[str, Any], Plan]) -> float:
        (training,) = (each for each in Result.load(trial[1].folder).training if each.fold == fold.number)
        return training.validation or 0.0

    chosen, winner = max(plan.trials, key=validation, default=({}, plan))
    if chosen and plan.spec.refit:  # a trial holds the validation samples out, so it is planned again
        winner = make_plan(winner.job.changed({"test": True}), opened)
    return chosen, winner


def _checkpoint(winner: Plan, fold: Fold, work: Path, processes: int, plan: Plan) -> Checkpoint:
    """The fold's weights: from before an interruption, from a run that trained alike, or trained now."""
    path = checkpoint_path(work, fold.number)
    if not path.exists():
        twins = () if plan.job.force and winner is plan else _twins(winner)
        if found := next(
            (each for twin in twins if (each := checkpoint_path(twin, fold.number)).exists()), None
        ):
            if winner is plan and fold is plan.folds[0]:
                note(f"Reusing the weights of {found.parent}, which was trained alike.")
            write_bytes(path, found.read_bytes())
        elif processes > 1 and winner.spec.epochs:
            train_in_processes(winner.job, fold.number, work)
        else:
            train_fold(winner, fold, work)
    return Checkpoint.load(path)


def _twins(plan: Plan) -> Iterator[Path]:
    """Finished runs with the same training, such as this one's --no-test."""
    for file in sorted(plan.job.out.glob(f"*/{RESULT_FILE}")):
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(file.read_bytes()).get("training_id") == plan.training_id:
                yield file.parent


def _cost(baseline: Baseline, inputs: Inputs, rows: Rows, devices: Devices) -> Cost:
    """Over a few evenly spread samples, one at a time."""
    samples = list(batches(baseline, inputs, rows[:: math.ceil(len(rows) / _COST_SAMPLES)], 1))
    calls = [partial(baseline, sample) for sample in samples]
    name = next(iter(samples[0].lengths), None)
    steps = round(fmean(int(sample.lengths[name][0]) for sample in samples)) if name else None
    counted = count_cost(baseline, calls, steps)
    timed = {"latency_ms": measure_latency_ms(baseline, calls), "hardware": devices.description}
    return counted.model_copy(update=timed | {"uncounted": [*counted.uncounted, *baseline.uncounted]})
