"""MAFER: fine-tuning with two rates and class weights, and the stages on randomly shrunk faces before it."""

import copy
import math
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.cards.images import NetworkOptions, StageOptions
from evbench.baselines.fine_tuning import frame_classifier
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.data.transforms import resized, shrunk

PATIENCE = 10  # validations without progress, before the rates fall
TEACHER_WEIGHT = 0.1
SIDES = {"identity": (8, 16, 32, 64, 128), "expression": (16, 32, 64, 128)}
_STAGE_BACKBONE_LR_SHARE = 0.1
_CURRICULUM_STEP = 0.1


def class_weights(counts: tuple[int, ...]) -> Tensor:
    """1 - n_c / N. It gives the paper's Table 1, although its text speaks of inverse frequencies."""
    return 1 - torch.tensor(counts) / sum(counts)


class Mafer(Baseline):
    """The second step, on the target dataset. It steps by hand, to fit a batch of 256 into any memory."""

    weights: Tensor
    bf16_device_types = ("cpu", "cuda")

    def __init__(self, problem: Problem, spec: RunSpec, options: NetworkOptions) -> None:
        super().__init__(problem, spec, options)
        self.automatic_optimization = False
        stored = problem.shapes["clip"][2:]
        self.size = tuple(round(side * options.size / min(stored)) for side in stored)
        shape = *problem.shapes["clip"][:2], *self.size
        self.network: Any = frame_classifier(options.backbone, problem, options, shape)
        self.pretraining = self.network.backbone.pretraining
        self.register_buffer("weights", class_weights(problem.class_counts), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.network(resized(batch.inputs["clip"], self.size))
        return logits

    def features(self, batch: Batch) -> Tensor:
        features: Tensor = self.network.features(resized(batch.inputs["clip"], self.size))
        return features.float()

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        total = functional.cross_entropy(outputs.float(), target, self.weights, reduction="sum")
        return total / self.weights[target].sum().clamp(min=1e-6)

    def chunk_loss(self, clips: Tensor, target: Tensor) -> Tensor:
        return self.loss(self.network(resized(clips, self.size)), target)

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        count = len(batch.target)
        chunks = min(math.ceil(count / self.options.chunk), max(count // 2, 1))  # batch norm needs two
        losses = []
        for clips, target in zip(*(x.tensor_split(chunks) for x in batch), strict=True):
            loss = self.chunk_loss(clips, target) * len(target) / count
            self.manual_backward(loss)
            losses.append(loss.detach())
        optimizer.step()
        return torch.stack(losses).sum()

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        plateau: Any = self.lr_schedulers()
        plateau.step(self.validated["val_accuracy" if plateau.mode == "max" else "val_loss"])

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return self._adam(self.options.backbone_lr_share)

    def _adam(self, backbone_lr_share: float) -> OptimizerLRScheduler:
        head = [p for name, p in self.network.named_parameters() if not name.startswith("backbone.")]
        backbone = {"params": self.network.backbone.parameters(), "lr": self.spec.lr * backbone_lr_share}
        adam = torch.optim.Adam(
            [{"params": head}, backbone], self.spec.lr, weight_decay=self.spec.weight_decay, fused=True
        )
        return [adam], [ReduceLROnPlateau(adam, "max", factor=0.1, patience=PATIENCE)]


class MaferStage(Mafer):
    """The first step. On identities, a frozen teacher that sees the whole image also guides the features."""

    def __init__(self, problem: Problem, spec: RunSpec, options: StageOptions) -> None:
        super().__init__(problem, spec, options)
        self.sides = (options.sides or SIDES[options.kind]) if options.shrink else ()
        self.teachers: list[nn.Module] = []  # in a list, so that it is neither trained, saved nor counted
        if options.kind == "identity":  # people who only validate are judged by the teacher alone
            self.weights = (torch.tensor(problem.class_counts) > 0).float()

    def setup(self, stage: str) -> None:
        """It runs before an interrupted run's weights are restored, so the teacher is the same again."""
        if self.options.kind == "identity":
            self.teachers = [copy.deepcopy(self.network).eval().to(self.trainer.strategy.root_device)]
        else:
            steps = math.ceil(sum(self.problem.class_counts) / self.spec.batch_size)
            self.trainer.val_check_interval = 1 / max(steps // self.options.validate_every, 1)

    @property
    def shrink_chance(self) -> float:
        rises = self.global_step * self.spec.batch_size // self.options.curriculum_images
        return float(min(_CURRICULUM_STEP * (1 + rises), 1))

    def chunk_loss(self, clips: Tensor, target: Tensor) -> Tensor:
        whether, which = torch.rand(2, len(clips))
        choices = torch.where(whether < self.shrink_chance, (which * len(self.sides)).long(), len(self.sides))
        return self._outputs(clips, target, choices)[1]

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        """At each side in turn, and whole. Whole images alone would favour the earliest weights."""
        clips, target = batch
        turns = torch.arange(len(target)) + batch_index * self.spec.batch_size
        logits, loss = self._outputs(clips, target, turns % (len(self.sides) + 1))
        self.val_loss.update(loss, len(target))
        self.val_accuracy.update((logits.argmax(1) == target).float())

    def _outputs(self, clips: Tensor, target: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and loss, each clip shrunk to its choice among `sides`. One past them leaves it whole."""
        degraded = clips.clone()
        for choice, side in enumerate(self.sides):
            degraded[choices == choice] = shrunk(clips[choices == choice], side)
        features = self.network.features(resized(degraded, self.size))
        logits = self.network.head(features)
        loss = self.loss(logits, target)
        for teacher in self.teachers:
            with torch.no_grad():
                wanted = teacher.features(resized(clips, self.size))  # type: ignore[operator]
            loss = loss + TEACHER_WEIGHT * functional.mse_loss(features.float(), wanted.float())
        return logits, loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        if self.options.kind == "expression":
            return self._adam(_STAGE_BACKBONE_LR_SHARE)
        sgd = torch.optim.SGD(
            self.parameters(), self.spec.lr, momentum=0.9, weight_decay=self.spec.weight_decay
        )
        return [sgd], [ReduceLROnPlateau(sgd, "min", factor=0.5, patience=PATIENCE)]
