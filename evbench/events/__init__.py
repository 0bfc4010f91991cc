"""Events: reading, cutting, filtering, simulating and writing them."""

from pathlib import Path

from evbench.events.events import Events, as_events
from evbench.events.geometry import Box, Span
from evbench.events.readers import is_event_file, open_recording
from evbench.events.recording import Recording
from evbench.events.spans import cut

__all__ = [
    "Box",
    "Events",
    "Recording",
    "Span",
    "as_events",
    "cut",
    "is_event_file",
    "open_recording",
    "read",
]


def read(
    path: str | Path,
    *,
    start_us: int | None = None,
    end_us: int | None = None,
    sensor: tuple[int, int] | None = None,
    time_unit: str | None = None,
) -> Events:
    """The events of a file, or those in [start_us, end_us) counted from the recording's start."""
    return next(cut(open_recording(path, sensor, time_unit), [Span(start_us, end_us)]))[1]
