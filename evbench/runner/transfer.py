"""Weights that come from other data: starting from them, testing them, and refusing leaks either way."""

import numpy as np
import xxhash
from numpy.typing import NDArray
from torch import Tensor

from evbench.baselines.base import Baseline
from evbench.baselines.card import CLASS_TASKS
from evbench.core.errors import Incompatible, UserError, some
from evbench.core.progress import note
from evbench.core.result import Result
from evbench.core.settings import to_text
from evbench.data.samples import OpenDataset
from evbench.protocols.splits import Fold, Rows
from evbench.runner.checkpoint import Checkpoint, load_checkpoints
from evbench.runner.plan import Plan


def marks(data: OpenDataset, rows: Rows) -> NDArray[np.int64]:
    """Hashes of the recordings and the people in `rows`."""
    table = data.table.iloc[rows]
    names = table["content"].unique().tolist()
    if "subject" in table:
        names += [f"{data.index.name}/{subject}" for subject in table["subject"].unique()]
    return np.unique(np.array([xxhash.xxh3_64_intdigest(name.encode()) >> 1 for name in names], np.int64))


def starting_point(plan: Plan, fold: Fold) -> Checkpoint | None:
    """The first checkpoint of `--init` that has met nothing that this fold holds out."""
    if plan.init is None:
        return None
    data = plan.setup.data
    held_out = (
        marks(plan.target.data, np.arange(len(plan.target.data.table)))
        if plan.target
        else marks(data, fold.test)
    )
    held_out = np.setdiff1d(held_out, marks(data, fold.known))
    validates = plan.spec.epochs or not plan.spec.test
    validation = plan.as_trained(fold).validation if validates else fold.validation[:0]
    validating = np.setdiff1d(marks(data, validation), marks(data, fold.train))
    use = "tests"
    for checkpoint in load_checkpoints(Result.load(plan.init).folder):
        if not np.isin(held_out, checkpoint.seen).any():
            if not np.isin(validating, checkpoint.trained_on).any():
                return checkpoint
            use = "validates"
    raise UserError(
        f"--init {plan.init} was trained on people or recordings that fold {fold.number} {use} on, which "
        "would leak. Start from a run on other data, or on the same protocol and split_seed without refit."
    )


def start_from(baseline: Baseline, start: Checkpoint, plan: Plan, fold: Fold) -> None:
    """Load every tensor that fits. What does not, such as the head's rows for new classes, starts afresh."""
    own = baseline.state_dict()
    fitting = {
        name: value for name, value in start.weights.items() if name in own and own[name].shape == value.shape
    }
    fresh = sorted(own.keys() - fitting.keys())
    if start.problem.classes != baseline.problem.classes:
        head = _head_by_name(own, baseline.problem.classes, start)
        fitting, fresh = fitting | head, [name for name in fresh if name not in head]
    if len(fresh) * 2 > len(own):
        raise UserError(
            f"Most weights of --init {plan.init} ({start.spec.model}) do not fit {plan.spec.model}. "
            "Use the same model and options."
        )
    needs_head = plan.spec.task in CLASS_TASKS and not plan.spec.epochs
    if needs_head and (fresh or start.problem.classes != baseline.problem.classes):
        raise UserError(
            f"--init {plan.init} has other classes or input sizes, so it cannot be scored with epochs=0. "
            "Train for some epochs, or rerun it with --from and --test-dataset."
        )
    unlike = [
        f"model.{key}={to_text(start.model_options.get(key))}"
        for key in baseline.bound_options
        if start.model_options.get(key) != plan.model.settings.get(key)
    ]
    if unlike and not plan.spec.epochs:
        raise UserError(
            f"The weights of --init {plan.init} expect {', '.join(unlike)} (null is unset). Set the same, "
            "or train for some epochs."
        )
    if fresh and fold.number == plan.folds[0].number:
        note(f"--init has no weights of the same shape for these, which start afresh: {some(fresh)}.")
    baseline.load_state_dict(fitting, strict=False)
    assert plan.init is not None
    earlier = Result.load(plan.init).data
    baseline.pretraining = ", then ".join(
        filter(None, [start.pretraining, earlier.trained_on or earlier.name])
    )


def _head_by_name(own: dict[str, Tensor], classes: tuple[str, ...], start: Checkpoint) -> dict[str, Tensor]:
    """The last layer, with the earlier weights for each class that both datasets name."""
    earlier = {name.casefold(): row for row, name in enumerate(start.problem.classes)}
    shared = {row: earlier[name.casefold()] for row, name in enumerate(classes) if name.casefold() in earlier}
    head = {}
    for name, value in own.items():
        old = start.weights.get(name)
        if (
            old is not None
            and value.shape[:1] == (len(classes),)
            and old.shape == (len(earlier), *value.shape[1:])
        ):
            head[name] = value.clone()
            head[name][list(shared)] = old[list(shared.values())]
    return dict(list(head.items())[-2:])  # its weight and bias; an earlier layer may be as wide by chance


def check_target(plan: Plan) -> None:
    """Refuse a test dataset that shares no class with the training data, or shares people or files."""
    if plan.target is None:
        return
    source, target, (fold,) = plan.setup.data, plan.target.data, plan.folds
    own, other = ({name.casefold() for name in data.index.classes} for data in (source, target))
    if plan.spec.task in CLASS_TASKS and not own & other:
        raise Incompatible(
            f"{source.index.name} ({some(source.index.classes)}) and {target.index.name} "
            f"({some(target.index.classes)}) share no class name. Rename the labels, or use --init."
        )
    tested = np.concatenate([part.test for part in plan.target.folds])
    if np.isin(marks(target, tested), marks(source, fold.known)).any():
        raise UserError(
            f"The test dataset {target.index.name} shares people or files with the training data, which "
            "would leak. Remove them; if two datasets only share a name, give each its own in dataset.yaml."
        )
