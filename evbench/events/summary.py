"""What a file holds, in a few numbers."""

from pathlib import Path
from typing import Any

import numpy as np

from evbench.events.readers import open_recording
from evbench.events.video import media_of, open_footage


def summarise(
    path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
) -> dict[str, Any]:
    """Times are as stored: those of the events or, in a video, of the frames. Memory stays bounded."""
    path = Path(path).expanduser()
    media = media_of(path)
    events = on_events = 0
    times_us: list[int] = []
    if media in ("video", "image"):
        footage = open_footage(path)
        name, frames, times_us = str(media), len(footage.t_us), footage.t_us[[0, -1]].tolist()
        height, width, _ = next(footage.frames(np.array([0]))).shape
    else:
        recording = open_recording(path, sensor, time_unit)
        for block in recording.blocks():
            events += len(block)
            on_events += int(np.count_nonzero(block.p))
            times_us = [times_us[0] if times_us else int(block.t[0]), int(block.t[-1])]
        name, frames, (width, height) = recording.format, len(recording.frame_times_us), recording.sensor
    t_first_us, t_last_us = times_us or (None, None)
    return {
        "format": name,
        "width": width,
        "height": height,
        "events": events,
        "on_events": on_events,
        "t_first_us": t_first_us,
        "t_last_us": t_last_us,
        "frames": frames,
    }
