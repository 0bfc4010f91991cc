"""A drawn person signing with two hands: one holds a pose still, and the other makes quick strokes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evbench.datasets.drawing.canvas import Canvas, Floats, arc, skin_colour, turned

# How far the thumb and each finger is stretched, and the turn of the wrist in degrees.
POSES = {
    "ring": ((0.3, 0.2, 1, 1, 1), 0),
    "open": ((1, 1, 1, 1, 1), 0),
    "vee": ((0, 1, 1, 0, 0), 0),
    "fist": ((0, 0, 0, 0, 0), 0),
    "thumb": ((1.2, 0, 0, 0, 0), 60),
}
# The direction of a stroke in degrees, and how round it is: 0 goes out and back along a line.
STROKES = {"shake": (0, 0.0), "slash": (45, 0.0), "nod": (90, 0.0), "circle": (135, 0.8)}

_FINGER_ANGLES = np.radians([-62, -26, -4, 16, 38])
_KNUCKLES = np.array([[-0.5, 0.15], [-0.42, -0.4], [-0.13, -0.5], [0.16, -0.47], [0.43, -0.35]])
_FINGER_LENGTHS = np.array([0.8, 0.95, 1.05, 0.95, 0.75])


@dataclass(frozen=True, eq=False)
class Signer:
    skin: Floats
    shirt: Floats
    hand_size: float  # the palm's width, as a share of the picture's side

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(skin_colour(rng), rng.uniform(25, 70, 3), rng.uniform(0.17, 0.2))


def sign(
    signer: Signer, pose: str, stroke: str, rng: np.random.Generator, strokes: int, steps: int, side: int
) -> NDArray[np.uint8]:
    """`strokes * steps + 1` pictures. At every `steps`-th, the moving hand is back where it began."""
    unit_px = signer.hand_size * side
    stretch, wrist_deg = POSES[pose]
    scene = Canvas(Canvas.backdrop(side, signer.shirt, 0.7 * signer.shirt))
    fingers = np.array(stretch) + rng.normal(0, 0.1, 5)
    still_at = side * (np.array([0.28, 0.58]) + rng.uniform(-0.03, 0.03, 2))
    _hand(scene, signer.skin, fingers, np.radians(wrist_deg + rng.normal(0, 8)), still_at, unit_px)

    direction_deg, roundness = STROKES[stroke]
    phase = np.linspace(0, 2 * np.pi, steps, endpoint=False)
    loop = np.stack([np.sin(phase), roundness * (1 - np.cos(phase))], axis=-1)
    direction = np.radians(direction_deg + rng.normal(0, 8))
    rest_at = side * (np.array([0.8, 0.6]) + rng.uniform(-0.03, 0.03, 2))
    paths = [turned(loop, direction) * side * rng.uniform(0.06, 0.11) for _ in range(strokes)]
    pictures = []
    for offset in np.vstack([*paths, [[0, 0]]]):
        canvas = scene.copy()
        _hand(canvas, signer.skin, np.zeros(5), 0.0, rest_at + offset, 0.7 * unit_px)
        pictures.append(canvas.picture())
    return np.stack(pictures)


def _hand(
    canvas: Canvas, skin: Floats, stretch: Floats, wrist_rad: float, at: Floats, unit_px: float
) -> None:
    reach = (0.12 + stretch.clip(0) * _FINGER_LENGTHS)[:, None]
    tips = _KNUCKLES + reach * np.stack([np.sin(_FINGER_ANGLES), -np.cos(_FINGER_ANGLES)], axis=-1)
    canvas.fill(turned(arc(0.6, 0.7), wrist_rad) * unit_px + at, skin)
    for finger in turned(np.stack([_KNUCKLES, tips], axis=1), wrist_rad) * unit_px + at:
        canvas.stroke(finger, 0.93 * skin, 0.22 * unit_px)
