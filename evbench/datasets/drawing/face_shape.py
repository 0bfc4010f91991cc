"""A face as 68 landmarks in the iBUG order, moved by muscle actions.

The origin lies between the cheeks, y points down, and an average face is 2 units wide.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evbench.datasets.drawing.canvas import Floats

JAW, NOSE, NOSTRILS = slice(0, 17), slice(27, 31), slice(31, 36)
BROWS, EYES = (slice(17, 22), slice(22, 27)), (slice(36, 42), slice(42, 48))


ACTIONS = (
    "inner_brow", "outer_brow", "knit", "eyes_open", "wrinkle",
    "smile", "smirk", "stretch", "press", "jaw_drop",
)  # fmt: skip

# After Ekman's prototypes. Those that people confuse share most of their actions.
EXPRESSIONS = {
    "anger": {"inner_brow": -1.0, "knit": 1.0, "eyes_open": -0.2, "press": 1.0, "stretch": -0.5},
    "contempt": {"smirk": 1.0, "eyes_open": -0.2},
    "disgust": {"inner_brow": -0.6, "outer_brow": -0.5, "eyes_open": -0.6, "wrinkle": 1.0, "smile": -0.4},
    "fear": {
        "inner_brow": 1.0,
        "knit": 0.7,
        "eyes_open": 0.6,
        "stretch": 1.0,
        "smile": -0.4,
        "jaw_drop": 0.4,
    },
    "happiness": {"smile": 1.0, "stretch": 0.8, "eyes_open": -0.3, "jaw_drop": 0.35},
    "sadness": {"inner_brow": 0.8, "outer_brow": -0.6, "eyes_open": -0.3, "smile": -1.0},
    "surprise": {"inner_brow": 1.0, "outer_brow": 1.2, "eyes_open": 0.8, "stretch": -0.6, "jaw_drop": 1.0},
}


@dataclass(frozen=True)
class FaceShape:
    """The proportions that tell one person from another."""

    width: float
    chin: float
    taper: float
    eye_x: float
    eye_width: float
    brow_y: float
    brow_arch: float
    nose_y: float
    nose_width: float
    mouth_width: float
    lip: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(
            width=rng.uniform(0.9, 1.06),
            chin=rng.uniform(1.32, 1.48),
            taper=rng.uniform(0.7, 1.0),
            eye_x=rng.uniform(0.39, 0.46),
            eye_width=rng.uniform(0.18, 0.23),
            brow_y=rng.uniform(-0.52, -0.45),
            brow_arch=rng.uniform(0.03, 0.09),
            nose_y=rng.uniform(0.24, 0.34),
            nose_width=rng.uniform(0.13, 0.2),
            mouth_width=rng.uniform(0.3, 0.39),
            lip=rng.uniform(0.055, 0.095),
        )

    def landmarks(self, actions: Floats) -> Floats:
        """(frames, 68, 2) from the strength of each of `ACTIONS` in each frame; 0 is at rest."""
        act = dict(zip(ACTIONS, actions.T[..., None], strict=True))
        act["jaw_drop"], act["wrinkle"] = act["jaw_drop"].clip(0), act["wrinkle"].clip(0)
        brow, eye = self._brow(act), self._eye(act)
        mirror = np.array([-1, 1])
        parts = [self._jaw(act), brow[:, ::-1] * mirror, brow, self._nose(act)]
        parts += [eye[:, [3, 2, 1, 0, 5, 4]] * mirror, eye, self._mouth(act)]
        return np.concatenate(parts, axis=1)

    def _jaw(self, act: dict[str, Floats]) -> Floats:
        angle = np.linspace(np.pi, 0, 17)
        x = self.width * np.sign(np.cos(angle)) * np.abs(np.cos(angle)) ** self.taper
        return _points(x, -0.15 + (self.chin + 0.16 * act["jaw_drop"]) * np.sin(angle))

    def _brow(self, act: dict[str, Floats]) -> Floats:
        """The one on the picture's right, from the nose outwards."""
        along = np.linspace(0, 1, 5)
        x = self.eye_x - 0.24 + 0.5 * along - 0.07 * act["knit"] * (1 - along)
        lift = 0.16 * act["inner_brow"] * (1 - along) + 0.13 * act["outer_brow"] * along
        return _points(x, self.brow_y - self.brow_arch * np.sin(np.pi * along) - lift)

    def _eye(self, act: dict[str, Floats]) -> Floats:
        x = self.eye_x + self.eye_width * np.array([-1, -0.4, 0.4, 1, 0.4, -0.4])
        opening = (1 + 0.75 * act["eyes_open"]).clip(0)
        return _points(x, -0.17 + opening * np.array([0, -0.1, -0.1, 0, 0.07, 0.07]))

    def _nose(self, act: dict[str, Floats]) -> Floats:
        across = np.array([0, 0, 0, 0, -1, -0.5, 0, 0.5, 1])
        y = np.r_[np.linspace(-0.17, self.nose_y - 0.08, 4), self.nose_y + 0.06 * (1 - across[4:] ** 2)]
        lift = act["wrinkle"] * np.r_[np.linspace(0, 0.05, 4), 0.06 + 0.05 * across[4:] ** 2]
        return _points(across * self.nose_width * (1 + 0.2 * act["wrinkle"]), y - lift)

    def _mouth(self, act: dict[str, Floats]) -> Floats:
        outer = [-1, -0.65, -0.25, 0, 0.25, 0.65, 1, 0.68, 0.33, 0, -0.33, -0.68]
        across = np.array([*outer, -0.9, -0.45, 0, 0.45, 0.9, 0.45, 0, -0.45])
        side = np.repeat([0, -1, 0, 1, 0, -1, 0, 1], [1, 5, 1, 5, 1, 3, 1, 3])  # -1 is the upper lip
        bulge = np.sqrt(1 - across**2)
        lips = (np.arange(20) < 12) * side * self.lip * (1 - 0.5 * act["press"]).clip(0.2)
        parting = act["jaw_drop"] * (0.12 * side + 0.17 * (side > 0) + 0.02 * np.abs(side))
        parting = 0.75 * parting - 0.15 * act["wrinkle"] * (side < 0)
        pulled = np.abs(act["smirk"]) * (across * np.sign(act["smirk"])).clip(0) ** 2
        corners = act["smile"] * (0.05 - 0.2 * across**2) - 0.22 * pulled
        x = across * (self.mouth_width + 0.11 * act["stretch"] + 0.06 * pulled) + 0.05 * act["smirk"]
        return _points(x, self.nose_y + 0.39 + bulge * (lips + parting) + corners)


def _points(x: Floats, y: Floats) -> Floats:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)
