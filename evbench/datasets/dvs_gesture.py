"""IBM's DVS128 Gesture, as IBM ships it or as tonic re-packed it. The two hold different samples."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from evbench.core.errors import UserError
from evbench.core.files import children, read_text
from evbench.core.tables import read_table
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below

CLASSES = (
    "hand clap",
    "right wave",
    "left wave",
    "right arm clockwise",
    "right arm anticlockwise",
    "left arm clockwise",
    "left arm anticlockwise",
    "arm roll",
    "air drums",
    "air guitar",
    "other",
)
_MARKERS = {
    "ibm": {"train": "trials_to_train.txt", "test": "trials_to_test.txt"},
    "tonic": {"train": "ibmGestureTrain", "test": "ibmGestureTest"},
}
_COUNTS = {"ibm": {"train": 1_176, "test": 288}, "tonic": {"train": 1_077, "test": 264}}
_LABEL_COLUMNS = ("class", "startTime_usec", "endTime_usec")

Row = dict[str, Any]


class DvsGesture(Dataset):
    task = "gesture"
    citation = "Amir et al., 2017. A Low Power, Fully Event-Based Gesture Recognition System."
    how_to_get = (
        "Download DvsGesture.tar.gz from ibm.ent.box.com/s/3hiq58ww1pbbjrinh367ykfdf60xsfm8 and unpack it, "
        "or use the folders ibmGestureTrain and ibmGestureTest that tonic downloads."
    )

    source: Literal["ibm", "tonic"] | None = None  # by default IBM's, if it is there

    def index(self, root: Path) -> Index:
        source, markers = self._find(root)
        rows = _ibm_clips if source == "ibm" else _tonic_clips
        table = pd.DataFrame([row | {"split": split} for split, at in markers.items() for row in rows(at)])
        if table.empty:
            raise UserError(f"No DVS128 Gesture clips under {root}. {self.how_to_get}")
        absent = [path for path in table["path"].unique() if not Path(path).is_file()]
        return Index(
            table.astype({"start": "Int64", "end": "Int64"}) if source == "ibm" else table,
            CLASSES,
            "events",
            name="dvs-gesture" if source == "ibm" else "dvs-gesture-tonic",  # a board for each
            credit="Amir et al., 2017",
            source=source,
            sensor=(128, 128),
            time_unit="ms" if source == "tonic" else None,
            missing=tuple(table["id"][table["path"].isin(absent)]),
            official_counts=_COUNTS[source],
        )

    def _find(self, root: Path) -> tuple[str, dict[str, Path]]:
        """Which distribution is there, and what marks each of its splits."""
        for source in [self.source] if self.source else _MARKERS:
            names = _MARKERS[source]
            found = {split: path for split, name in names.items() if (path := find_below(root, name))}
            if len(found) == len(names):
                return source, found
            if found:
                [absent] = (name for split, name in names.items() if split not in found)
                raise UserError(f"No {absent} under {root}. {self.how_to_get}")
        raise UserError(f"No DVS128 Gesture under {root}. {self.how_to_get}")


def _trial(name: str, where: Path) -> Row:
    if not (parts := re.fullmatch(r"(user\d+)_(.+)", name)):
        raise UserError(f"{where} holds {name!r}, which is no trial such as user01_led. Remove it.")
    return {"subject": parts[1], "session": parts[2]}


def _ibm_clips(trial_list: Path) -> Iterator[Row]:
    for name in read_text(trial_list).split():
        trial = name.removesuffix(".aedat")
        person = _trial(trial, trial_list)
        sheet = read_table(trial_list.with_name(f"{trial}_labels.csv"), _LABEL_COLUMNS)
        windows = zip(sheet.cells.index, *map(sheet.numbers, _LABEL_COLUMNS), strict=True)
        for order, (line, number, start_us, end_us) in enumerate(windows):
            if number not in range(1, len(CLASSES) + 1) or not 0 <= start_us < end_us < 2**53:
                raise sheet.error(
                    line, "expected a class from 1 to 11, a start and a later end. Restore the file."
                )
            yield {
                "id": f"{trial}-{order:02d}",
                "path": str(trial_list.with_name(f"{trial}.aedat")),
                "label": CLASSES[int(number) - 1],
                **person,
                "start": int(start_us),
                "end": int(end_us),
                "unit": "stored_us",
                "order": order,
            }


def _tonic_clips(split_folder: Path) -> Iterator[Row]:
    labels = {f"{number}.npy": label for number, label in enumerate(CLASSES)}
    for trial in filter(Path.is_dir, children(split_folder)):
        person = _trial(trial.name, split_folder)
        for path in children(trial):
            if path.name in labels:
                yield {
                    "id": f"{trial.name}/{path.stem}",
                    "path": str(path),
                    "label": labels[path.name],
                    **person,
                }
            elif path.suffix == ".npy":
                raise UserError(f"{path} is not named after a class, 0.npy to 10.npy. Remove it.")
