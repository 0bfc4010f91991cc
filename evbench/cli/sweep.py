from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evbench.cli import options
from evbench.cli.output import size_text


def sweep(
    grid: Annotated[Path, Argument(help="A YAML grid, such as those in benchmarks/.")],
    out: options.OutOption = Path("runs"),
    jobs: Annotated[
        int | None, Option(min=1, help="Cells at a time. Default: one per GPU or 8 cores.")
    ] = None,
    gpus: Annotated[str | None, Option(help="Such as 0,1. Default: all.")] = None,
    launcher: Annotated[str, Option(help="local or slurm.")] = "local",
    dry_run: Annotated[bool, Option("--dry-run", help="List the cells and the disk needed.")] = False,
    wandb: options.WandbOption = None,
) -> None:
    """Run every cell of a grid that is not finished, then write the leaderboards."""
    from evbench.report.leaderboard import write_leaderboard
    from evbench.report.terminal import print_lines
    from evbench.report.words import plural
    from evbench.runner import sweep as sweeping
    from evbench.runner.cells import disk_needed

    cells = sweeping.sweep(grid, out, jobs=jobs, gpus=gpus, launcher=launcher, dry_run=dry_run, wandb=wandb)
    if dry_run:
        print_lines(f"{cell.state}: {cell.label}" + f" ({cell.reason})" * bool(cell.reason) for cell in cells)
        size, complete = disk_needed(cells)
        more = "" if complete else " plus the inputs that networks make"
        print(f"Disk needed for the cache: {size_text(size)}{more}, and a checkpoint for each fold.")
    counts = Counter(cell.state for cell in cells)
    print(
        f"{plural(len(cells), 'cell')}: {', '.join(f'{count} {state}' for state, count in counts.items())}."
    )
    if not dry_run and any(cell.result and cell.result.spec.test for cell in cells):
        print_lines(f"Leaderboard: {path}" for path in write_leaderboard(out, out))
    if counts["failed"]:
        if not dry_run:
            print(f"The logs are in {out / 'logs'}. The same command tries the failed cells again.")
        raise Exit(1)
