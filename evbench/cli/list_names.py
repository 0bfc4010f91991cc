from typing import Annotated

from typer import Argument

from evbench.cli import options
from evbench.cli.output import print_json
from evbench.core.errors import unknown


def list_names(
    kind: Annotated[
        str | None, Argument(help="tasks, datasets, representations, models or protocols.")
    ] = None,
    json: options.JsonOption = False,
) -> None:
    """List the names that the other commands accept."""
    from evbench.core.registry import DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS, TASKS

    registries = {f"{each.kind}s": each for each in (TASKS, DATASETS, REPRESENTATIONS, MODELS, PROTOCOLS)}
    wanted = [name for name in registries if kind is None or kind.lower() in (name, name[:-1])]
    if kind and not wanted:
        raise unknown("kind", kind, registries)
    names = {name: registries[name].names() for name in wanted}
    if json:
        print_json(names)
    else:
        print(*(f"{name}: {', '.join(members)}" for name, members in names.items()), sep="\n")
