import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from evbench.scoring import verification
from evbench.scoring.jackknife import estimate
from evbench.scoring.verification import People, Roc, accepted_across_folds, accuracy, true_accepts_at
from evbench.tasks.verification import VERIFICATION

RATES = (0.0, 0.02, 0.1, 0.5, 1.0)


def random_pairs(seed, count=150, people=6):
    random = np.random.default_rng(seed)
    same, a = random.random(count) < 0.4, random.integers(people, size=count)
    b = np.where(same, a, (a + random.integers(1, people, count)) % people)
    return same, random.normal(same * random.choice([-1, 1, 9])).round(seed % 3), People(a, b, people)


def by_sklearn(same, scores):
    false, true, _ = roc_curve(same, scores, drop_intermediate=False)
    along = false + true  # grows at every point of the curve, upright steps too
    eer = np.interp(1, along, false)
    return [roc_auc_score(same, scores), eer, *(true[false <= rate].max() for rate in RATES)]


def measured(same, scores, people):
    roc = Roc(same, scores, people)
    return [roc.auc(), roc.equal_error_rate(), *map(roc.true_accepts, RATES)]


@pytest.mark.parametrize("seed", range(9))
def test_metrics_equal_scikit_learns_with_and_without_each_person(seed, monkeypatch):
    monkeypatch.setattr(verification, "_BLOCK", 37)
    same, scores, people = random_pairs(seed)
    metrics = measured(same, scores, people)
    assert [metric.value for metric in metrics] == pytest.approx(by_sklearn(same, scores))
    assert true_accepts_at(same, scores, RATES) == pytest.approx(by_sklearn(same, scores)[2:])
    for person in range(people.total):
        kept = (people.a != person) & (people.b != person)
        assert [m.left_out[person] for m in metrics] == pytest.approx(by_sklearn(same[kept], scores[kept]))
        assert accuracy(scores > 0, people).left_out[person] == pytest.approx((scores > 0)[kept].mean())


@pytest.mark.parametrize("stretch", [lambda s: s * 1e30, lambda s: s - 1e6, np.exp, lambda s: s * 1e-300])
def test_an_increasing_map_changes_nothing(stretch):
    same, scores, people = random_pairs(1)
    pairs = pd.DataFrame({"id": range(150), "same": same, "score": scores, "fold": np.arange(150) % 3})
    pairs = pairs.assign(subject_a=people.a, subject_b=people.b)
    assert VERIFICATION.score(pairs.assign(score=stretch(scores))) == VERIFICATION.score(pairs)


def test_equal_scores_are_chance():
    same, scores, people = random_pairs(0)
    assert [metric.value for metric in measured(same, 0 * scores, people)[:3]] == [0.5, 0.5, 0]


def test_a_folds_threshold_comes_from_the_other_folds():
    same = np.array([0, 0, 1, 1] * 2, bool)
    scores = np.array([1.0, 2, 3, 4, 3, 4, 5, 6])
    accepted = accepted_across_folds(same, scores, np.repeat([0, 1], 4))
    assert accepted.tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize("people", [12, 40])
def test_intervals_cover_the_truth_although_pairs_share_people(people):
    """People differ in how like themselves they look, and in how like everybody else."""
    random, trials, covered = np.random.default_rng(people), 200, np.zeros(2)
    others = np.triu_indices(people, 1)
    a, b = (np.r_[np.repeat(np.arange(people), 10), side] for side in others)
    gap, spread = 2.0, np.hypot(0.7, 0.7)
    truth = norm.cdf(gap / spread / 2**0.5), norm.cdf(-gap / spread / 2)
    for _ in range(trials):
        steady, typical = random.normal(0, 0.7, people), random.normal(0, 0.7 / 2**0.5, people)
        scores = np.where(a == b, gap + steady[a], typical[a] + typical[b]) + random.normal(0, 0.7, len(a))
        roc = Roc(a == b, scores, People(a, b, people))
        found = map(estimate, (roc.auc(), roc.equal_error_rate()))
        covered += [each.low <= value <= each.high for each, value in zip(found, truth, strict=True)]
    assert (covered / trials > 0.91).all()
    assert (covered / trials < 0.995).all()
