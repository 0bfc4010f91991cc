"""For any other framework: the folds going out, and predictions coming back as a Result."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from evbench import tasks
from evbench.core.errors import UserError, some
from evbench.core.files import digest
from evbench.core.result import PREDICTIONS_FILE, Result
from evbench.core.settings import Settings
from evbench.data.setup import Setup, open_dataset, set_up
from evbench.protocols.pairs import pair_caveats, scored_pairs
from evbench.protocols.queries import fixed_search
from evbench.protocols.splits import Fold
from evbench.runner import describe
from evbench.runner.commands import score_command
from evbench.runner.plan import folder_name
from evbench.tasks.class_files import SEEN
from evbench.tasks.detection_files import FrameTask
from evbench.tasks.verification_files import PEOPLE

_EXPORTED = ("label", "subject", "session", "path", "video", "start", "end", "unit", "x", "y", "w", "h")
_FROM_THE_DATASET = ["label", "same", "fold", "subject", "group", SEEN, *PEOPLE]


def labels_only(settings: Settings, root: Path | None) -> Setup:
    return set_up(open_dataset(settings, root), settings, {}, takes_input=False)


def splits_table(setup: Setup) -> pd.DataFrame:
    """A row for each sample in each fold, with its role there and where to read it.

    In verification the test rows are pairs, with each column of their samples as `<column>_a` and `_b`.
    In retrieval they are `query` or `gallery`, and a query skips the gallery items of its own `take`.
    """
    table = setup.data.table
    columns = [column for column in _EXPORTED if column in table]
    parts = [
        table.iloc[rows].assign(fold=fold.number, split=split)[["id", "fold", "split", *columns]]
        for fold in setup.folds
        for split, rows in (("train", fold.train), ("validation", fold.validation), ("test", fold.test))
    ]
    samples = pd.concat(parts, ignore_index=True)
    if setup.spec.task == "retrieval":
        return pd.concat([_searches(setup, samples, fold) for fold in setup.folds], ignore_index=True)
    if not _compares(setup):
        return samples
    pairs = _pairs(setup)
    sides = [
        table[["id", *columns]]
        .drop(columns="label")
        .iloc[pairs[side]]
        .add_suffix(f"_{side}")
        .reset_index(drop=True)
        for side in "ab"
    ]
    tested = pd.concat([pairs[["id", "fold", "same"]].assign(split="test"), *sides], axis=1)
    parts = [samples[samples["split"] != "test"], tested]
    return pd.concat([part.convert_dtypes() for part in parts], ignore_index=True)


def score_external(file: Path, setup: Setup, out: Path, given_keys: Iterable[str]) -> Result:
    """Labels, subjects and folds come from the dataset; the file must predict every test sample once."""
    spec, index = setup.spec, setup.data.index
    task = tasks.get(spec.task)
    if isinstance(task, FrameTask) or (spec.task, spec.protocol) == ("retrieval", "paper"):
        raise UserError(
            f"The dataset alone does not fix what {spec.task} scores here. Put the truth in {file} and "
            "leave out --dataset."
        )
    given = task.read(file, require_labels=False, classes=index.classes)
    truth = describe.pooled(_truth(setup))
    notes = pair_caveats(index, spec.protocol) if _compares(setup) else []
    for ids, others, fault in (
        (truth, given, "lacks {} test ids"),
        (given, truth, "has {} ids that are not test ids"),
    ):
        if odd := ids["id"][~ids["id"].isin(others["id"])].tolist():
            raise UserError(
                f"{file} {fault.format(len(odd))} of {index.name} under the protocol {spec.protocol}: "
                f"{some(odd)}. `evbench splits` with the same options lists the ids to predict."
            )
    own = given.drop(columns=_FROM_THE_DATASET, errors="ignore")
    predictions = truth.merge(own, on="id")

    setup_id = digest([spec.model_dump(mode="json", exclude={"seed"}), setup.data.fingerprint, task.version])[
        :16
    ]
    run_id = digest([setup_id, spec.seed])[:16]
    folder = out / folder_name(index.name, spec.model, "external", f"s{spec.seed}", run_id[:10])
    earlier = folder / PREDICTIONS_FILE
    if (
        earlier.exists()
        and earlier.read_bytes() != predictions.to_csv(index=False, lineterminator="\n").encode()
    ):
        raise UserError(
            f"{folder} holds other predictions of {spec.model}. Give another --model name or --seed."
        )
    task.write(earlier, predictions)
    predictions = task.read(earlier)
    scores = task.score(predictions)
    Result(
        run_id=run_id,
        setup_id=setup_id,
        spec=spec,
        data=describe.data_info(setup, predictions, more=notes).model_copy(update={"crop": "", "source": ""}),
        n_test=len(predictions),
        metrics=scores.metrics,
        omitted=scores.omitted,
        external=True,
        command=score_command(setup, given_keys),
        versions=describe.versions(),
    ).save(folder)
    return Result.load(folder)


def _compares(setup: Setup) -> bool:
    return setup.spec.task == "verification"


def _pairs(setup: Setup) -> pd.DataFrame:
    tested = {fold.number: fold.test for fold in setup.folds}
    return scored_pairs(setup.data.index, setup.spec.protocol, tested, setup.spec.split_seed)


def _truth(setup: Setup) -> list[pd.DataFrame]:
    if _compares(setup):
        return [_pairs(setup).drop(columns=["a", "b"])]
    return [_labelled(setup, fold) for fold in setup.folds]


def _searches(setup: Setup, samples: pd.DataFrame, fold: Fold) -> pd.DataFrame:
    search, own = (
        fixed_search(setup.data.table, fold.test, fold.train),
        samples[samples["fold"] == fold.number],
    )
    tested = own[own["split"] == "test"].assign(take=search.takes)
    roles = (
        tested.iloc[search.queries].assign(split="query"),
        tested.iloc[search.gallery].assign(split="gallery"),
    )
    return pd.concat([part.convert_dtypes() for part in (own[own["split"] != "test"], *roles)])


def _labelled(setup: Setup, fold: Fold) -> pd.DataFrame:
    if setup.spec.task == "retrieval":
        rows = fold.test[fixed_search(setup.data.table, fold.test, fold.train).queries]
        units = describe.scored_columns(setup, rows, None)
    else:
        rows, units = fold.test, describe.scored_columns(setup, fold.test, fold)
    return setup.data.table.iloc[rows][["id", "label"]].assign(fold=fold.number, **units)
