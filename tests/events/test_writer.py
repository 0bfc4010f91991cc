import evt3
import faery
import h5py
import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Events, read, writer
from evbench.events.writer import write


@pytest.fixture
def events(monkeypatch):
    """Bursts in one microsecond and row, and silences longer than EVT3's wrap of 16.7 s."""
    monkeypatch.setattr(writer, "_BLOCK_EVENTS", 700)
    random = np.random.default_rng(0)
    t = 20_000_123 + np.cumsum(random.choice([0, 1, 5000, 40_000_000], 2000, p=[0.5, 0.3, 0.198, 0.002]))
    x, y, p = (random.integers(top, size=2000) for top in (1280, 3, 2))
    return Events.from_arrays(t, x, y * 359, p, 1280, 720)


def assert_equal(columns, events):
    assert np.array_equal(np.stack(columns), np.stack(events.columns))


@pytest.mark.parametrize("suffix", [".raw", ".h5", ".npz", ".npy", ".CSV"])
def test_what_is_written_is_read_back(tmp_path, events, suffix):
    path = tmp_path / f"a{suffix}"
    assert write(path, [events[:0], events[:900], events[900:]]) == 2000
    assert_equal((back := read(path)).columns, events)
    if suffix in (".raw", ".h5", ".npz"):
        assert (back.width, back.height) == (1280, 720)
    write(path, events[:0])
    assert len(read(path)) == 0
    assert list(tmp_path.iterdir()) == [path]


def test_other_tools_read_the_raw_file(tmp_path, events):
    write(tmp_path / "a.raw", events)
    stream = faery.events_stream_from_file(tmp_path / "a.raw")
    assert stream.dimensions() == (1280, 720)
    array = stream.to_array()
    assert_equal([array[name].astype(np.int64) for name in ("t", "x", "y", "on")], events)
    decoded = evt3.decode_file(str(tmp_path / "a.raw"))
    assert_equal([decoded.timestamp.astype(np.int64), decoded.x, decoded.y, decoded.polarity], events)


def test_other_tools_read_the_arrays(tmp_path, events):
    for name in ("a.h5", "a.npz", "a.npy", "a.csv"):
        write(tmp_path / name, events)
    with h5py.File(tmp_path / "a.h5") as file, np.load(tmp_path / "a.npz") as archive:
        for source in (file["events"], archive, np.load(tmp_path / "a.npy")):
            assert_equal([source[name][:] for name in "txyp"], events)
    assert_equal(np.loadtxt(tmp_path / "a.csv", np.int64, delimiter=",", skiprows=1).T, events)


@pytest.mark.parametrize(
    ("name", "t", "x", "message"),
    [
        ("a.xyz", 0, 0, "End the name"),
        ("a.raw", 16 * 10**14, 0, "24 hours"),
        ("a.raw", 0, 2048, "2048 pixels"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, t, x, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(UserError, match=message):
        write(tmp_path / name, Events.from_arrays([t], [x], [0], [1]))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
