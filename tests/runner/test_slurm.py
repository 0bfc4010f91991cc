"""A real Slurm: `with_slurm.sh` beside this file starts one."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.blobs import start, wait_for
from tests.runner.test_interruptions import MODEL, all_predictions


@pytest.mark.slow
@pytest.mark.skipif("SLURM_CONF" not in os.environ, reason="run it through with_slurm.sh")
def test_a_job_array_runs_a_grid_and_requeues_a_preempted_cell(cli, blobs):
    Path("net.py").write_text(MODEL.replace("sleep(3)", "sleep(300)"))
    cells = "model: [net.py:Net, majority]\nepochs: 5\nbatch_size: 4\n"
    Path("grid.yaml").write_text(
        f"dataset: manifest\nroot: blobs\n{cells}slurm: {{partition: main, time: 10}}\n"
    )
    process = start("sweep", "grid.yaml", "--launcher", "slurm", env=os.environ | {"HANG": "1"})
    wait_for(Path("hanging").exists, process)
    Path("hanging").rename("hung")
    (job,) = {file.name.rpartition("_0_log")[0] for file in Path("runs/logs/slurm").glob("*_0_0_log.out")}
    subprocess.run(["scancel", "--signal=USR2", job], check=True)  # what Slurm sends ahead of pre-emption

    out, err = process.communicate(timeout=600)
    assert (process.returncode, "2 cells: 2 done." in out) == (0, True), err
    assert "resuming" in next(Path("runs/logs").glob("*net-py*.log")).read_text()
    assert cli("sweep", "grid.yaml", "--out", "local").code == 0
    assert all_predictions("runs") == all_predictions("local")


def test_without_slurm_the_launcher_says_so(cli, blobs, monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("grid.yaml").write_text("dataset: manifest\nroot: blobs\nslurm: {time: 10}\n")
    assert "finds no sbatch" in cli("sweep", "grid.yaml", "--launcher", "slurm").error
