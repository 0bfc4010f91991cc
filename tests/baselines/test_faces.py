"""Detection and landmarks from the command line, on a small cast of drawn faces."""

import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

import evbench
from evbench.baselines.scenes import View, seen_through
from evbench.datasets.annotations import read_boxes
from evbench.datasets.toy_faces import drawn_landmarks
from evbench.events.events import Events
from evbench.events.video import frame_times_us
from evbench.learned.faces import Face, FaceFinder
from evbench.nn.xception import Xception
from evbench.runner.annotate import sliding
from evbench.scoring.detection import iou, landmark_errors

SMALL = {"dataset": "toy-faces", "people": 4, "face": {"frames": 3}, "batch_size": 2}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")

    def run(task, model, **more):
        return evbench.run(task=task, model=model, out=out, **SMALL, set={"representation.size": 32, **more})

    return {
        "yolo": run("detection", "yolo", epochs=25, lr=0.01, seed=1, **{"model.width": 8}),
        "constant-box": run("detection", "constant-box", batch_size=5),
        "other scenes": run("detection", "constant-box", split_seed=1),
        "xception": run(
            "landmarks", "xception", epochs=12, lr=0.01, **{"model.width": 0.1, "model.blocks": 0}
        ),
        "mean-shape": run("landmarks", "mean-shape", seed=1),
    }


@pytest.fixture(scope="module")
def video(runs):
    return evbench.datasets.load("toy-faces", options={"people": 4}).table["path"][0]


def test_the_models_beat_their_controls_on_the_same_scenes(runs):
    assert runs["yolo"].metrics["ap50"].value > runs["constant-box"].metrics["ap50"].value + 0.2
    assert runs["xception"].metrics["nme"].value < runs["mean-shape"].metrics["nme"].value
    scenes = {name: run.data.test_fingerprint for name, run in runs.items()}
    assert scenes["yolo"] == scenes["constant-box"] != scenes["other scenes"]
    assert scenes["xception"] == scenes["mean-shape"]
    truth = pd.read_csv(runs["yolo"].folder / "predictions.csv")
    assert len(truth) == 7 * 3 and 0 < truth["w"].isna().sum() < 10
    assert truth["w"].max() > 2 * truth["w"].min()


def test_the_leaderboard_ranks_both_tasks(cli, runs):
    assert cli("leaderboard", runs["yolo"].folder.parent, "--out", "boards").code == 0
    rows = pd.read_csv(next(Path("boards").glob("*.csv")))
    assert rows[rows["rank"] == 2]["model"].tolist() == ["constant-box", "mean-shape"]
    assert all((run.folder / "examples.png").exists() for run in runs.values())


def test_labels_move_with_the_picture():
    pictures = torch.zeros(1, 1, 100, 100)
    pictures[..., 38:42, 58:62] = 1
    places = torch.tensor([[[0.3, 0.2], [0.7, 0.8], [0.6, 0.4]]])
    view = View(torch.tensor([[0.4, 0.6]]), torch.tensor([[-1.5, 0.8]]), torch.tensor([0.3]))
    moved, boxes, points = seen_through(view, pictures, places)
    middle = (torch.cartesian_prod(*[torch.arange(100.0)] * 2).T @ moved.flatten() / moved.sum() + 0.5) / 100
    assert points[0, 0].tolist() == pytest.approx(middle.flip(0).tolist(), abs=2e-3)
    assert boxes[0].tolist() == pytest.approx([0.1, 0.36, 0.7, 0.84])


def test_xception_at_full_width_is_the_published_network():
    with torch.device("meta"):
        network = Xception((3, 299, 299), 68)
        assert network(torch.zeros(2, 3, 299, 299)).shape == (2, 68, 2)
    assert sum(weights.numel() for weights in network.body.parameters()) == 20_806_952  # as in Keras


def test_frames_that_the_labeller_misses_are_counted(cli, monkeypatch):
    run = ["run", "--task", "detection", "--dataset", "toy-faces", "--set", "people=4", "--set", "epochs=1"]
    run += ["--set", "representation.size=32", "--set", "face.detector=mtcnn", "--set", "batch_size=1"]
    answers = iter([Face(np.array([9.0, 9, 40, 40]), np.zeros((5, 2))), None] * 28)
    monkeypatch.setattr(FaceFinder, "find", lambda *_: next(answers))
    done = cli(*run, "--set", "face.frames=2")
    assert "model-labelled, by MTCNN" in done.out and "unscored: 7 of 14" in done.out
    monkeypatch.setattr(FaceFinder, "find", lambda *_: None)
    assert "No face was found in the training frames" in cli(*run, "--set", "face.frames=1").error
    assert "Leave crop out" in cli(*run, "--set", "crop=center").error
    control = cli(*run, "--set", "face.frames=2", "--model", "constant-box", "--json").json
    assert control["spec"]["epochs"] == 0
    assert "own augmentation" in cli(*run, "--set", "face.frames=2", "--set", "augment.flip=true").error


def test_annotate_writes_what_can_be_read_back(cli, runs, video):
    assert cli("simulate", video, "a&b.npz").code == 0
    models = "--detector", runs["yolo"].folder, "--regressor", runs["xception"].folder, "--min-score", 0
    done = cli("annotate", "a&b.npz", *models, "--json").json
    xml, csv, shown = map(Path, done["files"])
    assert done["frames"] == done["faces"] == len(frame_times_us(shown)) == 19
    (frames, boxes), (same_frames, same_boxes) = read_boxes(xml), read_boxes(csv)
    assert frames.tolist() == same_frames.tolist() and boxes == pytest.approx(same_boxes, abs=0.11)
    truth = drawn_landmarks(Path(video))[12]  # at 480 ms
    assert iou(boxes[14].reshape(2, 2).cumsum(0).ravel(), np.r_[truth.min(0), truth.max(0)]) > 0.4
    root = ElementTree.parse(xml).getroot()
    points = [pair.split(",") for pair in root.find("image[@id='14']/points").get("points").split(";")]
    assert landmark_errors(truth[None], np.array([points], float)) < 0.5
    assert root.findtext("meta/task/name") == "a&b.npz (model-labelled)"
    assert set(pd.read_csv(csv)["source"]) == {"model-labelled"}

    csv.write_text("corrected")
    xml.unlink()
    assert "may hold corrections" in cli("annotate", "a&b.npz", *models).error
    assert csv.read_text() == "corrected" and not xml.exists()
    assert (
        cli("annotate", video, *models[:2], "--out", csv, "--min-score", 1, "--force", "--json").json["faces"]
        == 0
    )
    assert pd.read_csv(csv)["x"].isna().all()
    assert "--task detection" in cli("annotate", video, "--detector", runs["xception"].folder).error


def test_windows_hold_their_events_and_no_more():
    def block(number):
        t = np.arange(10_000) + 10_000 * number
        return Events.from_arrays(t, *np.zeros((3, len(t)), np.uint16))

    ends_us = range(7_000, 3_100_000, 33_333)
    tracemalloc.start()
    for end_us, window in zip(ends_us, sliding(map(block, range(300)), ends_us, 25_000, (1, 1)), strict=True):
        assert np.array_equal(window.t, np.arange(max(end_us - 25_000, 0), min(end_us, 3_000_000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # all the events take 39 MB
