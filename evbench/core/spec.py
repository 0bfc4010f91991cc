"""RunSpec: everything that decides a result, and nothing about the machine it runs on."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evbench.core.options import Options, opt_in

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Precision = Literal["fp32", "bf16"]
Crop = Literal["none", "center", "head", "face", "box"]

# `--set <group>.<key>=...` goes into the named field.
GROUPS = {
    "dataset": "dataset_options",
    "test_dataset": "test_dataset_options",
    "representation": "representation_options",
    "model": "model_options",
    "simulator": "simulator",
    "filter": "filters",
    "augment": "augment",
    "face": "face",
}


class RunSpec(Options):
    """A run with every default filled in. Flags, grids and Python all build this same value."""

    task: str
    dataset: str
    model: str
    representation: str | None = None  # None for a model that takes none, and for external results
    protocol: str
    seed: Seed = 0
    split_seed: Seed = 0
    folds: int = Field(5, ge=2)
    crop: Crop = "none"

    epochs: int = Field(0, ge=0)
    lr: float = Field(1e-3, gt=0)
    batch_size: int = Field(16, ge=1)
    weight_decay: float = Field(0.0, ge=0)
    precision: Literal["auto", Precision] = "auto"

    dataset_options: dict[str, Any] = {}
    representation_options: dict[str, Any] = {}
    model_options: dict[str, Any] = {}
    simulator: dict[str, Any] = {}  # empty unless events are simulated
    filters: dict[str, Any] = {}
    augment: dict[str, Any] = {}
    face: dict[str, Any] = opt_in({})  # empty unless faces are searched for

    tune: dict[str, list[Any]] = {}  # settings chosen on each fold's validation samples
    refit: bool = opt_in(False)  # train on the validation samples too, and keep the last epoch
    init: str | None = None  # the id of the run whose weights training starts from
    test_dataset: str | None = None
    test_dataset_options: dict[str, Any] = {}
    test: bool = True  # False scores the validation samples and never loads the test samples

    def settings(self) -> dict[str, Any]:
        """The spec under the flat keys that `--set` and grids use, such as `model.width`."""
        flat = self.model_dump(mode="json")
        for group, field in GROUPS.items():
            flat |= {f"{group}.{key}": value for key, value in flat.pop(field, {}).items()}
        return flat
