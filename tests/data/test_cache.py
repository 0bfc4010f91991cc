import os
from collections import deque

import numpy as np
import pytest

from evbench.core import parallel
from evbench.core.errors import UserError
from evbench.data.inputs import Inputs
from evbench.data.setup import open_dataset, set_up
from tests.blobs import DURATION_US, SIDE, blob, write_blobs

ROWS = np.arange(30)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / "cache"))
    write_blobs(tmp_path / "blobs")
    return tmp_path / "blobs"


def inputs(root, **settings):
    given = {"dataset": "manifest", "representation": "counts", "representation.frames": 4} | settings
    setup = set_up(open_dataset(given, root), given, {})
    return Inputs(setup.data, {"clip": setup.pipeline})


def clip(of, sample):
    return of.caches["clip"][of.data.table.set_index("id")["key"][sample]]


def histogram(events):
    expected = np.zeros((4, 2, SIDE, SIDE), int)
    np.add.at(expected, (events["t"] * 4 // DURATION_US, events["p"], events["y"], events["x"]), 1)
    return expected


def test_each_sample_is_decoded_once_and_comes_back_whole(root):
    assert inputs(root).prepare(ROWS[:10]) == 10
    again = inputs(root)
    assert (again.prepare(ROWS), again.prepare(ROWS)) == (20, 0)
    np.testing.assert_array_equal(clip(again, "s4_1"), histogram(np.load(root / "s4_1.npy")))


@pytest.mark.parametrize(
    "change",
    [{"representation.frames": 5}, {"representation.size": 8}, {"crop": "head"}, {"filter.refractory_us": 9}],
)
def test_any_change_of_parameter_misses(root, change):
    inputs(root).prepare(ROWS)
    assert inputs(root, **change).prepare(ROWS) == 30


def test_an_edited_file_misses_even_with_its_old_size_and_time(root):
    before = inputs(root)
    before.prepare(ROWS)
    path, stamp = root / "s0_0.npy", (root / "s0_0.npy").stat()
    np.save(path, edited := blob("left", 99))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = inputs(root)
    assert after.data.fingerprint != before.data.fingerprint
    assert after.prepare(ROWS) == 1
    np.testing.assert_array_equal(clip(after, "s0_0"), histogram(edited))


def test_a_moved_dataset_keeps_its_fingerprint_and_its_cache(root):
    before = inputs(root)
    before.prepare(ROWS)
    after = inputs(root.rename(root.with_name("elsewhere")))
    assert (after.data.fingerprint, after.prepare(ROWS)) == (before.data.fingerprint, 0)


def test_a_cut_pack_and_an_abandoned_one_are_rebuilt(root):
    first = inputs(root)
    first.prepare(ROWS)
    folder = first.caches["clip"].folder
    for pack in folder.glob("*.safetensors"):
        data = pack.read_bytes()
        pack.unlink()
        pack.write_bytes(data[:-100])
    (folder / ".part-0.safetensors").write_bytes(b"half")
    assert inputs(root).prepare(ROWS) == 30
    assert not list(folder.glob(".part-*"))


def test_what_was_decoded_before_a_bad_file_is_kept(root):
    good = (root / "s4_5.npy").read_bytes()
    (root / "s4_5.npy").write_bytes(good[:-100])
    with pytest.raises(UserError, match=r"s4_5\.npy"):
        inputs(root).prepare(ROWS)
    (root / "s4_5.npy").write_bytes(good)
    assert inputs(root).prepare(ROWS) == 1


@pytest.fixture
def eager_processes(monkeypatch):
    """Any work counts as small and long, so all but the first items go to processes."""
    for name, value in {
        "_TRIAL_S": 0,
        "_SMALL_JOB_S": 1e9,
        "_WORTH_PROCESSES_S": 0,
        "cores": lambda: 2,
    }.items():
        monkeypatch.setattr(parallel, name, value)


@pytest.mark.usefixtures("eager_processes")
def test_many_small_samples_are_decoded_in_processes_with_the_same_outcome(root):
    done = list(parallel.map_many(lambda number: (number, os.getpid()), range(50)))
    assert [number for number, _ in done] == list(range(50))
    assert done[0][1] == os.getpid() != done[-1][1]

    filled = inputs(root)
    assert filled.prepare(ROWS) == 30
    for name in filled.data.table["id"]:
        np.testing.assert_array_equal(clip(filled, name), histogram(np.load(root / f"{name}.npy")))
    (root / "s4_5.npy").write_bytes((root / "s4_5.npy").read_bytes()[:-100])
    with pytest.raises(UserError, match="s4_5"):
        inputs(root, **{"representation.frames": 3, "sensor": "16x16"}).prepare(ROWS)


def test_slow_jobs_stay_in_threads(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 16)
    clock = [0.0]
    monkeypatch.setattr(parallel.time, "process_time", lambda: clock[0])
    for seconds, left in ((0.05, False), (0.001, True)):
        items = deque(range(20_000))
        for taken, _ in enumerate(parallel.while_threads_pay(items)):
            clock[0] += seconds * (taken > 256)  # the first only wait in the queue
        assert bool(items) == left
