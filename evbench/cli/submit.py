from pathlib import Path
from typing import Annotated

import typer

from evbench.cli.leaderboard import PUBLISHED_RESULTS


def submit(run_dirs: Annotated[list[Path], typer.Argument(help="Finished run folders.")]) -> None:
    """Check runs and copy their results, without checkpoints, into leaderboards/results."""
    from evbench.report.publishing import submit_runs
    from evbench.report.terminal import print_lines

    print_lines(f"Submitted {folder}" for folder in submit_runs(run_dirs, PUBLISHED_RESULTS))
    print_lines(["Update the tables with: evbench leaderboard"])
