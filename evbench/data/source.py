"""The first step of the pipeline: the events or frames of samples that share a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evbench.core.errors import UserError
from evbench.data.samples import Sample
from evbench.datasets.base import Media
from evbench.events.events import Events
from evbench.events.geometry import Span
from evbench.events.readers import open_recording
from evbench.events.recording import Recording
from evbench.events.spans import cut
from evbench.events.video import Video, cut_video, frame_times_us


@dataclass(frozen=True)
class Source:
    """How a dataset's files are read. Each method makes one pass and yields (position, clip)."""

    media: Media
    sensor: tuple[int, int] | None = None
    time_unit: str | None = None
    fps: float = 30.0
    one_sensor: bool = True  # refuse a recording of another size
    has_features: bool = False  # each sample names a file of released frame features

    @property
    def has_events(self) -> bool:
        return self.media in ("events", "events+video")

    def recording(self, sample: Sample) -> Recording:
        recording = open_recording(sample.path, self.sensor, self.time_unit)
        if self.one_sensor and self.sensor and recording.sensor != self.sensor:
            raise UserError(
                f"{sample.path} comes from a {recording.width}x{recording.height} sensor and the rest of the "
                f"dataset from a {self.sensor[0]}x{self.sensor[1]} one. Keep one camera in a dataset, and "
                "compare cameras with --test-dataset."
            )
        return recording

    def events(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Events]]:
        spans = [sample.span for sample in samples]
        if samples[0].video and any(span.unit == "frame" for span in spans):
            t_us = frame_times_us(samples[0].video, self.fps)
            spans = [_in_time(span, (t_us - t_us[0]).tolist(), samples[0]) for span in spans]
        return cut(self.recording(samples[0]), spans)

    def clips(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Events | Recording]]:
        """As `events`, but a whole file stays a Recording, whose events are never all in memory."""
        if [sample.span for sample in samples] == [Span()]:
            return iter([(0, self.recording(samples[0]))])
        return self.events(samples)

    def videos(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Video]]:
        spans = [sample.span for sample in samples]
        if self.has_events and any(span.unit in ("event", "stored_us") for span in spans):
            origin_us = self.recording(samples[0]).start_us
            for position, clip in self.events(samples):
                spans[position] = Span(clip.start_us - origin_us, clip.end_us - origin_us)
        return cut_video(samples[0].video or samples[0].path, spans, self.fps)


def _in_time(span: Span, frame_us: list[int], sample: Sample) -> Span:
    """A span counted in the frames of a separate video, which starts when the recording does."""
    if span.unit != "frame":
        return span
    if (span.start or 0) >= len(frame_us):
        raise UserError(
            f"{sample.video} has {len(frame_us)} frames, so no clip starts at frame {span.start}."
        )
    end_us = None if span.end is None or span.end >= len(frame_us) else frame_us[span.end]
    return Span(frame_us[span.start or 0], end_us)


def by_recording(samples: Sequence[Sample]) -> list[list[Sample]]:
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        groups.setdefault((sample.path, sample.video), []).append(sample)
    return list(groups.values())
