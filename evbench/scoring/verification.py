"""Metrics of scored pairs, each with its value when one person, and so every pair of theirs, is left out.

A pair is accepted when its score reaches the threshold. Only the order of the scores matters.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evbench.scoring.jackknife import Jackknife

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]

_BLOCK = 1 << 19  # entries worked on at once, which bounds the temporary arrays


class People(NamedTuple):
    """The two people of each pair, as codes below `total`."""

    a: Codes
    b: Codes
    total: int


class Roc:
    """Every search runs for all people at once. The code `people.total` is nobody: it leaves no pair out."""

    def __init__(self, same: Flags, scores: Floats, people: People) -> None:
        levels, self._top = _levels(scores)
        self._everyone = np.arange(people.total + 1)
        self._genuine, self._impostors = (_Kind(levels, self._top, people, kind) for kind in (same, ~same))

    def auc(self) -> Jackknife:
        """The chance that a genuine pair outscores an impostor pair; a tie counts half."""
        genuine, impostors, nobody = self._genuine, self._impostors, self._everyone[-1:]
        total = sum(impostors.twice_below(levels, nobody).sum() for levels in _blocks(genuine.levels))
        wins = np.full(len(self._everyone), float(total))
        for person, levels in genuine.by_person():
            wins -= np.bincount(person, impostors.twice_below(levels, nobody), len(wins))
        for person, levels in impostors.by_person():
            wins -= np.bincount(
                person, 2 * genuine.left[person] - genuine.twice_below(levels, person), len(wins)
            )
        return _jackknife(_ratio(wins, 2.0 * genuine.left * impostors.left))

    def true_accepts(self, false_accept_rate: float) -> Jackknife:
        """The highest share of genuine pairs accepted by a threshold that keeps to the rate."""
        level = self._lowest(lambda false_accepts, _: false_accepts <= false_accept_rate)
        return _jackknife(self._defined(1 - self._errors(level)[1]))

    def equal_error_rate(self) -> Jackknife:
        """Where the curve, with straight lines between its points, has both errors equal."""
        level = self._lowest(lambda false_accepts, false_rejects: false_accepts <= false_rejects)
        (accepts, rejects), (more_accepts, fewer_rejects) = self._errors(level), self._errors(level - 1)
        past, short = rejects - accepts, more_accepts - fewer_rejects
        return _jackknife(self._defined(_ratio(accepts * short + more_accepts * past, past + short)))

    def _errors(self, level: Codes) -> tuple[Floats, Floats]:
        """The false-accept and false-reject rates without each person, each at a threshold of their own."""
        genuine, impostors = self._genuine, self._impostors
        accepted = impostors.left - impostors.below(level, self._everyone)
        return _ratio(accepted, impostors.left), _ratio(genuine.below(level, self._everyone), genuine.left)

    def _lowest(self, is_strict_enough: Callable[[Floats, Floats], Flags]) -> Codes:
        low, high = np.zeros_like(self._everyone), np.full_like(self._everyone, self._top)
        for _ in range(self._top.bit_length()):
            middle = (low + high) // 2
            enough = is_strict_enough(*self._errors(middle))
            low, high = np.where(enough, low, middle + 1).clip(max=high), np.where(enough, middle, high)
        return high

    def _defined(self, values: Floats) -> Floats:
        return np.where(self._genuine.left * self._impostors.left > 0, values, np.nan)


class _Kind:
    """The genuine pairs or the impostor pairs, sorted by level as a whole and for each person."""

    def __init__(self, levels: Codes, top: int, people: People, among: Flags) -> None:
        self.levels, self._shift = np.sort(levels[among]), top + 1
        parts = (people.a, among), (people.b, among & (people.a != people.b))
        self._keys = np.concatenate([person[which] for person, which in parts], dtype=np.int64)
        self._keys *= self._shift
        self._keys += np.concatenate([levels[which] for _, which in parts])
        self._keys.sort()
        self._starts = self._keys.searchsorted(np.arange(people.total + 2) * self._shift)
        self.left = len(self.levels) - np.diff(self._starts)

    def below(self, level: Codes, without: Codes) -> Codes:
        theirs = self._keys.searchsorted(without * self._shift + level) - self._starts[without]
        return self.levels.searchsorted(level.astype(self.levels.dtype)) - theirs

    def twice_below(self, level: Codes, without: Codes) -> Codes:
        """Pairs at the level itself count half."""
        return self.below(level, without) + self.below(level + 1, without)

    def by_person(self) -> Iterator[tuple[Codes, Codes]]:
        return (np.divmod(keys, self._shift) for keys in _blocks(self._keys))


def auc(same: Flags, scores: Floats) -> float:
    """The AUC alone. There are pairs of both kinds."""
    one_person = np.zeros(len(same), np.int8)
    return Roc(same, scores, People(one_person, one_person, 1)).auc().value


def accuracy(right: Flags, people: People) -> Jackknife:
    def left(among: Flags) -> Codes:
        theirs = (people.a[among], people.b[among & (people.a != people.b)])
        first, second = (np.bincount(codes, minlength=people.total + 1) for codes in theirs)
        return int(among.sum()) - first - second

    return _jackknife(_ratio(left(right), left(np.ones_like(right))))


def best_cut(same: Flags, scores: Floats) -> tuple[float, float]:
    """The highest refused and the lowest accepted score at the threshold with the fewest errors."""
    genuine, impostors = np.sort(scores[same]), np.sort(scores[~same])
    cuts = np.append(genuine, np.inf)
    refused = impostors.searchsorted(cuts)
    best = int(np.argmin(genuine.searchsorted(cuts) - refused))
    highest = (
        side[:count].max(initial=-np.inf) for side, count in ((genuine, best), (impostors, refused[best]))
    )
    return float(max(highest)), float(cuts[best])


def accepted_across_folds(same: Flags, scores: Floats, folds: Codes) -> Flags:
    """Each fold's decisions at the threshold that is best on all the others."""
    accepted = np.empty_like(same)
    for fold in np.unique(folds):
        own = folds == fold
        accepted[own] = scores[own] >= best_cut(same[~own], scores[~own])[1]
    return accepted


def true_accepts_at(same: Flags, scores: Floats, false_accept_rates: Sequence[float]) -> list[float]:
    """Points of the curve to draw, by the rule of `Roc.true_accepts`."""
    genuine, impostors = np.sort(scores[same]), np.sort(scores[~same])[::-1]
    allowed = (np.arange(1, len(impostors) + 1) / len(impostors)).searchsorted(false_accept_rates, "right")
    refused = [genuine.searchsorted(impostors[n], "right") if n < len(impostors) else 0 for n in allowed]
    return [1 - int(count) / len(genuine) for count in refused]


def _levels(scores: Floats) -> tuple[Codes, int]:
    """Each score's place among the distinct scores, and how many of those there are."""
    order = np.argsort(scores)
    ordered = scores[order]
    places = np.zeros(len(scores), np.int32)
    places[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32)
    return places, int(places[order[-1]]) + 1


def _blocks(values: Codes) -> Iterator[Codes]:
    return (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))


def _ratio(top: Floats | Codes, bottom: Floats | Codes) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _jackknife(values: Floats) -> Jackknife:
    """Pairs share their people, so a perfect score is only as certain as there are people."""
    return Jackknife(float(values[-1]), values[:-1], len(values) - 1)
