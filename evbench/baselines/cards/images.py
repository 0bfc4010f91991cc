"""Image backbones: plain fine-tuning, and MAFER's variants (Massoli et al., 2021) with their stages."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from evbench.baselines.card import FEATURE_TASKS, ModelCard, Stage
from evbench.core.options import Options, opt_in
from evbench.core.spec import RunSpec

_STILL_FACES = ("fer2013", "ferplus", "raf-db", "oulu-casia", "aff-wild2", "vggface2")


class BackboneOptions(Options):
    weights: str = "pretrained"  # or `none`, or a file
    convention: Literal["timm", "vggface2"] = "timm"  # how the weights expect their pixels
    stem_pool: bool | None = None  # by default it is kept, unless images are too small to afford it

    @field_validator("weights")
    @classmethod
    def _word_or_file(cls, weights: str) -> str:
        if weights.lower() in ("pretrained", "none"):
            return weights.lower()
        if not Path(weights).suffix:
            raise ValueError("give pretrained, none, or a file such as weights.safetensors or weights.pth")
        return str(Path(weights).expanduser())


class TimmOptions(BackboneOptions):
    dropout: float = Field(0.2, ge=0, lt=1)  # before the classifier
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    start_scale: float = Field(1.0, gt=0, le=1)  # early epochs train on images this much smaller, for speed
    size: int | None = opt_in(None, ge=16, le=1024)  # the short side that the network sees
    frames: int | None = opt_in(None, ge=1)  # of a clip, seen at once
    stack: int = opt_in(1, ge=1, le=16)  # frames in a row that become the channels of one picture
    mixup: float = opt_in(0.0, ge=0, le=100)  # blends pairs of clips by a share from Beta(mixup, mixup)
    level: bool = opt_in(False)  # give every frame the same brightness and contrast


_PICTURES = {"augment.smooth": True, "augment.rotate_deg": 10, "augment.jitter": 0.2}
_MANY_FACES = {"epochs": 15, "batch_size": 64, "augment.flip": True}

TIMM = ModelCard(
    "evbench.baselines.fine_tuning:FineTuning",
    TimmOptions,
    {"epochs": 20, "lr": 5e-4, "batch_size": 16, "weight_decay": 0.05}
    | {"augment.shift": 0.08, "augment.scale": 0.15}
    | {f"rgb:{key}": value for key, value in _PICTURES.items()}
    | {f"{dataset}:{key}": value for dataset in _STILL_FACES for key, value in _MANY_FACES.items()}
    # Enlarged faces suit ImageNet's filters better than a stem without pooling does, at the same cost.
    | {"fer2013:representation.size": 96, "ferplus:representation.size": 96},
    tasks=FEATURE_TASKS,
)

SAME_DATA = "same"  # as a stage's dataset: the run's own data and folds

Kind = Literal["identity", "expression"]


class NetworkOptions(BackboneOptions):
    """What a run and its stages have in common."""

    backbone: str = "seresnet50"
    size: int = Field(224, ge=16, le=1024)  # the short side that the network sees
    chunk: int = Field(32, ge=2)  # images held in memory at once; a batch's gradients add up over its chunks


class MaferOptions(NetworkOptions):
    backbone_lr_share: PositiveFloat = 0.01  # `lr` is the classifier's


class Curriculum(NetworkOptions):
    shrink: bool = True  # False is the control: the same stages, rates and steps on whole images
    curriculum_images: PositiveInt = 35_000  # the chance of shrinking rises by 0.1 after this many
    sides: tuple[PositiveInt, ...] | None = Field(None, min_length=1)  # to shrink to; default: the paper's
    validate_every: PositiveInt = 200  # steps, in a stage on expressions


class StagedOptions(MaferOptions, Curriculum):
    """`stage_x` is about the stage just before the fine-tuning."""

    stage_dataset: str = "aff-wild2"
    stage_root: Path | None = Field(None, exclude=True)
    stage_epochs: NonNegativeInt = 10
    stage_batch_size: PositiveInt = 256


class CrOptions(StagedOptions):
    stage_dataset: str = "vggface2"
    stage_epochs: NonNegativeInt = 2


class FirstStageOptions(Curriculum):
    """The stage on identities, where a stage on expressions follows it."""

    first_stage_dataset: str | None = None
    first_stage_root: Path | None = Field(None, exclude=True)
    first_stage_epochs: NonNegativeInt = 2


class TwoStageOptions(StagedOptions, FirstStageOptions):
    first_stage_dataset: str | None = "vggface2"


class StageOptions(FirstStageOptions):
    kind: Kind = "expression"


_RATES = {"identity": {"lr": 1e-3, "weight_decay": 5e-4}, "expression": {"lr": 1e-2, "weight_decay": 1e-4}}


def _stage(
    spec: RunSpec, options: Any, kind: Kind, dataset: str, root: Path | None, epochs: int, batch_size: int
) -> Stage:
    """Only what decides the stage's training goes into it, so that all runs which need it share it."""
    passed = (
        FirstStageOptions if kind == "expression" and isinstance(options, FirstStageOptions) else Curriculum
    )
    settings = {f"model.{key}": getattr(options, key) for key in passed.model_fields}
    settings |= {"task": "classify", "model": "mafer-stage", "model.kind": kind, **_RATES[kind]}
    settings |= {"epochs": epochs, "batch_size": batch_size}
    if dataset.lower() != SAME_DATA:
        return Stage(settings | {"dataset": dataset}, root and root.expanduser())
    inputs = ("representation", "augment.", "simulator.", "filter.")
    return Stage(settings | {key: value for key, value in spec.settings().items() if key.startswith(inputs)})


