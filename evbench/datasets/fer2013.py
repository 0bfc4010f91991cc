"""FER2013: grey faces from a web search, as Kaggle's pixel table or as folders of pictures."""

from pathlib import Path
from typing import Literal

import pandas as pd

from evbench.core.errors import UserError
from evbench.core.files import children
from evbench.datasets import mafer_paper
from evbench.datasets.base import Dataset, Index
from evbench.datasets.fer2013_csv import CLASSES, USAGES, exported, find_csv
from evbench.datasets.layout import find_below
from evbench.datasets.own_data import split_named
from evbench.datasets.stills import picture_names

OFFICIAL_COUNTS = {"train": 28_709, "validation": 3_589, "test": 3_589}

_LABELS = {"angry": "anger", "happy": "happiness", "sad": "sadness"} | {name: name for name in CLASSES}


class Fer2013(Dataset):
    """Seven expressions in 35,887 grey 48x48 faces. PublicTest validates and PrivateTest is scored."""

    task = "fer"
    citation = (
        "Carrier and Courville, in Goodfellow et al., "
        "Challenges in Representation Learning: A Report on Three Machine Learning Contests, 2013"
    )
    how_to_get = (
        "Download fer2013.csv or icml_face_data.csv from the Kaggle competition "
        "challenges-in-representation-learning-facial-expression-recognition-challenge, "
        "or the image folders from kaggle.com/datasets/msambare/fer2013."
    )
    reported = mafer_paper.reported(
        {"accuracy": (60.82, 73.06, 72.33, 73.45)},
        f"{mafer_paper.BACKBONE} The test images that occur in training are counted.",
    )

    source: Literal["auto", "csv", "images"] = "auto"  # the table if it is there: the JPEG copies are lossy

    def index(self, root: Path) -> Index:
        csv = None if self.source == "images" else find_csv(root)
        top = None if csv or self.source == "csv" else _folder_of_splits(root)
        if csv:
            table = exported(csv)
        elif top:
            table = _from_folders(top)
        else:
            wanted = {"auto": "table or image folders", "csv": "table", "images": "image folders"}[
                self.source
            ]
            raise UserError(f"No FER2013 {wanted} under {root}. {self.how_to_get}")
        caveats = []
        if not {"validation", "test"} <= set(table["split"]):
            caveats.append("This copy does not tell PublicTest from PrivateTest, so its test set is another.")
        return Index(
            table,
            CLASSES,
            "image",
            name="fer2013",
            credit=self.citation,
            source="csv" if csv else "images",
            official_counts=OFFICIAL_COUNTS,
            caveats=tuple(caveats),
        )


def _split_of(name: str) -> str | None:
    return USAGES.get(name.lower()) or split_named(name)


def _folder_of_splits(root: Path) -> Path | None:
    marker = find_below(root, "neutral")
    return marker.parents[1] if marker and _split_of(marker.parent.name) else None


def _from_folders(top: Path) -> pd.DataFrame:
    rows = []
    for part in children(top):
        if not (part.is_dir() and (split := _split_of(part.name))):
            continue
        for folder in filter(Path.is_dir, children(part)):
            if (label := _LABELS.get(folder.name.lower())) is None:
                raise UserError(
                    f"{folder} is none of FER2013's classes. Move it out, or use --dataset folder."
                )
            for name in picture_names(folder):
                # Kaggle puts both test sets in one folder, and only the names tell them apart.
                named = USAGES.get(name.partition("_")[0].lower()) if split == "test" else None
                rows.append((name.rpartition(".")[0], f"{folder}/{name}", label, named or split))
    table = pd.DataFrame(rows, columns=["id", "path", "label", "split"])
    if table["id"].duplicated().any():  # some copies number each folder's files from zero
        table["id"] = table["split"] + "/" + table["label"] + "/" + table["id"]
    return table.sort_values("id", ignore_index=True)
