from pathlib import Path

import evt3
import numpy as np
import pytest
from PIL import Image

from evbench.events.video import read_video, write_video
from tests.blobs import blob, sets


def test_list_names_every_kind(cli):
    names = cli("list", "--json").json
    assert list(names) == ["tasks", "datasets", "representations", "models", "protocols"]
    assert cli("list", "model", "--json").json == {"models": names["models"]}
    assert "Did you mean 'datasets'" in cli("list", "datsets").error


def test_simulate_writes_what_inspect_and_another_reader_see(cli):
    frames = np.full((3, 8, 12, 1), 50, np.uint8)
    frames[1:, 2, 9] = 200
    write_video(Path("v.mkv"), frames, 10)
    assert cli("simulate", "v.mkv", "v.raw", *sets(noise_hz=0)).code == 0
    events, summary = evt3.decode_file("v.raw"), cli("inspect", "v.raw", "--json").json
    assert (set(events.x), set(events.y)) == ({9}, {2})
    assert (summary["width"], summary["height"]) == (12, 8)
    assert summary["events"] == summary["on_events"] == len(events.x) > 5
    assert "the input itself" in cli("simulate", "v.mkv", "v.mkv").error


@pytest.mark.parametrize("representation", ["tbr", "counts", "spike-planes", "voxel", "time-surface"])
def test_view_draws_events_where_they_are(cli, representation):
    np.save("a.npy", blob("left", 0))
    options = sets(sensor="16x16", representation__frames=1)
    assert cli("view", "a.npy", "--out", "a.png", "--representation", representation, *options).code == 0
    picture = np.asarray(Image.open("a.png"))
    assert picture.shape == (128, 128, 3)
    assert picture[:, :48].any()
    assert not picture[:, 48:].any()


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_view_animates(cli, name):
    np.save("a.npy", blob("left", 0))
    assert cli("view", "a.npy", "--out", name, *sets(representation__frames=5)).code == 0
    assert len(read_video(name)) == 5


def test_view_shows_a_sample_and_a_file_as_the_model_is_fed_them(cli, blobs):
    options = sets(representation__frames=2, representation__size=8)
    run = cli("run", *blobs, *options, *sets(epochs=0), "--json").json
    assert "2 x 1 x 8 x 8" in cli("view", "s3_1", *blobs, *options, "--out", "sample.png").out
    assert cli("view", blobs[-1] / "s3_1.npy", "--run", run["folder"], "--out", "file.png").code == 0
    assert Path("sample.png").read_bytes() == Path("file.png").read_bytes()
    assert "has no sample 's9'" in cli("view", "s9", *blobs, "--out", "x.png").error
    assert ".gif, .mp4, .png" in cli("view", *blobs, "--out", "x.jpg").error


def test_prepare_fills_the_cache_and_clear_deletes_nothing_else(cli, blobs, tmp_path, monkeypatch):
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path))
    (mine := tmp_path / "datasets" / "mine.raw").parent.mkdir()
    mine.touch()
    assert "Prepared 30 samples" in cli("prepare", *blobs).out
    assert "already holds" in cli("prepare", *blobs).out
    assert cli("cache", "--json").json["bytes"]["inputs"] > 30 * 16**3
    assert cli("cache", "clear").code == 0
    assert sum(cli("cache", "--json").json["bytes"].values()) == 0
    assert mine.exists()
    assert "Prepared 18 samples" in cli("prepare", *blobs, "--no-test").out
