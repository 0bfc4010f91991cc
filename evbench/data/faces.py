"""Where each sample's face is. Searches are cached apart from inputs, so other inputs reuse them."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evbench.core.files import atomic_path, cache_dir, digest
from evbench.data.samples import Sample
from evbench.data.source import Source, by_recording
from evbench.events.geometry import Box
from evbench.events.tracks import enclosing_square, smoothed
from evbench.learned.faces import Face, FaceFinder


class Sightings(NamedTuple):
    """The face in each searched frame of a clip, in pixels. NaN is a miss."""

    size: NDArray[np.int64]  # the frames' width and height
    positions: NDArray[np.int64]  # (K,) among the clip's frames
    boxes: NDArray[np.float64]  # (K, 4)
    points: NDArray[np.float64]  # (K, points, 2)

    @property
    def found(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.boxes[:, 0])

    def crop(self, width: int, height: int, margin: float) -> Box | None:
        """The clip's crop on a sensor that shows what the searched frames do."""
        if not self.found.any():
            return None
        return enclosing_square(smoothed(self.boxes * np.tile((width, height) / self.size, 2)), margin)


@dataclass(frozen=True)
class FaceSearch:
    source: Source
    finder: FaceFinder
    for_sensor: bool = False  # the boxes are to crop recorded events

    def describe(self) -> Any:
        unused = {"margin"} if self.for_sensor else {"margin", "reconstruction", "reconstruction_weights"}
        finder, source = self.finder.model_dump(mode="json", exclude=unused), self.source
        reading = [source.media, source.sensor, source.time_unit, source.fps]
        return ["faces", self.finder.version, finder, reading, self.for_sensor]

    def reconstructs(self, sample: Sample) -> bool:
        """Frames in a file of their own may be another camera's, whose boxes would not fit the sensor."""
        return self.for_sensor and (self.source.media == "events" or sample.video is not None)

    def __call__(self, samples: Sequence[Sample]) -> list[Sightings]:
        """For samples of one recording."""
        known = {position: seen for position, sample in enumerate(samples) if (seen := self._load(sample))}
        if missing := [position for position in range(len(samples)) if position not in known]:
            for at, seen in self._search([samples[position] for position in missing]):
                known[missing[at]] = seen
                self._save(samples[missing[at]], seen)
        return [known[position] for position in range(len(samples))]

    def of_all(self, samples: Sequence[Sample]) -> list[Sightings]:
        """For samples of any recordings, in no particular order."""
        return [seen for group in by_recording(samples) for seen in self(group)]

    def _search(self, samples: list[Sample]) -> Iterator[tuple[int, Sightings]]:
        finder = self.finder
        if self.reconstructs(samples[0]):
            for at, events in self.source.events(samples):
                pictures = finder.reconstructed(events)
                yield (
                    at,
                    self._sightings(pictures, np.arange(len(pictures)), list(map(finder.find, pictures))),
                )
            return
        for at, video in self.source.videos(samples):
            # Each ends one of equal parts of the clip, so that it has events behind it.
            positions = np.unique(np.arange(1, finder.frames + 1) * (len(video) - 1) // finder.frames)
            if finder.detector == "drawing":
                faces = _drawn(samples[at].path, positions)
            else:
                faces = [finder.find(video.frames[position]) for position in positions]
            yield at, self._sightings(video.frames, positions, faces)

    def _sightings(
        self, pictures: NDArray[np.uint8], positions: NDArray[np.int64], faces: list[Face | None]
    ) -> Sightings:
        missed = Face(np.full(4, np.nan), np.full((self.finder.points, 2), np.nan))
        boxes, points = zip(*(face or missed for face in faces), strict=True)
        return Sightings(np.array(pictures.shape[2:0:-1]), positions, np.stack(boxes), np.stack(points))

    @cached_property
    def _folder(self) -> Path:
        return cache_dir() / "inputs" / digest(self.describe())

    def _file(self, sample: Sample) -> Path:
        return self._folder / sample.key[:2] / f"{sample.key}.npz"

    def _load(self, sample: Sample) -> Sightings | None:
        from zipfile import BadZipFile

        with suppress(OSError, ValueError, EOFError, BadZipFile):
            return Sightings(**np.load(io.BytesIO(self._file(sample).read_bytes())))
        return None

    def _save(self, sample: Sample, seen: Sightings) -> None:
        if sample.key:  # a file outside any dataset has none
            with atomic_path(self._file(sample), durable=False) as temporary:
                np.savez(temporary, **seen._asdict())


def _drawn(path: Path, positions: NDArray[np.int64]) -> list[Face | None]:
    from evbench.datasets.toy_faces import drawn_landmarks

    shapes = drawn_landmarks(path)[positions]
    return [Face(np.r_[points.min(0), np.ptp(points, axis=0)], points) for points in shapes]
