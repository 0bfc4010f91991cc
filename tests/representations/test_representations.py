"""Each representation against a naive oracle, and the faults that are common elsewhere."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from evbench.core.errors import Incompatible, UserError
from evbench.core.registry import REPRESENTATIONS
from evbench.events import Box, Events, open_recording
from evbench.events.readers import prophesee
from evbench.events.video import Video
from evbench.representations import make
from tests.events.camera_files import random_events, saved

NAMES = ["tbr", "counts", "spike-planes", "voxel", "time-surface"]


def in_box(events, box):
    rows = zip(*(column.tolist() for column in events.columns), strict=True)
    moved = [(t - events.start_us, x - box.x, y - box.y, int(p)) for t, x, y, p in rows]
    return [(t, x, y, p) for t, x, y, p in moved if 0 <= x < box.w and 0 <= y < box.h]


def naive(name, events, box, frames, slice_us=None, bits=None, tau_us=None):
    rows, length = in_box(events, box), events.end_us - events.start_us
    result = np.zeros((frames, 1 if name in ("tbr", "voxel") else 2, box.h, box.w))
    for i, (t, x, y, p) in enumerate(rows):
        if name == "tbr" and (frame := t // slice_us // bits) < frames:
            result[frame, 0, y, x] = int(result[frame, 0, y, x]) | 2 ** (8 - bits + t // slice_us % bits)
        elif name == "counts":
            result[t * frames // length, p, y, x] += 1
        elif name == "spike-planes":
            result[i * frames // len(rows), p, y, x] += 1
        elif name == "voxel":
            result[:, 0, y, x] += (2 * p - 1) * np.maximum(
                1 - abs(np.arange(frames) - t * (frames - 1) / (length - 1)), 0
            )
        elif name == "time-surface":
            for k in range(t * frames // length, frames):
                result[k, p, y, x] = 255 * np.exp((t + 1 - np.ceil((k + 1) * length / frames)) / tau_us)
    return result


def by_area(array, height, width):
    for axis, new in ((-2, height), (-1, width)):
        array = np.stack([part.mean(axis) for part in np.split(np.repeat(array, new, axis), new, axis)], axis)
    return array


def random_case(name, seed):
    rng = np.random.default_rng(seed)
    events = random_events(
        seed, 1500, 40, 30, int(rng.choice([0, 5_000_000])), int(rng.choice([7, 3000, 90_000]))
    )
    box = Box(*rng.integers(-15, 20, 2).tolist(), *rng.integers(16, 60, 2).tolist())
    options = {"frames": int(rng.choice([1, 2, 5, 12]))}
    length = events.end_us - events.start_us
    if name == "tbr":
        options |= {"bits": int(rng.integers(1, 9)), "slice_us": length // int(rng.integers(3, 60)) + 1}
    if name == "time-surface":
        options["tau_us"] = length // int(rng.integers(1, 30)) + 1
    return events, box, options


def assert_close(name, array, expected, rounding=0.52):
    np.testing.assert_allclose(
        array, expected, atol={"voxel": 1e-4, "time-surface": rounding}.get(name, 0), rtol=0
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(8))
def test_events_and_streamed_files_match_the_oracle(tmp_path, monkeypatch, name, seed):
    monkeypatch.setattr(prophesee, "CHUNK_WORDS", 64)
    events, box, options = random_case(name, seed)
    path = saved(tmp_path / "clip", ["evt3", "evt2.1", "dat", "nmnist"][seed % 4], events)
    for source in (events, open_recording(path, (40, 30))):
        assert_close(name, make(name, **options)(source, box), naive(name, events, box, **options))


@pytest.mark.parametrize("name", NAMES)
def test_bins_follow_the_clock_and_not_the_events(name):
    events, box, options = random_case(name, 3)
    length = events.end_us - events.start_us
    events = replace(events, start_us=events.start_us - length // 3, end_us=events.end_us + length)
    assert_close(name, make(name, **options)(events, box), naive(name, events, box, **options))


@pytest.mark.parametrize("name", ["tbr", "time-surface"])
@pytest.mark.parametrize("size", [(7, 9), (1, 1), (70, 33)])
def test_bytes_are_coded_on_the_sensor_and_resized_by_area(name, size):
    events, box, options = random_case(name, 1)
    array = make(name, size=size, fit="stretch", **options)(events, box)
    np.testing.assert_allclose(array, by_area(make(name, **options)(events, box), *size), atol=0.501, rtol=0)


def test_tbr_worked_by_hand():
    events = Events.from_arrays([0, 1, 29_999, 119_999, 120_000], [0, 0, 0, 1, 1], [0] * 5, [1, 0, 0, 1, 0])
    assert make("tbr")(events).tolist() == [[[[0b11, 0b1000_0000]]], [[[0, 1]]]]
    assert make("tbr", frames=51, size=200)(events).shape == (51, 1, 200, 200)


@pytest.mark.parametrize("name", ["counts", "spike-planes", "voxel"])
def test_resizing_conserves_events(name):
    events = random_events(0)
    whole = make(name)(events)
    halved = whole.reshape(*whole.shape[:2], 30, 2, 50, 2).sum(axis=(3, 5))
    assert_close(name, make(name, size="30x50")(events), halved)
    for size in (1, 37, 150):
        np.testing.assert_allclose(
            make(name, size=size)(events).sum(axis=(2, 3)), whole.sum(axis=(2, 3)), atol=1e-2
        )


@pytest.mark.parametrize("size", [7, 13])
def test_resizing_counts_draws_no_grid(size):
    at = np.arange(200_000)
    array = make("counts", frames=1, size=size)(Events.from_arrays(at, at % 10, at // 10 % 10, at * 0))
    np.testing.assert_allclose(array[0, 0], len(at) / size**2, rtol=0.1)


@pytest.mark.parametrize(("count", "expected"), [(40_000, 40_000), (70_000, 65_535)])
@pytest.mark.parametrize("name", ["counts", "spike-planes"])
def test_counts_saturate_and_never_wrap(name, count, expected):
    events = Events.from_arrays(np.arange(count), *np.zeros((3, count), int))
    assert make(name, frames=1)(events).ravel().tolist() == [expected, 0]


@pytest.mark.parametrize("name", NAMES)
def test_any_polarity_gives_one_result_and_the_input_is_kept(name):
    events = random_events(0)
    for kind, polarity in ((bool, events.p), ("u1", events.p), ("i8", events.p * 2 - 1)):
        array = np.zeros(len(events), [("p", kind), ("y", "i8"), ("t", "u8"), ("x", "i2")])
        array["t"], array["x"], array["y"], array["p"] = events.t, events.x, events.y, polarity
        before = array.copy()
        np.testing.assert_array_equal(make(name)(array), make(name)(events))
        np.testing.assert_array_equal(array, before)


def test_tonic_transforms_fit_in_between():
    from tonic.transforms import RandomFlipLR

    events, counts = random_events(0), make("counts", crop=(0, 0, 100, 60))
    flipped = RandomFlipLR((100, 60, 2), p=1)(events.to_structured())
    np.testing.assert_array_equal(counts(flipped), counts(events)[..., ::-1])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_empty_or_short_clip_keeps_its_shape(name, count):
    events = Events.from_arrays([9] * count, [1] * count, [2] * count, [1] * count, 8, 6)
    kind = REPRESENTATIONS.load(name)
    array = kind.parse(kind.suited(0, 8, 6, None) | {"frames": 5})(events)
    assert array.shape[0] == 5 and array.shape[2:] == (6, 8) and np.isfinite(array).all()
    assert array.any() == array[..., 2, 1].any() == (count > 0)


def test_a_standardised_voxel_grid():
    plain = make("voxel")(events := random_events(0))
    entries = plain[plain != 0]
    expected = np.where(plain != 0, (plain - entries.mean()) / entries.std(), 0)
    np.testing.assert_allclose(make("voxel", standardise=True)(events), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ("pad", [[0] * 4, [1, 2, 3, 4], [1, 2, 3, 4], [0] * 4]),
        ("crop", [[2, 2, 3, 3]] * 4),
        ("stretch", [[1, 2, 3, 4]] * 4),
    ],
)
def test_fit(fit, expected):
    clip = video(np.tile(np.uint8([1, 2, 3, 4]), (1, 2, 1))[..., None])
    assert make("tbr", size=4, fit=fit).from_encoded(clip)[0, 0].tolist() == expected
    assert make("rgb", size=4, fit=fit)(clip)[0, 2].tolist() == expected


def video(frames):
    count = len(frames)
    return Video(frames=frames, t_us=np.arange(count) * 1000, start_us=0, end_us=count * 1000)


def test_rgb_samples_evenly_and_crops():
    frames = np.random.default_rng(0).integers(0, 256, (9, 6, 8, 3), np.uint8)
    planes = frames.transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(make("rgb")(video(frames)), planes)
    np.testing.assert_array_equal(make("rgb", frames=4)(video(frames[:2])), planes[[0, 0, 1, 1]])
    cropped = make("rgb", frames=3, crop="-2, 1, 5, 7")(video(frames))
    np.testing.assert_array_equal(
        cropped, np.pad(planes[[1, 4, 7], :, 1:, :3], [(0, 0), (0, 0), (0, 2), (2, 0)])
    )
    assert not make("rgb")(video(frames), Box(-9, 20, 4, 4)).any()
    np.testing.assert_allclose(make("rgb", size="3x4")(video(frames)), by_area(planes, 3, 4), atol=0.51)
    np.testing.assert_allclose(
        make("rgb", grey=True)(video(frames))[:, 0], frames @ [0.299, 0.587, 0.114], atol=0.6
    )


def test_shipped_tbr_frames_give_what_their_events_give():
    events, box, tbr = (
        random_events(0, duration_us=300_000),
        Box(-3, 5, 50, 40),
        make("tbr", frames=5, size=16),
    )
    shipped = video(np.repeat(make("tbr")(events).transpose(0, 2, 3, 1), 3, axis=3))
    np.testing.assert_array_equal(tbr.from_encoded(shipped, box), tbr(events, box))


@pytest.mark.parametrize(
    ("duration_us", "width", "height", "size"),
    [(300_001, 34, 34, (34, 34)), (7_000_000, 1280, 720, (63, 112))],
)
def test_suited_tbr_covers_the_clip_and_never_enlarges(duration_us, width, height, size):
    tbr = make("tbr", **REPRESENTATIONS.load("tbr").suited(duration_us, width, height, None))
    assert tbr.size == size
    for length_us in duration_us, 10 * duration_us:  # a clip far longer than the usual one loses nothing
        t = np.repeat([0, length_us - 1], 100)
        codes = tbr(
            Events.from_arrays(t, np.arange(200) % 10, np.arange(200) // 10 % 10, t > 0, width, height)
        )
        assert codes[0].any() and codes[-1].any()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("options", [{}, {"frames": 4}])
def test_a_stray_timestamp_is_refused(name, options):
    with pytest.raises(UserError, match="stray timestamp"):
        make(name, **options)(Events.from_arrays([0, 5, 86_400 * 10**6], [0] * 3, [0] * 3, [1] * 3, 64, 64))


@pytest.mark.parametrize("name", NAMES)
def test_a_huge_array_is_refused(name):
    with pytest.raises(UserError, match="GiB"):
        make(name, frames=10_000, size=8000)(random_events(0))


@pytest.mark.parametrize("size", [(24, 32), [24, 32], "24x32", "24 X 32", "24,32", "(24, 32)"])
def test_sizes_as_people_type_them(size):
    assert make("Counts", size=size).size == (24, 32)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 0},
        {"size": "big"},
        {"size": "1x2x3"},
        {"frames": 0},
        {"frames": 10**9},
        {"bits": 9},
        {"slice_us": 0},
        {"crop": "1,2"},
        {"fit": "zoom"},
        {"slice": 1},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(UserError, match=f"representation.{next(iter(options))}"):
        make("tbr", **options)


def test_the_wrong_kind_of_source_or_box_is_refused():
    with pytest.raises(Incompatible, match="takes video"):
        make("rgb")(random_events(0))
    with pytest.raises(Incompatible, match="takes events"):
        make("tbr")(video(np.zeros((1, 2, 2, 1), np.uint8)))
    with pytest.raises(UserError, match="The box"):
        make("tbr")(random_events(0), Box(0, 0, 0, 5))


def test_making_one_and_recognising_a_file_load_no_slow_library(tmp_path):
    program = f"""
import sys
from evbench.events import is_event_file
from evbench.representations import make
assert is_event_file(sys.argv[1]) and all(make(name) for name in {[*NAMES, "rgb"]})
assert not {{"numba", "cv2", "torch"}} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", program, saved(tmp_path / "a", "nmnist", random_events(0))], check=True
    )
