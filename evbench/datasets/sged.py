"""SGED: emotion from gestures, on a DAVIS346. Its annotation syntax is not public, so it takes a manifest."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from evbench.core.errors import UserError
from evbench.core.tables import read_table
from evbench.datasets import manifest_columns
from evbench.datasets.base import Index, Reported
from evbench.datasets.manifest import Manifest

EMOTION_OF = {
    **dict.fromkeys(("ok", "hello"), "neutral"),
    **dict.fromkeys(("no", "kill"), "negative"),
    **dict.fromkeys(("victory", "good", "yes", "love", "fighting"), "positive"),
}
_PAPER = "Wang et al., 2023"


def _reported(method: str, *scores: float) -> Reported:
    names = ("accuracy", "weighted_precision", "weighted_recall", "weighted_f1")
    caveat = "The paper does not say which of its splits it used."
    return Reported(method, dict(zip(names, scores, strict=True)), _PAPER, caveat, labels="emotions")


class Sged(Manifest):
    task = "gesture"
    citation = (
        f"{_PAPER}. SGED: A Benchmark dataset for Performance Evaluation of Spiking Gesture "
        "Emotion Recognition."
    )
    how_to_get = (
        "Download the recordings through github.com/201528014227051/SGED (academic use only). Their "
        "annotation syntax is not public, so list the clips in a manifest.csv beside them, with the "
        "columns path,label,subject,start,end,unit; docs/datasets.md shows how."
    )
    reported = (
        _reported("Spiking network, events", 0.634, 0.660, 0.634, 0.608),
        _reported("Pseudo dual-flow network, events and frames", 0.645, 0.641, 0.645, 0.641),
    )

    labels: Literal["emotions", "gestures"] = "emotions"

    def index(self, root: Path) -> Index:
        optional = (*manifest_columns.OPTIONAL, "features")
        sheet = read_table(self.find(root), ("path", "label", "subject"), optional)
        typed = sheet.cells["label"].str.casefold()
        typed = typed[~typed.isin(["other", "others"])]
        meaning = {gesture: gesture for gesture in EMOTION_OF}
        if self.labels == "emotions":
            meaning = EMOTION_OF | {emotion: emotion for emotion in EMOTION_OF.values()}
        for line in typed.index[~typed.isin(meaning)][:1]:
            choices = ", ".join([*meaning, "other"])
            raise sheet.error(line, f"label is {sheet.cells['label'][line]!r}. Write one of: {choices}.")
        sheet = replace(sheet, cells=sheet.cells.loc[typed.index].assign(label=typed.map(meaning)))
        index = self.from_sheet(
            sheet,
            file_columns=("video", "features"),
            name="sged",
            credit=_PAPER,
            labels=self.labels,
            official_counts={"all": 2_500 - 688},  # without "other"
        )
        if "subject" not in index.table:
            raise UserError(
                f"{sheet.path} names no subjects. Say who performs each clip; SGED splits by person."
            )
        if "features" in index.table:
            for line in sheet.cells.index[index.table["features"].duplicated().to_numpy()][:1]:
                raise sheet.error(line, "another clip has these features. Save each clip's own frames apart.")
            for path in index.table["features"][~index.table["id"].isin(index.missing)].unique():
                _check_features(Path(path))
            released = {f"{model}:model.backbone": "released" for model in ("frame-lstm", "dual-flow")}
            return replace(index, defaults={**index.defaults, **released})
        return index


def _check_features(path: Path) -> None:
    remedy = "Save the released N x 2 x 1000 array with numpy.save."
    try:
        features = np.lib.format.open_memmap(path, mode="r")  # reads the header only, and unpickles nothing
    except ValueError:
        raise UserError(f"{path} is not a whole .npy array of numbers. {remedy}") from None
    if features.shape[1:] != (2, 1000) or features.dtype.kind != "f" or not len(features):
        raise UserError(f"{path} holds {features.dtype} values in the shape {features.shape}. {remedy}")
