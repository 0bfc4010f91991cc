"""tonic's classification sets. Each sample is exported once, and then read like any event file."""

import json
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash

from evbench.core.errors import UserError, unknown
from evbench.core.files import atomic_path, cache_dir, digest, is_stray, natural_key, write_text
from evbench.core.parallel import thread_map
from evbench.core.progress import progress
from evbench.datasets.base import Dataset, Index

# The sets from a camera, with their sizes. Those without `all` have an official split.
SETS: dict[str, dict[str, int]] = {
    "ASLDVS": {"all": 100_800},
    "CIFAR10DVS": {"all": 10_000},
    "DVSGesture": {"train": 1_077, "test": 264},
    "DVSLip": {},
    "NCALTECH101": {"all": 8_709},
    "NMNIST": {"train": 60_000, "test": 10_000},
    "POKERDVS": {},
}


class _Sample(NamedTuple):
    row: dict[str, str]
    stamp: object  # changes when the sample does
    source: Any  # one of tonic's datasets
    position: int


class Tonic(Dataset):
    needs_root = False
    citation = "Read through tonic; its documentation gives the paper to cite for each set."
    how_to_get = (
        "tonic downloads it. To use a download you have, pass the folder you gave as save_to as --root."
    )

    name: str

    def index(self, root: Path) -> Index:
        name = next((known for known in SETS if known.lower() == self.name.lower()), None)
        if name is None:
            raise unknown("tonic dataset", self.name, SETS)
        parts = _open(name, root.parent if root.name == name and not (root / name).exists() else root)
        samples = [sample for split, source in parts.items() for sample in _samples(source, split)]
        if not samples:
            raise UserError(f"tonic finds no samples of {name} under {root}. {self.how_to_get}")
        samples.sort(key=lambda sample: sample.row["id"])
        key = digest([self.version, sys.modules["tonic"].__version__, [sample[:2] for sample in samples]])
        folder = cache_dir() / "datasets" / f"tonic-{name}-{key[:12]}"
        paths = [folder / f"{number // 1000}/{number}.npy" for number in range(len(samples))]
        width, height = _export(samples, paths, folder / "extent.json")
        stated = samples[0].source.sensor_size
        table = pd.DataFrame([sample.row for sample in samples]).assign(path=list(map(str, paths)))
        return Index(
            table,
            tuple(sorted(table["label"].unique(), key=natural_key)),
            "events",
            name=f"tonic:{name}",
            credit=f"{name}, read through tonic",
            sensor=(stated[0], stated[1]) if stated else (width, height),
            time_unit="us",
            official_counts=SETS[name],
        )


def _open(name: str, save_to: Path) -> dict[str, Any]:
    """tonic's dataset for each split, which it downloads if need be."""
    try:
        import tonic
    except ImportError as error:
        raise UserError(
            f"tonic:{name} needs tonic ({error}). Install evbench with its `tonic` extra."
        ) from error

    splits = {"all": {}} if "all" in SETS[name] else {"train": {"train": True}, "test": {"train": False}}
    try:
        with redirect_stdout(sys.stderr):
            return {
                split: getattr(tonic.datasets, name)(str(save_to), **how) for split, how in splits.items()
            }
    except (Exception, SystemExit) as error:  # it exits where a set must be fetched by hand
        raise UserError(
            f"tonic cannot download or open {name} in {save_to}: {error or 'see above'}. "
            f"Check the connection, or put its archive in {save_to / name}."
        ) from error


def _samples(source: Any, split: str) -> list[_Sample]:
    classes = list(getattr(source, "classes", ()))
    samples, seen = [], Counter[str]()
    for position, (data, target) in enumerate(zip(source.data, source.targets, strict=True)):
        label = target if isinstance(target, str) else classes[target]
        stamp: object
        if isinstance(data, np.ndarray):  # held in memory, without a name
            seen[label] += 1
            name, stamp = f"{split}/{label}/{seen[label]}", xxhash.xxh3_128_hexdigest(data.tobytes())
        elif is_stray((path := Path(data)).name):
            continue
        else:
            status = path.stat()
            name = path.relative_to(source.location_on_system).as_posix()
            stamp = status.st_size, status.st_mtime_ns
        row = {"id": name, "label": label} | ({} if split == "all" else {"split": split})
        if hasattr(source, "users"):
            row["subject"] = f"user{source.users[position]:02d}"
        samples.append(_Sample(row, stamp, source, position))
    return samples


def _export(samples: list[_Sample], paths: list[Path], record: Path) -> tuple[int, int]:
    """Write the samples that are not there yet. Returns the smallest sensor that holds them all."""
    if not (record.exists() and all(path.exists() for path in paths)):
        extents = []
        with progress("Exporting from tonic", len(samples)) as advance:
            for extent in thread_map(lambda job: _export_one(*job), zip(samples, paths, strict=True)):
                extents.append(extent)
                advance(1)
        write_text(record, json.dumps(np.max(extents, axis=0).tolist()))
    width, height = json.loads(record.read_bytes())
    return width, height


def _export_one(sample: _Sample, path: Path) -> tuple[int, int]:
    from evbench.events.events import as_events, extent

    if not path.exists():
        try:
            events = as_events(sample.source[sample.position][0])
        except Exception as error:  # each of tonic's decoders fails in its own way
            where = Path(sample.source.location_on_system, sample.row["id"])
            raise UserError(f"tonic cannot read {where}: {error}. Download it again.") from error
        with atomic_path(path, durable=False) as temporary:
            np.save(temporary, events.to_structured())
    stored = np.load(path)
    return extent(stored["x"], stored["y"])
