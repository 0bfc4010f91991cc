"""toy-faces: drawn people making seven expressions, so that everything runs without a download."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from evbench.core.errors import UserError
from evbench.datasets.base import Dataset, Index
from evbench.datasets.drawing.cast import CREDIT, cast_table, draw_missing

NAME = "toy-faces"
CLASSES = ("anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
FRAMES, SIDE_PX, FPS = 16, 64, 25.0


class ToyFaces(Dataset):
    """Drawn faces making seven expressions: RGB clips of 16 frames, generated on first use."""

    task = "fer"
    needs_root = False
    how_to_get = "Nothing to download: it is drawn into the cache on first use."

    people: int = Field(42, ge=3, le=1000)  # each makes every expression once

    def index(self, root: Path) -> Index:
        table = cast_table(self.people, CLASSES)
        table["path"] = [str(root.absolute() / f"{name}.mkv") for name in table["id"]]
        return Index(
            draw_missing(root, NAME, table, _draw),
            CLASSES,
            media="video",
            name=NAME,
            kind="synthetic",
            credit=CREDIT,
            fps=FPS,
            defaults={
                "tbr:representation.frames": 4,
                "tbr:representation.slice_us": 20_000,
                "c3d:epochs": 40,
                "c3d:lr": 1e-3,
                "c3d:augment.flip": True,
                "c3d:augment.shift": 0.03,
            },
        )


def drawn_landmarks(path: Path) -> NDArray[np.float64]:
    """The 68 points (frames, 68, 2) from which that clip was drawn, in pixels."""
    if not (name := re.fullmatch(rf"p(\d+)-({'|'.join(CLASSES)})", path.stem)):
        raise UserError(
            f"{path} is not a clip of {NAME}, so its drawing is unknown. Use another face.detector."
        )
    return _perform(int(name[1]), CLASSES.index(name[2]))[1]


def _draw(person: int, act: int, path: Path) -> None:
    from evbench.events.video import write_video

    write_video(path, _perform(person, act)[0], FPS)


def _perform(person: int, act: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    from evbench.datasets.drawing.face import Person, perform

    actor = Person.random(np.random.default_rng([person, 0]))
    return perform(actor, CLASSES[act], np.random.default_rng([person, 1, act]), FRAMES, SIDE_PX)
