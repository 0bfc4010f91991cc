import json
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import evbench
from evbench.runner.checkpoint import load_checkpoints
from tests.blobs import EXAMPLE, blob, predictions, sets, write_blobs
from tests.datasets import nefer_layout

QUICK = sets(epochs=8, lr=3e-3)


def test_a_run_leaves_a_whole_result_and_is_reused(cli, blobs, tmp_path):
    first = cli("run", *blobs, *QUICK)
    assert (first.code, first.err) == (0, "")
    assert "blobs (synthetic); 12 test samples of 2 subjects" in first.out
    assert "c3d" in (tmp_path / "runs" / "leaderboard.md").read_text()

    second = cli("run", *blobs, *QUICK, "--json")
    result = second.json
    assert "Reusing the finished result" in second.err
    assert result["metrics"]["accuracy"]["value"] == 1
    assert sorted(predictions(result)["id"]) == [f"s{s}_{k}" for s in (3, 4) for k in range(6)]
    folder = Path(result["folder"])
    assert {file.name for file in folder.iterdir()} == {
        "result.json",
        "predictions.csv",
        "confusion.png",
        "fold-0.ckpt",
    }
    assert str(tmp_path) not in (folder / "result.json").read_text()

    (training,) = result["training"]
    best = max(training["history"], key=lambda epoch: (epoch["val_accuracy"], -epoch["val_loss"]))
    assert (training["epoch"], len(training["history"])) == (best["epoch"], 8)


def test_flags_python_the_stored_command_and_from_all_mean_one_run(cli, blobs, tmp_path):
    result = cli("run", *blobs, "--model", "Event-Rate", *sets(epochs=2, augment__flip="yes"), "--json").json
    again = evbench.run(
        dataset="manifest", root=blobs[-1], model="event-rate", epochs=2, augment={"flip": True}
    )
    assert (again.run_id, again.reused) == (result["run_id"], True)
    words = [blobs[-1] if word == "$ROOT" else word for word in shlex.split(result["command"])[1:]]
    assert cli(*words, "--json").json["reused"]
    assert cli("run", "--from", Path(result["folder"], "result.json"), "--root", blobs[-1], "--json").json[
        "reused"
    ]
    assert (
        cli("run", "--from", result["folder"], "--root", blobs[-1], "--seed", 1, "--json").json["setup_id"]
        == result["setup_id"]
    )


def test_reusing_a_run_and_listing_import_no_torch(cli, blobs):
    assert cli("run", *blobs, *sets(epochs=1)).code == 0
    script = """
import contextlib, sys
from evbench.cli import main
board = ["leaderboard", "runs"]
for arguments in ["--help"], ["list"], sys.argv[1:], board, [*board, "--check"]:
    with contextlib.suppress(SystemExit):
        main(arguments)
print(sorted({"torch", "numba"} & set(sys.modules)))"""
    line = [sys.executable, "-c", script, "run", *map(str, blobs), *sets(epochs=1)]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Reusing" in done.stderr
    assert done.stdout.endswith("[]\n")


def test_subjects_without_a_split_get_five_pooled_folds(cli, tmp_path):
    write_blobs(tmp_path / "data", [None] * 6)
    result = cli(
        "run", "--dataset", "manifest", "--root", "data", "--model", "event-rate", *sets(epochs=3), "--json"
    ).json
    table = predictions(result)
    assert (result["spec"]["protocol"], result["n_test"], table["fold"].nunique()) == ("subject-kfold", 36, 5)
    assert table.groupby("subject")["fold"].nunique().max() == 1
    assert result["metrics"]["accuracy"]["value"] == pytest.approx(
        accuracy_score(table["label"], table["prediction"])
    )
    assert result["metrics"]["macro_f1"]["value"] == pytest.approx(
        f1_score(table["label"], table["prediction"], average="macro")
    )


def test_majority_answers_with_the_commonest_training_class(cli, blobs):
    manifest = blobs[-1] / "manifest.csv"
    manifest.write_text("".join(line for line in manifest.open() if not line.startswith("s0_0")))
    assert set(predictions(cli("run", *blobs, "--model", "majority", "--json").json)["prediction"]) == {
        "right"
    }


def test_no_test_never_reads_a_test_file(cli, blobs):
    (blobs[-1] / "s3_0.npy").write_bytes(b"damaged")
    result = cli("run", *blobs, *sets(epochs=1), "--no-test", "--json").json
    assert set(predictions(result)["subject"]) == {"s2"}
    assert not Path("runs/leaderboard.md").exists()
    assert "s3_0.npy" in cli("run", *blobs, *sets(epochs=1)).error


