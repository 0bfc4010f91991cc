"""The three models through the command line."""

import aedat
import cv2
import numpy as np
import pandas as pd
import pytest

from evbench.events.events import Events
from evbench.events.writer import write
from evbench.learned.features import Extractor
from evbench.runner.replay import Replay
from tests.learned.tiny_extractor import BACKBONE, save_weights

TOY = ("--dataset", "toy-gestures", "--set", "people=3")
LABELS = ("hello", "kill")


def sets(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


@pytest.fixture
def tiny(tmp_path):
    save_weights(tmp_path / "tiny.pt")
    return sets(f"model.backbone={BACKBONE}", "model.weights=tiny.pt", "epochs=1")


@pytest.fixture
def released(tmp_path):
    """SGED for volunteers without frames. Only the features' last frame tells the classes apart."""
    random, rows = np.random.default_rng(0), []
    for number in range(24):
        x, y, p = random.integers([[8], [8], [2]], size=(3, 50))
        write(tmp_path / f"{number}.npz", Events.from_arrays(np.arange(50) * 100, x, y, p, 8, 8))
        features = random.normal(size=(2 + number % 5, 2, 1000)).astype(np.float32)
        features[-1, 1] += 4 * (number % 2) - 2
        np.save(tmp_path / f"{number}.npy", features)
        split = ("train", "train", "validation", "test")[number // 6]
        rows.append((f"{number}.npz", LABELS[number % 2], number // 6, split, f"{number}.npy"))
    table = pd.DataFrame(rows, columns=["path", "label", "subject", "split", "features"])
    table.to_csv(tmp_path / "manifest.csv", index=False)
    return ("--dataset", "sged", "--root", tmp_path)


def test_both_frame_models_share_features_and_predict_as_they_were_scored(cli, tiny, tmp_path, monkeypatch):
    alone = cli("run", *TOY, "--model", "frame-lstm", *tiny, *sets("representation.size=32"), "--json").json
    with monkeypatch.context() as patch:
        patch.delattr(Extractor, "__call__")
        both = cli("run", *TOY, "--model", "dual-flow", *tiny, *sets("model.frame_size=32"), "--json").json
    assert {"accuracy_events", "accuracy_frames"} <= both["metrics"].keys()
    assert both["cost"]["accumulates"] > 0

    sample = Replay(tmp_path / alone["folder"], None).folds[0].plan.setup.data.table.iloc[-1]
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for result, files in ((alone, [sample["video"]]), (both, [sample["path"], "--video", sample["video"]])):
        assert result["pretraining"] == f"frame features: {BACKBONE} with tiny.pt"
        assert "frame extractor" in result["cost"]["uncounted"][0]
        folder = tmp_path / result["folder"]
        scored = (
            pd.read_csv(folder / "predictions.csv", index_col="id").loc[sample["id"]].filter(like="score_")
        )
        (predicted,) = cli("predict", folder, *files, "--json").json
        np.testing.assert_allclose([predicted[name] for name in scored.index], scored.tolist(), atol=1e-4)

    assert "needs frames" in cli("predict", folder, sample["path"]).error
    save_weights(tmp_path / "tiny.pt", seed=1)
    assert "trained on other frame features" in cli("predict", folder, sample["video"]).error


def test_released_features_feed_both_frame_models_without_any_frames(cli, released):
    for model in ("frame-lstm", "dual-flow"):
        result = cli("run", *released, "--model", model, *sets("epochs=8", "batch_size=6"), "--json").json
        assert result["metrics"]["accuracy"]["value"] == 1
        assert "released EfficientNet" in result["pretraining"]
    assert "needs released frame features" in cli("predict", result["folder"], "0.npz").error
    assert (
        "needs frames"
        in cli("run", *released, "--model", "dual-flow", *sets("model.backbone=resnet18")).error
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--model", "frame-lstm", "--representation", "tbr"), "takes a video's frames"),
        (("--model", "dual-flow", "--representation", "rgb"), "that of its event branch"),
        (("--model", "dual-flow", "--set", "model.backbone=released"), "needs released frame features"),
        (("--model", "snn", "--set", "model.neuron=izhikevich"), "'leaky', 'synaptic'"),
    ],
)
def test_what_cannot_feed_a_model_is_refused(cli, arguments, message):
    assert message in cli("run", *TOY, *arguments).error


@pytest.mark.parametrize("name", ["tbr", "counts", "spike-planes", "voxel", "time-surface", "reconstruction"])
def test_the_spiking_network_learns_from_each_event_representation(cli, name):
    settings = sets("epochs=8", "batch_size=3", "representation.size=32", "representation.frames=4")
    result = cli(
        "run", *TOY, "--model", "snn", "--representation", name, *settings, "--no-test", "--json"
    ).json
    losses = [epoch["train_loss"] for epoch in result["training"][0]["history"]]
    assert losses[-1] < 0.75 * losses[0]


def test_sged_runs_on_davis346_recordings_with_frames_and_events_aligned(cli, tiny, real_data, tmp_path):
    lab, road = (real_data / "formats" / f"{name}_davis346.aedat4" for name in ("lab", "road"))
    # The last field is the frames that fall inside the clip. The road's first frame precedes its first event.
    clips = [
        (lab, "hello", "a", 0, 2, "frame", [0, 1]),
        (lab, "kill", "a", 60_000, 100_000, "event", [2]),
        (road, "hello", "b", 1_000, 4_000, "event", [1, 2]),
        (road, "kill", "b", 30_000, 120_000, "us", [1, 2]),
    ]
    columns = ["path", "label", "subject", "start", "end", "unit"]
    pd.DataFrame([clip[:-1] for clip in clips], columns=columns).to_csv("manifest.csv", index=False)
    settings = sets("representation.size=260x346", "representation.frames=2", "model.frame_size=64")
    result = cli(
        "run", "--dataset", "sged", "--root", ".", "--model", "dual-flow", *tiny, *settings, "--json"
    ).json
    assert (result["n_test"], result["data"]["simulated"]) == (4, False)
    assert result["data"]["classes"] == ["negative", "neutral"]

    inputs = Replay(tmp_path / result["folder"], tmp_path).folds[0].inputs()
    oracle = save_weights(tmp_path / "tiny.pt")
    for key, (path, *_, start, end, unit, shown) in zip(inputs.keys(np.arange(4)), clips, strict=True):
        packets = list(aedat.Decoder(str(path)))
        events = np.concatenate([packet["events"] for packet in packets if "events" in packet])
        frames = [packet["frame"] for packet in packets if "frame" in packet]
        if unit == "frame":
            start, end = events["t"].searchsorted([frames[start]["t"], frames[end]["t"]])
        elif unit == "us":
            start, end = events["t"].searchsorted(
                [min(frames[0]["t"], events["t"][0]) + t for t in (start, end)]
            )
        inside = events[start:end]
        counts = np.zeros((2, 260, 346), int)
        np.add.at(counts, (inside["on"].astype(int), inside["y"], inside["x"]), 1)
        np.testing.assert_array_equal(inputs.caches["clip"][key].sum(0), counts)

        small = [cv2.resize(frames[k]["pixels"], (64, 48), interpolation=cv2.INTER_AREA) for k in shown]
        pictures = np.pad(small, ((0, 0), (8, 8), (0, 0)))[..., None].repeat(3, 3)
        np.testing.assert_allclose(inputs.caches["frames"][key], oracle(pictures), atol=1e-4)
        assert all(inside["t"][0] - 200 <= frames[k]["t"] <= inside["t"][-1] for k in shown)
