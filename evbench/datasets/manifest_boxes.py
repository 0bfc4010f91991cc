"""A manifest's `boxes` column: each sample's crop from the annotation file of its recording."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evbench.datasets.annotations import FRAMES_PER_S, read_boxes
from evbench.datasets.base import Index
from evbench.events.geometry import Box, Span
from evbench.events.tracks import enclosing_square, smoothed

MARGIN = 0.1


def with_annotated_crops(index: Index) -> Index:
    """One square around a sample's boxes. A sample without any takes the box nearest in time."""
    table = index.table
    crops = np.tile([0, 0, 2, 2], (len(table), 1))  # stays for missing files, which stop a run anyway
    borrowed = 0
    for (file, _), rows in table[~table["id"].isin(index.missing)].groupby(["boxes", "path"]):
        frames, boxes = read_boxes(Path(str(file)))
        for row, (start_us, end_us) in _clocks(index, rows):
            first, last = start_us * FRAMES_PER_S / 1e6, end_us * FRAMES_PER_S / 1e6
            gaps = np.maximum(first - (frames + 1), frames - last)
            inside = gaps < -1e-3  # a frame that only touches the span by rounding is outside
            borrowed += not inside.any()
            track = smoothed(boxes[inside]) if inside.any() else boxes[[gaps.argmin()]]
            crops[row] = enclosing_square(track, MARGIN)
    caveats = ["The crops come from annotation files; boxes that nobody corrected are model-labelled."]
    if borrowed:
        caveats.append(f"{borrowed} of {len(table)} samples have no box in their span and take the nearest.")
    return replace(
        index,
        table=table.drop(columns="boxes").assign(**dict(zip(Box._fields, crops.T, strict=True))),
        caveats=(*index.caveats, *caveats),
    )


def _clocks(index: Index, rows: pd.DataFrame) -> Iterator[tuple[int, tuple[float, float]]]:
    """Each row's span in microseconds from its recording's start."""
    from evbench.events.readers import open_recording
    from evbench.events.spans import cut
    from evbench.events.video import open_footage

    counted: dict[str, dict[int, Span]] = {}
    for row, sample in zip(rows.index, rows.to_dict("records"), strict=True):
        start, end = (None if pd.isna(sample.get(side)) else int(sample[side]) for side in ("start", "end"))
        if sample.get("unit", "us") == "us":
            yield row, (start or 0, np.inf if end is None else end)
        else:
            counted.setdefault(sample["unit"], {})[row] = Span(start, end, sample["unit"])
    for unit, spans in counted.items():
        if unit == "frame" and (index.media == "video" or "video" in rows):
            footage = open_footage(Path(rows.get("video", rows["path"]).iloc[0]), index.fps)
            clocks, origin_us = dict(enumerate(footage.clocks(list(spans.values())))), int(footage.t_us[0])
        else:
            recording = open_recording(rows["path"].iloc[0], index.sensor, index.time_unit)
            clocks = {at: (clip.start_us, clip.end_us) for at, clip in cut(recording, list(spans.values()))}
            origin_us = recording.start_us
        for at, row in enumerate(spans):
            yield row, (clocks[at][0] - origin_us, clocks[at][1] - origin_us)
