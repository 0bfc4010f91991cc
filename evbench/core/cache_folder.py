"""The cache as a whole: how large it is, and emptying it."""

import shutil

from evbench.core.files import cache_dir

_PARTS = ("inputs", "digests", "surveys", "datasets", "converted")


def usage() -> dict[str, int]:
    """Bytes in each part of the cache."""
    files = {part: (cache_dir() / part).rglob("*") for part in _PARTS}
    return {part: sum(file.stat().st_size for file in files[part] if file.is_file()) for part in _PARTS}


def clear() -> None:
    """Copies of weights stay, since results name them by checksum."""
    for part in _PARTS:
        if (cache_dir() / part).exists():
            shutil.rmtree(cache_dir() / part)
