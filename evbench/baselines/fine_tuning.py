"""`timm:<name>`: a pretrained image backbone, fine-tuned on images or on the frames of clips."""

import math
from collections.abc import Sequence

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.cards.images import BackboneOptions, TimmOptions
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.data.transforms import levelled, mixed, resized, stacked
from evbench.nn.backbones import make_backbone
from evbench.nn.frame_classifier import FrameClassifier

SMALL_SIDE = 64  # up to here the stem's pooling would leave the last stage 2x2 pixels
_SIDE_STEP = 16
_GROWING_SHARE = 0.8  # of the epochs; the rest train at the size that is scored
_WARM_UP_SHARE = 0.15


def frame_classifier(
    name: str, problem: Problem, options: BackboneOptions, shape: tuple[int, ...], dropout: float = 0.0
) -> FrameClassifier:
    """For clips that reach the network in this shape (T, C, H, W)."""
    frames, channels, size = shape[0], shape[1], shape[2:]
    backbone = make_backbone(
        name,
        channels,
        "none" if problem.restoring else options.weights,
        size=size,
        stem_pool=min(size) > SMALL_SIDE if options.stem_pool is None else options.stem_pool,
        convention=options.convention,
    )
    return FrameClassifier(backbone, problem.num_classes, frames, dropout)


class FineTuning(Baseline):
    network: FrameClassifier
    bf16_device_types = ("cpu", "cuda")
    bound_options = ("convention", "stem_pool", "size", "frames", "stack", "level")

    def __init__(self, problem: Problem, spec: RunSpec, options: TimmOptions) -> None:
        super().__init__(problem, spec, options)
        shape = self._view_shape(problem.shapes["clip"])
        self.network = frame_classifier(
            spec.model.partition(":")[2], problem, options, shape, options.dropout
        )
        self.pretraining = self.network.backbone.pretraining

    def forward(self, batch: Batch) -> Tensor:
        """Scores are averaged over the views, of which every second is mirrored if training had flips."""
        views = self._views(batch.inputs["clip"])
        if self.spec.augment.get("flip"):
            views = [view.flip(-1) if k % 2 else view for k, view in enumerate(views * (1 + len(views) % 2))]
        return torch.stack([self.network(view) for view in views]).mean(0)

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        view, target = self._training_view(batch.inputs["clip"]), batch.target
        if self.options.mixup:
            view, target = mixed(
                view, functional.one_hot(target, self.problem.num_classes), self.options.mixup
            )
        return self.loss(self.network(view), target)

    def features(self, batch: Batch) -> Tensor:
        views = self._views(batch.inputs["clip"])
        return torch.stack([self.network.features(view) for view in views]).mean(0).float()

    def _view_shape(self, clip: Sequence[int]) -> tuple[int, ...]:
        """(T, C, H, W) of what the network sees of such a clip at once."""
        length, channels, *size = clip
        if length < self.options.stack:
            raise UserError(
                f"model.stack={self.options.stack} needs that many frames, and the clips have {length}. "
                "Raise representation.frames."
            )
        length, channels = length - self.options.stack + 1, channels * self.options.stack
        scale = (self.options.size or min(size)) / min(size)
        return min(length, self.options.frames or length), channels, *(round(side * scale) for side in size)

    def _views(self, clips: Tensor) -> list[Tensor]:
        """Interleaved choices of frames, which between them hold the whole clip."""
        (frames, _, *size), clips = self._view_shape(clips.shape[1:]), stacked(clips, self.options.stack)
        length = clips.shape[1]
        count = math.ceil(length / frames)
        moments = (torch.arange(frames * count) * length // (frames * count)).view(frames, count)
        return [self._shown(clips[:, view], size) for view in moments.T]

    def _training_view(self, clips: Tensor) -> Tensor:
        """A frame at random from each of equal parts of every clip, at this epoch's size."""
        (frames, _, *size), clips = self._view_shape(clips.shape[1:]), stacked(clips, self.options.stack)
        length = clips.shape[1]
        if frames < length:
            moments = (torch.arange(frames) * length + torch.randint(length, (len(clips), frames))) // frames
            clips = clips[torch.arange(len(clips))[:, None], moments]
        grown = self.current_epoch / max(_GROWING_SHARE * (self.spec.epochs - 1), 1)
        scale = self.options.start_scale + (1 - self.options.start_scale) * grown
        if scale < 1:
            size = [min(side, _SIDE_STEP * max(int(side * scale / _SIDE_STEP), 1)) for side in size]
        return self._shown(clips, size)

    def _shown(self, clips: Tensor, size: Sequence[int]) -> Tensor:
        return resized(levelled(clips) if self.options.level else clips, size)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, target, label_smoothing=self.options.label_smoothing)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW under a one-cycle schedule that peaks at `lr`. Biases and normalisation do not decay."""
        groups = [
            {"params": [p for p in self.parameters() if p.ndim > 1], "weight_decay": self.spec.weight_decay},
            {"params": [p for p in self.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, self.spec.lr, fused=True)
        steps = max(int(self.trainer.estimated_stepping_batches), 8)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, self.spec.lr, steps, pct_start=_WARM_UP_SHARE
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
