"""What all classifiers share: the steps, the logged metrics and the usual recipe."""

from dataclasses import dataclass
from typing import Any

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MeanMetric

from evbench.baselines.open_set import PairValidation
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch, Loader

MAIN = ""  # the key of a model's own scores, beside those of its branches


@dataclass(frozen=True)
class Problem:
    """What a model may know of the data before training."""

    classes: tuple[str, ...]
    shapes: dict[str, tuple[int, ...]]  # of one sample, by input name
    class_counts: tuple[int, ...]  # among the training samples
    restoring: bool = False  # saved weights are about to be loaded, so none need be fetched

    @property
    def num_classes(self) -> int:
        return len(self.classes)


class Baseline(LightningModule):
    """A subclass builds `network` and overrides what differs from clips in, logits out, cross-entropy."""

    network: nn.Module
    pretraining: str | None = None
    uncounted: tuple[str, ...] = ()  # networks that made its cached inputs, which its cost leaves out
    bound_options: tuple[str, ...] = ()  # those that weights depend on, though no shape shows it
    caveats: tuple[str, ...] = ()
    bf16_device_types: tuple[str, ...] = ()  # on which precision=auto may select bf16
    selection = "val_accuracy"  # the validation metric whose highest value chooses the weights

    def __init__(self, problem: Problem, spec: RunSpec, options: Any) -> None:
        super().__init__()
        self.problem, self.spec, self.options = problem, spec, options
        self.val_loss = MeanMetric(nan_strategy="disable")
        self.val_accuracy = MeanMetric()
        self.validated: dict[str, float] = {}
        if spec.representation_options.get("weights"):  # a network draws the clips
            self.uncounted = (spec.representation_options["network"],)
        self.pairs = PairValidation() if spec.task == "verification" else None
        if self.pairs:  # new people belong to no trained class, so accuracy says nothing
            self.selection = "val_auc"

    def forward(self, batch: Batch) -> Any:
        return self.network(batch.inputs["clip"])

    def loss(self, outputs: Any, target: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, target)

    def scores(self, outputs: Any) -> dict[str, Tensor]:
        """Class scores (B, classes) under `MAIN`, and under each branch's name if there are several."""
        return {MAIN: outputs.float().softmax(1)}

    def features(self, batch: Batch) -> Tensor:
        """A vector for each sample, for retrieval and verification."""
        features: Tensor = self.network.features(batch.inputs["clip"])  # type: ignore[operator]
        return features.flatten(1).float()

    def calibrate(self, training: Loader) -> None:
        """Take statistics from the training samples before the first step."""

    def for_trainer(self) -> tuple[LightningModule, list[Callback]]:
        """The module that the Trainer fits, and the callbacks it needs."""
        return self, []

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        return self.loss(self(batch), batch.target)

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        if self.pairs:
            self.pairs.update(self.features(batch), batch.target)
            return
        outputs = self(batch)
        self.val_loss.update(self.loss(outputs, batch.target), len(batch.target))
        self.val_accuracy.update((self.scores(outputs)[MAIN].argmax(1) == batch.target).float())

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.end_validation())

    def end_validation(self) -> dict[str, float]:
        if self.pairs:
            self.validated = self.pairs.finish()
            return self.validated
        metrics = {"val_loss": self.val_loss, "val_accuracy": self.val_accuracy}
        self.validated = {name: float(metric.compute()) for name, metric in metrics.items()}
        for metric in metrics.values():
            metric.reset()
        return self.validated

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Adam under a one-cycle schedule that peaks at `lr`."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if not trained:
            raise UserError(f"{self.spec.model} has nothing to train. Score it with epochs=0.")
        optimizer = torch.optim.Adam(trained, self.spec.lr, weight_decay=self.spec.weight_decay, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.spec.lr, total_steps=max(steps, 4))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
