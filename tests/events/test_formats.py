"""Every format side by side: the real files, and damage."""

import csv

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Events, read
from evbench.events.summary import summarise
from evbench.events.video import read_video, write_video
from evbench.events.writer import write
from tests.events.aedat_files import aedat2, aedat3, aedat4

# File: format, width, height, events, frames.
REAL = {
    "boxes_davis240.aedat": ("aedat2", 240, 180, 162_771, 0),
    "digit.bin": ("nmnist", 34, 34, 4325, 0),
    "face_dvxplorer.aedat4": ("aedat4", 320, 240, 111_954, 0),
    "gesture_1.bin": ("nmnist", 128, 128, 63_471, 0),
    "gesture_3.bin": ("nmnist", 128, 128, 113_063, 0),
    "gesture_8.bin": ("nmnist", 128, 128, 101_288, 0),
    "header_dvs128.aedat": ("aedat2", 128, 128, 0, 0),
    "lab_davis346.aedat4": ("aedat4", 346, 260, 117_667, 3),
    "ncars.dat": ("dat", 78, 42, 2009, 0),
    "road_davis346.aedat4": ("aedat4", 346, 260, 6676, 4),
    "slider_depth.txt": ("text", 240, 180, 50_000, 0),
    "spinner_evt2.raw": ("evt2", 640, 480, 539_481, 0),
    "street_evt3.raw": ("evt3", 1280, 720, 219_596, 0),
    "tiny.hdf5": ("hdf5", 146, 182, 17, 0),
}


def test_no_real_file_is_left_out(real_data):
    assert {path.name for path in (real_data / "formats").iterdir()} == {*REAL, "expected.csv"}


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_equals_what_other_decoders_agree_on(real_data, name):
    path = real_data / "formats" / name
    summary, events = summarise(path), read(path)
    assert tuple(summary[key] for key in ("format", "width", "height", "events", "frames")) == REAL[name]
    assert (len(events), events.p.sum()) == (summary["events"], summary["on_events"])
    sums = {"sum_x": events.x, "sum_y": events.y, "sum_t_since_first": events.t - events.t[:1]}
    found = summary | {key: int(column.sum()) for key, column in sums.items()}
    for row in csv.DictReader(path.with_name("expected.csv").read_text().splitlines()):
        if row["file"] == name:
            expected = {key: int(value) for key, value in row.items() if value.isdecimal()}
            assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize(("name", "last_us"), [("tiny.hdf5", 5748), ("slider_depth.txt", 174_156)])
def test_real_seconds_are_not_taken_for_microseconds(real_data, name, last_us):
    assert summarise(real_data / "formats" / name)["t_last_us"] == last_us


def test_the_summary_of_a_video(tmp_path):
    write_video(tmp_path / "a.mkv", np.zeros((5, 6, 8, 1), np.uint8), 10)
    assert list(summarise(tmp_path / "a.mkv").values()) == ["video", 8, 6, 0, 0, 0, 400_000, 5]


def sample(path):
    random = np.random.default_rng(0)
    t, x, y, p = np.arange(40) * 90, *(random.integers(top, size=40) for top in (8, 6, 2))
    rows = np.stack([t, x, y, p], axis=1).tolist()
    frames = random.integers(0, 256, (3, 6, 8, 3), np.uint8)
    built = {
        ".aedat2": aedat2(y << 22 | x << 12 | p << 11, t),
        ".aedat3": aedat3([(1, 0, [(*row, 1)]) for row in rows]),
        ".aedat4": aedat4(rows[:9], [(5, frames[0], 0, 0)]),
    }
    if path.suffix in built:
        path.write_bytes(built[path.suffix])
    elif path.suffix in (".mkv", ".mp4", ".gif"):
        write_video(path, frames, 10)
    else:
        write(path, Events.from_arrays(t, x, y, p))
    return path.read_bytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["aedat2", "aedat3", "aedat4", "h5", "npy", "npz", "mkv", "mp4", "gif"])
def test_damaged_bytes_are_refused_or_read_within_the_sensor(tmp_path, suffix):
    path, random, refused = tmp_path / f"a.{suffix}", np.random.default_rng(1), 0
    whole = np.frombuffer(sample(path), np.uint8)
    for _ in range(60):
        data = whole.copy()
        data[random.integers(len(data), size=3)] = random.integers(256, size=3)
        path.write_bytes(data.tobytes())
        try:
            if suffix in ("mkv", "mp4", "gif"):
                video = read_video(path)
                assert len(video) == len(video.t_us)
            else:
                events = read(path)
                assert (events.x < events.width).all() and (events.y < events.height).all()
        except UserError as error:
            assert path.name in str(error)
            refused += 1
    assert refused
