import math

import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier

from evbench.scoring.retrieval import CUTOFFS, by_query, mean, nearest_first, vote


@pytest.mark.parametrize("seed", range(3))
def test_against_scikit_learn_and_counting(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, 230)
    features = (random.normal(size=(230, 5)) + labels[:, None] / 2).astype(np.float32)
    queries, gallery, wanted, held = features[:70], features[70:], labels[:70], labels[70:]
    orders = list(nearest_first(queries, gallery))
    values = by_query(
        [np.flatnonzero(held[order] == label) + 1 for order, label in zip(orders, wanted, strict=True)]
    )
    neighbours = KNeighborsClassifier(3).fit(gallery, held)
    for at, (query, shares) in enumerate(zip(queries, neighbours.predict_proba(queries), strict=True)):
        distances, relevant = np.array([math.dist(query, item) for item in gallery]), held == wanted[at]
        for increasing in (np.array, np.sqrt, np.exp):
            assert values["map"][at] == pytest.approx(
                average_precision_score(relevant, -increasing(distances))
            )
        for k in CUTOFFS:
            hits = relevant[distances <= sorted(distances)[k - 1]].sum()
            assert (values[f"precision_at_{k}"][at], values[f"recall_at_{k}"][at]) == (
                hits / k,
                hits / relevant.sum(),
            )
        assert vote(held[orders[at]]) == (shares.argmax() if shares.max() > 0.5 else held[distances.argmin()])


def test_moving_scaling_and_turning_the_features_keeps_the_order():
    random = np.random.default_rng(0)
    features, (turn, _) = random.normal(size=(60, 8)), np.linalg.qr(random.normal(size=(8, 8)))
    moved = 300 * features @ turn + 1000
    assert np.array_equal(
        list(nearest_first(features[:9], features[9:])), list(nearest_first(moved[:9], moved[9:]))
    )


def test_equal_features_keep_the_gallerys_order():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(2, 333)).astype(np.float32)
    which = random.integers(0, 2, 101)
    (order,) = nearest_first(vectors[:1] * 0.9, vectors[which])
    assert order.tolist() == [*np.flatnonzero(which == 0), *np.flatnonzero(which == 1)]


def test_units_are_left_out_whole():
    values, units = np.random.default_rng(0).random(20), np.arange(20) % 3
    metric = mean(values, units)
    assert metric.value == pytest.approx(values.mean())
    assert metric.left_out == pytest.approx([values[units != unit].mean() for unit in range(3)])
