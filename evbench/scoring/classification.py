"""Classification metrics, each with all its leave-one-unit-out values for the price of a few sorts.

Labels, predictions and units are integer codes from 0, and every unit has a sample.
"""

import numpy as np
from numpy.typing import NDArray

from evbench.scoring.jackknife import Jackknife

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]


def share(hits: NDArray[np.bool_], among: NDArray[np.bool_], units: Codes) -> Jackknife:
    """The share of hits among the chosen samples."""
    right, total = np.bincount(units, hits & among), np.bincount(units, among)
    left_out = _divide(right.sum() - right, total.sum() - total, np.nan)
    return Jackknife(float(right.sum() / total.sum()), left_out, int(total.sum()))


def count_metrics(labels: Codes, predictions: Codes, units: Codes) -> dict[str, Jackknife]:
    """The metrics of the confusion matrix.

    Each is a ratio of two sums over classes, so leaving a unit out changes only the terms of its classes.
    """
    classes, samples = int(max(labels.max(), predictions.max())) + 1, len(labels)
    keys = np.concatenate([units * classes + labels, units * classes + predictions])
    cells, cell_of = np.unique(keys, return_inverse=True)
    cell_unit, cell_class = np.divmod(cells, classes)
    members = cell_of[:samples], cell_of[samples:], cell_of[:samples][labels == predictions]
    counts = [np.bincount(member, minlength=len(cells)) for member in members]
    totals = [np.bincount(cell_class, count, classes).astype(np.float64) for count in counts]
    reduced = _terms(*(total[cell_class] - count for total, count in zip(totals, counts, strict=True)))

    metrics = {}
    for name, terms in _terms(*totals).items():
        top, bottom = (
            whole.sum() + np.bincount(cell_unit, part - whole[cell_class])
            for whole, part in zip(terms, reduced[name], strict=True)
        )
        value = min(float(terms[0].sum() / terms[1].sum()), 1.0)
        metrics[name] = Jackknife(value, _divide(top, bottom, np.nan), samples)
    return metrics


def _terms(true: Floats, predicted: Floats, hits: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Each class's part of every metric's numerator and denominator."""
    f1 = _divide(2 * hits, true + predicted, 0.0)
    return {
        "accuracy": (hits, true),
        "mean_class_accuracy": (_divide(hits, true, 0.0), np.sign(true)),
        "weighted_precision": (true * _divide(hits, predicted, 0.0), true),
        "weighted_recall": (hits, true),
        "weighted_f1": (true * f1, true),
        "macro_f1": (f1, np.sign(true + predicted)),
    }


def one_vs_rest_auc(labels: Codes, scores: list[Floats], units: Codes) -> Jackknife:
    """The mean over classes of the chance that a member outscores a non-member; a tie counts half.

    `scores[c]` holds every sample's score for class `c`. There are two classes or more, and all occur.
    """
    sizes = np.bincount(units)
    value, total, defined = 0.0, np.zeros(len(sizes)), np.zeros(len(sizes))
    for code, column in enumerate(scores):
        member = labels == code
        wins, wins_of_unit = _wins(column, member, units, len(sizes))
        count = int(member.sum())
        members_left = count - np.bincount(units[member], minlength=len(sizes))
        pairs_left = members_left * (len(labels) - sizes - members_left)
        value += wins / (count * (len(labels) - count))
        total += _divide(wins - wins_of_unit, pairs_left.astype(np.float64), 0.0)
        defined += pairs_left > 0
    return Jackknife(value / len(scores), _divide(total, defined, np.nan), len(labels))


def _wins(scores: Floats, member: NDArray[np.bool_], units: Codes, count: int) -> tuple[float, Floats]:
    """The (member, non-member) pairs that the member wins: in all, and those that involve each unit."""
    inside, outside = scores[member], scores[~member]
    inside_units, outside_units = units[member], units[~member]
    ordered = np.sort(inside)
    inside_ranks, outside_ranks = _twice_below(ordered, inside), _twice_below(ordered, outside)
    won, lost = _twice_below(np.sort(outside_ranks), inside_ranks), 2 * len(inside) - outside_ranks

    # Pairs within one unit are in both tallies. Shifting each unit's ranks apart counts them in one search.
    shift = 2 * len(inside) + 1
    keys, starts = np.sort(outside_units * shift + outside_ranks), inside_units * shift
    within = _twice_below(keys, starts + inside_ranks) - 2 * keys.searchsorted(starts)
    involved = np.bincount(inside_units, won - within, count) + np.bincount(outside_units, lost, count)
    return float(won.sum()) / 2, involved / 2


def _twice_below(ordered: Floats | Codes, values: Floats | Codes) -> Codes:
    """Twice the number of `ordered` below each value, an equal one counting half."""
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")


def _divide(top: Floats | Codes, bottom: Floats | Codes, otherwise: float) -> Floats:
    quotient = np.full(len(top), otherwise)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient
