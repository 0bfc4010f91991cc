"""The pipeline for a file that belongs to no dataset, as `predict` and `view` need it."""

from dataclasses import replace
from pathlib import Path

from evbench.core.errors import UserError
from evbench.core.spec import Crop, RunSpec
from evbench.data.fingerprint import content_of
from evbench.data.pipeline import Pipeline
from evbench.data.samples import Sample, seed_of
from evbench.data.source import Source
from evbench.events.filters import Filters
from evbench.events.geometry import Span
from evbench.events.simulator import Simulator
from evbench.events.video import media_of
from evbench.learned.faces import FaceFinder
from evbench.representations import make


def file_sample(path: Path) -> Sample:
    """A whole file, seeded as it would be in a dataset."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    return Sample("", path, seed=seed_of(content_of(path), Span()))


def file_source(path: Path, trained: Source) -> Source:
    """How to read a file like those of the training data, though it may come from another camera."""
    media = media_of(path)
    if media is None and path.is_dir():
        raise UserError(f"{path} is a folder without frames. Name the files in it instead.")
    if media is None:
        raise UserError(f"{path} is empty, damaged, or not an event file, video or image. Copy it again.")
    return replace(
        trained,
        media="tbr" if trained.media == "tbr" and path.is_dir() else media,
        one_sensor=False,
        has_features=False,
    )


def pipeline_of(spec: RunSpec, source: Source, crop: Crop | None = None) -> Pipeline:
    if spec.representation is None:
        raise UserError(f"{spec.model} is fed no input.")
    if (crop or spec.crop) == "box":
        raise UserError(
            "This model was fed its dataset's boxes, and a new file has none. Choose one with --crop."
        )
    representation = make(spec.representation, **spec.representation_options)
    return Pipeline(
        source,
        representation,
        crop or spec.crop,
        Simulator.parse(spec.simulator),
        Filters.parse(spec.filters),
        face=FaceFinder.parse(spec.face, "face."),
    )
