"""A folder of results in, leaderboards out. The same results always give the same bytes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evbench.core.errors import UserError
from evbench.core.files import read_text, write_text
from evbench.core.progress import note
from evbench.core.result import Result
from evbench.report import formats, page
from evbench.report.boards import Board, BoardKey, build_board, grouped
from evbench.report.runs import Run, find_result_files

RENDERERS: dict[str, Callable[[Sequence[Board]], str]] = {
    "md": formats.markdown,
    "csv": formats.csv_table,
    "tex": formats.latex,
    "html": page.html,
}
FORMATS = tuple(RENDERERS)


def write_leaderboard(results_dir: Path, out_dir: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    """Write `leaderboard.<format>` for each format. A damaged result is named and left out."""
    while True:
        files = find_result_files(results_dir)
        written = write_boards(load_boards(files, strict=False), out_dir, formats)
        # A run that finished meanwhile may have written newer tables, which ours have just replaced.
        if find_result_files(results_dir) == files:
            return written


def load_boards(files: Sequence[Path], strict: bool = True) -> list[Board]:
    # Predictions that were edited after their fingerprint was taken must not rank with the others.
    by_board = _runs_by_board(files, strict)
    return [build_board(same) for runs in by_board for same in grouped(runs, lambda run: run.test_set)]


def write_boards(boards: Sequence[Board], out_dir: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    texts = _render(boards, out_dir, formats)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def check_leaderboard(files: Sequence[Path], out_dir: Path) -> list[str]:
    """How the stored metrics and tables differ from what the predictions give. Nothing is written."""
    problems, intact = [], []
    for file in files:
        try:
            problems += Run.of(Result.load(file)).mismatches()
            intact.append(file)
        except UserError as error:
            problems.append(str(error))
    for path, text in _render(load_boards(intact), out_dir, FORMATS).items():
        if not path.is_file():
            problems.append(f"{path} is missing. Run the command without --check to write it.")
        elif read_text(path).splitlines() != text.splitlines():  # git may have changed the line ends
            problems.append(f"{path} is out of date. Run the command without --check to rewrite it.")
    return problems


def _render(boards: Sequence[Board], out_dir: Path, formats: Sequence[str]) -> dict[Path, str]:
    return {out_dir / f"leaderboard.{name}": RENDERERS[name](boards) for name in formats}


def _runs_by_board(files: Sequence[Path], strict: bool) -> Iterator[list[Run]]:
    """The ranked runs, each once. Only one board's predictions are in memory at a time."""
    results = []
    for file in files:
        with _damage(strict):
            results.append(Result.load(file))
    ranked = sorted((result for result in results if result.spec.test), key=BoardKey.of)
    for board in grouped(ranked, BoardKey.of):
        runs: dict[str, Run] = {}
        for result in board:
            with _damage(strict):
                runs[result.run_id] = runs.get(result.run_id) or Run.of(result)
        yield list(runs.values())


@contextmanager
def _damage(strict: bool) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if strict:
            raise
        note(f"Left off the leaderboard: {error}")
