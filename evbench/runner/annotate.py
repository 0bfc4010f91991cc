"""A trained detector and regressor applied to a whole recording, a frame at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from evbench.core.errors import UserError
from evbench.core.files import atomic_path
from evbench.core.progress import progress
from evbench.core.result import Result
from evbench.data.moments import around, picture, whole_sensor, window_before
from evbench.data.pipeline import Pipeline
from evbench.data.single_files import file_sample, file_source, pipeline_of
from evbench.data.source import Source
from evbench.data.transforms import as_float
from evbench.datasets import cvat
from evbench.datasets.annotations import FRAMES_PER_S, MAX_FRAMES, Annotation, CsvWriter, frame_end_us
from evbench.events import limits
from evbench.events.events import Events, joined
from evbench.events.geometry import Box
from evbench.events.images import Frame
from evbench.events.movie import encode
from evbench.events.reading import Reading
from evbench.events.video import open_footage
from evbench.report.pictures import coloured
from evbench.representations.time_surface import TimeSurface
from evbench.runner.checkpoint import load_checkpoints
from evbench.runner.devices import Devices

SUFFIXES = (".xml", ".csv", ".mp4")
_SHOWN = TimeSurface(frames=1, tau_us=50_000)


class Annotated(NamedTuple):
    frames: int
    faces: int
    files: list[Path]


@dataclass(frozen=True)
class _Trained:
    """The model of a run's first fold."""

    baseline: Any
    pipeline: Pipeline

    @classmethod
    def load(cls, run: Path, task: str, option: str, source: Source, devices: str) -> "_Trained":
        result = Result.load(run)
        if result.spec.task != task:
            raise UserError(
                f"{option} {run} is a run of {result.spec.task}. Give one made with --task {task}."
            )
        checkpoint = next(load_checkpoints(result.folder))
        baseline = checkpoint.restore(checkpoint.model(result.folder)).to(Devices.parse(devices).first)
        return cls(baseline, pipeline_of(checkpoint.spec, source))

    def shown(self, recent: Events, region: Box) -> Tensor:
        window = self.pipeline.altered(
            window_before(recent, recent.end_us, self.baseline.options.window_us), 0
        )
        compact = torch.from_numpy(picture(self.pipeline.representation, window, region)[None])
        return as_float(compact.to(self.baseline.device), self.pipeline.values)


def annotate(
    file: Path,
    detector: Path,
    regressor: Path | None,
    out: Path,
    least_score: float = 0.3,
    reading: Reading | None = None,
    devices: str = "auto",
    force: bool = False,
) -> Annotated:
    """Write `out` with each of `SUFFIXES`. The video shows the frames that the other two count."""
    sample, reading = file_sample(file), reading or Reading()
    files = _outputs(file, out, force)
    source = file_source(file, Source("events", reading.sensor, reading.time_unit, reading.fps))
    if source.media == "image":
        raise UserError(f"{file} is a still. Give an event recording or a video.")
    boxes = _Trained.load(detector, "detection", "--detector", source, devices)
    points = _Trained.load(regressor, "landmarks", "--regressor", source, devices) if regressor else None
    if source.has_events:
        recording = source.recording(sample)
        blocks, start_us, end_us, sensor = (
            recording.blocks(),
            recording.start_us,
            recording.end_us,
            recording.sensor,
        )
    else:
        footage = open_footage(file, source.fps)
        blocks, start_us, end_us = (
            boxes.pipeline.simulator.stream(file, sample.seed, source.fps),
            int(footage.t_us[0]),
            footage.end_us,
        )
        height, width, _ = next(footage.frames(np.arange(1))).shape
        sensor = width, height
    frames = math.ceil((end_us - start_us - 1) * FRAMES_PER_S / 1e6)
    if not 0 < frames <= MAX_FRAMES:
        raise UserError(
            f"{file} lasts {(end_us - start_us) / 1e6:g} s, and 1 to {MAX_FRAMES:,} frames can be annotated. "
            "Check its times, or split it."
        )
    ends_us = (start_us + frame_end_us(frame) for frame in range(frames))
    longest_us = max(each.baseline.options.window_us for each in (boxes, points) if each)
    faces = 0

    def annotated(writers: list[cvat.Writer | CsvWriter], advance: Callable[[int], None]) -> Iterator[Frame]:
        nonlocal faces
        for frame, recent in enumerate(sliding(blocks, ends_us, longest_us, sensor)):
            face = _face(recent, boxes, points, least_score)
            faces += face is not None
            for writer in writers:
                writer.add(frame, face)
            advance(1)
            yield coloured(_SHOWN(recent), "byte")[0]

    with ExitStack() as stack:
        xml, csv = (
            stack.enter_context(
                stack.enter_context(atomic_path(path)).open("w", encoding="utf-8", newline="")
            )
            for path in files[:2]
        )
        in_xml = stack.enter_context(cvat.Writer.open(xml, file.name, frames, *sensor))
        in_csv = CsvWriter(csv, points.baseline.points if points else 0)
        encode(
            files[2],
            annotated([in_xml, in_csv], stack.enter_context(progress("Annotating", frames))),
            FRAMES_PER_S,
        )
    return Annotated(frames, faces, files)


def _outputs(file: Path, out: Path, force: bool) -> list[Path]:
    if out.is_dir():
        out /= f"{file.absolute().stem}.faces"
    name = out.stem if out.suffix.lower() in SUFFIXES else out.name
    files = [out.with_name(name + suffix) for suffix in SUFFIXES]
    for path in filter(Path.exists, files):
        if path.samefile(file):
            raise UserError(f"{path} is the input itself. Choose another --out.")
        if not force:
            raise UserError(
                f"{path} exists and may hold corrections. Choose another --out, or replace it with --force."
            )
    return files


def sliding(
    blocks: Iterable[Events], ends_us: Iterable[int], window_us: int, sensor: tuple[int, int]
) -> Iterator[Events]:
    """The events of the `window_us` before each of the rising ends. Older blocks are let go."""
    held: deque[Events] = deque()
    coming = filter(len, blocks)
    for end_us in ends_us:
        while held and held[0].t[-1] < end_us - window_us:
            held.popleft()
        while (not held or held[-1].t[-1] < end_us) and (block := next(coming, None)):
            held.append(block)
            limits.check_event_count(sum(map(len, held)), "One window of the recording")
        columns = joined(window_before(block, end_us, window_us).columns for block in held)
        yield Events(*columns, *sensor, end_us - window_us, end_us)


@torch.no_grad()
def _face(
    recent: Events, detector: _Trained, regressor: _Trained | None, least_score: float
) -> Annotation | None:
    region = whole_sensor(recent.width, recent.height)
    boxes, scores = detector.baseline.detect(detector.baseline.network(detector.shown(recent, region)))
    low, high = _on_sensor(boxes[0, 0].view(2, 2), region).clip(0, (recent.width, recent.height))
    if not (scores[0, 0] >= least_score and min(high - low) >= 2):
        return None
    box, points = np.r_[low, high - low], np.empty((0, 2))
    if regressor:
        points = _on_sensor(
            regressor.baseline.in_surroundings(regressor.shown(recent, around(box)))[0], around(box)
        )
    return Annotation(box, float(scores[0, 0]), points)


def _on_sensor(shares: Tensor, region: Box) -> Any:
    return shares.cpu().double().numpy() * region[2:] + region[:2]
