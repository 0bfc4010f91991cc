"""What a dataset's clips are like, from which the representation's defaults follow."""

import json
from contextlib import suppress
from statistics import median_high
from typing import NamedTuple

import numpy as np

from evbench.core.files import cache_dir, digest, write_text
from evbench.core.parallel import map_many, thread_map
from evbench.data.samples import OpenDataset, Sample
from evbench.data.source import Source, by_recording
from evbench.events.readers import open_recording

_CLIPS = 12
_VERSION = 1


class Survey(NamedTuple):
    duration_us: int  # of the longest clip looked at
    width: int  # of the sensor, or of a typical frame
    height: int
    frames: int | None  # in a typical video clip


def survey(data: OpenDataset) -> Survey:
    """Look at a few clips, never at a dataset's own test split. The answer is kept in the cache."""
    memo = cache_dir() / "surveys" / f"{digest([_VERSION, data.fingerprint])}.json"
    with suppress(OSError, ValueError, TypeError):
        return Survey(*json.loads(memo.read_bytes()))
    index, table = data.index, data.table.sort_values("id")
    if "split" in table and (table["split"] != "test").any():
        table = table[table["split"] != "test"]
    rows = table.index.to_numpy(np.intp)
    chosen = data.samples(rows[np.unique(np.linspace(0, len(rows) - 1, _CLIPS).astype(int))])
    source = Source(index.media, index.sensor, index.time_unit, index.fps, one_sensor=False)
    if source.has_events and not source.recording(chosen[0]).sensor_stated:
        source = Source(
            index.media, _reach(table["path"].unique().tolist(), source), index.time_unit, index.fps
        )
    clips = [
        clip
        for found in thread_map(lambda group: look_at(source, group), by_recording(chosen))
        for clip in found
    ]
    width, height = median_high((clip.width, clip.height) for clip in clips)
    frames = median_high(clip.frames or 0 for clip in clips) or None
    found = Survey(max(clip.duration_us for clip in clips), width, height, frames)
    write_text(memo, json.dumps(found))
    return found


def _reach(paths: list[str], source: Source) -> tuple[int, int]:
    """The sensor of files that state none: as far as the events of any of them reach."""
    sizes = list(map_many(lambda path: open_recording(path, None, source.time_unit).sensor, paths))
    return max(width for width, _ in sizes), max(height for _, height in sizes)


def look_at(source: Source, samples: list[Sample]) -> list[Survey]:
    videos = {}
    if source.media != "events":
        videos = {
            position: Survey(int(clip.end_us - clip.start_us), clip.width, clip.height, len(clip))
            for position, clip in source.videos(samples)
        }
    if not source.has_events:
        return list(videos.values())
    return [
        Survey(
            int(clip.end_us - clip.start_us),
            clip.width,
            clip.height,
            videos[position].frames if videos else None,
        )
        for position, clip in source.clips(samples)
    ]