def test_testing_after_no_test_trains_nothing_and_force_trains_alike(cli, blobs):
    cli("run", *blobs, *sets(epochs=2), "--no-test")
    tested = cli("run", *blobs, *sets(epochs=2), "--json")
    assert "Reusing the weights" in tested.err
    before, notes = predictions(tested.json), Path(tested.json["folder"], "notes.txt")
    notes.write_text("mine")
    forced = cli("run", *blobs, *sets(epochs=2), "--force", "--json")
    assert "Reusing" not in forced.err
    assert predictions(forced.json).equals(before)
    assert notes.read_text() == "mine"


def test_tuning_tests_only_the_winner(cli, blobs):
    result = cli(
        "run", *blobs, "--model", EXAMPLE, *sets(epochs=6, batch_size=4, tune__lr="[1e-12, 0.01]"), "--json"
    ).json
    assert (result["trials"], result["training"][0]["chosen"]) == (2, {"lr": 0.01})
    stored = [json.loads(file.read_text()) for file in Path("runs").glob("*/result.json")]
    assert sorted(each["spec"]["test"] for each in stored) == [False, False, True]
    assert cli("run", "--from", result["folder"], "--root", blobs[-1], "--model", EXAMPLE, "--json").json[
        "reused"
    ]


def test_refit_trains_the_winner_on_the_validation_people_too(cli, blobs):
    def run(*flags, **settings):
        return cli("run", *blobs, "--model", EXAMPLE, *sets(epochs=3, **settings), *flags, "--json").json

    def trained_on(result):
        return sum(next(load_checkpoints(Path(result["folder"]))).problem.class_counts)

    splits = pd.read_csv(blobs[-1] / "manifest.csv")["split"]
    tuned = run(refit=True, tune__lr="[1e-12, 0.01]")
    assert trained_on(tuned) == (splits != "test").sum()
    assert tuned["training"][0] | {"history": 0} == {
        "fold": 0, "epoch": 3, "validation": None, "history": 0, "precision": "fp32", "chosen": {"lr": 0.01}
    }  # fmt: skip
    assert "validation samples too" in " ".join(tuned["data"]["caveats"])
    assert predictions(tuned).equals(predictions(run("--force", refit=True, lr=0.01)))

    explored = run("--no-test", refit=True, lr=0.01)
    assert explored["reused"]  # it is one of the trials
    assert trained_on(explored) == trained_on(tuned) - explored["n_test"]


def test_one_label_serves_verification_and_no_class_task(cli, blobs):
    write_blobs(blobs[-1], [None] * 12).assign(label="face").to_csv(blobs[-1] / "manifest.csv", index=False)
    assert "only the class 'face'" in cli("run", *blobs).error
    pairs = cli("splits", *blobs, "--task", "verification", "--json").json
    assert {row["same"] for row in pairs if row["split"] == "test"} == {0, 1}


def test_with_refit_a_twin_among_the_validation_samples_is_counted(cli, blobs):
    (blobs[-1] / "s3_0.npy").write_bytes((blobs[-1] / "s2_0.npy").read_bytes())
    run = ("run", *blobs, "--model", "event-rate", "--json")
    assert "seen_in_training" not in predictions(cli(*run, *sets(epochs=1)).json)
    refitted = predictions(cli(*run, *sets(epochs=1, refit=True)).json)
    assert refitted.query("seen_in_training == 1")["id"].tolist() == ["s3_0"]


def test_weights_that_were_trained_on_the_validation_people_cannot_be_validated(cli, blobs):
    run = ("run", *blobs, "--model", "event-rate", *sets(epochs=1), "--json")
    plain, refitted = cli(*run).json["folder"], cli(*run, *sets(refit=True)).json["folder"]
    assert "validates on, which would leak" in cli(*run, "--init", refitted).error
    assert cli(*run, "--init", refitted, *sets(refit=True)).json["n_test"] == 12
    assert cli(*run, "--init", plain, "--no-test").json["n_test"] == 6


def test_a_tuned_input_is_named_as_such_and_shown_as_chosen(cli, blobs):
    tuning = sets(epochs=0, tune__representation="[voxel, counts]", tune__crop="[none, center]")
    result = cli("run", *blobs, "--model", EXAMPLE, *tuning, *sets(representation__frames=2), "--json").json
    board = Path("runs/leaderboard.md").read_text()
    assert "| voxel or counts (tuned) |" in board and "| none or centre square (tuned) |" in board
    assert "tbr" not in board + Path(result["folder"]).name
    shown = cli("view", blobs[-1] / "s0_0.npy", "--run", result["folder"], "--out", "a.png").out
    channels = {"voxel": 1, "counts": 2}[result["training"][0]["chosen"]["representation"]]
    assert f"2 x {channels} x 16 x 16" in shown