def _last_stage(spec: RunSpec, options: StagedOptions) -> Stage:
    kind: Kind = "identity" if isinstance(options, CrOptions) else "expression"
    where = options.stage_dataset, options.stage_root
    return _stage(spec, options, kind, *where, options.stage_epochs, options.stage_batch_size)


def _first_stage(spec: RunSpec, options: StageOptions) -> Stage | None:
    if options.first_stage_dataset is None:
        return None
    where = options.first_stage_dataset, options.first_stage_root
    stage = _stage(spec, options, "identity", *where, options.first_stage_epochs, spec.batch_size)
    return stage._replace(root_option="model.first_stage_root")


# Small pictures are cached and augmented as they are, and enlarged on the training device.
_STORED_SIDES = {"fer2013": 48, "ferplus": 48, "raf-db": 100, "aff-wild2": 112}
_INPUTS = {
    "representation": "rgb",
    "rgb:representation.frames": 1,
    "representation.size": 224,
    "representation.fit": "crop",
    **{f"{dataset}:representation.size": side for dataset, side in _STORED_SIDES.items()},
    "augment.flip": True,
    "augment.perspective": 0.1,
    "rgb:augment.smooth": True,
    "rgb:augment.grey": 0.2,
    "rgb:augment.jitter": 0.2,
}
_FINE_TUNING = _INPUTS | {"epochs": 50, "lr": 1e-2, "batch_size": 256, "weight_decay": 5e-4}
_TARGET = "evbench.baselines.mafer:Mafer"

MAFER_BASE = ModelCard(_TARGET, MaferOptions, _FINE_TUNING | {"lr": 1e-3}, tasks=FEATURE_TASKS)
MAFER_CR = ModelCard(_TARGET, CrOptions, _FINE_TUNING, stage=_last_stage, tasks=FEATURE_TASKS)
MAFER_CR_SIMPLIFIED = ModelCard(_TARGET, StagedOptions, _FINE_TUNING, stage=_last_stage, tasks=FEATURE_TASKS)
MAFER_CR_AFFWILD2 = ModelCard(_TARGET, TwoStageOptions, _FINE_TUNING, stage=_last_stage, tasks=FEATURE_TASKS)
MAFER_STAGE = ModelCard(
    "evbench.baselines.mafer:MaferStage",
    StageOptions,
    _INPUTS | {"epochs": 10, "batch_size": 256, **_RATES["expression"]},
    stage=_first_stage,
    tasks=FEATURE_TASKS,
)
