"""`embedding`: an image backbone's features, averaged over a clip. It is frozen when `epochs` is 0."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.cards.embedding import FACENET, EmbeddingOptions
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.learned.weights import Download, load_into, locate
from evbench.nn.backbones import make_backbone
from evbench.nn.facenet import FaceNet

VGGFACE2 = Download(
    "https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9/20180402-114759-vggface2.pt",
    "sha256:281cebca8662831adb987a874bdcb36e73f5b1c6dc5ee5878f305e985625d99b",
)
# Of batch statistics. Stale ones shift all cosines, so folds that keep early epochs could not be pooled.
_MOMENTUM = 0.4
_SCALE = 16.0  # from cosines to logits


class Embedding(Baseline):
    """Fine-tuning draws each training person's faces towards a centre of their own (CosFace's loss)."""

    bf16_device_types = ("cpu", "cuda")

    def __init__(self, problem: Problem, spec: RunSpec, options: EmbeddingOptions) -> None:
        super().__init__(problem, spec, options)
        if spec.epochs and spec.batch_size < 2:
            raise UserError(
                "Fine-tuning an embedding compares the faces of a batch. Set batch_size to 2 or more."
            )
        self.network, width, self.pretraining = _backbone(problem, options)
        # It keeps strangers near a cosine of 0 in every fold. Untrained, it changes no cosine.
        self.standardise = nn.BatchNorm1d(width, affine=False)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = _MOMENTUM
        # Short centres turn towards their people within a few steps, before the pretraining suffers.
        centres = 1e-3 * torch.randn(problem.num_classes if spec.epochs else 0, width)
        self.people = nn.Embedding.from_pretrained(centres, freeze=False)  # a layer, so cost leaves it out

    def forward(self, batch: Batch) -> Tensor:
        clips = batch.inputs["clip"]
        if self.training:
            chosen = torch.rand(clips.shape[:2]).argsort(1)[:, : self.options.train_frames]
            clips = clips[torch.arange(len(clips))[:, None], chosen]
        by_frame = self.standardise(self.network(clips.flatten(0, 1)).float())
        return functional.normalize(functional.normalize(by_frame).unflatten(0, clips.shape[:2]).mean(1))

    def features(self, batch: Batch) -> Tensor:
        features: Tensor = self(batch)
        return features

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        cosines = (outputs @ functional.normalize(self.people.weight).T).float()
        cosines = cosines - self.options.margin * functional.one_hot(target, self.people.num_embeddings)
        return functional.cross_entropy(_SCALE * cosines, target)


def _backbone(problem: Problem, options: EmbeddingOptions) -> tuple[nn.Module, int, str | None]:
    """The network, the length of its features, and what it was pretrained on."""
    weights = "none" if problem.restoring else options.weights
    if options.backbone.lower() != FACENET:
        _, channels, *size = problem.shapes["clip"]
        backbone = make_backbone(
            options.backbone,
            channels,
            weights,
            size=tuple(size),
            stem_pool=options.stem_pool is not False,
            convention=options.convention,
        )
        return backbone, backbone.num_features, backbone.pretraining
    if weights == "none":
        return FaceNet(), FaceNet.num_features, None
    published = weights == "pretrained"
    file = locate(VGGFACE2.checksum, "model.weights", VGGFACE2) if published else Path(weights)
    pretraining = "VGGFace2 (FaceNet)" if published else f"own weights ({file.name})"
    return load_into(FaceNet, file, "model.weights"), FaceNet.num_features, pretraining
