"""Clips out of a recording: any number of them in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from evbench.core.errors import UserError
from evbench.events import limits
from evbench.events.events import Columns, Events, joined
from evbench.events.geometry import Span
from evbench.events.recording import Recording

_OPEN = 2**62  # beyond any time or position


@dataclass
class _Clip:
    """A span on its way to being a clip. `low` and `high` are stored times, or positions of events."""

    position: int
    span: Span
    low: int
    high: int
    parts: list[Columns] = field(default_factory=list)
    count: int = 0

    def bounds(self, block: Events, before: int) -> tuple[int, int]:
        """Where the clip starts and ends in a block that follows `before` events."""
        if self.span.unit == "event":
            return max(self.low - before, 0), max(self.high - before, 0)
        first, last = np.searchsorted(block.t, (self.low, self.high))
        return int(first), int(last)


def cut(recording: Recording, spans: Sequence[Span]) -> Iterator[tuple[int, Events]]:
    """Yield (position in `spans`, clip) as each clip ends. Only unfinished clips are held in memory.

    A clip's clock is its span, even where that reaches past the recording.
    """
    if len(spans) == 1 and spans[0].start is None and spans[0].end is None:
        yield 0, recording.load()
        return
    pending = [_Clip(position, span, *_bounds(recording, span)) for position, span in enumerate(spans)]
    before = 0
    for block in recording.blocks():
        unfinished = []
        for clip in pending:
            if clip.low >= (before + len(block) if clip.span.unit == "event" else block.end_us):
                unfinished.append(clip)
                continue
            first, last = clip.bounds(block, before)
            if len(part := block[first:last]):
                clip.parts.append(part.columns)
                clip.count += len(part)
                limits.check_event_count(clip.count, recording.path)
            if last < len(block):
                yield clip.position, _finish(clip, recording)
            else:
                unfinished.append(clip)
        pending, before = unfinished, before + len(block)
        if not pending:
            return
    for clip in pending:
        by_event = clip.span.unit == "event"
        if clip.span.start is not None and clip.low >= (before if by_event else recording.end_us):
            raise _outside(recording, clip.span, f"has {before:,} events" if by_event else _clock(recording))
        yield clip.position, _finish(clip, recording)


def _bounds(recording: Recording, span: Span) -> tuple[int, int]:
    start, end = (None if side is None else max(-_OPEN, min(int(side), _OPEN)) for side in span[:2])
    if start is not None and end is not None and end <= start:
        raise UserError(f"{_describe(recording, span)} is empty. Its end must come after its start.")
    if span.unit in ("event", "frame") and ((start or 0) < 0 or (end is not None and end <= 0)):
        raise _outside(recording, span, f"counts its {span.unit}s from 0")
    if span.unit == "event":
        return start or 0, _OPEN if end is None else end
    if span.unit == "frame":
        times = recording.frame_times_us
        if (start or 0) >= len(times):
            raise _outside(recording, span, f"has {len(times):,} frames")
        low = recording.start_us if start is None else times[start]
        return low, _OPEN if end is None or end >= len(times) else times[end]
    origin = recording.start_us if span.unit == "us" else 0
    high = _OPEN if end is None else origin + end
    if high <= recording.start_us:
        raise _outside(recording, span, _clock(recording))
    return recording.start_us if start is None else origin + start, high


def _finish(clip: _Clip, recording: Recording) -> Events:
    columns = joined(clip.parts)
    clip.parts.clear()
    if clip.span.unit == "event":
        return Events.from_arrays(*columns, *recording.sensor)
    return Events(
        *columns, *recording.sensor, clip.low, recording.end_us if clip.high == _OPEN else clip.high
    )


def _describe(recording: Recording, span: Span) -> str:
    start, end = ("" if side is None else side for side in span[:2])
    return f"The span {start}..{end} ({span.unit}) of {recording.path}"


def _clock(recording: Recording) -> str:
    start, end = recording.start_us, recording.end_us
    return f"lasts {(end - start) / 1e6:g} s (stored times {start:,} to {end:,} us)"


def _outside(recording: Recording, span: Span, fact: str) -> UserError:
    return UserError(
        f"{_describe(recording, span)} is outside the recording, which {fact}. Check its start, end and unit."
    )
