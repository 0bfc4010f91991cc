"""Inputs, decoded once and memory-mapped afterwards.

A folder belongs to one description of an input. It holds packs of arrays under their samples' keys, each
written by rename, so any change misses, a kill leaves only whole packs, and the next run adds the rest.
Samples for which the disk has no room are decoded whenever they are read.
"""

import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from evbench.core.files import atomic_path, cache_dir, digest
from evbench.core.parallel import in_processes, thread_map, while_threads_pay
from evbench.core.progress import progress
from evbench.data.pipeline import Array, Input, without_networks
from evbench.data.samples import Sample
from evbench.data.source import by_recording

DISK_SHARE = 0.5  # of the free space, the most that one input may take
_PACK_BYTES = 32 << 20
_PACK_SECONDS = 5.0  # the most work that a kill can undo


class Cache:
    def __init__(self, name: str, source: Input) -> None:
        self.name, self.source = name, source
        self.folder = cache_dir() / "inputs" / digest([name, source.describe()])
        self.stream: Callable[[Sequence[str]], list[Sample]] | None = None  # finds the samples of other keys
        self._opened: set[Path] = set()
        self._bytes = 0
        self._pack_of: dict[str, Any] = {}
        self._open_new_packs()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy maps the packs for itself."""
        return Cache, (self.name, self.source)

    def __contains__(self, key: str) -> bool:
        return key in self._pack_of

    def __getitem__(self, key: str) -> Array:
        array: Array = self._pack_of[key].get_tensor(key) if key in self else self.arrays([key])[0]
        return array

    def arrays(self, keys: Sequence[str]) -> list[Array]:
        decoded: dict[str, Array] = {}
        if self.stream and (lacking := [key for key in keys if key not in self]):
            for group in by_recording(self.stream(lacking)):
                decoded |= {group[position].key: array for position, array in self.source.arrays(group)}
        return [decoded[key] if key in decoded else self._pack_of[key].get_tensor(key) for key in keys]

    def shape(self, key: str) -> tuple[int, ...]:
        return tuple(self._pack_of[key].get_slice(key).get_shape() if key in self else self[key].shape)

    @property
    def is_empty(self) -> bool:
        return not self._pack_of

    def has_room_for(self, samples: int) -> bool:
        """Going by the size of the arrays that it holds, if any."""
        if self.is_empty or not self.folder.exists():
            return True
        return samples * self._bytes / len(self._pack_of) <= DISK_SHARE * shutil.disk_usage(self.folder).free

    def fill(self, samples: Sequence[Sample], description: str) -> int:
        """Decode the samples that are missing, on all cores. Returns how many there were."""
        if all(sample.key in self for sample in samples):
            return 0
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):  # another run may be decoding the same samples
            self._open_new_packs()
            for abandoned in [*self.folder.glob(".part-*"), *self.folder.glob(".tmp*")]:
                abandoned.unlink()
            missing = list({sample.key: sample for sample in samples if sample.key not in self}.values())
            self._decode(missing, description)
        self._open_new_packs()
        return len(missing)

    def _decode(self, samples: list[Sample], description: str) -> None:
        groups = deque(by_recording(samples))
        if without_networks(self.source) == self.source:
            threaded = while_threads_pay(groups)
        else:  # each process would load networks of its own
            threaded = (groups.popleft() for _ in range(len(groups)))
        with progress(description, len(samples)) as advance:
            _pack(self.source, self.folder, threaded, advance)
            for count in in_processes(partial(_pack, self.source, self.folder), list(groups)):
                advance(count)

    def _open_new_packs(self) -> None:
        for path in set(self.folder.glob("[!.]*.safetensors")) - self._opened:
            try:
                pack = safe_open(path, "np")
            except SafetensorError:
                path.unlink(missing_ok=True)  # its samples now count as missing
                continue
            self._pack_of |= dict.fromkeys(pack.keys(), pack)
            self._opened.add(path)
            self._bytes += path.stat().st_size


def _pack(
    source: Input, folder: Path, groups: Iterable[list[Sample]], advance: Callable[[int], None] | None = None
) -> int:
    """Decode each recording's samples into packs, and return how many there were."""
    writer = _PackWriter(folder)

    def decode(group: list[Sample]) -> int:
        for position, array in source.arrays(group):
            writer.add(group[position].key, array)
            if advance:
                advance(1)
        return len(group)

    try:
        return sum(thread_map(decode, groups))
    finally:
        writer.flush()


class _PackWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._arrays: dict[str, Array] = {}
        self._bytes = 0
        self._since = time.monotonic()

    def add(self, key: str, array: Array) -> None:
        with self._lock:
            self._arrays[key] = np.ascontiguousarray(array)
            self._bytes += array.nbytes
            due = self._bytes >= _PACK_BYTES or time.monotonic() - self._since >= _PACK_SECONDS
        if due:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            arrays, self._arrays, self._bytes, self._since = self._arrays, {}, 0, time.monotonic()
        if arrays:
            with atomic_path(self._folder / f"{uuid4().hex}.safetensors") as temporary:
                try:
                    save_file(arrays, temporary)  # unlike `save`, it copies nothing and frees the GIL
                except SafetensorError as error:
                    raise OSError(str(error)) from error
                temporary.chmod(self._folder.stat().st_mode & 0o666)  # it is private, and a lab may share it
