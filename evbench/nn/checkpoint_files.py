"""Third-party weights files in either of torch's formats. No code in them is executed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from evbench.core.errors import UserError, summarize_exception
from evbench.core.files import atomic_path, cache_dir, file_digest
from evbench.nn.legacy_checkpoint import ForbiddenGlobalError, is_legacy_checkpoint, read_legacy_checkpoint

_ZIP_SIGNATURE = b"PK\3\4"


def read_checkpoint(path: Path, label: str) -> Any:
    """Return the tensors and plain values in `path`, on the CPU. Errors refer to the file as `label`."""
    with translate_load_errors(label):
        if is_legacy_checkpoint(path):
            return read_legacy_checkpoint(path)
        _validate_zip_signature(path, label)
        return torch.load(path, map_location="cpu", weights_only=True)


def convert_checkpoint(path: Path, label: str) -> Path:
    """Return `path` or, for the legacy format, a cached copy that a library's own `torch.load` accepts."""
    if not is_legacy_checkpoint(path):
        _validate_zip_signature(path, label)
        return path
    converted_path = cache_dir() / "converted" / f"{file_digest(path)}.pth"
    if not converted_path.exists():
        content = read_checkpoint(path, label)
        with atomic_path(converted_path) as temporary_path, temporary_path.open("wb") as stream:
            torch.save(content, stream)
    return converted_path


@contextmanager
def translate_load_errors(label: str) -> Iterator[None]:
    """Raise a UserError that gives the cause of any failure to deserialize the file `label`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # pickle, torch and safetensors each raise several types
        torch_global = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, ForbiddenGlobalError) or torch_global:
            raise UserError(
                f"{label} holds more than weights: loading it would execute "
                f"{torch_global[1] if torch_global else error}. Save the network's state_dict() alone."
            ) from error
        cause = summarize_exception(error).partition(". This is an internal")[0]  # torch's generic advice
        raise UserError(f"{label} is corrupt or unreadable ({cause}). Download or copy it again.") from error


def _validate_zip_signature(path: Path, label: str) -> None:
    """Without this check, torch reports every other file as a checkpoint in the legacy format."""
    with path.open("rb") as stream:
        head = stream.read(24)
    if not head.startswith(_ZIP_SIGNATURE):
        content = f"starts with {head!r}" if head else "is empty"
        raise UserError(
            f"{label} is not a PyTorch checkpoint: it {content}. Give a complete file written by torch.save."
        )
