"""The one input pipeline: source, simulator, filters, perturbation, box, representation."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import Incompatible
from evbench.core.spec import Crop
from evbench.data.faces import FaceSearch, Sightings
from evbench.data.samples import Sample
from evbench.data.source import Source
from evbench.events.events import Events
from evbench.events.filters import Filters
from evbench.events.geometry import Box
from evbench.events.head import find_head
from evbench.events.perturb import Perturbation
from evbench.events.recording import Recording
from evbench.events.simulator import Simulator
from evbench.learned.faces import FaceFinder
from evbench.representations.base import Representation
from evbench.representations.tbr import TBR

Array = NDArray[Any]
Values = Literal["byte", "count", "real"]

VERSION = 1  # raise it when reading, cropping or seeding changes what a model is fed
CROPS = {
    "none": "none",
    "center": "centre square",
    "head": "head, found from events",
    "face": "face",
    "box": "the dataset's boxes",
}


class Input(Protocol):
    """One of the named inputs of a batch."""

    @property
    def values(self) -> Values: ...

    def describe(self) -> Any:
        """All that decides the arrays apart from the sample, as JSON."""

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        """(position, array) for samples of one recording. It is called from several threads at once."""


@dataclass(frozen=True)
class Pipeline:
    """Gives the `clip` input: an array (T, C, H, W) for each sample."""

    source: Source
    representation: Representation
    crop: Crop = "none"
    simulator: Simulator = field(default_factory=Simulator)
    filters: Filters = field(default_factory=Filters)
    perturbation: Perturbation = field(default_factory=Perturbation)
    face: FaceFinder = field(default_factory=FaceFinder)

    def __post_init__(self) -> None:
        if (
            self.source.media == "events"
            and self.representation.takes == "video"
            and not self.source.has_features
        ):
            raise Incompatible(
                "The dataset has events and no frames. Choose an event representation, such as tbr."
            )
        if self.source.media == "tbr" and (
            not isinstance(self.representation, TBR) or self.crop in ("head", "face") or self._alters_events
        ):
            raise Incompatible(
                "These files are frames already encoded as TBR, which allows no other representation, no "
                "head or face finding and no event filter. Use the raw recordings, or --representation tbr."
            )

    @property
    def values(self) -> Values:
        return self.representation.values

    @property
    def uses_events(self) -> bool:
        return self.source.media != "tbr" and (self.representation.takes == "events" or self.crop == "head")

    @property
    def simulates(self) -> bool:
        return self.uses_events and not self.source.has_events

    @property
    def faces(self) -> FaceSearch:
        for_sensor = self.source.has_events and self.representation.takes == "events"
        return FaceSearch(self.source, self.face, for_sensor)

    @property
    def _alters_events(self) -> bool:
        return self.filters.active or self.perturbation.active

    def describe(self) -> Any:
        steps = [self.representation, *[self.simulator] * self.simulates]
        steps += [self.filters, self.perturbation] * (self.uses_events and self._alters_events)
        described = {type(s).__name__: [getattr(s, "version", 1), s.model_dump(mode="json")] for s in steps}
        if self.crop == "face":
            described["faces"] = [self.faces.describe(), self.face.margin]
        reading = {key: value for key, value in asdict(self.source).items() if key != "has_features"}
        return [VERSION, reading, self.crop, described]

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        faces: Sequence[Sightings | None] = (
            self.faces(samples) if self.crop == "face" else [None] * len(samples)
        )
        if self.source.media != "tbr" and self.representation.takes == "events":
            for position, events in self._events(samples):
                box = self._box(samples[position], faces[position], events.width, events.height, events)
                yield position, self.representation(events, box)
            return
        heads = {}
        if self.crop == "head":
            heads = {
                position: (find_head(events), events.width) for position, events in self._events(samples)
            }
        encode = (
            self.representation.from_encoded if isinstance(self.representation, TBR) else self.representation
        )
        for position, video in self.source.videos(samples):
            if heads:
                head, sensor_width = heads[position]
                box = Box(*(round(side * video.width / sensor_width) for side in head))
            else:
                box = self._box(samples[position], faces[position], video.width, video.height)
            yield position, encode(video, box)

    def _events(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Events | Recording]]:
        if self.source.has_events and not self._alters_events:
            yield from self.source.clips(samples)
            return
        if self.source.has_events:
            clips = self.source.events(samples)
        else:
            videos = self.source.videos(samples)
            clips = ((at, self.simulator(video, samples[at].seed)) for at, video in videos)
        for position, events in clips:
            yield position, self.altered(events, samples[position].seed)

    def altered(self, events: Events, seed: int) -> Events:
        return self.filters(self.perturbation(events, seed)) if self._alters_events else events

    def _box(
        self,
        sample: Sample,
        face: Sightings | None,
        width: int,
        height: int,
        events: Events | Recording | None = None,
    ) -> Box | None:
        if face and (box := face.crop(width, height, self.face.margin)):
            return box
        if self.crop == "head" and events is not None:
            return find_head(events)
        if self.crop in ("center", "face"):  # a missed face must not cost the sample
            side = min(width, height)
            return Box((width - side) // 2, (height - side) // 2, side, side)
        return sample.box if self.crop == "box" else None


@dataclass(frozen=True)
class Rates:
    """Gives the `rates` input (T, C): a clip summed over space, so that no shape is left in it."""

    pipeline: Pipeline
    values: Values = "real"

    def describe(self) -> Any:
        return ["rates", self.pipeline.describe()]

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        for position, clip in self.pipeline.arrays(samples):
            yield position, clip.sum(axis=(2, 3), dtype=np.float64).astype(np.float32)


def without_networks(source: Input) -> Input | None:
    """An input with arrays of the same size that needs no weights, if there is one."""
    if isinstance(source, Rates):
        plain = without_networks(source.pipeline)
        return Rates(plain) if isinstance(plain, Pipeline) else None
    if not isinstance(source, Pipeline):
        return None
    representation = source.representation
    if getattr(representation, "weights", None):
        representation = representation.model_copy(update={"weights": None})
    return replace(
        source, representation=representation, crop="center" if source.crop == "face" else source.crop
    )
