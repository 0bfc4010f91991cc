"""A clip (T, C, H, W) as something to look at: an animation or a sheet of its frames."""

from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evbench.core.errors import UserError
from evbench.core.files import atomic_path
from evbench.events.video import write_video

SUFFIXES = (".gif", ".mp4", ".png")
_OFF, _ON = np.array([60, 150, 255], np.float32), np.array([255, 150, 50], np.float32)
_SMALLEST_SIDE = 128
_SHEET_FRAMES = 64
_GAP = 2


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot draw into {path.name}. End the name in {', '.join(SUFFIXES)}.")


def save_clip(path: Path, clip: NDArray[Any], values: str, fps: float = 8.0) -> None:
    check_suffix(path)
    if path.suffix.lower() != ".png":
        write_video(path, _enlarged(coloured(clip, values)), fps)
        return
    with atomic_path(path) as temporary:
        Image.fromarray(_sheet(_enlarged(coloured(clip[:: ceil(len(clip) / _SHEET_FRAMES)], values)))).save(
            temporary
        )


def coloured(clip: NDArray[Any], values: str) -> NDArray[np.uint8]:
    """RGB frames (T, H, W, 3). Bytes stay as they are; ON or positive is orange, OFF or negative blue."""
    if values == "byte" and clip.shape[1] in (1, 3):
        return np.broadcast_to(np.moveaxis(clip, 1, 3), (len(clip), *clip.shape[2:], 3)).astype(np.uint8)
    levels = np.log1p(clip, dtype=np.float32) if values == "count" else clip.astype(np.float32)
    if clip.shape[1] != 2 or levels.min() < 0:
        signed = levels.sum(1)
        levels = np.stack([np.maximum(-signed, 0), np.maximum(signed, 0)], 1)
    brightest = (
        np.percentile(levels[levels > 0], 99) if levels.any() else 1
    )  # a hot pixel must not dim the rest
    off, on = np.moveaxis(np.minimum(levels / brightest, 1), 1, 0)[..., None]
    picture: NDArray[np.uint8] = np.minimum(off * _OFF + on * _ON, 255).astype(np.uint8)
    return picture


def _enlarged(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    zoom = ceil(_SMALLEST_SIDE / max(frames.shape[1:3]))
    return frames.repeat(zoom, 1).repeat(zoom, 2)


def _sheet(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Frames in reading order."""
    count, height, width, _ = frames.shape
    columns = count if count <= 6 else min(8, ceil(sqrt(count * 4 * height / width)))
    rows = ceil(count / columns)
    sheet = np.full((rows, height + _GAP, columns, width + _GAP, 3), 255, np.uint8)
    for number, frame in enumerate(frames):
        sheet[number // columns, :height, number % columns, :width] = frame
    return sheet.reshape(rows * (height + _GAP), -1, 3)[:-_GAP, :-_GAP]
