"""What a result says about its data and its software."""

import platform
from collections.abc import Container, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench import tasks
from evbench.core.files import digest
from evbench.core.result import DataInfo
from evbench.data.pipeline import CROPS, Pipeline
from evbench.data.setup import Setup
from evbench.protocols.audit_checks import quick_checks
from evbench.protocols.groups import sample_groups
from evbench.protocols.splits import Fold, Rows, caveats
from evbench.tasks.class_files import SEEN


def scored_columns(setup: Setup, rows: Rows, fold: Fold | None) -> dict[str, NDArray[Any]]:
    """The units that intervals count, and which samples have an identical twin among the fold's training."""
    table = setup.data.table
    columns = {}
    if "subject" in table:
        columns["subject"] = table["subject"].iloc[rows].to_numpy()
    elif "unit" in table and (groups := sample_groups(table)).duplicated().any():
        columns["group"] = groups.iloc[rows].to_numpy()
    if fold is not None:
        columns[SEEN] = table["key"].iloc[rows].isin(table["key"].iloc[fold.train]).to_numpy(np.int64)
    return columns


def pooled(folds: list[pd.DataFrame]) -> pd.DataFrame:
    """All folds' predictions as one table."""
    predictions = pd.concat(folds, ignore_index=True)
    again = predictions["id"].duplicated(keep=False)  # a sample can validate in several folds
    predictions.loc[again, "id"] += "@" + predictions["fold"][again].astype(str)
    if SEEN in predictions and not predictions[SEEN].any():
        del predictions[SEEN]
    return predictions.sort_values("id", ignore_index=True)


def data_info(
    setup: Setup, predictions: pd.DataFrame, trained: Setup | None = None, more: Sequence[str] = ()
) -> DataInfo:
    """`trained` is the training data, where that is another dataset."""
    index, notes = setup.data.index, [*setup.data.index.caveats, *quick_checks(setup.data.index)]
    if trained is None:
        notes += caveats(setup.spec.protocol, setup.splitting, setup.folds)
    elif not all("subject" in each.data.table for each in (setup, trained)):
        notes.append("Subjects are not known for both datasets, so one person may be in training and test.")
    if SEEN in predictions:
        notes.append(f"{int(np.sum(predictions[SEEN]))} scored samples are identical to a training sample.")
    crop = CROPS[setup.spec.crop]
    if setup.pipeline and setup.spec.crop == "face":
        crop, misses = _face_crop(setup, setup.pipeline)
        notes.append(misses)
    people = {
        name for column in predictions if str(column).startswith("subject") for name in predictions[column]
    }
    return DataInfo(
        name=index.name,
        kind=index.kind,
        credit=index.credit,
        labels=index.labels,
        classes=list(index.classes),
        source=index.source,
        crop=crop,
        simulated=_simulated(setup),
        trained_on=trained.data.index.name if trained else None,
        subjects=len(people) or None,
        fingerprint=setup.data.fingerprint,
        test_fingerprint=_test_fingerprint(setup, predictions),
        caveats=list(dict.fromkeys([*notes, *more])),
    )


def tuned(info: DataInfo, trials: Sequence[Setup], keys: Container[str]) -> DataInfo:
    """What any of the trials was shown, since each fold takes its own."""
    crops = " or ".join(dict.fromkeys(CROPS[trial.spec.crop] for trial in trials))
    crop = f"{crops} (tuned)" if "crop" in keys else info.crop
    return info.model_copy(update={"crop": crop, "simulated": any(map(_simulated, trials))})


def _simulated(setup: Setup) -> bool:
    pipeline = setup.pipeline
    return bool(pipeline and (pipeline.simulates or (setup.data.index.simulated and pipeline.uses_events)))


def _test_fingerprint(setup: Setup, predictions: pd.DataFrame) -> str:
    """Data without a name of its own is told apart by its files: another camera's may be named alike."""
    fingerprint = tasks.get(setup.spec.task).fingerprint(predictions)
    if setup.data.index.name not in ("folder", "manifest"):
        return fingerprint
    tested = np.concatenate([fold.test for fold in setup.folds])
    return digest([fingerprint, sorted(setup.data.table["content"].iloc[tested])])[:16]


def _face_crop(setup: Setup, pipeline: Pipeline) -> tuple[str, str]:
    """The crop in words, and a count of its misses among the scored samples."""
    rows = np.unique(
        np.concatenate([fold.test if setup.spec.test else fold.validation for fold in setup.folds])
    )
    search, samples = pipeline.faces, setup.data.samples(rows)
    found = [seen.found for seen in search.of_all(samples)]
    where = f"{search.finder.reconstruction} reconstructions" if search.reconstructs(samples[0]) else "frames"
    crop = f"face, found by {search.finder.name} in {where}"
    if all(each.all() for each in found):
        return crop, "A face was found in every searched frame of the scored samples."
    missed = sum(not each.any() for each in found)
    return crop, (
        f"No face was found in {missed} of {len(found)} scored samples, which keep the centre square, and in "
        f"{sum(int((~each).sum()) for each in found)} of "
        f"{sum(map(len, found))} searched frames."
    )


def versions(*packages: str) -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in ("evbench", *packages)}
