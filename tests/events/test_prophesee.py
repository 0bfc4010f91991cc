import csv
import os
import subprocess
import sys
from pathlib import Path

import evt3
import faery
import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Box, Events, is_event_file, open_recording, read
from evbench.events.raster import pixel_counts, slice_codes
from evbench.events.readers import nmnist, prophesee
from tests.events.camera_files import (
    WORDS,
    assert_same,
    encoded,
    evt3_words,
    evt21_words,
    header,
    random_events,
    saved,
)

FORMS = list(WORDS)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(prophesee, "CHUNK_WORDS", 97)
    monkeypatch.setattr(nmnist, "BLOCK_RECORDS", 97)


def streamed(path):
    blocks = list(open_recording(path).blocks())
    return Events.from_arrays(
        *(np.concatenate(column) for column in zip(*(b.columns for b in blocks), strict=True))
    )


@pytest.mark.parametrize(
    ("name", "form", "sensor"),
    [
        ("street_evt3.raw", "evt3", (1280, 720)),
        ("spinner_evt2.raw", "evt2", (640, 480)),
        ("ncars.dat", "dat", (78, 42)),
    ],
)
def test_camera_files_match_independent_decoders(real_data, name, form, sensor):
    rows = csv.DictReader((real_data / "formats/expected.csv").read_text().splitlines())
    expected = [int(value) for value in list(next(row for row in rows if row["file"] == name).values())[1:-1]]
    recording = open_recording(real_data / "formats" / name)
    e = recording.load()
    assert [len(e), e.p.sum(), e.t[0], e.t[-1], e.x.sum(), e.y.sum(), (e.t - e.t[0]).sum()] == expected
    assert (recording.format, recording.sensor, recording.sensor_stated) == (form, sensor, form != "dat")


def test_nmnist_matches_tonic(real_data):
    from tonic.io import read_mnist_file

    for name, side in (("digit.bin", 34), ("gesture_1.bin", 128)):
        path = real_data / "formats" / name
        theirs, ours = read_mnist_file(str(path), np.dtype([(field, int) for field in "xytp"])), read(path)
        assert_same(ours, Events.from_arrays(*(theirs[field] for field in "txyp")))
        assert (ours.width, ours.height) == (side, side)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_file_is_read_by_content_whole_and_in_blocks(tmp_path, small_blocks, form, seed):
    events = random_events(seed, start_us=seed * 999_999)
    path = saved(tmp_path / "renamed.mp4", form, events)
    assert open_recording(path).format == form
    assert_same(read(path), events)
    assert_same(streamed(path), events)
    recording = open_recording(path)
    assert (recording.start_us, recording.end_us) == (events.start_us, events.end_us)


@pytest.mark.parametrize(("form", "bits"), [("evt3", 24), ("evt2", 34), ("evt2.1", 34), ("dat", 32)])
def test_time_goes_on_past_the_wrap(tmp_path, small_blocks, form, bits):
    events = random_events(0, start_us=2**bits - 50_000)
    assert_same(read(saved(tmp_path / "clip", form, events)), events)


def test_evt3_matches_the_evt3_package_over_several_wraps(tmp_path):
    path = saved(tmp_path / "a.raw", "evt3", random_events(1, 100_000, 1280, 720, duration_us=40_000_000))
    theirs = evt3.decode_file(str(path))
    assert theirs.timestamp[-1] > 2 * 2**24
    assert_same(read(path), Events.from_arrays(theirs.timestamp, theirs.x, theirs.y, theirs.polarity))


@pytest.mark.parametrize(
    ("suffix", "version"), [("raw", "evt3"), ("raw", "evt2"), ("dat", "dat2"), ("dat", "dat1")]
)
@pytest.mark.parametrize("duration_us", [20_000, 3_000_000_000])
def test_files_written_by_faery(tmp_path, suffix, version, duration_us):
    events = random_events(2, 5000, 304, 240, 16_770_000, duration_us)
    array = np.zeros(len(events), faery.EVENTS_DTYPE)
    array["t"], array["x"], array["y"], array["on"] = events.columns
    path = tmp_path / f"clip.{suffix}"
    faery.events_stream_from_array(array, dimensions=(304, 240)).to_file(path, version=version, zero_t0=False)
    assert_same(read(path), events)


def test_evt3_words_worked_by_hand(tmp_path):
    before_the_time, trigger_and_other = [0x0003, 0x2001], [0xA001, 0xE014, 0xF123, 0x7001]
    words = [
        *before_the_time,
        0x8001,
        0x6005,
        0x0807,
        0x3820,
        0x4801,
        *trigger_and_other,
        0x2009,
        0x4000,
        0x5F02,
    ]
    words += [0x8001, 0x2002, 0x8002, 0x2803]
    (tmp_path / "a").write_bytes(header("3.0", 64, 8) + np.array(words, "<u2").tobytes())
    t, x, p = [4101] * 5 + [8192], [32, 43, 9, 57, 2, 3], [1, 1, 0, 1, 0, 1]
    assert_same(read(tmp_path / "a"), Events.from_arrays(t, x, [7] * 6, p))


@pytest.mark.parametrize("line", [b"", b"% endianness legacy\n"])
def test_evt21_with_its_halves_swapped(tmp_path, line):
    events = random_events(0)
    (tmp_path / "a").write_bytes(
        line + header("2.1", 100, 60) + evt21_words(*events.columns, legacy=True).tobytes()
    )
    assert_same(read(tmp_path / "a"), events)


