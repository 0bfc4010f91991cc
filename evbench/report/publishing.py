"""Results that leave the machine: checked, and without its paths."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.files import read_text, write_text
from evbench.core.result import PREDICTIONS_FILE, RESULT_FILE, Result
from evbench.report.runs import Run

STUDY_FILES = ("robustness.json", "resolution.json")

# The folders of an absolute path, at the start of a word. URLs and regular expressions do not match.
_FOLDERS = re.compile(
    r"""(?<![^\s'"=,\[(])(?:~?/|[A-Za-z]:[/\\])(?:[\w.@-]+(?:\ (?!-)[\w.@-]+){0,3}[/\\])+""",
)


def without_paths(value: Any) -> Any:
    """A JSON value with every absolute path cut down to its last part."""
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def submit_runs(run_dirs: Sequence[Path], results_dir: Path) -> list[Path]:
    """Copy each run's record into `results_dir`. All are checked before any is copied."""
    planned: dict[Path, str] = {}
    folders = []
    for run_dir in run_dirs:
        result = Result.load(run_dir)
        folders.append(results_dir / result.folder.resolve().name)
        for name, text in _public_files(result).items():
            target = folders[-1] / name
            present = read_text(target) if target.exists() else planned.get(target, text)
            if present.splitlines() != text.splitlines():
                raise UserError(
                    f"{target} is taken by a different result than {run_dir}. "
                    f"Remove {target.parent} to replace it, or rename the run's folder to keep both."
                )
            planned[target] = text
    for target, text in planned.items():
        write_text(target, text)
    return folders


def _public_files(result: Result) -> dict[str, str]:
    """By name, with `result.json` last since it marks a folder as finished."""
    if not result.spec.test:
        raise UserError(
            f"{result.folder} holds validation scores, which are never ranked. Run it without --no-test."
        )
    run = Run.of(result)
    if mismatches := run.mismatches():
        raise UserError(f"{mismatches[0]} Restore the files or rerun with --force.")
    predictions = result.folder / PREDICTIONS_FILE
    for sample in filter(_FOLDERS.match, run.predictions["id"].tolist()):
        raise UserError(f"{predictions} has a path of this machine as an id: {sample}. Use relative ids.")

    values = {
        name: _load_json(result.folder / name) for name in STUDY_FILES if (result.folder / name).exists()
    }
    values[RESULT_FILE] = result.model_dump(mode="json")
    texts = {
        name: json.dumps(without_paths(v), indent=1, ensure_ascii=False) + "\n" for name, v in values.items()
    }
    return {PREDICTIONS_FILE: read_text(predictions), **texts}


def _load_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}. Restore it or remove it.") from error
