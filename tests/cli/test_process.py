"""What only a process of its own shows: its output at exit, and its environment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import evbench
from tests.blobs import sets, start

FAILING_MODEL = """
import atexit, sys, torch
class Net(torch.nn.Module):
    def __init__(self, num_classes, input_shape):
        atexit.register(print, "a library's message at exit", file=sys.stderr)
        raise {exception}
"""


def test_run_prints_nothing_after_its_result(blobs, tmp_path):
    process = start("run", *blobs, *sets(epochs=1), cwd=tmp_path)
    stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (0, "")
    assert stdout.splitlines()[-1] == f"Leaderboard: {Path('runs/leaderboard.md')}"


@pytest.mark.parametrize(
    ("exception", "reason"),
    [
        ("ZeroDivisionError('the cause')", "The run raised ZeroDivisionError: the cause"),
        ("SystemExit(0)", "The run called sys.exit(0)"),
    ],
)
def test_sweep_reports_the_exception_and_not_the_last_log_line(cli, exception, reason):
    Path("failing.py").write_text(FAILING_MODEL.format(exception=exception))
    Path("grid.yaml").write_text("dataset: toy-faces\npeople: 4\nmodel: failing.py:Net\n")
    (cell,) = evbench.sweep("grid.yaml")
    assert cell.reason == reason
    (log_path,) = Path("runs/logs").glob("*.log")
    assert ("Traceback" in log_path.read_text()) == ("raised" in reason)
    assert "leaked" not in log_path.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="the output is that of GNU OpenMP")
@pytest.mark.parametrize(("environment", "spin_count"), [({}, 1000), ({"OMP_WAIT_POLICY": "PASSIVE"}, 0)])
def test_openmp_threads_spin_briefly_unless_a_policy_is_set(environment, spin_count):
    inherited = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    process = subprocess.run(
        [sys.executable, "-c", "import evbench, torch"],
        env=inherited | environment | {"OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"GOMP_SPINCOUNT = '{spin_count}'" in process.stderr