def test_dense_vectors_outgrow_the_first_guess(tmp_path, small_blocks):
    at = np.arange(64 * 200)
    events = Events.from_arrays(at // 64, at % 64, at // 64 % 5, at * 0)
    assert_same(read(saved(tmp_path / "a", "evt3", events)), events)


@pytest.mark.parametrize(
    ("lines", "hint", "sensor"),
    [
        (b"% evt 3.0\n% plugin_name hal_plugin_gen41_evk3\n", None, (1280, 720)),
        (b"% evt 3.0\r\n% geometry 320x200\r\n", (1280, 720), (320, 200)),
        (b"% format EVT3;width=200;height=100\n% end\n", None, (200, 100)),
        (b"% Date 2022-06-17 12:13:03\n", (1280, 720), (1280, 720)),
        (b"% evt 3.0\n", None, (100, 60)),
    ],
)
def test_headers(tmp_path, lines, hint, sensor):
    events = random_events(0, start_us=0x25 << 12)  # the data starts with a percent sign
    (tmp_path / "a").write_bytes(lines + evt3_words(*events.columns).tobytes())
    assert open_recording(tmp_path / "a", hint).sensor == sensor
    assert_same(read(tmp_path / "a", sensor=hint), events)


@pytest.mark.parametrize("form", FORMS)
def test_slightly_late_events_are_put_in_order(tmp_path, small_blocks, form):
    events = random_events(3, start_us=100, duration_us=3000)
    t = events.t - np.random.default_rng(0).integers(0, 12, len(events))
    (path := tmp_path / "a").write_bytes(encoded(form, (t, *events.columns[1:]), 100, 60))
    expected = Events.from_arrays(t, *events.columns[1:], 100, 60)
    assert_same(read(path), expected)
    assert_same(streamed(path), expected)
    settings = Box(3, 2, 80, 50), 40, 10, 8
    np.testing.assert_array_equal(
        slice_codes(open_recording(path), *settings), slice_codes(expected, *settings)
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("damage", "message"), [(lambda b: b[:-1], "ends inside"), (lambda b: b + bytes(4000), "ends in zeros")]
)
def test_a_visibly_cut_file_is_refused(tmp_path, form, damage, message):
    (tmp_path / "clip").write_bytes(damage(encoded(form, random_events(0).columns, 100, 60)))
    with pytest.raises(UserError, match=f"clip is cut.*{message}"):
        read(tmp_path / "clip")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (header("3.0", 100, 60), "nothing follows"),
        (header("3.0", 100, 60)[:30], "cut or damaged"),
        (header("3.0", 100, 60) + b"\x01\x20" * 9, "never tells the time"),
        (header("3.0", 100, 60) + np.random.default_rng(0).bytes(4000), "not EVT3 data"),
        (header("3.0", 99_999, 60) + b"\x00\x80\x01\x20", "a side must be"),
        (encoded("evt3", random_events(0).columns, 50, 60), "outside its 50x60 sensor"),
        (encoded("evt2", ([5, 9_000_000, 6], [1] * 3, [1] * 3, [1] * 3), 4, 4), "backwards.*9,000,000 to 6"),
        (b"% Data file\n% Version 2\n\x0e\x08" + bytes(8), "type 14"),
        (np.random.default_rng(0).bytes(5000), "not an event file"),
        (bytes(5000), "not an event file"),
        (b"<html>404 Not Found</html>" * 5, "not an event file"),
    ],
    ids=range(12),
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "clip.bin").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "clip.bin")


def test_missing_files_and_folders(tmp_path):
    for path in (tmp_path, tmp_path / "gone.raw"):
        assert not is_event_file(path)
        with pytest.raises(UserError, match="Cannot read"):
            read(path)


def test_pictures_and_videos_are_not_event_files(real_data):
    others = [
        *real_data.glob("orl/s1/*"),
        *real_data.glob("face_videos/01-01-*"),
        *real_data.glob("weights/*"),
    ]
    assert others and not any(map(is_event_file, others))
    assert all(map(is_event_file, real_data.glob("nmnist/Test/*/*.bin")))


def test_nmnist_overflow_records_move_the_clock(tmp_path):
    (tmp_path / "a.bin").write_bytes(
        encoded("nmnist", ([8000, 0, 10], [1, 0, 2], [3, 240, 4], [1, 0, 0]), 0, 0)
    )
    assert_same(read(tmp_path / "a.bin"), Events.from_arrays([8000, 8202], [1, 2], [3, 4], [1, 0]))


def fuzz(folder):
    """Damaged files are refused, or else read alike by every route. Returns how many were read."""
    rng, path, survivors = np.random.default_rng(0), Path(folder) / "damaged.bin", 0
    for form in FORMS:
        clean = encoded(form, random_events(0, 300).columns, 100, 60)
        for _ in range(60):
            data = np.frombuffer(clean, np.uint8).copy()
            at = rng.integers(0, len(data), rng.choice([1, 1, 3, 50]))
            data[at] ^= (1 << rng.integers(0, 8, len(at))).astype(np.uint8)
            path.write_bytes(data[: rng.choice([len(data), len(data), rng.integers(len(data))])].tobytes())
            settings = Box(*rng.integers(-20, 90, 2).tolist(), *rng.integers(1, 120, 2).tolist()), 3, 4000, 8
            try:
                events = read(path)
                counts, codes = (
                    pixel_counts(open_recording(path)),
                    slice_codes(open_recording(path), *settings),
                )
            except UserError:
                continue
            assert counts.sum() == len(events) and (counts == pixel_counts(events)).all()
            assert (codes == slice_codes(events, *settings)).all()
            survivors += 1
    return survivors


def test_damaged_bytes_stay_in_bounds(tmp_path):
    """Checked kernels are compiled apart, without optimising, so that they stay out of the shared cache."""
    assert 50 < fuzz(tmp_path) < 250
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    program = "import sys; from tests.events.test_prophesee import fuzz; assert fuzz(sys.argv[1]) > 50"
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", program, tmp_path], env=os.environ | settings, cwd=root, check=True)
