import tracemalloc

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Events, Recording, Span, cut, read
from tests.events.camera_files import assert_same, random_events, saved

EVENTS = random_events(0, start_us=50_000)
FRAMES_US = list(range(49_000, 160_000, 10_000))


class Blocks(Recording):
    """A recording of the given blocks, which counts how many are read."""

    format, blocks_read = "test", 0

    def __init__(self, parts, frames_us=()):
        super().__init__("clip", (100, 60))
        self.parts, self.frames_us = parts, frames_us

    @classmethod
    def recognises(cls, head, path):
        return False

    def columns(self):
        for part in self.parts():
            self.blocks_read += 1
            yield part

    def frames(self):
        return ((t, np.zeros((60, 100, 1), np.uint8)) for t in self.frames_us)


def recording():
    return Blocks(lambda: (EVENTS[at : at + 50].columns for at in range(0, len(EVENTS), 50)), FRAMES_US)


def test_any_spans_cost_one_pass():
    rng = np.random.default_rng(0)
    cases = [
        (Span(), 49_000, 159_001),
        (Span(9, None, "frame"), 139_000, 159_001),
        (Span(None, 2, "frame"), 49_000, 69_000),
    ]
    for start, length in rng.integers(1, 100_000, (30, 2)).tolist():
        cases.append((Span(start, start + length), 49_000 + start, 49_000 + start + length))
        cases.append((Span(start, 50_000 + start, "stored_us"), start, 50_000 + start))
    source = recording()
    clips = dict(cut(source, [span for span, _, _ in cases]))
    assert source.blocks_read <= len(EVENTS) // 50 + 3
    for position, (_, low, high) in enumerate(cases):
        assert_same(clips[position], EVENTS[(EVENTS.t >= low) & (EVENTS.t < high)])
        assert (clips[position].start_us, clips[position].end_us) == (low, high)


@pytest.mark.parametrize(
    ("start", "end"), [(0, 1), (49, 51), (50, 100), (700, None), (None, 333), (5, 10**30)]
)
def test_spans_of_events(start, end):
    [(_, clip)] = cut(recording(), [Span(start, end, "event")])
    assert_same(clip, EVENTS[start:end])


@pytest.mark.parametrize(
    ("span", "message"),
    [
        (Span(5_000_000, 6_000_000), "lasts 0.11"),
        (Span(10**30), "lasts 0.11"),
        (Span(0, 100, "stored_us"), "stored times 49,000"),
        (Span(12, 14, "frame"), "has 12 frames"),
        (Span(-1, 3, "frame"), "from 0"),
        (Span(10**6, None, "event"), f"has {len(EVENTS):,} events"),
        (Span(7, 7), "is empty"),
    ],
)
def test_a_span_outside_the_recording_is_refused(span, message):
    with pytest.raises(UserError, match=message):
        list(cut(recording(), [span]))


def test_a_span_of_a_long_recording_needs_little_memory():
    def parts():
        return ((EVENTS.t + k * 100_000, *EVENTS.columns[1:]) for k in range(1000))

    tracemalloc.start()
    [(_, clip)] = cut(Blocks(parts), [Span(99_950_000, None, "stored_us")])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(clip) == len(EVENTS) and peak < 20 * 13 * len(EVENTS)


def test_a_clock_reset_between_blocks_is_refused():
    with pytest.raises(UserError, match="backwards"):
        Blocks(lambda: [(EVENTS.t + 10**7, *EVENTS.columns[1:]), EVENTS.columns]).load()


def test_a_recording_without_events_is_an_empty_clip():
    clip = Blocks(list).load()
    assert_same(clip, Events.from_arrays([], [], [], []))
    assert (clip.width, clip.start_us, clip.end_us) == (100, 0, 0)


def test_read_counts_from_the_first_event(tmp_path):
    clip = read(saved(tmp_path / "a", "evt3", EVENTS), start_us=1000, end_us=30_000)
    since = EVENTS.t - EVENTS.t[0]
    assert_same(clip, EVENTS[(since >= 1000) & (since < 30_000)])
