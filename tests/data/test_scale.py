import shutil
import threading
import tracemalloc

import numpy as np
import pytest
import torch

from evbench import datasets
from evbench.core.errors import UserError
from evbench.data import fingerprint, inputs
from evbench.data.datamodule import DataModule
from evbench.data.pipeline import Pipeline
from evbench.datasets import vggface2
from tests.datasets.pictures import write_shades


@pytest.fixture
def module_with(tmp_path, monkeypatch):
    """A DataModule with a cache of its own, on a disk with that many bytes free."""
    root, usage = write_shades(tmp_path / "shades"), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(inputs, "_PROBE", 4)
    monkeypatch.setattr(inputs, "_CHUNK", 25)

    def make(free):
        monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / f"cache-{free}"))
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=free))
        return DataModule("folder", root=root, batch_size=7, augment={"flip": True})

    return make


def cached(module):
    return sum(key in module.inputs.caches["clip"] for key in module.inputs.data.table["key"])


def test_streaming_gives_the_caches_batches(module_with, capsys):
    passes = {}
    for free in (10**9, 100):
        module = module_with(free)
        training, test = module.train_dataloader(), module.test_dataloader()
        passes[cached(module)] = [tuple(batch) for loader in (training, training, test) for batch in loader]
        assert module.input_shape == (1, 3, 4, 4)
    assert sorted(passes) == [4, len(module.fold.train) + len(module.fold.test)]
    torch.testing.assert_close(*passes.values(), rtol=0, atol=0)
    assert capsys.readouterr().err.count("read from its files") == 1


def test_the_cache_takes_at_most_half_of_the_free_disk(module_with):
    def prepared(free):
        module = module_with(free)
        module.inputs.prepare(np.arange(96))
        return cached(module), sum(
            file.stat().st_size for file in module.inputs.caches["clip"].folder.iterdir()
        )

    _, size = prepared(10**9)
    assert (prepared(int(2.2 * size))[0], prepared(int(1.7 * size))[0]) == (96, 4)


def test_later_batches_are_decoded_during_a_step_but_not_all_of_them(module_with, monkeypatch):
    loader = module_with(100).train_dataloader()
    decoded, ahead, arrays = [], threading.Event(), Pipeline.arrays

    def counting(self, samples):
        decoded.append(threading.current_thread())
        if len(decoded) > 2 * loader.batch_size:
            ahead.set()
        return arrays(self, samples)

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(Pipeline, "arrays", counting)
    batches = iter(loader)
    next(batches)
    assert ahead.wait(30)
    batches.close()
    assert len(decoded) <= 6 * loader.batch_size < len(loader.keys)
    assert threading.current_thread() not in decoded


def test_a_damaged_streamed_file_is_named(module_with):
    module = module_with(100)
    loader = module.train_dataloader()
    path = module.inputs.data.samples(module.fold.train[-1:])[0].path
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UserError, match=path.name):
        list(loader)


def test_a_huge_set_is_known_by_names_and_sizes_but_an_edit_misses_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "HUGE_FILES", 10)
    here, there = (sorted(write_shades(tmp_path / name).glob("*/*")) for name in ("here", "there"))
    names, keys = fingerprint.fingerprint_files(list(map(str, here)))
    assert fingerprint.fingerprint_files(list(map(str, there)))[0] == names
    assert len(set(names)) == len(here)
    here[5].write_bytes(here[5].read_bytes()[::-1])
    after = fingerprint.fingerprint_files(list(map(str, here)))[1]
    assert np.flatnonzero(np.array(after) != keys).tolist() == [5]


def test_an_index_takes_a_few_hundred_bytes_an_image(tmp_path, monkeypatch):
    for person in range(100):
        (tmp_path / f"train/n{person:06d}").mkdir(parents=True)
    names = [f"{number:04d}_01.jpg" for number in range(300)]
    monkeypatch.setattr(vggface2, "remembered_picture_names", lambda people: (names for _ in people))
    tracemalloc.start()
    images = len(datasets.load("vggface2", tmp_path).table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert images == 30_000
    assert peak / images < 350 + len(str(tmp_path))
