import json
from pathlib import Path

import numpy as np
import pytest

from evbench.events.events import Events
from evbench.events.writer import write
from tests.learned.tiny_extractor import BACKBONE, save_weights


@pytest.fixture
def late_signal(tmp_path):
    """Clips whose classes differ only in the last 40% of their time, where all events are ON or all OFF."""
    random = np.random.default_rng(0)
    for split, count in (("train", 16), ("validation", 4), ("test", 8)):
        for number in range(count):
            x, y = random.integers(8, size=(2, 400))
            p = np.where(np.arange(400) < 240, np.arange(400) % 2, number % 2)
            path = tmp_path / "data" / split / ("off", "on")[number % 2] / f"{number}.npz"
            write(path, Events.from_arrays(np.arange(400) * 1000, x, y, p, 8, 8))
    return ("--root", tmp_path / "data")


def values(study, curve, metric="accuracy"):
    return {point["level"]: point["metrics"][metric]["value"] for point in study["curves"][curve]}


def test_curves_start_from_the_runs_score_and_fall_when_the_signal_is_cut_off(cli, late_signal):
    run = cli("run", "--dataset", "folder", *late_signal, "--model", "event-rate", "--json").json
    folder = Path(run["folder"])
    study = cli("robustness", folder, *late_signal, "--json").json
    assert study == json.loads((folder / "robustness.json").read_text())
    assert (study["format_version"], study["run_id"], study["n_test"]) == (1, run["run_id"], 8)
    for curve, undamaged in (("drop", 0), ("noise", 0), ("seen", -1)):
        assert study["curves"][curve][undamaged]["metrics"] == {"accuracy": run["metrics"]["accuracy"]}
    assert [values(study, "seen")[level] for level in (0.1, 0.25, 0.5, 1)] == [0.5, 0.5, 0.5, 1]
    assert (folder / "robustness.png").read_bytes().startswith(b"\x89PNG")
    assert any(
        "seen 50%" in line and "50.0 [" in line
        for line in cli("robustness", folder, *late_signal).out.splitlines()
    )

    next((late_signal[1] / "test" / "on").iterdir()).unlink()
    assert "Check --root" in cli("robustness", folder, *late_signal).error


def test_damage_to_events_leaves_the_frame_branch_alone(cli, tmp_path):
    save_weights(tmp_path / "tiny.pt")
    settings = ["people=3", "epochs=4", "batch_size=3", f"model.backbone={BACKBONE}", "model.weights=tiny.pt"]
    settings += ["model.frame_size=32", "representation.size=32"]
    words = [word for pair in settings for word in ("--set", pair)]
    run = cli("run", "--dataset", "toy-gestures", "--model", "dual-flow", *words, "--no-test", "--json").json
    study = cli("robustness", run["folder"], "--json").json
    for curve in ("drop", "noise"):
        assert set(values(study, curve, "accuracy_frames").values()) == {
            run["metrics"]["accuracy_frames"]["value"]
        }
    assert values(study, "drop", "accuracy_events")[0] == run["metrics"]["accuracy_events"]["value"]
    assert "frame branch sees undamaged frames" in study["notes"][0]
    assert "validation samples" in study["notes"][1]


def test_a_model_without_events_is_refused(cli, late_signal):
    run = cli("run", "--dataset", "folder", *late_signal, "--model", "majority", "--json").json
    assert "fed no events" in cli("robustness", run["folder"], *late_signal).error
    assert "No finished run" in cli("robustness", "nowhere").error
