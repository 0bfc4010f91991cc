"""Kills, full disks and rivals, met by real processes."""

import errno
import os
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.blobs import EXAMPLE, predictions, sets, start, wait_for

# Dropout, augmentation and shuffling all draw random numbers. With HANG set, it stalls in its third epoch.
MODEL = """
import os, pathlib, time, torch

class Net(torch.nn.Module):
    def __init__(self, num_classes, input_shape):
        super().__init__()
        self.layer, self.steps = torch.nn.Linear(input_shape[-1], num_classes), 0

    def forward(self, clips):
        self.steps += self.training
        if self.steps == 8 and os.environ.get("HANG") and not os.path.exists("hung"):
            pathlib.Path("hanging").touch()
            time.sleep(3)
        return self.layer(torch.nn.functional.dropout(clips.mean((1, 2, 3)), 0.5, self.training))
"""


def all_predictions(out):
    return {file.parent.name: file.read_bytes() for file in Path(out).glob("*/predictions.csv")}


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_a_stopped_run_resumes_to_the_same_predictions(cli, blobs, stop, code):
    Path("net.py").write_text(MODEL)
    run = (
        "run",
        *blobs,
        "--model",
        "net.py:Net",
        "--devices",
        "cpu",
        *sets(epochs=5, batch_size=4, augment__shift=0.2),
    )
    process = start(*run, env=os.environ | {"HANG": "1"})
    wait_for(Path("hanging").exists, process)
    process.send_signal(stop)
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (code, False)
    assert not all_predictions("runs")

    resumed, calm = cli(*run, "--json"), cli(*run, "--out", "calm", "--json").json
    assert "resuming" in resumed.err
    assert all_predictions("runs") == all_predictions("calm")
    assert resumed.json["training"] == calm["training"]


def test_a_full_disk_is_named_and_loses_no_finished_fold(cli, blobs, monkeypatch):
    run = ("run", *blobs, "--protocol", "loso", "--model", "event-rate", *sets(epochs=1))
    write = Path.write_bytes

    def until_full(path, data):
        if (path.parent / "fold-1.ckpt").exists():
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        assert "No space left on device. Free some space" in cli(*run).error
    kept = {file.name: file.stat().st_ino for file in Path("runs").rglob("*.ckpt")}
    assert sorted(kept) == ["fold-0.ckpt", "fold-1.ckpt"]
    folder = Path(cli(*run, "--json").json["folder"])
    assert kept == {name: (folder / name).stat().st_ino for name in kept}


def test_two_processes_train_together_and_score_each_id_once(cli, blobs):
    manifest = blobs[-1] / "manifest.csv"
    table = pd.read_csv(manifest).query("id not in ['s0_0', 's2_0', 's3_0']")  # no split divides by two
    table.to_csv(manifest, index=False)
    recipe = sets(epochs=8, batch_size=4, lr=0.01)
    result = cli("run", *blobs, "--model", EXAMPLE, *recipe, "--devices", 2, "--json").json
    assert predictions(result)["id"].tolist() == sorted(table.query("split == 'test'")["id"])
    assert result["metrics"]["accuracy"]["value"] == 1


@pytest.mark.slow
def test_twelve_cells_survive_kills_and_a_rival_sweep(cli, blobs, tmp_path, monkeypatch):
    axes = (
        "model: [c3d, event-rate]\nrepresentation: [tbr, counts, voxel]\nseed: [0, 1]\naugment.shift: 0.1\n"
    )
    Path("grid.yaml").write_text(f"dataset: manifest\nroot: blobs\nepochs: 30\n{axes}")
    sweep = ("sweep", "grid.yaml", "--jobs", 2, "--out")

    def use_cache(name):
        monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / name))

    use_cache("calm-cache")
    assert "12 done" in cli(*sweep, "calm").out

    use_cache("killed-cache")
    moments = [
        "killed-cache/*/inputs/*/.lock",
        "killed/.unfinished/*/resume-0.ckpt",
        "killed/.unfinished/*/fold-0.ckpt",
    ]
    moments += [
        "killed/.unfinished/*/predictions.csv",
        "killed/*voxel*/result.json",
        "killed/.unfinished/*event-rate*/resume*",
    ]
    for moment in moments:
        process = start(*sweep, "killed")
        wait_for(lambda: any(Path().glob(moment)), process, 600)  # noqa: B023
        time.sleep(0.1 * ("resume" in moment))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert cli(*sweep, "killed").code == 0
    assert all_predictions("killed") == all_predictions("calm")

    use_cache("shared-cache")
    rivals = [start(*sweep, "shared") for _ in range(2)]
    assert [(rival.communicate(), rival.returncode)[1] for rival in rivals] == [0, 0]
    assert all_predictions("shared") == all_predictions("calm")
    assert cli("leaderboard", "shared", "--check").code == 0
