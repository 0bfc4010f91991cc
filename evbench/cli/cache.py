from typing import Annotated

from typer import Argument

from evbench.cli import options
from evbench.cli.output import print_json, size_text
from evbench.core.errors import unknown


def cache(
    action: Annotated[str | None, Argument(metavar="[clear]", help="Delete what is cached.")] = None,
    json: options.JsonOption = False,
) -> None:
    """Show where the cache is and what it holds, or clear it. $EVBENCH_CACHE moves it."""
    from evbench.core.cache_folder import clear, usage
    from evbench.core.files import cache_dir

    if action not in (None, "clear"):
        raise unknown("action", action, ["clear"])
    sizes = usage()
    if action:
        clear()
    if json:
        print_json({"folder": str(cache_dir()), "freed_bytes" if action else "bytes": sizes})
    elif action:
        print(f"Freed {size_text(sum(sizes.values()))} in {cache_dir()}.")
    else:
        print(cache_dir(), *(f"  {part:<10}{size_text(size):>10}" for part, size in sizes.items()), sep="\n")
