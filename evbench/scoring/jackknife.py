"""Intervals and paired tests that treat the subject as the unit: the jackknife with Student's t."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from evbench.core.result import Estimate

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_ROUNDING = 1e-12  # smaller differences are noise of the arithmetic


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A metric on all samples, and again with each unit left out (NaN where that leaves it undefined)."""

    value: float
    left_out: NDArray[np.float64]
    samples: int


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with its 95% interval and two-sided p-value."""

    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def average(runs: Sequence[Jackknife]) -> Jackknife:
    """The mean over seeds. It is taken within each unit, so more seeds never count as more subjects."""
    value = math.fsum(run.value for run in runs) / len(runs)
    return replace(runs[0], value=value, left_out=np.mean([run.left_out for run in runs], axis=0))


def estimate(metric: Jackknife) -> Estimate:
    """The metric with its 95% interval.

    The margin is laid out on the logit scale: a symmetric one misses the truth too often near 0 and 1.
    """
    from scipy.special import expit, logit

    value, error = metric.value, _standard_error(metric.left_out)
    if error is None:
        return Estimate(value=value)
    if min(error, value, 1 - value) < _ROUNDING:  # units that all score alike do not make a score certain
        low, high = _wilson(value, metric.samples)
    else:
        margin = _t_quantile(len(metric.left_out)) * error / (value * (1 - value))
        low, high = expit(logit(value) + np.array([-margin, margin])).tolist()
    return Estimate(value=value, low=min(max(low, 0.0), value), high=max(min(high, 1.0), value))


def paired(a: Jackknife, b: Jackknife) -> Difference:
    """Test `a - b` on the same units. For accuracy on equally large subjects this is the paired t-test."""
    from scipy.special import stdtr

    value = 0.0 if abs(a.value - b.value) < _ROUNDING else a.value - b.value
    units, error = len(a.left_out), _standard_error(a.left_out - b.left_out)
    if error is None:
        return Difference(value)
    if error < _ROUNDING:  # every unit differs alike: t is undefined, the sign test is not
        return Difference(value, p=0.5 ** (units - 1) if value else 1.0)
    margin = _t_quantile(units) * error
    p = 2 * float(stdtr(units - 1, -abs(value) / error))
    return Difference(value, max(value - margin, -1.0), min(value + margin, 1.0), p)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding among them stays at the level tested."""
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def _standard_error(left_out: NDArray[np.float64]) -> float | None:
    variance = float(left_out.var()) * (len(left_out) - 1)
    return None if len(left_out) < 2 or math.isnan(variance) else math.sqrt(variance)


def _t_quantile(units: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, 1 - ALPHA / 2))


def _wilson(share: float, samples: int) -> tuple[float, float]:
    pull = _Z**2 / samples
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)
