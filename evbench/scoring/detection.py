"""Average precision of boxes, and the error of landmarks. Boxes are corners: left, top, right, bottom."""

import numpy as np
from numpy.typing import NDArray

from evbench.scoring.jackknife import Jackknife

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

EYES = {5: (0, 1), 68: (36, 45)}  # by number of points: the eyes' centres, or their outer corners
MOST_UNITS = 200  # each one left out takes a pass, so more are left out in groups


def iou(a: Floats, b: Floats) -> Floats:
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    both = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return np.asarray(shared / (both - shared))


def hits(truth: Floats, boxes: Floats, scores: Floats, least_iou: float) -> Flags:
    """Which of each frame's boxes (N, D, 4) finds its face (N, 4): the best scored that overlaps enough.

    NaN stands for no face, and for no box.
    """
    near = (iou(truth[:, None], boxes) >= least_iou - 1e-9) & ~np.isnan(scores)
    best = near & (scores == np.where(near, scores, -np.inf).max(1, keepdims=True))
    return np.asarray(best & (best.cumsum(1) == 1))


def precision_recall(scores: Floats, hit: Flags, faces: int) -> tuple[Floats, Floats]:
    """At each distinct score, from the highest down. Boxes of equal score are accepted together."""
    given = ~np.isnan(scores)
    _, rank, counts = np.unique(-scores[given], return_inverse=True, return_counts=True)
    right = np.bincount(rank, hit[given], len(counts)).cumsum()
    return right / counts.cumsum(), right / faces


def average_precision(scores: Floats, hit: Flags, faces: int) -> float:
    """The area under the precision's envelope, at every recall, as in PASCAL VOC since 2010."""
    if not faces:
        return np.nan
    precision, recall = precision_recall(scores, hit, faces)
    return min(float(np.maximum.accumulate(precision[::-1])[::-1] @ np.diff(recall, prepend=0)), 1.0)


def ap_by_unit(scores: Floats, hit: Flags, has_face: Flags, units: NDArray[np.intp]) -> Jackknife:
    def among(frames: Flags) -> float:
        return average_precision(scores[frames], hit[frames], int(has_face[frames].sum()))

    groups = units % MOST_UNITS
    left_out = np.array([among(groups != group) for group in range(groups.max() + 1)])
    return Jackknife(among(np.ones_like(has_face)), left_out, int(has_face.sum()))


def landmark_errors(truth: Floats, points: Floats) -> Floats:
    """For each face (N, P, 2), the mean distance as a share of that between the eyes, and at most 1."""
    left, right = EYES[truth.shape[1]]
    eyes = np.linalg.norm(truth[:, left] - truth[:, right], axis=1)
    return np.asarray(np.minimum(np.linalg.norm(points - truth, axis=2).mean(1) / np.maximum(eyes, 1e-9), 1))


def aligned(truth: Floats, points: Floats) -> Floats:
    """`points` after the shift and scale that bring them closest to the truth."""
    middle, shape = truth.mean(1, keepdims=True), points - points.mean(1, keepdims=True)
    scale = (shape * (truth - middle)).sum((1, 2)).clip(0) / np.maximum((shape**2).sum((1, 2)), 1e-18)
    return np.asarray(middle + scale[:, None, None] * shape)


def mean_by_unit(values: Floats, units: NDArray[np.intp]) -> Jackknife:
    others = len(values) - np.bincount(units)
    left_out = (values.sum() - np.bincount(units, values)) / np.where(others, others, np.nan)
    return Jackknife(float(values.mean()), left_out, len(values))
