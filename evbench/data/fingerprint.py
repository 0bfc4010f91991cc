"""Digests of a dataset's files, so that changed data is never served from the cache or a finished run."""

import json
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from evbench.core.errors import UserError, some
from evbench.core.files import cache_dir, children, digest, file_digest, is_stray, write_text
from evbench.core.parallel import thread_map
from evbench.core.progress import progress

# Past either limit, reading every byte would take longer than a run, and names and sizes stand in.
HUGE_BYTES = 32 << 30
HUGE_FILES = 200_000
_FILES_PER_JOB = 256
_STAMP = np.dtype([("bytes", np.int64), ("changed", np.uint64), ("files", np.int64)])


def fingerprint_files(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """For each file or folder of frames, a digest that is the same on any machine and one for the cache.

    The two differ only in a huge set, where the cache also looks at modification times.
    """
    stamps, top = _stamps(paths), os.path.commonpath([min(paths), max(paths)])
    if stamps["bytes"].sum() > HUGE_BYTES or stamps["files"].sum() > HUGE_FILES:
        names = [_text_digest(f"{size} {path[len(top) :]}") for path, size, _ in _stamped(paths, stamps)]
        return names, [_text_digest(f"{size} {at} {path}") for path, size, at in _stamped(paths, stamps)]

    memo = cache_dir() / "digests" / f"{digest(top)}.json"
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    keys = [f"{size} {changed} {path}" for path, size, changed in _stamped(paths, stamps)]
    if new := [(key, path) for key, path in zip(keys, paths, strict=True) if key not in known]:
        step = min(_FILES_PER_JOB, len(new) // _FILES_PER_JOB + 1)
        jobs = (new[first : first + step] for first in range(0, len(new), step))
        with progress("Fingerprinting files", len(new)) as advance:
            for found in thread_map(lambda job: {key: content_of(Path(path)) for key, path in job}, jobs):
                known |= found
                advance(len(found))
        write_text(memo, json.dumps(known))
    contents = [known[key] for key in keys]
    return contents, contents


def _stamps(paths: Sequence[str]) -> NDArray[np.void]:
    """Each path's size, time of last change and number of files."""
    absent = []

    def stamp(path: str) -> tuple[int, int, int]:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files is slow)
        except FileNotFoundError:
            absent.append(path)
            return 0, 0, 0
        parts = [status]
        if stat.S_ISDIR(status.st_mode):
            with os.scandir(path) as entries:
                parts = [entry.stat() for entry in entries if not is_stray(entry.name)]
        size = changed = 0
        for part in parts:
            size += part.st_size
            # Unlike mtime alone, ctime also moves when a tool restores the old time of an edited file.
            changed += part.st_mtime_ns + part.st_ctime_ns
        return size, changed % 2**64, len(parts)

    stamps = np.fromiter(map(stamp, paths), _STAMP, len(paths))
    if absent:
        raise UserError(f"Cannot find {some(absent)}. Put the files there, or correct their paths.")
    return stamps


def _stamped(paths: Sequence[str], stamps: NDArray[np.void]) -> Iterator[tuple[str, int, int]]:
    return zip(paths, map(int, stamps["bytes"]), map(int, stamps["changed"]), strict=True)


def _text_digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="surrogateescape"))


def content_of(path: Path) -> str:
    try:
        if path.is_dir():
            return digest([file_digest(child) for child in children(path) if child.is_file()])
        return file_digest(path)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from error
