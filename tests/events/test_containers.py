import tracemalloc

import h5py
import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import open_recording, read
from evbench.events.readers import containers

RANDOM = np.random.default_rng(0)
TRUTH = {
    "t": np.sort(RANDOM.integers(0, 400_000, 700)),
    "x": RANDOM.integers(0, 64, 700),
    "y": RANDOM.integers(0, 48, 700),
    "p": RANDOM.integers(0, 2, 700),
}


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(containers, "_BLOCK_EVENTS", 300)


def table(order, **changed):
    return np.stack([(TRUTH | changed)[name] for name in order], axis=1)


def records(**types):
    return np.rec.fromarrays([TRUTH[name] for name in types], list(types.items()))


def hdf5(path, arrays, **attributes):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
        for name, array in arrays.items():
            file[name] = array
    return path


def assert_true(events, offset_us=0):
    assert np.array_equal(np.stack(events.columns, axis=1), table("txyp", t=TRUTH["t"] + offset_us))


@pytest.mark.parametrize(
    "array",
    [
        table("txyp"),
        table("xytp", p=2 * TRUTH["p"] - 1).astype(">i4"),
        table("xypt", t=TRUTH["t"] / 1e6),
        np.asfortranarray(table("txyp")),
        table("txyp").T,
        table("txyp").T.copy(),
        records(x="i2", y="i2", t="i8", p="?"),
    ],
    ids=["txyp", "xytp", "seconds", "fortran", "4xN-fortran", "4xN", "structured"],
)
def test_one_array_in_any_container(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", boxes=np.zeros((3, 4)), events=array, label=3)
    hdf5(tmp_path / "a.h5", {"davis/events": array})
    for name in ("a.npy", "a.npz", "a.h5"):
        assert_true(read(tmp_path / name))


def test_named_columns_with_their_unit_and_size(tmp_path):
    named = {
        "T_ms": TRUTH["t"] / 1e3,
        "xs": TRUTH["x"][:, None],
        "ys": TRUTH["y"][None],
        "polarity": TRUTH["p"],
    }
    np.savez(tmp_path / "a.npz", **named, width=80, height=60)
    for path in (tmp_path / "a.npz", hdf5(tmp_path / "a.h5", named, width=80, height=60)):
        events = read(path)
        assert_true(events)
        assert (events.width, events.height) == (80, 60)


def test_milliseconds_as_in_tonics_gestures_are_asked_about(tmp_path):
    np.save(tmp_path / "0.npy", table("xypt", t=TRUTH["t"] / 1e3))
    with pytest.raises(UserError, match="time_unit"):
        read(tmp_path / "0.npy")
    assert_true(read(tmp_path / "0.npy", time_unit="ms"))


def test_dsec_adds_its_offset(tmp_path):
    arrays = {f"events/{name}": column.astype("u4") for name, column in TRUTH.items()}
    path = hdf5(tmp_path / "a.h5", arrays | {"t_offset": 49_599_300_523, "ms_to_idx": np.arange(9)})
    assert_true(read(path), 49_599_300_523)


def test_prophesee_hdf5(tmp_path):
    arrays = {
        "CD/events": records(x="u2", y="u2", p="i2", t="i8"),
        "EXT_TRIGGER/events": records(p="i2", t="i8"),
    }
    events = read(hdf5(tmp_path / "a.h5", arrays, geometry="1280x720"))
    assert_true(events)
    assert (events.width, events.height) == (1280, 720)


@pytest.mark.parametrize(("code", "remedy"), [(0x8ECF, "ECF codec"), (32768, "pip install hdf5plugin")])
def test_a_missing_plug_in_is_named(tmp_path, code, remedy):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (9, 4), "i8", compression=code, allow_unknown_filter=True)
    with pytest.raises(UserError, match=f"{code}.*{remedy}"):
        read(tmp_path / "a.h5")


def test_unwritten_chunks_are_not_read_as_events(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (10**9, 4), "i8", chunks=(100, 4))[:700] = table("txyp")
    with pytest.raises(UserError, match="never written"):
        read(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": np.array([[1, 2, 3, 0], [4, 5, 6, 1]])}, "Cannot tell which columns"),
        ({"a": table("txyp")[::-1]}, "Cannot tell which columns"),
        ({"left": table("txyp"), "right": table("txyp")}, "several sets of events"),
        ({"frames": np.zeros((4, 5, 5))}, r"No events.*frames \(4, 5, 5\)"),
        (TRUTH | {"x": TRUTH["x"][1:]}, "differ in length"),
        (TRUTH | {"x": np.zeros((700, 2))}, "columns of numbers"),
    ],
)
def test_what_is_ambiguous_or_no_events_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    for path in (tmp_path / "a.npz", hdf5(tmp_path / "a.h5", arrays)):
        with pytest.raises(UserError, match=message):
            read(path)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", TRUTH)
    with pytest.raises(UserError, match="pickled"):
        read(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", **TRUTH, notes={"by": "me"})
    assert_true(read(tmp_path / "a.npz"))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5"])
def test_a_cut_file_is_refused_even_for_an_early_span(tmp_path, name):
    np.save(tmp_path / "a.npy", table("txyp"))
    np.savez(tmp_path / "a.npz", **TRUTH)
    hdf5(tmp_path / "a.h5", TRUTH)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:-32])
    with pytest.raises(UserError, match="cut or damaged"):
        read(path, end_us=10, sensor=(64, 48))


def test_a_compressed_file_is_read_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "_BLOCK_EVENTS", 5000)
    count = 500_000
    np.savez_compressed(
        tmp_path / "a.npz", t=np.arange(count) // 2, **dict.fromkeys("xyp", np.ones(count, int))
    )
    recording = open_recording(tmp_path / "a.npz", (2, 2), "us")
    tracemalloc.start()
    assert sum(len(block) for block in recording.blocks()) == count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count * 32 / 8
