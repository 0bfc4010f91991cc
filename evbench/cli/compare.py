from pathlib import Path
from typing import Annotated

import typer


def compare(
    run_a: Annotated[Path, typer.Argument(help="A run folder.")],
    run_b: Annotated[Path, typer.Argument(help="A run folder with the same test set.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
) -> None:
    """Test whether two runs differ, pairing them subject by subject."""
    from evbench.cli.output import print_json
    from evbench.report.comparison import compare_runs, print_comparison

    (print_json if json else print_comparison)(compare_runs(run_a, run_b))
