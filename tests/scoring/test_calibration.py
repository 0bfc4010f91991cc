"""Simulations with a known truth. `pytest -s` prints the figures that docs/statistics.md gives."""

import numpy as np
import pytest

from evbench.scoring.classification import count_metrics, one_vs_rest_auc, share
from evbench.scoring.jackknife import ALPHA, estimate, paired

CLIPS = 24
CLASS_SHARES = np.array([0.22, 0.18, 0.15, 0.13, 0.12, 0.10, 0.10])


def simulated_test_set(random, subjects, skill, subject_sd):
    """The true class's score is raised by the model's skill, which varies from subject to subject."""
    units = np.repeat(np.arange(subjects), CLIPS)
    labels = random.choice(7, len(units), p=CLASS_SHARES)
    scores = random.normal(size=(len(units), 7))
    scores[np.arange(len(units)), labels] += random.normal(skill, subject_sd, subjects)[units]
    present, codes = np.unique(labels, return_inverse=True)
    auc = one_vs_rest_auc(codes, list(scores.T[present]), units)
    return count_metrics(labels, scores.argmax(1), units) | {"auc": auc}


@pytest.mark.parametrize(("skill", "subject_sd"), [(0.7, 0.3), (1.5, 0.5), (2.5, 0.5)])
def test_intervals_cover_the_truth_with_six_subjects(skill, subject_sd):
    random = np.random.default_rng(0)
    truth = {name: m.value for name, m in simulated_test_set(random, 6000, skill, subject_sd).items()}
    trials = [simulated_test_set(random, 6, skill, subject_sd) for _ in range(1000)]
    coverage = {
        name: np.mean([(e := estimate(trial[name])).low <= value <= e.high for trial in trials])
        for name, value in truth.items()
    }
    print(f"\naccuracy {truth['accuracy']:.0%}:", *(f"{name} {c:.1%}" for name, c in coverage.items()))
    assert all(0.90 <= covered <= 0.98 for covered in coverage.values()), coverage


def share_flagged(gap, trials=2000):
    """Subjects differ in how hard they are (sd 10 points) and in how each model suits them (sd 7)."""
    random, units, flagged = np.random.default_rng(0), np.repeat(np.arange(10), CLIPS), 0
    for _ in range(trials):
        chances = 0.5 + random.normal(0, 0.10, 10) + random.normal([[gap / 2], [-gap / 2]], 0.07, (2, 10))
        hits = random.random((2, len(units))) < chances[:, units]
        flagged += paired(*(share(each, np.ones_like(each), units) for each in hits)).p < ALPHA
    print(f"\ngap {gap:.0%}: flagged {flagged / trials:.1%}")
    return flagged / trials


def test_equal_models_are_rarely_told_apart():
    assert share_flagged(gap=0) <= 0.07


def test_a_gap_of_twenty_points_is_found():
    assert share_flagged(gap=0.2) >= 0.70
