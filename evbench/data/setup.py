"""From settings to a spec, a pipeline and folds: every default that depends on the data is filled in here."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evbench import datasets, tasks
from evbench.core.errors import Incompatible, UserError, unknown
from evbench.core.registry import DATASETS, PROTOCOLS, REPRESENTATIONS, TASKS
from evbench.core.settings import Settings, group, scoped, unscoped
from evbench.core.spec import GROUPS, RunSpec
from evbench.data.augment import Augment
from evbench.data.pipeline import Pipeline
from evbench.data.samples import OpenDataset
from evbench.data.source import Source
from evbench.data.survey import survey
from evbench.datasets.base import Index
from evbench.events.filters import Filters
from evbench.events.simulator import Simulator
from evbench.learned.faces import FaceFinder
from evbench.protocols.splits import Fold, Splitting, default_protocol
from evbench.representations.base import Representation
from evbench.tasks.detection_files import FrameTask

_PLAIN_KEYS = RunSpec.model_fields.keys() - GROUPS.values()


@dataclass(frozen=True, eq=False)
class Setup:
    """`pipeline` is None for a model that takes no input."""

    spec: RunSpec
    data: OpenDataset
    pipeline: Pipeline | None

    @property
    def splitting(self) -> Splitting:
        return Splitting(
            self.data.table, self.spec.folds, self.spec.split_seed, self.data.dataset.paper_protocol
        )

    @cached_property
    def folds(self) -> list[Fold]:
        folds: list[Fold] = PROTOCOLS.load(self.spec.protocol)(self.splitting)
        return folds


def open_dataset(
    settings: Settings, root: Path | None, opened: dict[str, OpenDataset] | None = None
) -> OpenDataset:
    """Open `settings["dataset"]`. Its own options may be given with or without `dataset.` in front."""
    name = settings["dataset"]
    settings = unscoped(settings) | scoped(settings, DATASETS.spelling(name))
    own = DATASETS.load(name).model_fields.keys()
    for key in settings:
        if key not in _PLAIN_KEYS and key not in own and key.rpartition(".")[0] not in GROUPS:
            raise unknown("option", key, [*_PLAIN_KEYS, *own, *(f"{prefix}.<key>" for prefix in GROUPS)])
    options = {key: settings[key] for key in own - _PLAIN_KEYS if key in settings}
    dataset = datasets.make(name, group(settings, "dataset") | options)
    wanted = settings.get("representation")
    task = tasks.get(settings.get("task") or dataset.task)
    if isinstance(task, FrameTask) or (wanted and REPRESENTATIONS.load(wanted).takes == "video"):
        dataset = dataset.for_frames()
    opened, key = {} if opened is None else opened, repr([dataset, root, type(task)])
    if key not in opened:
        opened[key] = OpenDataset.open(dataset, root, task)
    return opened[key]


def set_up(data: OpenDataset, given: Settings, model_defaults: Settings, takes_input: bool = True) -> Setup:
    """Later layers win: what suits the clips, the dataset, the model, the dataset for it, the user."""
    index, name, model = data.index, DATASETS.spelling(given["dataset"]), given.get("model", "")
    chosen = (unscoped(given) | scoped(given, name, model)).get("representation")
    representation = REPRESENTATIONS.spelling(chosen or _default_representation(index, model_defaults))
    settings: dict[str, Any] = {"task": data.dataset.task, "protocol": default_protocol(data.table)}
    settings |= unscoped(index.defaults) | unscoped(model_defaults)
    settings |= scoped(model_defaults, name, representation) | scoped(index.defaults, representation, model)
    settings |= unscoped(given) | scoped(given, name, representation, model)

    spec = RunSpec.parse(
        {key: value for key, value in settings.items() if key in _PLAIN_KEYS}
        | {
            "task": TASKS.spelling(settings["task"]),
            "dataset": name,
            "model": model,
            "representation": representation,
            "protocol": PROTOCOLS.spelling(settings["protocol"]),
            "dataset_options": data.dataset.model_dump(mode="json"),
            "model_options": group(settings, "model"),
            "tune": {},
        }
    )
    augment = Augment.parse(group(settings, "augment"), "augment.")
    simulator = Simulator.parse(group(settings, "simulator"), "simulator.")
    filters = Filters.parse(group(settings, "filter"), "filter.")
    face = FaceFinder.parse(group(settings, "face"), "face.")
    if not takes_input:
        return Setup(spec.model_copy(update={"representation": None, "crop": "none"}), data, None)
    if spec.crop == "box" and "w" not in data.table:
        raise Incompatible(
            f"{index.name} has no boxes. Use crop=head, face, center or none, or add x, y, w, h columns."
        )
    searches = spec.crop == "face" or isinstance(tasks.get(spec.task), FrameTask)
    if searches and face.detector == "drawing" and name != "toy-faces":
        raise Incompatible("face.detector=drawing knows the faces of toy-faces alone. Choose another.")

    kind: type[Representation] = REPRESENTATIONS.load(representation)
    if augment.polarity and not kind.has_polarity:
        raise Incompatible(
            f"{representation} does not tell ON from OFF events, so augment.polarity has nothing to swap. "
            "Leave it out, or scope it, as in voxel:augment.polarity."
        )
    clips = survey(data)
    box = _box_size(data, spec, clips.width, clips.height)
    encoder = kind.fitted(group(settings, "representation"), clips.duration_us, *box, clips.frames)
    sensor = (clips.width, clips.height) if index.media in ("events", "events+video") else None
    source = Source(index.media, sensor, index.time_unit, index.fps, has_features="features" in data.table)
    pipeline = Pipeline(source, encoder, spec.crop, simulator, filters, face=face)
    filled = {
        "representation_options": encoder.model_dump(mode="json"),
        "simulator": simulator.model_dump(mode="json") if pipeline.simulates else {},
        "filters": filters.model_dump(mode="json", exclude_defaults=True) if pipeline.uses_events else {},
        "augment": augment.model_dump(mode="json"),
        "face": face.model_dump(mode="json") if searches else {},
    }
    return Setup(spec.model_copy(update=filled), data, pipeline)


def _default_representation(index: Index, model_defaults: Settings) -> str:
    if index.media == "tbr":
        return "tbr"
    usual = index.defaults.get("representation", "rgb" if index.media == "image" else "tbr")
    return str(model_defaults.get("representation", usual))


def _box_size(data: OpenDataset, spec: RunSpec, width: int, height: int) -> tuple[int, int]:
    if spec.crop == "box":
        return round(data.table["w"].median()), round(data.table["h"].median())
    return (width, height) if spec.crop == "none" else (min(width, height),) * 2


def pick_fold(setup: Setup, number: int | None) -> Fold:
    """The fold of that number, or the first."""
    for fold in setup.folds:
        if number in (None, fold.number):
            return fold
    raise UserError(
        f"There is no fold {number}. Choose from: {', '.join(str(f.number) for f in setup.folds)}."
    )
