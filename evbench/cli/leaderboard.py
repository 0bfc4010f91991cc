from pathlib import Path
from typing import Annotated

import typer

PUBLISHED_RESULTS = Path("leaderboards/results")


def leaderboard(
    results_dir: Annotated[Path, typer.Argument(help="A folder of run folders.")] = PUBLISHED_RESULTS,
    out: Annotated[
        Path | None,
        typer.Option(help="Where the tables go: RESULTS_DIR itself, or leaderboards/ for the default one."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if a metric or table is not up to date.")
    ] = False,
    wandb: Annotated[str | None, typer.Option(metavar="PROJECT", help="Also publish to W&B.")] = None,
) -> None:
    """Rank results, as Markdown, CSV, LaTeX and an HTML page."""
    from evbench.core.errors import UserError
    from evbench.report.leaderboard import check_leaderboard, load_boards, write_boards
    from evbench.report.runs import find_result_files
    from evbench.report.terminal import print_lines
    from evbench.report.words import plural

    if check and wandb:
        raise UserError("--check writes and publishes nothing. Drop --check or --wandb.")
    if not (files := find_result_files(results_dir)):
        raise UserError(
            f"No finished runs under {results_dir}. Pass the folder that holds them, as in: "
            "evbench leaderboard runs"
        )
    published = results_dir.resolve() == PUBLISHED_RESULTS.resolve()
    out = out or (PUBLISHED_RESULTS.parent if published else results_dir)
    if check:
        problems = check_leaderboard(files, out)
        print_lines(
            problems or [f"Metrics and tables match the predictions of {plural(len(files), 'result')}."]
        )
        raise typer.Exit(1 if problems else 0)

    if not (boards := load_boards(files)):
        raise UserError(f"{results_dir} holds only validation scores, never ranked. Run without --no-test.")
    written = write_boards(boards, out)
    print_lines(f"{board.title}: {plural(len(board.rows), 'row')}" for board in boards)
    print_lines(f"Wrote {path}" for path in written)
    if wandb:
        from evbench.report.wandb import publish_boards

        print_lines([f"Published to {publish_boards(boards, wandb)}"])
