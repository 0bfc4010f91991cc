from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from evbench.core.errors import UserError
from evbench.datasets.base import Index
from evbench.protocols import pairs as pairing
from evbench.protocols.pairs import scored_pairs
from evbench.protocols.splits import Splitting, official
from evbench.tasks.verification import VERIFICATION


def index_of(samples, pairs=None):
    """From (person, recording) or (person, recording, session)."""
    table = pd.DataFrame(samples, columns=["label", "content", "session"][: len(samples[0])]).astype(str)
    table["id"] = table["key"] = [f"c{number}" for number in range(len(table))]
    return VERIFICATION.view(Index(table, (), "video", "people", pairs=pairs))


def drawn(index, protocol="subject-kfold", seed=0):
    return scored_pairs(index, protocol, {0: np.arange(len(index.table))}, seed)


def genuine(pairs):
    return {frozenset(pair) for pair in pairs[pairs["same"] == 1][["a", "b"]].to_numpy().tolist()}


@pytest.mark.parametrize("columns", [2, 3])
def test_every_genuine_pair_that_crosses_sessions_and_recordings_is_drawn_and_no_other(columns):
    samples = [(p, f"{p}-{take // 2}", take // 4)[:columns] for p in range(5) for take in range(3 + p)]
    pairs = drawn(index_of(samples))
    assert genuine(pairs) == {
        frozenset((i, j))
        for (i, one), (j, other) in combinations(enumerate(samples), 2)
        if one[0] == other[0] and all(x != y for x, y in zip(one[1:], other[1:], strict=True))
    }
    assert pairs["same"].mean() == 0.5
    assert pairs["id"].is_unique
    assert (pairs["same"] == (pairs["subject_a"] == pairs["subject_b"])).all()


def test_sessions_that_share_a_recording_are_one():
    own = [("a", "x", 1), ("a", "x", 2), ("a", "y", 2), ("a", "z", 3)]
    pairs = drawn(index_of([*own, ("b", "w", 1)]))
    assert genuine(pairs) == {frozenset((other, 3)) for other in range(3)}


def test_pairs_are_capped_and_follow_only_from_the_split_seed(monkeypatch):
    monkeypatch.setattr(pairing, "MAX_PAIRS", 200)
    index = index_of([(number % 8, number) for number in range(160)])
    pairs = drawn(index)
    shuffled = index.table.sample(frac=1, random_state=0, ignore_index=True)
    assert (len(pairs), pairs["id"].is_unique) == (200, True)
    assert pairs[pairs["same"] == 1]["subject_a"].value_counts().between(11, 14).all()
    assert drawn(Index(shuffled, (), "video", "people"))["id"].tolist() == pairs["id"].tolist()
    assert set(drawn(index, seed=1)["id"]) != set(pairs["id"])


def test_clips_of_one_recording_pair_only_under_same_session():
    index = index_of([(person, person) for person in "aabb"])
    with pytest.raises(UserError, match="use --protocol same-session"):
        drawn(index)
    assert genuine(drawn(index, "same-session")) == {frozenset((0, 1)), frozenset((2, 3))}


@pytest.mark.parametrize(("people", "message"), [("aaa", "no impostor pair"), ("abc", "no genuine pair")])
def test_people_who_cannot_form_both_kinds_are_refused(people, message):
    with pytest.raises(UserError, match=message):
        drawn(index_of([(person, number) for number, person in enumerate(people)]))


def test_official_pairs_decide_the_folds_and_keep_their_labels():
    listed = [("c0", "c1", True, 1), ("c0", "c2", True, 1), ("c0", "c2", True, 1), ("c4", "c6", False, 2)]
    samples = [(person, number) for number, person in enumerate("aabbccdde")]

    def scored(rows):
        index = index_of(samples, pd.DataFrame(rows, columns=["id_a", "id_b", "same", "fold"]))
        folds = {fold.number: fold.test for fold in official(Splitting(index.table, 5, 0))}
        return folds, scored_pairs(index, "official", folds, 0)

    folds, pairs = scored(listed)
    assert {number: rows.tolist() for number, rows in folds.items()} == {1: [0, 1, 2, 3, 8], 2: [4, 5, 6, 7]}
    assert pairs["id"].tolist() == ["c0+c1", "c0+c2", "c0+c2+2", "c4+c6"]
    assert pairs["same"].tolist() == [1, 1, 1, 0]
    with pytest.raises(UserError, match="does not hold out"):
        scored([*listed, ("c4", "c1", False, 2)])
