import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Events, as_events
from evbench.events.units import decide_unit, to_microseconds
from tests.events.camera_files import assert_same, random_events


def test_arrays_are_sorted_stably_and_get_a_sensor_and_a_clock():
    events = Events.from_arrays([7, 5, 7, 5], [0, 1, 2, 3], [4, 0, 0, 0], [1, -1, 0, 1])
    assert [c.tolist() for c in events.columns[:2]] == [[5, 5, 7, 7], [1, 3, 0, 2]]
    assert events.p.tolist() == [False, True, True, False]
    assert (events.width, events.height, events.start_us, events.end_us) == (4, 5, 5, 8)


def test_a_given_clock_leaves_out_what_is_outside():
    events = Events.from_arrays([1, 5, 9], [0, 1, 2], [0] * 3, [1] * 3, start_us=2, end_us=9)
    assert (events.t.tolist(), events.width, events.start_us, events.end_us) == ([5], 3, 2, 9)


def test_structured_arrays_go_both_ways():
    events = random_events(0)
    assert_same(as_events(events.to_structured()), events)
    assert_same(as_events(events.to_structured().astype([(name, "f8") for name in "xytp"])), events)
    with pytest.raises(UserError, match="fields t, x, y and p"):
        as_events(np.zeros((5, 4)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [-1, 0]}, "x -1"),
        ({"y": [0, 65_537]}, "y 65537"),
        ({"p": [0, 7]}, "polarity 7"),
        ({"t": [0.25, 1.5]}, "seconds"),
        ({"t": [0, np.nan]}, "time nan"),
        ({"t": np.array([0, 2**63], np.uint64)}, "time"),
        ({"t": [0]}, "one length"),
        ({"x": ["a", "b"]}, "numbers"),
        ({"width": 1}, "outside its 1x2 sensor"),
        ({"width": 10**6}, "a side must be"),
        ({"start_us": 5, "end_us": 1}, "before"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(UserError, match=message):
        Events.from_arrays(**{name: [0, 1] for name in "txyp"} | change)


TIMES_US = np.sort(np.random.default_rng(0).integers(0, 3_000_000, 20_000))
EPOCH_US = 1_605_537_493_718_345


@pytest.mark.parametrize(
    ("stored", "origin_us"),
    [
        (TIMES_US, 0),
        (TIMES_US.astype(float), 0),
        (TIMES_US / 1e6, 0),
        (TIMES_US + EPOCH_US, EPOCH_US),
        ((TIMES_US + EPOCH_US) / 1e6, EPOCH_US),
        ((TIMES_US + EPOCH_US).astype(np.uint64) * 1000, EPOCH_US),
    ],
)
def test_units_that_are_clear_are_inferred(stored, origin_us):
    np.testing.assert_array_equal(
        to_microseconds(stored, decide_unit(stored, None, "f"), "f"), TIMES_US + origin_us
    )


@pytest.mark.parametrize(
    ("stored", "unit", "step_us"),
    [
        (TIMES_US / 1e3, "ms", 1),
        (TIMES_US * 1000, "ns", 1),
        (TIMES_US // 10**6, "s", 10**6),
        ((TIMES_US // 10**6) * 1.0, "s", 10**6),
    ],
)
def test_units_that_are_not_are_asked_for(stored, unit, step_us):
    with pytest.raises(UserError, match="Give time_unit"):
        decide_unit(stored, None, "f")
    converted = to_microseconds(stored, decide_unit(stored, unit, "f"), "f")
    np.testing.assert_array_equal(converted, TIMES_US // step_us * step_us)


@pytest.mark.parametrize("stored", [[np.inf], [np.nan], [2**62]])
def test_times_that_overflow_are_refused(stored):
    with pytest.raises(UserError, match="too large"):
        to_microseconds(np.array(stored), "s", "f")
