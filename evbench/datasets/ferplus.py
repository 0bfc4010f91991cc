"""FER+: FER2013's images, each labelled again by ten people."""

from pathlib import Path

import numpy as np
import pandas as pd

from evbench.core.errors import UserError
from evbench.core.tables import Table, read_table
from evbench.datasets import fer2013_csv
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below

CLASSES = (*fer2013_csv.CLASSES, "contempt")
_CHOICES = (*CLASSES, "unknown", "NF")  # NF: not a face


class FerPlus(Dataset):
    """Eight expressions: the FER2013 images on which most of ten annotators agree."""

    task = "fer"
    citation = (
        "Barsoum, Zhang, Canton Ferrer and Zhang, Training Deep Networks for Facial Expression Recognition "
        "with Crowd-Sourced Label Distribution, 2016; images by Carrier and Courville, 2013"
    )
    how_to_get = (
        "Put fer2013new.csv from github.com/microsoft/FERPlus beside fer2013.csv or icml_face_data.csv from "
        "Kaggle. FER2013's image folders will not do: the votes follow the table's row order."
    )

    def index(self, root: Path) -> Index:
        pixels, ballots = fer2013_csv.find_csv(root), find_below(root, "fer2013new.csv")
        if pixels is None or ballots is None:
            lacking = "fer2013.csv" if pixels is None else "fer2013new.csv"
            raise UserError(f"No {lacking} under {root}. {self.how_to_get}")
        votes = read_table(ballots, ("usage", "image name", *_CHOICES))
        table = fer2013_csv.exported(pixels)
        names, splits = votes.cells["image name"].to_numpy(), votes.cells["usage"].str.lower()
        if splits.map(fer2013_csv.USAGES).tolist() != table["split"].tolist():
            raise UserError(
                f"The {len(names):,} rows of {ballots} do not line up with the {len(table):,} of {pixels}. "
                "They are joined by position, so use both files as they were downloaded."
            )
        table["label"] = majority(votes)
        return Index(
            table[table["label"].isin(CLASSES) & (names != "")].reset_index(drop=True),
            CLASSES,
            "image",
            name="ferplus",
            credit=self.citation,
            official_counts={"train": 25_060, "validation": 3_199, "test": 3_153},
            caveats=("Images on whose expression no majority agrees are left out.",),
        )


def majority(table: Table) -> "pd.Series[str]":
    """The authors' rule: lone votes are dropped, and the winner needs more than half of the rest."""
    votes = np.column_stack([table.numbers(choice) for choice in _CHOICES])
    for line in table.cells.index[np.flatnonzero(~(votes >= 0).all(1))]:
        raise table.error(line, "a vote count is empty or negative. Take the file from the download again.")
    votes[votes == 1] = 0
    winners = pd.Series(np.array(_CHOICES)[votes.argmax(1)])
    return winners.where(2 * votes.max(1) > votes.sum(1), "unknown")
