"""The user's own network as a baseline."""

import inspect
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor, nn

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.card import CLASS_TASKS
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch


class OwnModel(Baseline):
    """A plain module is trained with the usual recipe; a LightningModule keeps its steps and optimisers."""

    def __init__(self, network: Any, problem: Problem, spec: RunSpec, options: dict[str, Any]) -> None:
        super().__init__(problem, spec, options)
        if not (isinstance(network, type) and issubclass(network, nn.Module)):
            raise UserError(f"{spec.model} is not a class derived from torch.nn.Module.")
        arguments = {"num_classes": problem.num_classes, "input_shape": problem.shapes["clip"], **options}
        try:
            inspect.signature(network).bind(**arguments)
        except TypeError as error:
            raise UserError(
                f"Cannot build {spec.model}: {error}. It is called with num_classes, input_shape and "
                "the model.x settings."
            ) from error
        self.network = network(**arguments)
        if spec.task not in CLASS_TASKS and not hasattr(self.network, "features"):
            raise UserError(f"The task {spec.task} compares features. Give {spec.model} a method `features`.")
        if self.for_trainer()[0] is not self:
            self.caveats = (
                "The model has its own optimiser, so the run's lr and weight_decay had no effect.",
            )
        self.pretraining = getattr(self.network, "pretraining", None)

    def forward(self, batch: Batch) -> Tensor:
        logits = self.network(batch.inputs["clip"])
        wanted = (len(batch.target), self.problem.num_classes)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UserError(f"{self.spec.model} returned {found}. It must return logits of shape {wanted}.")
        return logits

    def for_trainer(self) -> tuple[LightningModule, list[Callback]]:
        network = self.network
        if not isinstance(network, LightningModule) or not is_overridden("training_step", network):
            return self, []
        if not is_overridden("validation_step", network):  # Lightning would skip validation
            network.validation_step = lambda *_, **__: None  # type: ignore[method-assign]
        return network, [_Validate(self)]


class _Validate(Callback):
    """Checkpoints are chosen by the same metric as every other model's, whatever the module logs."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.baseline.to(pl_module.device)

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self.baseline.validation_step(batch, 0)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.baseline.end_validation()
