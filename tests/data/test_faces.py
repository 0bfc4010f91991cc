"""`crop=face`, with a stand-in detector that finds a bright patch."""

from pathlib import Path

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.core.result import Result
from evbench.core.spec import RunSpec
from evbench.data.setup import open_dataset, set_up
from evbench.events.tracks import enclosing_square, smoothed
from evbench.events.video import write_video
from evbench.learned.faces import Face, FaceFinder


@pytest.fixture
def searched(monkeypatch, tmp_path):
    """The pictures that were searched."""
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / "cache"))
    pictures = []

    def find(_, picture):
        pictures.append(picture)
        bright = np.argwhere(picture[..., 0] > 200)[:, ::-1]
        return (
            Face(np.r_[bright.min(0), np.ptp(bright, axis=0) + 1.0], np.zeros((5, 2)))
            if len(bright)
            else None
        )

    monkeypatch.setattr(FaceFinder, "find", find)
    return pictures


@pytest.fixture
def videos(tmp_path):
    """Each has its face at x=40, y=8, except the last. The first loses it for a frame."""
    lines = ["path,label,split"]
    for number, split in enumerate(["train", "train", "validation", "validation", "test", "test"]):
        frames = np.full((5, 40, 60, 1), 20 + number, np.uint8)
        frames[:, 8:24, 40:56] = 100 if number == 5 else 250
        frames[2] *= number != 0
        write_video(tmp_path / f"{number}.mkv", frames, 30)
        lines.append(f"{number}.mkv,{number % 2},{split}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    return tmp_path


def clips(root, rows, **more):
    given = {"dataset": "manifest", "crop": "face", "face.margin": 0} | more
    setup = set_up(open_dataset(given, root), given, {})
    return [clip for sample in setup.data.samples(rows) for _, clip in setup.pipeline.arrays([sample])]


def test_a_clip_is_cropped_to_its_face_or_else_to_the_centre(videos, searched):
    gap, missed = clips(videos, [0, 5], representation="rgb")
    assert (gap[[0, 1, 3, 4]] == 250).all()
    (centre,) = clips(videos, [5], representation="rgb", crop="center")
    assert np.array_equal(missed, centre)


def test_misses_are_counted_and_other_inputs_do_not_search_again(cli, videos, searched):
    run = ["run", "--dataset", "manifest", "--root", videos, "--model", "event-rate", "--set", "epochs=0"]
    assert cli(*run, "--set", "crop=face", "--json").json["n_test"] == 2
    data = Result.load(next(Path("runs").glob("*/result.json"))).data
    assert data.crop == "face, found by MTCNN in frames"
    assert any("in 1 of 2 scored samples" in note and "4 of 8 searched" in note for note in data.caveats)
    clips(videos, range(6), representation="rgb", **{"face.margin": 0.3})
    assert len(searched) == 6 * 4
    clips(videos, [0], representation="rgb", **{"face.frames": 2})
    assert len(searched) == 6 * 4 + 2
    assert "toy-faces alone" in cli(*run, "--set", "crop=face", "--set", "face.detector=drawing").error


def test_recorded_events_are_searched_in_a_reconstruction(tmp_path, searched):
    y, x = np.mgrid[40:120, 400:480].reshape(2, -1).repeat(4, 1)
    for name in "ab":
        t = np.arange(len(x)) % 4 * 10_000
        np.savez(
            tmp_path / f"{name}.npz", t=np.sort(t), x=x[t.argsort()], y=y[t.argsort()], p=np.ones_like(x)
        )
    (tmp_path / "manifest.csv").write_text("path,label\na.npz,a\nb.npz,b")
    options = {"sensor": "640x320", "time_unit": "us", "face.reconstruction": "integrator"}
    (clip,) = clips(tmp_path, [0], representation="counts", **options, **{"representation.size": 80})
    assert searched[0].shape == (160, 320, 1)
    assert (clip.sum((0, 1)) == 4).all()
    options |= {"face.reconstruction": "firenet", "face.reconstruction_weights": tmp_path / "b.npz"}
    with pytest.raises(UserError, match=r"face\.reconstruction_weights is corrupt or unreadable"):
        clips(tmp_path, [0], representation="counts", **options)


def test_a_stray_box_and_a_gap_do_not_move_the_crop():
    track = np.array([[10, 10, 20, 30], [90, 0, 5, 5], [np.nan] * 4, [12, 10, 20, 30], [14, 10, 20, 30]])
    assert enclosing_square(smoothed(track), 0.1) == (5, 7, 36, 36)


def test_a_spec_without_face_options_does_not_mention_them():
    assert "face" not in RunSpec(task="fer", dataset="d", model="m", protocol="p").model_dump(mode="json")
