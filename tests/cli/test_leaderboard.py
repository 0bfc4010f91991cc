import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.results import make_run
from tests.report.showcase import make_showcase

RESULTS = Path("leaderboards/results")
TABLES = ["leaderboard.csv", "leaderboard.html", "leaderboard.md", "leaderboard.tex"]


def tables_in(folder):
    return sorted(path.name for path in Path(folder).glob("leaderboard.*"))


def test_where_the_tables_go(cli):
    make_run(RESULTS)
    make_run(Path("runs"))
    assert [cli("leaderboard", *more).code for more in ([], ["runs"], ["runs", "--out", "site"])] == [0, 0, 0]
    assert [tables_in(folder) for folder in ("leaderboards", "runs", "site", RESULTS)] == [*[TABLES] * 3, []]


def test_check_passes_elsewhere_without_torch_or_wandb(cli, tmp_path):
    make_showcase(RESULTS)
    cli("leaderboard")
    shutil.move("leaderboards", tmp_path / "clone" / "leaderboards")
    for number, folder in enumerate(sorted((tmp_path / "clone" / RESULTS).iterdir())):
        folder.rename(folder.with_name(f"renamed-{9 - number}"))
    script = "import sys; sys.modules.update(torch=None, wandb=None); from evbench.cli import main; main()"
    command = [sys.executable, "-c", script, "leaderboard", "--check"]
    done = subprocess.run(command, cwd="clone", env=os.environ | {"PYTHONHASHSEED": "1"}, capture_output=True)
    assert (done.returncode, b"9 results" in done.stdout) == (0, True), done


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("results/*/result.json", '"value": 0.61', '"value": 0.91', "has accuracy 0.919048"),
        ("results/*/result.json", '"auc"', '"extra"', "has auc none"),
        ("results/*/result.json", '"data"', "data", "not an evbench result"),
        ("results/*/predictions.csv", "clip0,Anger,Anger", "clip0,Anger,Fear", "predictions give 0.611111"),
        *((table, "c3d", "c4d", f"{table} is out of date") for table in TABLES),
    ],
)
def test_check_fails_on_any_difference_and_writes_nothing(cli, file, old, new, message):
    make_run(RESULTS)
    cli("leaderboard")
    (path,) = Path("leaderboards").glob(file)
    path.write_text(edited := path.read_text("utf-8").replace(old, new, 1), "utf-8")
    outcome = cli("leaderboard", "--check")
    assert (outcome.code, message in outcome.out, path.read_text("utf-8")) == (1, True, edited), outcome.out


def test_refusals_name_the_cause(cli):
    assert "No finished runs under leaderboards" in cli("leaderboard").error
    make_run(RESULTS, spec={"test": False})
    assert "only validation scores" in cli("leaderboard").error
    assert "leaderboard.md is missing" in cli("leaderboard", "--check").out
    assert "Drop --check or --wandb" in cli("leaderboard", "--check", "--wandb", "project").error
    (make_run(RESULTS).folder / "predictions.csv").unlink()
    assert "predictions.csv" in cli("leaderboard").error
    assert tables_in("leaderboards") == []
