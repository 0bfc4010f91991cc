"""The Python interface. Its arguments are the command line's flags."""

from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.result import Result
from evbench.core.settings import flatten
from evbench.runner.cell import execute
from evbench.runner.commands import repeated
from evbench.runner.job import Job
from evbench.runner.planning import make_plan

Place = str | Path


def run(
    task: str | None = None,
    dataset: str | None = None,
    *,
    root: Place | None = None,
    model: Place | type | None = None,
    representation: str | None = None,
    protocol: str | None = None,
    seed: int | None = None,
    init: Place | None = None,
    test_dataset: str | None = None,
    test_root: Place | None = None,
    no_test: bool = False,
    devices: str | int = "auto",
    from_result: Place | None = None,
    force: bool = False,
    out: Place = "runs",
    wandb: str | None = None,
    **settings: Any,
) -> Result:
    """Train and score one model, or return the finished result of the same run.

    Other keywords are what `--set` takes: `epochs=10`, `augment={"flip": True}`, or any of them by its
    full key in `set={"model.widths": [8, 16]}`.
    """
    names = {"task": task, "dataset": dataset, "model": _model_name(model), "representation": representation}
    names |= {"protocol": protocol, "test_dataset": test_dataset}
    flags = {**names, "seed": seed, "test": False if no_test else None}
    given = flatten(settings) | {key: value for key, value in flags.items() if value is not None}
    places = {"root": root, "test_root": test_root, "init": init, "out": out}
    job = Job.parse(
        {name: Path(place).expanduser() for name, place in places.items() if place is not None}
        | {"settings": given, "devices": str(devices), "force": force, "wandb": wandb}
    )
    return execute(repeated(Result.load(Path(from_result)), job) if from_result else make_plan(job))


def _model_name(model: Place | type | None) -> Any:
    if not isinstance(model, type):
        return str(model) if isinstance(model, Path) else model
    if model.__module__ == "__main__" or "<locals>" in model.__qualname__:
        raise UserError(
            f"Put {model.__name__} at the top level of a file of its own, and import it from there: "
            "a run keeps and fingerprints its model's code."
        )
    return f"{model.__module__}:{model.__name__}"
