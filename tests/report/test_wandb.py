"""These read what W&B's offline log holds, which is all that a sync would send."""

import json
import socket
import struct
import sys
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from evbench.core.result import Cost, Training
from evbench.report.wandb import publish_run
from tests.report.results import HOSTILE, make_pairs_run, make_run


@pytest.fixture(autouse=True)
def _wandb_folders(tmp_path, monkeypatch):
    wandb.teardown()  # it remembers the folder of an earlier test
    for name in ("DIR", "DATA_DIR", "CACHE_DIR", "CONFIG_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    yield
    wandb.teardown()


def logged(folder):
    """The records of an offline run, from its log in LevelDB's format: 32 KiB blocks of headed chunks."""
    (path,) = folder.glob("*.wandb")
    data, at, chunks = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (room := -at % 32768) and room < 7:
            at += room
        _, size, part = struct.unpack_from("<IHB", data, at)
        chunks, at = chunks + data[at + 7 : at + 7 + size], at + 7 + size
        if part in (1, 4):
            yield Record.FromString(chunks)
            chunks = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def table(folder, name):
    (path,) = folder.glob(f"files/media/table/{name}*.json")
    stored = json.loads(path.read_text("utf-8"))
    return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def test_each_cell_is_its_own_run_with_results_and_nothing_of_the_machine(tmp_path):
    history = [{"epoch": 1, "train_loss": 2.0}, {"epoch": 2, "train_loss": 1.5}]
    training = [Training(fold=fold, epoch=2, history=history) for fold in (0, 1)]
    for seed in (0, 1):
        result = make_run(tmp_path, "/home/someone/net.py:Net", spec={"seed": seed}, training=training)
        publish_run(result, "faces", group="grid")
    publish_run(result, "faces", group="grid")  # as a resumed sweep does

    folders = sorted(tmp_path.glob("wandb/offline-run-*"))
    runs = [next(record.run for record in logged(folder) if record.HasField("run")) for folder in folders]
    assert sorted(values(run.config.update)["seed"] for run in runs) == [0, 1]
    assert {(run.project, run.run_group) for run in runs} == {("faces", "grid")}

    records = list(logged(folders[0]))
    steps = [values(record.history.item) for record in records if record.HasField("history")]
    assert [(step["epoch"], step["fold-1/train_loss"]) for step in steps[:2]] == [(1, 2.0), (2, 1.5)]
    assert values(item for record in records for item in record.summary.update)["test/accuracy"] == 78 / 126
    cells = table(folders[0], "confusion")
    assert sum(cell["nPredictions"] for cell in cells if cell["Actual"] == cell["Predicted"]) == 78

    assert [path.suffixes[-2:] for path in folders[0].glob("files/**/*.*")] == [[".table", ".json"]]
    assert not {"stats", "output", "output_raw"} & {record.WhichOneof("record_type") for record in records}
    sent = "".join(
        str(record) for record in records if not record.HasField("artifact")
    )  # it names its upload
    for private in ("/home/someone", str(tmp_path), sys.prefix, str(Path.cwd()), f'"{socket.gethostname()}"'):
        assert private not in sent


def test_a_verification_run_has_its_roc_curve(tmp_path):
    publish_run(make_pairs_run(tmp_path), "faces")
    (folder,) = tmp_path.glob("wandb/offline-run-*")
    curve = [(row["false_accept_rate"], row["true_accept_rate"]) for row in table(folder, "roc")]
    assert (curve[0], curve[16], curve[-1]) == ((0.01, 0.51), (0.1, 0.6), (1, 1))


def test_a_leaderboard_becomes_tables_and_charts(cli, tmp_path):
    make_run(Path("runs"), HOSTILE[0], (21, 0), cost=Cost(parameters=5))
    make_run(Path("runs"), "other", (21, 21))
    assert "(offline)" in cli("leaderboard", "runs", "--wandb", "faces").out
    (folder,) = tmp_path.glob("wandb/offline-run-*")
    ranked = [(row["model"], row["accuracy"]) for row in table(folder, "board-1/table")]
    assert ranked == [("other", 1), (HOSTILE[0], 0.5)]
    assert [row["accuracy"] for row in table(folder, "board-1/ranking")] == [1, 0.5]
    assert [row["parameters"] for row in table(folder, "board-1/cost")] == [5]


def test_a_failure_is_a_clear_error_after_the_tables_are_written(cli):
    make_run(Path("runs"))
    assert "Cannot publish to the W&B project 'a#b'" in cli("leaderboard", "runs", "--wandb", "a#b").error
    assert Path("runs/leaderboard.html").exists()
