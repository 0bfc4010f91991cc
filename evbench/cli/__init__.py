"""The command line: it parses, calls and prints. Each command imports what it needs when it runs."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from evbench.core.errors import UserError

# Command name to the module and function, which share a name.
_COMMANDS = {
    "run": "run",
    "sweep": "sweep",
    "leaderboard": "leaderboard",
    "compare": "compare",
    "submit": "submit",
    "predict": "predict",
    "annotate": "annotate",
    "robustness": "robustness",
    "resolution": "resolution",
    "tsne": "tsne",
    "splits": "splits",
    "score": "score",
    "audit": "audit",
    "prepare": "prepare",
    "cache": "cache",
    "list": "list_names",
    "inspect": "inspect",
    "view": "view",
    "simulate": "simulate",
}


def main(arguments: Sequence[str] | None = None) -> None:
    app = typer.Typer(
        help="Benchmarks for reading faces and gestures from event cameras and RGB.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, module in _COMMANDS.items():
        app.command(name)(getattr(import_module(f"evbench.cli.{module}"), module))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must print even where the terminal cannot spell it
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="evbench")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        sys.exit(2)
