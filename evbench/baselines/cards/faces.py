"""NEFER's face detector and landmark regressor, and a control for each."""

from pydantic import Field, PositiveInt

from evbench.baselines.card import ModelCard
from evbench.core.errors import Incompatible
from evbench.core.options import Options
from evbench.data.moments import Labels, Pictures
from evbench.data.pipeline import Input, Pipeline
from evbench.representations.base import Microseconds

_STRIDE = 16


class WindowOptions(Options):
    window_us: Microseconds = 300_000  # a picture shows the events of this long before its frame


class YoloOptions(WindowOptions):
    width: PositiveInt = 16  # channels of the first layer; the last have eight times as many


class XceptionOptions(WindowOptions):
    width: float = Field(0.25, gt=0, le=4)  # as a share of the published network's
    blocks: int = Field(2, ge=0, le=32)  # of the middle flow, where the published network has 8


def _scenes(pipeline: Pipeline, options: WindowOptions) -> dict[str, Input]:
    size = pipeline.representation.size
    if size is None or any(side % _STRIDE or side < 2 * _STRIDE for side in size):
        raise Incompatible(f"Detection needs a representation.size of 32 or more that {_STRIDE} divides.")
    return _inputs(pipeline, options, close=False)


def _close_ups(pipeline: Pipeline, options: WindowOptions) -> dict[str, Input]:
    if not pipeline.face.points:
        raise Incompatible(f"{pipeline.face.name} gives no landmarks. Add --set face.landmarks=fan.")
    if pipeline.representation.size is None:
        raise Incompatible("Landmarks need a representation.size, such as 96.")
    return _inputs(pipeline, options, close=True)


def _inputs(pipeline: Pipeline, options: WindowOptions, close: bool) -> dict[str, Input]:
    return {"pictures": Pictures(pipeline, options.window_us, close), "labels": Labels(pipeline.faces, close)}


_SHARED = {
    "representation": "time-surface",
    "representation.frames": 1,
    "time-surface:representation.tau_us": 150_000,
    "crop": "none",
    "face.frames": 6,
    "toy-faces:face.detector": "drawing",
    "batch_size": 4,  # clips, each with its labelled frames
}
_DETECTION = _SHARED | {"representation.size": 128}
_LANDMARKS = _SHARED | {
    "representation.size": 96,
    "toy-faces:representation.size": 64,
    "toy-faces:face.frames": 4,
}

YOLO = ModelCard(
    "evbench.baselines.detection:YoloBaseline",
    YoloOptions,
    _DETECTION | {"epochs": 30, "lr": 3e-3, "weight_decay": 1e-4},
    _scenes,
    tasks=("detection",),
)
CONSTANT_BOX = ModelCard(
    "evbench.baselines.detection:ConstantBox", WindowOptions, _DETECTION, _scenes, tasks=("detection",)
)
XCEPTION = ModelCard(
    "evbench.baselines.landmarks:XceptionBaseline",
    XceptionOptions,
    _LANDMARKS | {"epochs": 10, "lr": 8e-4, "toy-faces:epochs": 20, "toy-faces:lr": 3e-3},
    _close_ups,
    tasks=("landmarks",),
)
MEAN_SHAPE = ModelCard(
    "evbench.baselines.landmarks:MeanShape", WindowOptions, _LANDMARKS, _close_ups, tasks=("landmarks",)
)
