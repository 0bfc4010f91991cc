"""What the two video sets for verification share: a face followed over frames, and their paper's scores."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from evbench.datasets.base import Reported

_METHODS = (
    "FaceNet on RGB",
    "FaceNet on reconstructions",
    "FaceNet on reconstructions, fine-tuned",
    "FaceNet on advanced reconstructions",
    "FaceNet on advanced reconstructions, fine-tuned",
)


class Face(NamedTuple):
    centre_x: float
    centre_y: float
    side: float


def middle(frames: int, max_frames: int | None) -> range:
    kept = min(frames, max_frames or frames)
    return range((frames - kept) // 2, (frames + kept) // 2)


def clip_columns(positions: range, faces: Sequence[Face]) -> dict[str, Any]:
    """A span of frames, and the smallest square that holds the face in all of them."""
    left, right = min(x - side / 2 for x, _, side in faces), max(x + side / 2 for x, _, side in faces)
    top, bottom = min(y - side / 2 for _, y, side in faces), max(y + side / 2 for _, y, side in faces)
    side = max(math.ceil(max(right - left, bottom - top)), 1)
    x, y = round((left + right - side) / 2), round((top + bottom - side) / 2)
    return {
        "start": positions.start,
        "end": positions.stop,
        "unit": "frame",
        "x": x,
        "y": y,
        "w": side,
        "h": side,
    }


def reported(aucs: Sequence[float], caveat: str) -> tuple[Reported, ...]:
    return tuple(
        Reported(method, {"auc": auc}, "Shvetsov et al., 2020", caveat)
        for method, auc in zip(_METHODS, aucs, strict=True)
    )
