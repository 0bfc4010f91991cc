"""A drawn person making an expression: the acting, and the painting of each frame from its landmarks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evbench.datasets.drawing import face_shape
from evbench.datasets.drawing.canvas import Canvas, Floats, arc, curve, skin_colour, turned
from evbench.datasets.drawing.face_shape import ACTIONS, EXPRESSIONS, FaceShape

_HAIR = np.array(
    [[38.0, 32, 34], [74, 48, 34], [120, 78, 44], [168, 80, 40], [214, 172, 96], [170, 170, 176]]
)
_IRIS = np.array([[70.0, 44, 28], [52, 92, 140], [62, 104, 66], [36, 30, 30]])
_WHITE, _DARK, _THROAT = np.array([[250.0, 248, 244], [36, 26, 28], [72, 24, 32]])

# How far each landmark stands out of the head, so that it slides further as the head turns.
_DEPTH = np.r_[
    0.5 * np.sin(np.linspace(0, np.pi, 17)) ** 2, [0.7] * 10, 0.8, 0.9, 1, 1.1, [0.9] * 5, [0.7] * 32
]


@dataclass(frozen=True, eq=False)
class Person:
    shape: FaceShape
    skin: Floats
    hair: Floats
    iris: Floats
    shirt: Floats
    hair_length: float
    parting: float
    habits: Floats  # how strongly this person uses each action

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(
            shape=FaceShape.random(rng),
            skin=skin_colour(rng),
            hair=rng.choice(_HAIR),
            iris=rng.choice(_IRIS),
            shirt=rng.uniform(40, 190, 3),
            hair_length=rng.choice(np.array([0.0, 0.1, 0.9, 1.6])),
            parting=rng.uniform(-0.6, 0.6),
            habits=rng.uniform(0.8, 1.2, len(ACTIONS)),
        )


def perform(
    person: Person, expression: str, rng: np.random.Generator, frames: int, side: int
) -> tuple[NDArray[np.uint8], Floats]:
    """Pictures (frames, side, side, 3) and their landmarks (frames, 68, 2) in pixels."""
    time = np.linspace(0, 1, frames)
    face = person.shape.landmarks(_acting(person, expression, rng, time))
    yaw, pitch, roll, x, y = (reach * _sway(rng, time) for reach in (0.08, 0.05, 0.05, 0.05, 0.04))
    face += _DEPTH[:, None] * np.stack([yaw, pitch], axis=-1)[:, None]
    unit_px = side * rng.uniform(0.29, 0.31)

    def placed(points: Floats) -> Floats:
        moved = turned(points, roll[:, None]) + np.stack([x, y], axis=-1)[:, None]
        return np.asarray(moved * unit_px + side * np.array([0.5, 0.49]))

    landmarks = placed(face)
    wall = rng.uniform(175, 235, 3)
    backdrop = Canvas.backdrop(side, wall, 0.85 * wall)
    canvases = [Canvas(backdrop) for _ in time]
    for shapes, colour, width in [*_head(person, face), *_features(person, face)]:
        for canvas, shape in zip(canvases, placed(shapes), strict=True):
            if width:
                canvas.stroke(shape, colour, width * unit_px)
            else:
                canvas.fill(shape, colour)
    return np.stack([canvas.picture() for canvas in canvases]), landmarks


def _acting(person: Person, expression: str, rng: np.random.Generator, time: Floats) -> Floats:
    """(frames, actions): from rest to the expression, with a trace of other actions and maybe a blink."""
    peak = np.array([EXPRESSIONS[expression].get(action, 0.0) for action in ACTIONS])
    peak = peak * person.habits * rng.uniform(0.6, 1.1) + rng.normal(0, 0.1, len(ACTIONS))
    peak[ACTIONS.index("smirk")] *= rng.choice([-1, 1])
    rise = ((time - rng.uniform(0.05, 0.4)) / rng.uniform(0.25, 0.5)).clip(0, 1)
    actions = np.outer(rise**2 * (3 - 2 * rise), peak)
    blink_at = rng.uniform(0, 3)  # mostly after the clip's end
    actions[:, ACTIONS.index("eyes_open")] -= 2 * np.exp(-(((time - blink_at) / 0.06) ** 2))
    return actions


def _sway(rng: np.random.Generator, time: Floats) -> Floats:
    return rng.uniform(0.3, 1) * np.sin(2 * np.pi * (rng.uniform(0.15, 0.5) * time + rng.uniform()))


Layer = tuple[Floats, Floats, float]  # points for each frame or for all, colour, line width (0 fills)


def _head(person: Person, face: Floats) -> list[Layer]:
    width, centre = person.shape.width, np.array([0, -0.15])
    mane = np.vstack(
        [arc(width + 0.2, 1.33, 180, 360), arc(width + 0.2, 0.25, 0, 180) + np.array([0, person.hair_length])]
    )
    brow_line = np.broadcast_to(arc(width, 1.15, 360, 180) + centre, (len(face), 21, 2))
    hairline = [
        [width, -0.2],
        [0.8 * width, -0.8],
        [person.parting, -1.05],
        [-0.8 * width, -0.8],
        [-width, -0.2],
    ]
    fringe = np.vstack([arc(width + 0.06, 1.25, 180, 360) + centre, curve(np.array(hairline))])
    return [
        (mane + centre, 0.85 * person.hair, 0),
        (arc(1.6, 0.75) + np.array([0, 2.1]), person.shirt, 0),
        (arc(0.46, 0.8) + np.array([0, 0.9]), 0.82 * person.skin, 0),
        *((arc(0.14, 0.24) + np.array([x, 0.02]), 0.92 * person.skin, 0) for x in (-width, width)),
        (np.concatenate([face[:, face_shape.JAW], brow_line], axis=1), person.skin, 0),
        (fringe, person.hair, 0),
    ]


def _features(person: Person, face: Floats) -> list[Layer]:
    def between(upper: list[int], lower: list[int]) -> Floats:
        return np.concatenate([curve(face[:, upper]), curve(face[:, lower])], axis=1)

    layers: list[Layer] = [(curve(face[:, brow]), 0.45 * person.hair, 0.09) for brow in face_shape.BROWS]
    for eye in face_shape.EYES:
        corner, *lid, other_corner, low, other_low = range(eye.start, eye.stop)
        upper = [corner, *lid, other_corner]
        top, bottom = face[:, lid, 1].mean(1), face[:, [low, other_low], 1].mean(1)
        layers.append((between(upper, [other_corner, low, other_low, corner]), _WHITE, 0))
        for radius, colour in (0.095, person.iris), (0.045, _DARK):
            disc = face[:, eye].mean(1, keepdims=True) + arc(radius, radius)
            disc[..., 1] = disc[..., 1].clip(top[:, None], bottom[:, None])
            layers.append((disc, colour, 0))
        layers.append((curve(face[:, upper]), _DARK, 0.03))

    upper_lip, lower_lip = face[:, 60:65], face[:, [64, 65, 66, 67, 60]]
    gap = lower_lip[:, ::-1] - upper_lip
    teeth = np.concatenate(
        [curve(upper_lip), curve(upper_lip + (0.6 * gap).clip(None, 0.08))[:, ::-1]], axis=1
    )
    return [
        *layers,
        (face[:, face_shape.NOSE][:, 1:], 0.9 * person.skin, 0.05),
        (curve(face[:, face_shape.NOSTRILS]), 0.68 * person.skin, 0.05),
        (between([*range(48, 55)], [*range(54, 60), 48]), person.skin * [0.82, 0.48, 0.52], 0),
        (between([*range(60, 65)], [64, 65, 66, 67, 60]), _THROAT, 0),
        (teeth, _WHITE, 0),
        (curve(upper_lip), _THROAT, 0.025),
    ]
