"""The inputs of detection and landmarks: what events show just before a frame, and that frame's face."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evbench.core.errors import Incompatible
from evbench.data.faces import FaceSearch, Sightings
from evbench.data.pipeline import Array, Pipeline, Values
from evbench.data.samples import Sample
from evbench.events.events import Events
from evbench.events.geometry import Box
from evbench.events.tracks import enclosing_square
from evbench.representations.base import Representation

VERSION = 1
SURROUNDINGS = 0.3  # the margin of a picture around a face, which leaves room to shift and turn it
# The columns of a label. Corners and points follow, as shares of the picture's side.
FOUND, SEED, POSITION, SIDE_PX, CORNERS = range(5)


def whole_sensor(width: int, height: int) -> Box:
    return enclosing_square(np.array([[0.0, 0.0, width, height]]))


def around(box: Array) -> Box:
    return enclosing_square(box[None], SURROUNDINGS)


def picture(representation: Representation, window: Events, region: Box) -> Array:
    """(C, H, W). The frames of a representation that has several become channels."""
    clip = representation.model_copy(update={"fit": "stretch"})(window, region)
    return clip.reshape(-1, *clip.shape[2:])


def window_before(events: Events, end_us: int, window_us: int) -> Events:
    first, last = events.t.searchsorted((end_us - window_us, end_us))
    return replace(events[first:last], start_us=end_us - window_us, end_us=end_us)


def _regions(seen: Sightings, close: bool) -> list[Box]:
    whole = whole_sensor(*seen.size)
    return [
        around(box) if close and found else whole for box, found in zip(seen.boxes, seen.found, strict=True)
    ]


@dataclass(frozen=True)
class Pictures:
    """Gives (K, C, H, W): a square picture for each searched frame of a clip."""

    pipeline: Pipeline
    window_us: int
    close: bool  # around the face, rather than of the whole sensor

    def __post_init__(self) -> None:
        if self.pipeline.representation.takes != "events":
            raise Incompatible(
                "Faces are learnt from events here. Use a representation such as time-surface."
            )
        if self.pipeline.crop != "none":
            raise Incompatible("Detection and landmarks choose their own crops. Leave crop out.")

    @property
    def values(self) -> Values:
        return self.pipeline.values

    def describe(self) -> Any:
        faces = self.pipeline.faces.describe()
        return ["pictures", VERSION, self.pipeline.describe(), faces, self.window_us, self.close]

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        pipeline, sightings = self.pipeline, self.pipeline.faces(samples)
        for at, video in pipeline.source.videos(samples):
            seen, seed = sightings[at], samples[at].seed
            events = pipeline.altered(pipeline.simulator(video, seed), seed)
            windows = (
                window_before(events, t_us + 1, self.window_us)
                for t_us in video.t_us[seen.positions].tolist()
            )
            regions = zip(windows, _regions(seen, self.close), strict=True)
            yield at, np.stack([picture(pipeline.representation, *region) for region in regions])


@dataclass(frozen=True)
class Labels:
    """Gives a row for each of those pictures. A frame without a label is all zeros, as padding is."""

    faces: FaceSearch
    close: bool
    values: Values = "real"

    def describe(self) -> Any:
        return ["labels", VERSION, self.faces.describe(), self.close]

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        for at, seen in enumerate(self.faces(samples)):
            regions = np.array(_regions(seen, self.close))
            corners = seen.boxes.reshape(-1, 2, 2).cumsum(1)
            shares = (np.concatenate([corners, seen.points], 1) - regions[:, None, :2]) / regions[:, None, 2:]
            seeds = (samples[at].seed + seen.positions) % 2**24  # exact as float32
            rows = np.column_stack(
                [seen.found, seeds, seen.positions, regions[:, 2], shares.reshape(len(seeds), -1)]
            )
            yield at, np.where(seen.found[:, None], rows, 0).astype(np.float32)
