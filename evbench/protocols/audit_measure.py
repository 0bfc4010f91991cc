"""What each sample holds, from reading every recording once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.parallel import map_many
from evbench.core.progress import progress
from evbench.datasets.base import Index
from evbench.events.filters import hot_pixels, pixel_counts
from evbench.events.geometry import Span
from evbench.events.readers import open_recording
from evbench.events.spans import cut
from evbench.events.video import cut_video, open_footage


class Measure(NamedTuple):
    """What does not apply, or could not be read, is None."""

    content: str | None = None  # equal for samples that decode to the same events or pixels
    seconds: float | None = None
    frames: int | None = None
    on_events: int | None = None
    off_events: int | None = None
    hot_pixels: int | None = None
    hot_events: int | None = None
    sensor: str | None = None  # where the file or the dataset states it
    empty: bool = False
    error: str | None = None


class _Job(NamedTuple):
    path: Path
    video: Path | None
    rows: list[int]
    spans: list[Span]


def measure(index: Index) -> pd.DataFrame:
    """A `Measure` for each row of the Index. Those of missing samples are blank."""
    jobs, measures = _jobs(index), [Measure()] * len(index.table)
    facts = replace(index, table=index.table[:0])  # it may be sent to other processes
    with progress("Reading", len(jobs)) as advance:
        for job, found in zip(jobs, map_many(lambda job: _read(job, facts), jobs), strict=True):
            for row, result in zip(job.rows, found, strict=True):
                measures[row] = result
            advance(1)
    numbers = dict.fromkeys(("frames", "on_events", "off_events", "hot_pixels", "hot_events"), "Int64")
    return pd.DataFrame(measures).astype({"seconds": float, **numbers})


def _jobs(index: Index) -> list[_Job]:
    table = index.table[~index.table["id"].isin(index.missing)]
    columns = table.reindex(columns=["path", "video", "start", "end", "unit"]).astype(object)
    clips = defaultdict(list)
    for row, path, video, start, end, unit in columns.where(columns.notna(), None).itertuples():
        clips[path, video].append((row, Span(start, end, unit or "us")))
    return [
        _Job(Path(path), video and Path(video), [row for row, _ in found], [span for _, span in found])
        for (path, video), found in clips.items()
    ]


def _read(job: _Job, index: Index) -> list[Measure]:
    found, error = {}, None
    try:
        if job.path.is_file() and not job.path.stat().st_size:
            return [Measure(empty=True)] * len(job.spans)
        for position, result in (_events if index.media.startswith("events") else _frames)(job, index):
            found[position] = result
    except (UserError, OSError) as problem:
        error = str(problem)
    return [found.get(position, Measure(error=error)) for position in range(len(job.spans))]


def _frames(job: _Job, index: Index) -> Iterator[tuple[int, Measure]]:
    for position, video in cut_video(job.path, job.spans, index.fps):
        content = _digest(np.array(video.frames.shape), video.frames)
        if index.media == "image":
            yield position, Measure(content)
        else:
            yield position, Measure(content, (video.end_us - video.start_us) / 1e6, len(video))


def _events(job: _Job, index: Index) -> Iterator[tuple[int, Measure]]:
    recording, spans = open_recording(job.path, index.sensor, index.time_unit), job.spans
    frame_us = None
    if job.video:  # it starts when the recording does, and its frames are the ones that spans count
        footage = open_footage(job.video, index.fps)
        frame_us = footage.t_us + recording.start_us
        spans = [Span(*footage.clocks([span])[0]) if span.unit == "frame" else span for span in spans]
    elif index.media == "events+video":
        frame_us = np.array(recording.frame_times_us)
    for position, clip in cut(recording, spans):
        counts = pixel_counts(clip)
        hot, on = hot_pixels(counts), int(np.count_nonzero(clip.p))
        frames = None
        if frame_us is not None:  # a video may go on after the last event
            end_us = np.inf if spans[position].end is None else clip.end_us
            frames = int(np.count_nonzero((frame_us >= clip.start_us) & (frame_us < end_us)))
        yield (
            position,
            Measure(
                content=_digest(np.diff(clip.t), clip.x, clip.y, clip.p) if len(clip) else None,
                seconds=(clip.end_us - clip.start_us) / 1e6,
                frames=frames,
                on_events=on,
                off_events=len(clip) - on,
                hot_pixels=int(hot.sum()),
                hot_events=int(counts[hot].sum()),
                sensor=f"{clip.width}x{clip.height}" if recording.sensor_stated else None,
                empty=not len(clip) or frames == 0,
            ),
        )


def _digest(*arrays: NDArray[Any]) -> str:
    hasher = xxhash.xxh3_128()
    for array in arrays:
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()
