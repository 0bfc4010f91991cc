"""The `frames` input: a vector for each frame of a clip, computed here or released with the dataset."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evbench.core.errors import UserError
from evbench.data.pipeline import Array, Pipeline, Values
from evbench.data.samples import Sample
from evbench.events.perturb import Perturbation
from evbench.learned.features import Extractor

VERSION = 1


@dataclass(frozen=True)
class FrameFeatures:
    """Gives (N, features) for the first `max_frames` frames, or fewer if the clip is shorter.

    Damage to events leaves the frames and their box alone, but a clip cut short loses its later frames.
    """

    pipeline: Pipeline  # whose representation takes video
    extractor: Extractor | None  # None reads the released features
    max_frames: int
    values: Values = "real"

    @property
    def _undamaged(self) -> Pipeline:
        return replace(self.pipeline, perturbation=Perturbation())

    def describe(self) -> object:
        made = self.extractor and [self.extractor.identity, self._undamaged.describe()]
        return ["frame features", VERSION, made, self.max_frames, self.pipeline.perturbation.seen]

    def arrays(self, samples: Sequence[Sample]) -> Iterator[tuple[int, Array]]:
        if self.extractor is None:
            yield from enumerate(self._leading(_released(sample)) for sample in samples)
            return
        for position, frames in self._undamaged.arrays(samples):
            yield position, self.extractor(self._leading(frames))

    def _leading(self, frames: Array) -> Array:
        seen = math.ceil(round(self.pipeline.perturbation.seen * len(frames), 6))  # 0.1 * 30 is over 3
        return frames[: min(seen, self.max_frames)]


def _released(sample: Sample) -> Array:
    """Both networks' outputs side by side. The dataset has checked the file's format."""
    assert sample.features is not None
    features: Array = np.load(sample.features).astype(np.float32)
    if not np.isfinite(features).all():
        raise UserError(f"{sample.features} holds values that are not finite. Save the released array again.")
    return features.reshape(len(features), -1)
