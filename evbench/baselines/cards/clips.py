"""C3D and the two controls."""

from pydantic import Field, PositiveInt

from evbench.baselines.card import FEATURE_TASKS, ModelCard
from evbench.core.errors import Incompatible
from evbench.core.options import Options
from evbench.data.pipeline import Input, Pipeline, Rates

MAJORITY = ModelCard("evbench.baselines.controls:Majority", defaults={}, inputs=None)


def _rates(pipeline: Pipeline, options: Options) -> dict[str, Input]:
    if pipeline.representation.takes != "events":
        raise Incompatible("event-rate counts events. Choose an event representation, such as counts.")
    return {"rates": Rates(pipeline)}


EVENT_RATE = ModelCard(
    "evbench.baselines.controls:EventRate",
    defaults={
        "representation": "counts",
        "counts:representation.frames": 8,
        "epochs": 40,
        "lr": 0.05,
        "batch_size": 64,
        "weight_decay": 1e-3,
    },
    inputs=_rates,
)


class C3DOptions(Options):
    widths: tuple[PositiveInt, ...] = Field((8, 16, 32, 64, 72), min_length=1)


C3D = ModelCard(
    "evbench.baselines.c3d:C3DBaseline",
    C3DOptions,
    {"epochs": 40, "lr": 1e-4, "batch_size": 8, "weight_decay": 1e-4},
    tasks=FEATURE_TASKS,
)
