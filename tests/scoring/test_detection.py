import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from evbench.scoring.detection import aligned, ap_by_unit, average_precision, hits, iou, landmark_errors


def scenes(seed, frames=60):
    """Frames without a face, without boxes, with repeated boxes and with tied scores."""
    random = np.random.default_rng(seed)
    low = random.integers(0, 20, (frames, 2))
    truth = np.hstack([low, low + random.integers(10, 20, (frames, 2))]).astype(float)
    boxes = truth[:, None] + random.integers(-3, 4, (frames, 3, 4))
    scores = random.integers(-8, 8, (frames, 3)).astype(float)
    truth[random.random(frames) < 0.2] = np.nan
    scores[random.random(scores.shape) < 0.3] = np.nan
    return truth, boxes, scores


def pixels(box):
    left, top, right, bottom = map(int, box)
    return {(x, y) for x in range(left, right) for y in range(top, bottom)}


def naive_ap(truth, boxes, scores, least):
    """Overlap by counting pixels, greedy matching, and scikit-learn's curve."""
    taken, right, ranked = set(), [], []
    given = np.argwhere(~np.isnan(scores))
    for score, frame, rank in sorted(((scores[f, r], f, r) for f, r in given), reverse=True):
        a, b = pixels(np.nan_to_num(truth[frame])), pixels(boxes[frame, rank])
        right.append(frame not in taken and len(a & b) / len(a | b) >= least)
        taken |= {frame} if right[-1] else set()
        ranked.append(score)
    precision, recall, _ = precision_recall_curve(right, ranked)
    steps = [(recall[k] - recall[k + 1]) * precision[: k + 1].max() for k in range(len(recall) - 1)]
    return sum(steps) * sum(right) / np.isfinite(truth[:, 0]).sum()


def ap(truth, boxes, scores, least):
    return average_precision(scores, hits(truth, boxes, scores, least), np.isfinite(truth[:, 0]).sum())


@pytest.mark.parametrize("least", [0.5, 0.75])
@pytest.mark.parametrize("seed", range(3))
def test_ap_matches_a_naive_oracle_under_any_increasing_map(seed, least):
    truth, boxes, scores = scenes(seed)
    expected = naive_ap(truth, boxes, scores, least)
    assert 0 < expected < 1
    for mapped in (scores, scores - 100, np.exp(scores * 20), scores * 1e-12):
        assert ap(truth, boxes, mapped, least) == pytest.approx(expected)
        assert ap(truth[::-1], boxes[::-1, ::-1], mapped[::-1, ::-1], least) == pytest.approx(expected)


def test_each_subject_is_left_out_in_turn():
    (truth, boxes, scores), units = scenes(5), np.arange(60) % 4
    metric = ap_by_unit(scores, hits(truth, boxes, scores, 0.5), np.isfinite(truth[:, 0]), units)
    others = [naive_ap(truth[units != u], boxes[units != u], scores[units != u], 0.5) for u in range(4)]
    assert metric.left_out == pytest.approx(others)


def test_iou_by_hand():
    assert iou(np.array([0.0, 0, 2, 2]), np.array([[1.0, 0, 3, 2], [5, 5, 6, 6]])) == pytest.approx(
        [1 / 3, 0]
    )


@pytest.mark.parametrize(("count", "eyes"), [(5, [0, 1]), (68, [36, 45])])
def test_landmark_error_is_a_share_of_the_eye_distance(count, eyes):
    truth = np.random.default_rng(0).uniform(0, 99, (2, count, 2))
    truth[:, eyes] = [[10, 10], [60, 10]]
    assert landmark_errors(truth, truth + np.array([[[3, 4]], [[300, 400]]])) == pytest.approx([0.1, 1])
    assert aligned(truth, 0.5 * truth + 7) == pytest.approx(truth)
    assert landmark_errors(truth, aligned(truth, -truth)).min() > 0.1  # a face upside down is not aligned
