"""Oulu-CASIA: posed expressions that run from neutral to their peak, as folders of frames."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import PositiveInt, field_validator

from evbench.core.errors import UserError, some
from evbench.core.files import natural_key
from evbench.datasets import mafer_paper
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below
from evbench.datasets.stills import picture_names, subfolders

CLASSES = ("anger", "disgust", "fear", "happiness", "sadness", "surprise")
PEOPLE = 80

_LIGHTINGS = ("strong", "weak", "dark")
_FRAME_FOLDS = (
    "The authors' code deals single frames into the ten folds, so a test frame's neighbours are in "
    "training: compare with --protocol paper only. The frames and crops that they used are not published."
)


class OuluCasia(Dataset):
    """Six posed expressions of 80 people. A sample is one of a sequence's last frames."""

    task = "fer"
    paper_protocol = "sample-folds"
    citation = (
        "Zhao, Huang, Taini, Li and Pietikäinen, "
        "Facial expression recognition from near-infrared videos, 2011"
    )
    how_to_get = (
        "Request it from the Center for Machine Vision and Signal Analysis at the University of Oulu."
    )
    reported = (
        *mafer_paper.reported({"accuracy": (59.84, 98.40, 96.72, 98.95)}, _FRAME_FOLDS),
        *mafer_paper.reported(
            {
                "map": (35.4, 70.8, 78.6, 79.6),
                "precision_at_1": (83.3, 95.8, 100.0, 99.2),
                "precision_at_5": (67.0, 92.2, 98.5, 98.5),
                "precision_at_10": (60.2, 89.8, 96.9, 97.8),
                "precision_at_50": (49.0, 84.4, 91.5, 93.6),
                "precision_at_100": (42.2, 80.3, 88.0, 89.5),
            },
            f"Each model's 120 queries are images that it classifies correctly. {_FRAME_FOLDS}",
            "retrieval",
        ),
    )

    source: Literal["auto", "cropped", "original"] = "auto"  # the face crops, if they are there
    camera: Literal["vl", "ni"] = "vl"  # visible light or near infrared
    lighting: Literal["strong", "weak", "dark", "all"] = "strong"
    last_frames: PositiveInt | Literal["all"] = 3

    @field_validator("camera", "lighting", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    def index(self, root: Path) -> Index:
        source, top = self._camera_folder(root)
        lightings = _LIGHTINGS if self.lighting == "all" else (self.lighting,)
        found = {folder.name.lower(): folder for folder in subfolders(top)}
        if absent := [name for name in lightings if name not in found]:
            raise UserError(f"{top} has no lighting {some(absent)}. Unpack it there, or --set lighting=...")
        rows, empty = [], []
        for lighting in lightings:
            for subject, label, folder in _sequences(found[lighting]):
                sequence = f"{self.camera}/{lighting}/{subject}/{label}"
                names = sorted(picture_names(folder), key=_frame_order) if folder else []
                first = 0 if self.last_frames == "all" else max(len(names) - self.last_frames, 0)
                empty += [sequence] * (not names)
                rows += [
                    (f"{sequence}/{at:03d}", f"{folder}/{names[at]}", label, subject, sequence)
                    for at in range(first, len(names))
                ]
        caveats = [f"Some sequences have no frames: {some(empty)}."] * bool(empty)
        if self.last_frames == "all":
            caveats.append("A sequence starts from a neutral face, and those frames bear its label too.")
        sequences = PEOPLE * len(CLASSES) * len(lightings)
        return Index(
            pd.DataFrame(rows, columns=["id", "path", "label", "subject", "session"]),
            CLASSES,
            "image",
            name="oulu-casia",
            credit=self.citation,
            source=source,
            defaults={"folds": 10, "crop": "center" if source == "original" else "none"},
            official_counts={} if self.last_frames == "all" else {"all": sequences * self.last_frames},
            caveats=tuple(caveats),
        )

    def _camera_folder(self, root: Path) -> tuple[str, Path]:
        names = {"cropped": f"{self.camera}_acropped", "original": self.camera}
        wanted = {source: name for source, name in names.items() if self.source in ("auto", source)}
        for source, name in wanted.items():
            if (folder := find_below(root, name)) and folder.is_dir():
                return source, folder
        raise UserError(
            f"No Oulu-CASIA folder {' or '.join(wanted.values())} under {root}. {self.how_to_get}"
        )


def _sequences(lighting: Path) -> Iterator[tuple[str, str, Path | None]]:
    for person, label in product(subfolders(lighting), CLASSES):
        folder = next((each for each in subfolders(person) if each.name.lower() == label), None)
        yield person.name.upper(), label, folder


def _frame_order(name: str) -> list[int]:
    """By the trailing number, since some copies put a word before that of the first frames."""
    return [number for number, _ in natural_key(name.rpartition(".")[0]) if number >= 0][-1:]
