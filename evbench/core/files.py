"""Files: safe writes, text as people save it, listings without clutter, and digests."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import xxhash

from evbench.core.errors import UserError

_STRAY_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def cache_dir() -> Path:
    """Where everything that can be rebuilt is kept: under `$EVBENCH_CACHE`, or in the user's cache folder."""
    from platformdirs import user_cache_path

    if chosen := os.environ.get("EVBENCH_CACHE"):  # it may hold other things, which clearing must not touch
        return Path(chosen).expanduser().absolute() / "evbench-cache"
    return user_cache_path("evbench")


@contextmanager
def atomic_path(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with its suffix, and rename it to `path` once written.

    `durable` waits for the disk first, so that not even a power cut leaves a cut file.
    """
    temporary = path.with_name(f".part-{uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        if (
            error.filename is not None
            and not path.is_relative_to(error.filename)
            and (Path(error.filename) != temporary)
        ):
            raise  # about some other file, such as an input being read
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place, "
            "then run the command again; finished work is kept."
        ) from error


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def encoding_of(data: bytes, path: Path) -> str:
    """The first of UTF-8, UTF-16 and Windows-1252 in which `data` is valid."""
    from charset_normalizer import from_bytes

    # In order of preference, not of likelihood: on a short file the guess can garble valid UTF-8.
    encodings = ["utf_8", "utf_16", "cp1252"]
    valid = from_bytes(data, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False)
    if not valid:
        raise UserError(f"{path} is not a text file. Save it as plain text in UTF-8.")
    return min((match.encoding for match in valid), key=encodings.index)


def decode(data: bytes, path: Path) -> str:
    return data.decode(encoding_of(data, path)).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def is_stray(name: str) -> bool:
    """Whether a file is left by an operating system or an editor rather than being data."""
    return name.startswith((".", "~$")) or name.endswith(("~", ".lock")) or name.lower() in _STRAY_NAMES


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts `frame_2` before `frame_10`."""
    return [(int(part), part) if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", name)]


def children(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without stray files."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not is_stray(entry.name)]
    return [folder / name for name in sorted(names, key=natural_key)]


def digest(value: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    hasher = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()
