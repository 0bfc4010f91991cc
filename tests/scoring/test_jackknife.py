import numpy as np
import pytest
from scipy import stats

from evbench.scoring.classification import share
from evbench.scoring.jackknife import average, estimate, holm, paired


def accuracy(right_per_subject, clips=20):
    hits = np.concatenate([np.arange(clips) < right for right in right_per_subject])
    return share(hits, np.ones_like(hits), np.arange(len(hits)) // clips)


def test_interval_is_students_t_on_the_subjects_means_on_the_logit_scale():
    right = np.array([4, 18, 9, 15, 12, 7])
    interval = estimate(accuracy(right))
    mean, margin = right.mean() / 20, stats.t.ppf(0.975, 5) * stats.sem(right / 20)
    odds = mean / (1 - mean) * np.exp(np.array([-margin, margin]) / (mean * (1 - mean)))
    assert (interval.low, interval.high) == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("right", [0, 10, 20])
def test_subjects_that_all_score_alike_get_wilsons_interval(right):
    interval = estimate(accuracy([right] * 6))
    expected = stats.binomtest(6 * right, 120).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_intervals_stay_between_zero_and_one():
    interval = estimate(accuracy([1, 19]))
    assert 0 <= interval.low < 0.01 < 0.99 < interval.high <= 1


def test_one_subject_gives_no_interval_and_no_test():
    assert estimate(accuracy([7])).model_dump() == {"value": 0.35, "low": None, "high": None}
    assert paired(accuracy([7]), accuracy([19])).p is None


def test_paired_test_is_the_paired_t_test():
    a, b = np.array([4, 18, 9, 15, 12, 7]), np.array([3, 14, 9, 11, 13, 2])
    ours, expected = paired(accuracy(a), accuracy(b)), stats.ttest_rel(a / 20, b / 20)
    assert (ours.p, ours.low, ours.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_equal_gaps_in_every_subject_fall_back_on_the_sign_test():
    assert paired(accuracy([5, 9, 7]), accuracy([4, 8, 6])).p == pytest.approx(stats.binomtest(3, 3).pvalue)
    assert paired(accuracy([5, 9, 7]), accuracy([5, 9, 7])).p == 1


def test_seeds_are_averaged_within_subject():
    seeds = average([accuracy([2, 20, 8, 12]), accuracy([4, 16, 10, 12])])
    assert estimate(seeds).model_dump() == pytest.approx(estimate(accuracy([3, 18, 9, 12])).model_dump())


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
