from typing import Annotated

from typer import Option

from evbench.cli import options
from evbench.core.errors import UserError


def prepare(
    task: options.TaskOption = None,
    dataset: options.OptionalDataset = None,
    root: options.RootOption = None,
    model: options.ModelOption = None,
    representation: options.RepresentationOption = None,
    protocol: options.ProtocolOption = None,
    settings: options.SetOption = None,
    no_test: Annotated[bool, Option("--no-test", help="Leave the test samples unread.")] = False,
) -> None:
    """Fill the cache for a run, without training."""
    from evbench.runner import cell
    from evbench.runner.job import Job
    from evbench.runner.planning import make_plan

    names = {"task": task, "dataset": dataset, "model": model, "representation": representation}
    given = options.parse_settings(settings, **names, protocol=protocol, test=False if no_test else None)
    plan = make_plan(Job(settings=given, root=root))
    if plan.spec.representation is None:
        raise UserError(f"{plan.spec.model} is fed no input, so there is nothing to prepare.")
    made = cell.prepare(plan)
    what = f"{plan.setup.data.index.name} as {plan.spec.representation}"
    print(f"Prepared {made} samples of {what}." if made else f"The cache already holds {what}.")
