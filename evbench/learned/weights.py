"""Checkpoints known by their checksum, so that a result names its weights and no place on one machine."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError, summarize_exception
from evbench.core.files import atomic_path, cache_dir
from evbench.core.progress import note

_CHECKSUM = re.compile(r"sha256:([0-9a-f]{64})")
MAX_WEIGHTS_BYTES = 2 << 30


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str  # `sha256:<hex>`


def keep(weights: str) -> str:
    """The checksum of a file, of which the cache gets a copy. A checksum passes as it is."""
    if _CHECKSUM.fullmatch(weights):
        return weights
    file = Path(os.path.expandvars(weights)).expanduser()
    try:
        if file.stat().st_size > MAX_WEIGHTS_BYTES:
            raise UserError(f"{file} is over {MAX_WEIGHTS_BYTES >> 30} GiB, too large. Check the path.")
        checksum = _checksum(file)
    except OSError as error:
        raise UserError(f"Cannot read the weights {file}: {error.strerror}. Check the path.") from error
    if not _is_kept(checksum):
        with atomic_path(_place(checksum)) as temporary:
            shutil.copyfile(file, temporary)
    return checksum


def locate(checksum: str, option: str, download: Download | None = None) -> Path:
    """The cache's copy, downloaded now if it is the published one. `option` is what takes a path instead."""
    place = _place(checksum)
    if _is_kept(checksum):
        return place
    if download is None or download.checksum != checksum:
        raise UserError(
            f"The weights {checksum} are not on this machine. "
            f"Give their file as {option}, or copy it to {place}."
        )
    import pooch

    note(f"Downloading {download.url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(download.url, checksum, place.name, place.parent)
    except (OSError, ValueError) as error:
        cause = f"the download failed ({summarize_exception(error)})"
        if type(error) is ValueError:
            cause = "its checksum is not the expected one"
        raise UserError(
            f"Cannot use {download.url}: {cause}. Get the file and give it as {option}."
        ) from error
    return place


def load_into[Network](build: Callable[[Any], Network], file: Path, option: str) -> Network:
    """`build` is given the file's tensors by name. Nothing in the file is executed."""
    from evbench.nn.checkpoint_files import read_checkpoint

    if not file.is_file():
        raise UserError(f"There is no file {file}. Check {option}.")
    stored = read_checkpoint(file, option)
    try:
        return build(stored.get("state_dict", stored))
    except (LookupError, RuntimeError, AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"{option} is not a checkpoint of {build.__name__} ({summarize_exception(error)}). "
            "Give the authors' file."
        ) from error


def _place(checksum: str) -> Path:
    return cache_dir() / "weights" / f"{checksum.removeprefix('sha256:')}.pth"


def _is_kept(checksum: str) -> bool:
    return _place(checksum).is_file() and _checksum(_place(checksum)) == checksum


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
