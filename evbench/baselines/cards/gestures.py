"""The SGED paper's spiking network, its frame branch, and the two together."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from evbench.baselines.card import FEATURE_TASKS, ModelCard
from evbench.core.errors import Incompatible
from evbench.core.options import Options
from evbench.data.frame_features import FrameFeatures
from evbench.data.pipeline import Input, Pipeline
from evbench.learned.features import Extractor
from evbench.representations.base import FrameCount, Side
from evbench.representations.rgb import RGB

RELEASED = "released"  # as `model.backbone`: the features that came with the dataset
FRAME_SIDE = 224


class SpikingOptions(Options):
    neuron: Literal["leaky", "synaptic", "alpha", "lapicque"] = "leaky"
    surrogate: Literal[
        "atan", "fast_sigmoid", "sigmoid", "spike_rate_escape", "straight_through_estimator"
    ] = "atan"
    beta: float = Field(0.9, gt=0, lt=1)  # the share of a membrane's charge that lasts one step
    widths: tuple[PositiveInt, ...] = Field((16, 32, 64), min_length=1)
    hidden: PositiveInt = 128


class FrameOptions(Options):
    backbone: str = "efficientnet_b0.ra_in1k"
    weights: Path | None = None  # a file, in place of timm's published weights
    extractor_device: str = Field("cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$", exclude=True)
    max_frames: FrameCount = 100
    lstm_width: PositiveInt = 128
    dropout: float = Field(0.5, ge=0, lt=1)

    @field_validator("weights")
    @classmethod
    def _found(cls, weights: Path | None) -> Path | None:
        if weights and not weights.expanduser().is_file():
            raise ValueError("there is no such file. Give the path of the backbone's weights")
        return weights and weights.expanduser().absolute()  # `predict` may run in another folder

    @model_validator(mode="after")
    def _one_extractor(self) -> Self:
        if self.backbone == RELEASED and self.weights:
            raise ValueError("Released features take no model.weights. Name their network as model.backbone")
        return self

    @property
    def extractor(self) -> Extractor | None:
        if self.backbone == RELEASED:
            return None
        return Extractor(self.backbone, self.weights, self.extractor_device)


class DualFlowOptions(SpikingOptions, FrameOptions):
    frame_size: Side = FRAME_SIDE
    fusion: Literal["sum", "probabilities"] = "sum"
    mse_weight: float = Field(1.0, gt=0)  # of the event branch's loss; the frame branch's has weight 1


def _frames(pipeline: Pipeline, options: FrameOptions) -> dict[str, Input]:
    if pipeline.representation.takes != "video":
        raise Incompatible("frame-lstm takes a video's frames. Use --representation rgb, or another model.")
    _check_frames(pipeline, options)
    return {"frames": FrameFeatures(pipeline, options.extractor, options.max_frames)}


def _events_and_frames(pipeline: Pipeline, options: DualFlowOptions) -> dict[str, Input]:
    events = pipeline.representation
    if events.takes != "events":
        raise Incompatible(
            "dual-flow's representation is that of its event branch. Choose one such as spike-planes."
        )
    _check_frames(pipeline, options)
    frames = RGB(size=(options.frame_size,) * 2, fit=events.fit, crop=events.crop)
    return {"clip": pipeline, **_frames(replace(pipeline, representation=frames), options)}


def _check_frames(pipeline: Pipeline, options: FrameOptions) -> None:
    if options.extractor is None and not pipeline.source.has_features:
        raise Incompatible(
            "model.backbone=released needs released frame features, and this data has none; features from "
            "another extractor are not comparable. List it in an sged manifest with a features column, or "
            "train with a timm network as model.backbone."
        )
    if options.extractor and pipeline.source.media in ("events", "tbr"):
        raise Incompatible(
            "This model needs frames, and the data holds only events. Name the frames in a manifest's video "
            "column (for predict: --video), or use --model snn."
        )


_RECIPE = {"epochs": 30, "lr": 3e-3, "batch_size": 16, "weight_decay": 0.0}
_ON_SPIKE_PLANES = _RECIPE | {"representation": "spike-planes"}
_ON_EVERY_FRAME = {"representation": "rgb", "representation.frames": None, "representation.size": FRAME_SIDE}

SNN = ModelCard("evbench.baselines.snn:Spiking", SpikingOptions, _ON_SPIKE_PLANES, tasks=FEATURE_TASKS)
FRAME_LSTM = ModelCard(
    "evbench.baselines.frame_lstm:FramesAlone",
    FrameOptions,
    _RECIPE | _ON_EVERY_FRAME,
    _frames,
    tasks=FEATURE_TASKS,
)
DUAL_FLOW = ModelCard(
    "evbench.baselines.dual_flow:DualFlow", DualFlowOptions, _ON_SPIKE_PLANES, _events_and_frames
)
