"""VGGFace2 as a set for classifying identities, on which multi-resolution training starts."""

import re
from pathlib import Path
from typing import Literal

import pandas as pd

from evbench.core.errors import UserError
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below
from evbench.datasets.stills import remembered_picture_names, subfolders

_PERSON = re.compile(r"n\d{6}")
_OFFICIAL = {"train": (8_631, 3_141_890), "test": (500, 169_396)}  # people and images
_HELD_OUT = ("validation", "test", "validation", "test")


class VggFace2(Dataset):
    """3.3 million loosely cropped faces. A class is a person, of whom four images are held out."""

    citation = (
        "Cao, Shen, Xie, Parkhi and Zisserman, "
        "VGGFace2: A dataset for recognising faces across pose and age, 2018"
    )
    how_to_get = "Its authors no longer serve it. Unpack a copy as train/n000002/0001_01.jpg and so on."

    part: Literal["auto", "train", "test"] = "auto"  # whose people are the classes; the first that is there

    def index(self, root: Path) -> Index:
        part, people = self._people(root)
        columns: dict[str, list[str]] = {name: [] for name in ("id", "path", "label", "split")}
        classes = []
        for folder, names in zip(people, remembered_picture_names(people), strict=True):
            person, place = folder.name, str(folder)
            classes += [person] * bool(names)
            columns["id"] += [f"{person}/{name.rpartition('.')[0]}" for name in names]
            columns["path"] += [f"{place}/{name}" for name in names]
            columns["label"] += [person] * len(names)
            columns["split"] += _splits(len(names))
        official_people, official_images = _OFFICIAL[part]
        caveats = ["The split is not official: two images of each person validate, and two are scored."]
        if len(classes) != official_people:
            caveats.append(
                f"There are {len(classes):,} people, but the official part has {official_people:,}."
            )
        return Index(
            pd.DataFrame(columns),
            tuple(classes),
            "image",
            name="vggface2",
            credit=self.citation,
            source=part,
            defaults={"crop": "center"},
            official_counts={"all": official_images},
            caveats=tuple(caveats),
        )

    def _people(self, root: Path) -> tuple[str, list[Path]]:
        for part in _OFFICIAL if self.part == "auto" else (self.part,):
            top = find_below(root, part) or find_below(root, f"vggface2_{part}")
            if first := top and find_below(top, "n" + "[0-9]" * 6):
                return part, [folder for folder in subfolders(first.parent) if _PERSON.fullmatch(folder.name)]
        wanted = "train or test" if self.part == "auto" else self.part
        raise UserError(f"No VGGFace2 folder {wanted} under {root}. {self.how_to_get}")


def _splits(images: int) -> list[str]:
    """The held-out images are spread evenly over a person's, if at least as many are left to train on."""
    splits, parts = ["train"] * images, 2 * len(_HELD_OUT)
    for number, split in enumerate(_HELD_OUT if images >= parts else ()):
        splits[(2 * number + 1) * images // parts] = split
    return splits
