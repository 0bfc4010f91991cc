"""RAF-DB's basic expressions, as its authors ship them or as they are packed on Kaggle."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evbench.core.errors import UserError
from evbench.core.tables import read_table
from evbench.datasets import mafer_paper
from evbench.datasets.bare_lists import bad_line, cells_by_line
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below
from evbench.datasets.stills import folders_below, picture_names

CLASSES = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")

_LABELS = {str(number): name for number, name in enumerate(CLASSES, 1)}
_NAME = re.compile(r"((?:train|test)_\d+)(_aligned)?\.\w+", re.IGNORECASE)


class RafDb(Dataset):
    """Seven expressions in 15,339 aligned 100x100 colour faces from the web."""

    task = "fer"
    citation = (
        "Li, Deng and Du, Reliable Crowdsourcing and Deep Locality-Preserving Learning for Expression "
        "Recognition in the Wild, 2017"
    )
    how_to_get = (
        "Request access at whdeng.cn/RAF/model1.html, take basic/EmoLabel and unpack basic/Image/aligned.zip."
    )
    reported = mafer_paper.reported(
        {"accuracy": (77.09, 88.43, 88.14, 88.07), "mean_class_accuracy": (65.39, 81.90, 83.16, 82.40)},
        f"{mafer_paper.BACKBONE} The authors' code validates on about 6% of the training images.",
    )

    def index(self, root: Path) -> Index:
        listing = find_below(root, "list_pa*tition_label.txt")  # shipped as "patition"
        # The compound subset has files of the same names, so the pictures are those beside the list.
        near = listing.parents[1] if listing and listing.parent.name.lower() == "emolabel" else root
        paths = _aligned_pictures(near)
        if not paths:
            raise UserError(
                f"No RAF-DB pictures such as test_0001_aligned.jpg under {near}. {self.how_to_get}"
            )
        labels = dict(_listed(listing) if listing else _repacked(root, paths))
        if not labels:
            raise UserError(f"No RAF-DB labels under {root}. {self.how_to_get}")
        ids = sorted(labels)
        table = pd.DataFrame(
            {
                "id": ids,
                "path": [str(paths.get(name) or near / f"{name}_aligned.jpg") for name in ids],
                "label": [labels[name] for name in ids],
                "split": [name.partition("_")[0] for name in ids],
            }
        )
        return Index(
            table,
            CLASSES,
            "image",
            name="raf-db",
            credit=self.citation,
            missing=tuple(name for name in ids if name not in paths),
            official_counts={"train": 12_271, "test": 3_068},
            caveats=("The classes are far from equally large, so read the mean class accuracy too.",),
        )


def _aligned_pictures(root: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for folder in folders_below(root):
        for name in picture_names(folder):
            if (match := _NAME.fullmatch(name)) and match[2]:
                paths.setdefault(match[1].lower(), folder / name)
    return paths


def _listed(path: Path) -> Iterator[tuple[str, str]]:
    return (_labelled(path, line, cells) for line, cells in cells_by_line(path))


def _repacked(root: Path, paths: dict[str, Path]) -> Iterator[tuple[str, str]]:
    """From the two tables of labels, or else from the class folders' numbers."""
    train, test = (find_below(root, f"{split}_labels.csv") for split in ("train", "test"))
    if train and test:
        for file in (train, test):
            rows = read_table(file, ("image", "label")).cells[["image", "label"]].itertuples()
            yield from (_labelled(file, line, cells) for line, *cells in rows)
    elif (numbers := {path.parent.name for path in paths.values()}) <= _LABELS.keys() and "7" in numbers:
        # Without a folder 7, the numbers might count from 0.
        yield from ((name, _LABELS[path.parent.name]) for name, path in paths.items())


def _labelled(path: Path, line: int, cells: list[str]) -> tuple[str, str]:
    match = _NAME.fullmatch(cells[0])
    if match and cells[-1] in ("8", "9", "10", "11"):
        raise UserError(
            f"{path}, line {line}: the label {cells[-1]} is of RAF-DB's compound expressions. "
            "Pass the folder `basic` as --root."
        )
    if not match or len(cells) != 2 or cells[1] not in _LABELS:
        raise bad_line(path, line, "a name such as train_00001.jpg and a label from 1 to 7")
    return match[1].lower(), _LABELS[cells[1]]
