"""evbench installed away from its checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "-q", *arguments, "--no-deps", "--no-build-isolation"], check=True
    )


def from_wheel(folder):
    pip("wheel", "--wheel-dir", folder, REPOSITORY)
    return next(folder.glob("*.whl"))


def from_git(folder):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_it_runs_once_installed(tmp_path, source):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path))

    def installed(*line):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)

    assert installed(sys.executable, "-c", "import evbench; print(evbench.__file__)").startswith(str(site))
    result = json.loads(
        installed(site / "bin" / "evbench", "run", "--set=people=4", "--set=epochs=1", "--json")
    )
    assert result["n_test"] == 7
    installed(site / "bin" / "evbench", "leaderboard", "runs")
    assert "toy-faces" in (tmp_path / "runs" / "leaderboard.html").read_text()
