"""The protocols: which samples train, which choose the checkpoint, and which are scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.errors import Incompatible, UserError, some
from evbench.protocols.groups import cuts_recordings, deal, people_or_samples, sample_groups

Rows = NDArray[np.intp]
_VALIDATION_PARTS = 7  # about a seventh of the training people or recordings validate


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the Index."""

    number: int
    train: Rows
    validation: Rows
    test: Rows

    @property
    def known(self) -> Rows:
        """The samples that may shape a model."""
        return np.union1d(self.train, self.validation)


@dataclass(frozen=True, eq=False)
class Splitting:
    """What a protocol is given."""

    table: pd.DataFrame
    folds: int
    seed: int
    paper_protocol: str | None = None


def default_protocol(table: pd.DataFrame) -> str:
    if "fold" in table or ("split" in table and table["split"].nunique() > 1):
        return "official"
    return "subject-kfold" if "subject" in table and table["subject"].nunique() > 1 else "sample-kfold"


def official(splitting: Splitting) -> list[Fold]:
    """The dataset's own folds or split. Without test samples, its validation samples are scored."""
    table = splitting.table
    if "fold" in table:
        _refuse_shared_people(table, "fold")
        return _folds_of(splitting, table["fold"].to_numpy(np.intp), people_or_samples(table))
    train, validation, test = _official_rows(table)
    if len(validation):
        return [Fold(0, train, validation, test)]
    return [cut_validation(splitting, 0, train, test, people_or_samples(table))]


def subject_kfold(splitting: Splitting) -> list[Fold]:
    return _kfold(splitting, _subjects(splitting.table))


def leave_one_subject_out(splitting: Splitting) -> list[Fold]:
    subjects = _subjects(splitting.table)
    return _folds_of(splitting, pd.factorize(subjects, sort=True)[0], subjects)


def sample_kfold(splitting: Splitting) -> list[Fold]:
    """Folds for data without subjects."""
    return _kfold(splitting, sample_groups(splitting.table))


def paper(splitting: Splitting) -> list[Fold]:
    """The protocol of the dataset's paper, even where it leaks. Its results have a board of their own."""
    if splitting.paper_protocol is None:
        raise Incompatible("This dataset has no `paper` protocol. Leave out --protocol.")
    if splitting.paper_protocol == "sample-folds":
        return _kfold(splitting, splitting.table["id"])
    train, validation, test = _official_rows(splitting.table)
    return [Fold(0, np.union1d(train, validation), validation[:0], test)]


def cut_validation(
    splitting: Splitting, number: int, rest: Rows, test: Rows, groups: "pd.Series[str]"
) -> Fold:
    """Set whole groups of `rest` aside for validation, unless training would lose a class."""
    labels = splitting.table["label"].iloc[rest]
    people = labels.nunique() if labels.equals(groups.iloc[rest]) else 0  # where the classes are people
    count = max(1, min(_VALIDATION_PARTS, people - 1)) if people else _VALIDATION_PARTS
    parts = deal(groups.iloc[rest], labels, count, splitting.seed + number)
    for part in np.unique(parts):
        held = labels[parts == part]
        # Verification needs validation pairs of both kinds, and two people to train on.
        has_pairs = 2 <= held.nunique() <= people - 2 and held.duplicated().any()
        if has_pairs or labels[parts != part].nunique() == labels.nunique():
            return Fold(number, rest[parts != part], rest[parts == part], test)
    return Fold(number, rest, rest[:0], test)


def caveats(protocol: str, splitting: Splitting, folds: list[Fold]) -> list[str]:
    """What these folds cannot rule out."""
    table, notes = splitting.table, []
    if "subject" not in table:
        notes.append("No subjects are known, so one person may be in both training and test.")
    elif any(
        len(np.intersect1d(*(table["subject"].iloc[r].unique() for r in (f.train, f.test)))) for f in folds
    ):
        notes.append("The same people are in training and test, so scores say nothing about new people.")
    if protocol == "sample-kfold" and cuts_recordings(table):
        notes.append("There are too few recordings to hold out whole ones: their clips are on both sides.")
    labels = table["label"]
    unlearnt = {name for f in folds for name in set(labels.iloc[f.test]) - set(labels.iloc[f.train])}
    if unlearnt and len(folds) > 1 and not ("subject" in table and labels.equals(table["subject"])):
        notes.append(f"A fold tests classes that none of its training samples has: {some(sorted(unlearnt))}.")
    if any(len(fold.validation) == 0 for fold in folds):
        notes.append("There are no validation samples, so the last epoch is kept.")
    return notes


def _subjects(table: pd.DataFrame) -> "pd.Series[str]":
    if "subject" not in table or table["subject"].nunique() < 2:
        raise Incompatible(
            "Splitting by subject needs at least two subjects. Give a `subject` column or "
            "--set subject_pattern=..., or use --protocol sample-kfold."
        )
    return table["subject"]


def _kfold(splitting: Splitting, groups: "pd.Series[str]") -> list[Fold]:
    """With fewer groups than folds, each group is a fold."""
    return _folds_of(
        splitting, deal(groups, splitting.table["label"], splitting.folds, splitting.seed), groups
    )


def _folds_of(splitting: Splitting, parts: NDArray[np.intp], groups: "pd.Series[str]") -> list[Fold]:
    numbers = np.unique(parts).tolist()
    if len(numbers) < 2:
        raise UserError("All samples fall in one fold, which leaves none to train on. Add samples or folds.")
    return [
        cut_validation(
            splitting, number, np.flatnonzero(parts != number), np.flatnonzero(parts == number), groups
        )
        for number in numbers
    ]


def _official_rows(table: pd.DataFrame) -> tuple[Rows, Rows, Rows]:
    split = table["split"].to_numpy() if "split" in table else np.full(len(table), "")
    train, validation, test = (np.flatnonzero(split == name) for name in ("train", "validation", "test"))
    if not len(train) or not len(validation) + len(test):
        raise Incompatible(
            "The dataset has no split into training and test samples. Give it one, or use "
            "--protocol subject-kfold (sample-kfold without subjects)."
        )
    _refuse_shared_people(table, "split")
    return (train, validation, test) if len(test) else (train, test, validation)


def _refuse_shared_people(table: pd.DataFrame, column: str) -> None:
    if "subject" in table:
        sides = table.groupby("subject")[column].nunique()
        if shared := sides.index[sides > 1].tolist():
            raise UserError(
                f"Subjects {some(shared)} are in more than one {column}, which would leak. "
                f"Correct the {column}s, or use --protocol subject-kfold."
            )
