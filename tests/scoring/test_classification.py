import warnings

import numpy as np
import pytest
from sklearn import metrics as sk

from evbench.scoring.classification import count_metrics, one_vs_rest_auc, share


def oracle(labels, predictions, scores):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        precision, recall, f1, _ = sk.precision_recall_fscore_support(labels, predictions, average="weighted")
        return {
            "accuracy": sk.accuracy_score(labels, predictions),
            "mean_class_accuracy": sk.balanced_accuracy_score(labels, predictions),
            "weighted_precision": precision,
            "weighted_recall": recall,
            "weighted_f1": f1,
            "macro_f1": sk.f1_score(labels, predictions, average="macro"),
            "auc": np.mean([sk.roc_auc_score(labels == c, scores[:, c]) for c in np.unique(labels)]),
        }


@pytest.mark.parametrize(("seed", "unit_count"), [(0, 2), (1, 5), (2, 7), (3, 20)])
def test_every_value_and_every_left_out_value_equals_scikit_learn(seed, unit_count):
    """Class 3 occurs once, so it vanishes with its unit; class 4 is only predicted; scores tie often."""
    random = np.random.default_rng(seed)
    labels = np.array([0, 1, 2, 3, *random.integers(0, 3, 16)])
    predictions = np.where(random.random(20) < 0.5, labels, random.integers(0, 5, 20))
    scores = (random.integers(0, 4, (20, 4)) + np.eye(4)[labels]).astype(float)
    units = random.permutation(np.arange(20) % unit_count)

    ours = count_metrics(labels, predictions, units) | {"auc": one_vs_rest_auc(labels, list(scores.T), units)}

    assert {name: m.value for name, m in ours.items()} == pytest.approx(oracle(labels, predictions, scores))
    for unit in range(unit_count):
        kept = units != unit
        expected = oracle(labels[kept], predictions[kept], scores[kept])
        assert {name: m.left_out[unit] for name, m in ours.items()} == pytest.approx(expected)


@pytest.mark.parametrize("increasing", [lambda s: s - 5, lambda s: s * 1e9, np.log, lambda s: np.exp(40 * s)])
def test_auc_is_scikit_learns_under_any_increasing_map(increasing):
    random = np.random.default_rng(0)
    labels, probabilities = np.arange(60) % 3, random.dirichlet([1, 1, 1], 60)
    auc = one_vs_rest_auc(labels, list(increasing(probabilities).T), np.arange(60))
    assert auc.value == pytest.approx(sk.roc_auc_score(labels, probabilities, multi_class="ovr"))


def test_constant_scores_give_one_half():
    assert one_vs_rest_auc(np.arange(6) % 2, [np.zeros(6)] * 2, np.arange(6)).value == 0.5


def test_300_000_samples_as_their_own_units_give_the_binomial_variance():
    random = np.random.default_rng(0)
    labels = random.integers(0, 500, 300_000)
    predictions = np.where(random.random(300_000) < 0.7, labels, 0)
    accuracy = count_metrics(labels, predictions, np.arange(300_000))["accuracy"]
    variance = accuracy.left_out.var() * 299_999
    assert variance == pytest.approx(accuracy.value * (1 - accuracy.value) / 299_999)


def test_share_counts_only_the_chosen_samples():
    hits, among = np.array([1, 1, 0, 1, 0], bool), np.array([1, 0, 1, 1, 0], bool)
    metric = share(hits, among, np.array([0, 0, 1, 1, 2]))
    assert (metric.value, metric.samples) == (2 / 3, 3)
    assert metric.left_out.tolist() == [1 / 2, 1, 2 / 3]
