"""Listing the pictures of large downloads."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from evbench.core.files import atomic_path, cache_dir, digest, is_stray
from evbench.core.parallel import thread_map
from evbench.core.progress import progress
from evbench.events.images import IMAGE_SUFFIXES

_SUFFIXES = tuple(IMAGE_SUFFIXES)
_CLOCK_TICK_S = 2.0  # of the coarsest file systems
_MAX_DEPTH = 8  # which also ends a loop of links


def picture_names(folder: Path) -> list[str]:
    """The names of a folder's pictures, sorted as text."""
    names = os.listdir(folder)  # noqa: PTH208 (a Path for each of a million files is slow)
    return sorted(name for name in names if name.lower().endswith(_SUFFIXES) and not is_stray(name))


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return [
            folder / name for name in sorted(e.name for e in entries if e.is_dir() and not is_stray(e.name))
        ]


def folders_below(root: Path, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """`root` and every folder in it, in a fixed order."""
    yield root
    for folder in subfolders(root) if depth else ():
        yield from folders_below(folder, depth - 1)


def unwrapped(folder: Path) -> Path:
    """Unpacking `x.zip` into a folder `x` can leave everything in `x/x`."""
    inner = folder / folder.name
    return inner if inner.is_dir() else folder


def remembered_picture_names(folders: Sequence[Path]) -> Iterator[list[str]]:
    """`picture_names` of each folder, one at a time. They are listed again only when a folder changes."""
    # Adding, removing or renaming a file moves its folder's times.
    stamps = [(status.st_mtime_ns, status.st_ctime_ns) for status in map(Path.stat, folders)]
    if any(abs(time.time() - changed / 1e9) < _CLOCK_TICK_S for _, changed in stamps):
        yield from map(picture_names, folders)  # a further change might leave the times as they are
        return
    tree = cache_dir() / "datasets" / f"listing-{digest(list(map(str, folders)))[:16]}"
    memo = tree / f"{digest(stamps)}.jsonl"
    if not memo.exists():
        for outdated in tree.glob("[!.]*"):
            outdated.unlink(missing_ok=True)
        with (
            progress("Listing files", len(folders)) as advance,
            atomic_path(memo) as temporary,
            temporary.open("w") as file,
        ):
            for names in thread_map(picture_names, folders):
                print(json.dumps(names), file=file)
                advance(1)
    with memo.open() as file:
        yield from map(json.loads, file)
