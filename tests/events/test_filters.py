import numpy as np
import pytest

from evbench.events import Events
from evbench.events.filters import Filters, hot_pixels
from evbench.events.perturb import Perturbation


def scatter(seed, count=600, width=9, height=7):
    random = np.random.default_rng(seed)
    t, x, y, p = (random.integers(top, size=count) for top in (5000, width, height, 2))
    return Events.from_arrays(t - 2000, x, y, p, width, height, -2000, 3000)


def rows(events):
    return list(zip(*(column.tolist() for column in events.columns), strict=True))


def test_everything_is_off_by_default():
    events = scatter(0)
    assert not Filters().active
    assert rows(Filters()(events)) == rows(Perturbation()(events, 0)) == rows(events)


@pytest.mark.parametrize("seed", range(3))
def test_refractory_time_matches_a_naive_filter(seed):
    events, kept = scatter(seed), []
    for event in rows(events):
        if all(other[1:3] != event[1:3] or event[0] - other[0] >= 300 for other in kept):
            kept.append(event)
    assert 0 < len(kept) < len(events)
    assert rows(Filters(refractory_us=300)(events)) == kept


@pytest.mark.parametrize("seed", range(3))
def test_background_activity_matches_a_naive_filter(seed):
    events = rows(scatter(seed))
    kept = [
        (t, x, y, p)
        for k, (t, x, y, p) in enumerate(events)
        if any(max(abs(x - x0), abs(y - y0)) == 1 and t - t0 <= 40 for t0, x0, y0, _ in events[:k])
    ]
    assert 0 < len(kept) < len(events)
    assert rows(Filters(background_us=40)(scatter(seed))) == kept


def test_hot_pixels_match_a_naive_rule():
    counts = (np.random.default_rng(0).pareto(0.7, (30, 40))).astype(int)
    padded = np.pad(counts, 1)
    second = [np.sort(np.delete(padded[y : y + 3, x : x + 3], 4))[-2] for y, x in np.ndindex(30, 40)]
    expected = counts > 8 * (np.reshape(second, (30, 40)) + 2)
    assert expected.any()
    assert np.array_equal(hot_pixels(counts), expected)


def test_hot_pixels_go_and_a_thin_busy_outline_stays():
    counts = np.ones((12, 12), int)
    counts[3, 3:9] = counts[8, 3:9] = counts[3:9, 3] = counts[3:9, 8] = 200
    counts[0, 0] = counts[11, 5] = counts[11, 6] = 200
    y, x = np.divmod(np.repeat(np.arange(144), counts.ravel()), 12)
    kept = Filters(hot_pixels=True)(Events.from_arrays(np.arange(len(x)), x, y, x % 2))
    counts[0, 0] = counts[11, 5] = counts[11, 6] = 0
    assert np.array_equal(np.bincount(kept.y * 12 + kept.x), counts.ravel())


def test_an_empty_clip_stays_empty():
    empty = Filters(hot_pixels=True, refractory_us=1, background_us=1)(scatter(0, 0))
    assert len(Perturbation(drop=0.5, noise=1, seen=0.5)(empty, 0)) == 0


def test_larger_drops_nest_in_smaller_ones():
    events = scatter(0, 5000, 500, 500)
    light, heavy = (rows(Perturbation(drop=share)(events, 1)) for share in (0.2, 0.7))
    assert set(heavy) < set(light) < set(rows(events))
    assert (len(light), len(heavy)) == pytest.approx((4000, 1500), abs=100)


def test_noise_falls_in_the_part_seen_and_the_clock_stays():
    events = scatter(0, 2000, 500, 500)
    seen = rows(events[events.t < 0])
    noisy = Perturbation(noise=0.5, seen=0.4)(events, 1)
    assert rows(Perturbation(seen=0.4)(events, 1)) == seen
    assert set(seen) < set(rows(noisy))
    assert len(noisy) == len(seen) + round(len(seen) / 2)
    assert (np.diff(noisy.t) >= 0).all()
    assert (noisy.start_us, noisy.end_us) == (-2000, 3000)
    assert -2000 <= noisy.t[0] <= noisy.t[-1] < 0
    assert rows(noisy) == rows(Perturbation(noise=0.5, seen=0.4)(events, 1))
