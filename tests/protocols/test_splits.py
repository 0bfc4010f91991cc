import numpy as np
import pandas as pd
import pytest

from evbench.core.errors import Incompatible, UserError
from evbench.protocols import splits
from evbench.protocols.splits import Splitting


def people(subjects, classes=3, clips=2):
    rows = [(f"p{s}", f"c{c}", k) for s in range(subjects) for c in range(classes) for k in range(clips)]
    table = pd.DataFrame(rows, columns=["subject", "label", "clip"])
    ids = table["subject"] + table["label"] + table["clip"].astype(str)
    return table.assign(id=ids, path="/" + ids)


def sides(table, fold, column):
    return [set(table[column].iloc[rows]) for rows in (fold.train, fold.validation, fold.test)]


def assert_apart(table, folds, column):
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(table)))
    for fold in folds:
        assert len(fold.train) + len(fold.validation) + len(fold.test) == len(table)
        parts = sides(table, fold, column)
        assert sum(map(len, parts)) == len(set().union(*parts))


@pytest.mark.parametrize("subjects", [2, 3, 5, 10, 26])
@pytest.mark.parametrize("protocol", [splits.subject_kfold, splits.leave_one_subject_out])
def test_nobody_is_on_two_sides_and_everybody_is_tested_once(subjects, protocol):
    table = people(subjects)
    folds = protocol(Splitting(table, 5, 0))
    assert len(folds) == (min(5, subjects) if protocol is splits.subject_kfold else subjects)
    assert_apart(table, folds, "subject")
    assert all(bool(len(fold.validation)) == (subjects > 2) for fold in folds)
    assert np.ptp([len(fold.test) for fold in folds]) <= 6  # one subject's clips


def test_folds_follow_the_split_seed_and_not_the_row_order():
    table = people(10)

    def of(rows, seed):
        return [sides(rows, fold, "id") for fold in splits.subject_kfold(Splitting(rows, 5, seed))]

    assert of(table, 0) == of(table.sample(frac=1, random_state=1, ignore_index=True), 0) != of(table, 1)


def test_validation_people_are_cut_from_an_official_training_split():
    table = people(26)
    table["split"] = np.where(table["subject"].isin(["p1", "p2"]), "test", "train")
    (fold,) = splits.official(Splitting(table, 5, 0))
    train, validation, test = sides(table, fold, "subject")
    assert (len(train), len(validation), test) == (20, 4, {"p1", "p2"})
    (paper,) = splits.paper(Splitting(table, 5, 0, "no-validation"))
    assert [len(side) for side in sides(table, paper, "subject")] == [24, 0, 2]


def test_without_subjects_folds_are_stratified_and_copies_stay_together():
    table = people(10).drop(columns="subject")
    table["content"] = table["id"].str[:-1]  # both clips of a pair are the same file
    folds = splits.sample_kfold(Splitting(table, 5, 0))
    assert_apart(table, folds, "content")
    assert all(table["label"].iloc[fold.test].value_counts().tolist() == [4, 4, 4] for fold in folds)
    assert "one person may be in both" in splits.caveats("sample-kfold", Splitting(table, 5, 0), folds)[0]


def test_overlapping_clips_of_a_single_recording_stay_together():
    stretch = np.arange(40) // 2
    table = pd.DataFrame({"stretch": stretch, "start": stretch * 100 + np.arange(40) % 2 * 30})
    table = table.assign(end=table["start"] + 70, unit="us", path="/long.raw", id=table.index.astype(str))
    table["label"] = np.where(stretch % 2, "a", "b")
    splitting = Splitting(table, 5, 0)
    folds = splits.sample_kfold(splitting)
    assert len(folds) == 5
    assert_apart(table, folds, "stretch")
    assert "too few recordings" in " ".join(splits.caveats("sample-kfold", splitting, folds))


@pytest.mark.parametrize(("column", "values"), [("split", ["train", "test"]), ("fold", [0, 1])])
def test_a_given_split_that_leaks_a_person_is_refused(column, values):
    table = people(4)
    table[column] = [values[clip] for clip in table["clip"]]
    with pytest.raises(UserError, match=f"p0, p1, p2 and 1 more are in more than one {column}"):
        splits.official(Splitting(table, 5, 0))


def test_a_class_that_only_one_person_has_is_named():
    table = people(5)
    table.loc[0, "label"] = "rare"
    splitting = Splitting(table, 5, 0)
    assert "rare" in splits.caveats("subject-kfold", splitting, splits.subject_kfold(splitting))[0]


def test_the_leaky_paper_protocol_says_so():
    splitting = Splitting(people(6), 5, 0, "sample-folds")
    assert "same people" in splits.caveats("paper", splitting, splits.paper(splitting))[0]


@pytest.mark.parametrize("protocol", [splits.official, splits.subject_kfold, splits.paper])
def test_a_protocol_that_the_data_cannot_serve_is_incompatible(protocol):
    with pytest.raises(Incompatible):
        protocol(Splitting(people(4).drop(columns="subject"), 5, 0))
