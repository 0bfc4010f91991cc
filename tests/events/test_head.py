import numpy as np
import pytest

from evbench.events import Box, Events, open_recording, read
from evbench.events.head import find_head
from tests.events.camera_files import saved


def scene(seed, width=640, height=360, torso=0, noise=0, hot=0, lamp=0):
    """30,000 events of a head's outline, eyes and mouth among so many of other things; the head's edges."""
    rng = np.random.default_rng(seed)
    cx, cy, ry = (
        rng.uniform(0.3, 0.7) * width,
        rng.uniform(0.3, 0.4) * height,
        rng.uniform(0.2, 0.25) * height,
    )
    rx, angle = ry / 1.35, rng.uniform(0, 2 * np.pi, 18_000)
    outline = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    features = np.repeat([[-0.4, -0.2], [0.4, -0.2], [0, 0.55]], 4000, axis=0)
    head = np.r_[outline, features] + rng.normal(0, 0.05, (30_000, 2))
    points = [
        np.r_[head, rng.uniform((-2.6, 1.3), (2.6, 3), (torso, 2))] * (rx, ry) + (cx, cy),
        rng.uniform(0, (width, height), (noise, 2)),
        np.repeat(rng.uniform(0, (width, height), (200, 2)), hot // 200, axis=0),
        rng.uniform(3, 12, (lamp, 2)),
    ]
    x, y = np.concatenate(points).T
    seen = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    t = rng.integers(0, 10**6, seen.sum())
    return Events.from_arrays(t, x[seen], y[seen], t % 2, width, height), (cx - rx, cy - ry, cx + rx, cy + ry)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "clutter",
    [
        {},
        {"torso": 90_000},
        {"noise": 150_000},
        {"hot": 150_000},
        {"lamp": 90_000},
        {"torso": 50_000, "noise": 50_000, "hot": 50_000},
    ],
    ids=str,
)
@pytest.mark.parametrize("sensor", [(1280, 720), (346, 260)])
def test_the_box_holds_the_head_and_little_else(seed, clutter, sensor):
    events, (left, top, right, bottom) = scene(seed, *sensor, **clutter)
    x, y, w, h = find_head(events)
    assert w == h < 1.7 * (bottom - top)
    assert x <= left and right <= x + w and bottom <= y + h and y <= top + 0.2 * (bottom - top)


@pytest.mark.parametrize("count", [0, 1, 50_000])
def test_nothing_but_noise_gives_the_central_square(count):
    x, y = np.random.default_rng(0).integers(0, (320, 240), (count, 2)).T
    assert find_head(Events.from_arrays(np.arange(count), x, y, x % 2, 320, 240)) == Box(40, 0, 240, 240)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (1, 50), (3, 2), (500, 2)])
def test_the_box_is_on_any_sensor(width, height):
    x, y = np.random.default_rng(0).integers(0, (width // 2 + 1, height // 2 + 1), (999, 2)).T
    box = find_head(Events.from_arrays(np.arange(999), x, y, x % 2, width, height))
    assert box.w == box.h >= 1 and 0 <= box.x <= width - box.w and 0 <= box.y <= height - box.h


def test_a_file_gives_the_box_of_its_events(tmp_path):
    events, _ = scene(0, torso=20_000, hot=20_000)
    assert find_head(open_recording(saved(tmp_path / "a", "evt3", events))) == find_head(events)


def test_a_real_head_above_a_busier_torso(real_data):
    x, y, w, h = find_head(read(real_data / "formats/face_dvxplorer.aedat4"))
    assert x <= 150 and x + w >= 255 and y <= 60 and y + h >= 155 and w < 185