def test_a_test_sample_that_is_also_in_training_is_counted(cli, blobs):
    (blobs[-1] / "s3_0.npy").write_bytes((blobs[-1] / "s0_0.npy").read_bytes())
    result = cli("run", *blobs, "--model", "majority", "--json").json
    assert predictions(result).query("seen_in_training == 1")["id"].tolist() == ["s3_0"]
    assert result["metrics"]["accuracy_unseen"]["value"] == pytest.approx(5 / 11)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "c3"], "Did you mean 'c3d'"),
        (["--representation", "voxels"], "Did you mean 'voxel'"),
        (["--representation", "rgb"], "has events and no frames"),
        (["--protocol", "paper"], "no `paper` protocol"),
        (["--task", "fur"], "Unknown task 'fur'"),
        (["--set", "epoch=3"], "Did you mean 'epochs'"),
        (["--set", "epochs"], "key=value"),
        (["--set", "epochs=-1"], "epochs=-1"),
        (["--set", "lr=0,001"], "lr=0,001"),
        (["--set", "model.depth=3"], "Unknown option 'model.depth'"),
        (["--set", "representation.bits=9"], "representation.bits=9"),
        (["--set", "c4d:epochs=1"], "Did you mean 'c3d'"),
        (["--set", "augment.polarity=true"], "tbr does not tell ON from OFF"),
        (["--task", "verification", "--model", EXAMPLE, "--set", "refit=true"], "Leave out refit"),
        (["--set", "crop=box"], "has no boxes"),
        (["--set", "tune.seed=[1,2]"], "Unknown setting to tune"),
        (["--set", "tune=3"], "tune needs a setting"),
        (["--set", "protocol=null"], "Give the protocol by name"),
        (["--root", "nowhere"], "nowhere does not exist"),
        (["--devices", "cuda:63"], "CUDA GPUs"),
        (["--init", "nowhere"], "No finished run"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, blobs, arguments, message):
    assert message in cli("run", *blobs, *arguments).error
    assert not Path("runs").exists()


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:-9])])
def test_a_missing_or_cut_clip_stops_the_run_before_training(cli, blobs, damage):
    damage(blobs[-1] / "s4_2.npy")
    assert "s4_2" in cli("run", *blobs).error
    assert not Path("runs").exists()


@pytest.fixture(scope="module")
def nefer(tmp_path_factory):
    sources = ("event_raw", "event_frames", "rgb_frames")
    return nefer_layout.build(tmp_path_factory.mktemp("nefer"), sources, listed_frames=4)


def test_nefer_runs_from_every_source_onto_one_board(cli, nefer):
    def run(*more):
        small = sets(epochs=1, representation__frames=4, representation__size=32)
        return cli(
            "run", "--task", "fer", "--dataset", "nefer", "--root", nefer, *small, *more, "--json"
        ).json

    raw, shipped, rgb = run(), run(*sets(source="event_frames")), run("--representation", "rgb")
    described = [(each["data"]["source"], each["data"]["crop"]) for each in (raw, rgb)]
    assert described == [("event_raw", "head, found from events"), ("rgb_frames", "centre square")]
    assert shipped["data"]["source"] == "event_frames"
    assert len({each["data"]["test_fingerprint"] for each in (raw, shipped, rgb)}) == 1
    assert (raw["n_test"], len(raw["data"]["classes"])) == (14, 7)

    paper = run("--protocol", "paper", *sets(labels="reported"))
    assert (len(paper["data"]["classes"]), paper["training"][0]["validation"]) == (8, None)


def test_from_with_changes_takes_fresh_defaults(cli, blobs):
    def again(result, *changes):
        return cli("run", "--from", result["folder"], "--root", blobs[-1], *changes, "--json").json

    trained = again(cli("run", *blobs, "--model", "majority", "--json").json, "--model", "event-rate")
    assert trained["spec"]["epochs"] == 40

    tuned = cli(
        "run", *blobs, *sets(epochs=0, representation__bits=4, tune__representation__frames="[2,4]"), "--json"
    ).json
    assert again(tuned)["reused"]
    fixed = again(tuned, *sets(representation__frames=3))
    assert (fixed["trials"], fixed["cost"]["steps"], fixed["spec"]["representation_options"]["bits"]) == (
        1,
        3,
        4,
    )
    assert again(tuned, "--representation", "voxel")["spec"]["epochs"] == 0


def test_unnamed_data_with_the_same_file_names_gets_its_own_board(cli, tmp_path, monkeypatch):
    fingerprints = set()
    for camera in range(2):
        for label, number in product(("left", "right"), range(5)):
            (folder := tmp_path / f"camera{camera}" / label).mkdir(parents=True, exist_ok=True)
            np.save(folder / f"{number}.npy", blob(label, [camera, number]))
        monkeypatch.chdir(folder.parent)  # so runs/ appears beside the classes
        first, second = (
            cli("run", "--dataset", "folder", "--root", ".", "--model", "majority", "--json").json
            for _ in "12"
        )
        assert second["reused"]
        fingerprints.add(first["data"]["test_fingerprint"])
    assert len(fingerprints) == 2
