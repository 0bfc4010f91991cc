"""Reading a cached sample against tonic's disk cache, and filling the cache on all cores against one."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tonic

from benchmarks.speed.clips import clip_file
from benchmarks.speed.timing import Race, Seconds, interleave, seconds_of
from evbench.core.cache_folder import clear
from evbench.core.parallel import cores
from evbench.core.spec import Crop
from evbench.data.cache import Cache
from evbench.data.pipeline import Pipeline
from evbench.data.samples import Sample
from evbench.data.source import Source
from evbench.representations import make

SAMPLES = 200


def _samples(path: Path, count: int) -> list[Sample]:
    """One file under many names, as a dataset's recordings are."""
    folder = Path(tempfile.mkdtemp(dir=os.environ["EVBENCH_CACHE"]))
    for number in range(count):
        (folder / f"{number}{path.suffix}").symlink_to(path)
    return [Sample(file.stem, file) for file in folder.iterdir()]


def _reading(path: Path, frames: int, size: int) -> Race:
    samples = _samples(path, SAMPLES)
    ours = Cache("reading", Pipeline(Source("events"), make("counts", frames=frames, size=size)))
    ours.fill(samples, "Filling the cache")
    arrays = [(ours[sample.key].astype(np.int16), 0) for sample in samples]
    peer = tonic.DiskCachedDataset(arrays, tempfile.mkdtemp(dir=os.environ["EVBENCH_CACHE"]), compress=False)
    np.testing.assert_array_equal(peer[0][0], ours[samples[0].key])
    target = np.empty_like(arrays[0][0])  # both are read to the last byte, as into a batch

    contenders = {
        "evbench": seconds_of(lambda: [np.copyto(target, ours[s.key], "unsafe") for s in samples]),
        "tonic": seconds_of(lambda: [np.copyto(target, peer[number][0]) for number in range(SAMPLES)]),
    }
    seconds = {name: Seconds(*np.divide(total, SAMPLES)) for name, total in interleave(contenders).items()}
    return Race(f"A cached {frames}x2x{size}x{size} sample", seconds, "evbench", ("tonic",), 10)


def _filling(name: str, path: Path, count: int, crop: Crop = "head", rounds: int = 5) -> Race:
    samples = _samples(path, count)
    tbr = make("tbr", frames=51, size=200) if crop == "head" else make("tbr", frames=16)
    pipeline = Pipeline(Source("events"), tbr, crop)

    def fill(threads: int) -> float:
        clear()
        with patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
            return seconds_of(lambda: Cache("filling", pipeline).fill(samples, "Filling the cache"))()

    many = f"{cores()} cores"
    seconds = interleave({many: partial(fill, cores()), "1 core": partial(fill, 1)}, rounds, 1, rounds // 5)
    return Race(f"{count} {name} EVT3 files to cached TBR, crop={crop}", seconds, many, ("1 core",), 1.7)


def races() -> Iterator[Race]:
    files = {name: clip_file(name) for name in ("medium", "digit", "large", "quiet")}
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, EVBENCH_CACHE=folder):
        yield _reading(files["medium"], 12, 128)
        yield _reading(files["digit"], 12, 34)
        yield _filling("large", files["large"], 12)
        yield _filling("quiet", files["quiet"], 80)
        yield _filling("digit", files["digit"], 60_000, "none", rounds=1)
