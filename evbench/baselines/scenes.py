"""Labelled pictures seen through a moved camera: seeded for scoring, and at random for training."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evbench.baselines.base import Baseline, Problem
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch, Loader
from evbench.data.moments import CORNERS, FOUND, POSITION, SEED, SIDE_PX

_DRAWS = 8


class View(NamedTuple):
    """The face's centre moves to `centre`, and everything is then scaled, mirrored and turned about it."""

    centre: Tensor  # (N, 2), as shares of the picture
    zoom: Tensor  # (N, 2); a negative x mirrors
    angle: Tensor  # (N,) in radians


class Scenes(NamedTuple):
    """A batch's labelled frames. Coordinates are shares of the picture."""

    pictures: Tensor  # (N, C, H, W)
    boxes: Tensor  # (N, 4) corners
    points: Tensor  # (N, P, 2)
    clips: Tensor  # each frame's clip in the batch
    positions: Tensor  # and its place in that clip
    sides_px: Tensor

    @property
    def has_face(self) -> Tensor:
        return ((self.boxes[:, 2:] > 0) & (self.boxes[:, :2] < 1)).all(1)


class SceneBaseline(Baseline):
    """What detectors and regressors share."""

    selection = "val_score"

    def __init__(self, problem: Problem, spec: RunSpec, options: Any) -> None:
        super().__init__(problem, spec, options)
        self._judged: list[tuple[Tensor, ...]] = []

    @abstractmethod
    def view(self, sizes: Tensor, draws: Tensor, training: bool) -> View:
        """From each face's width and height, and uniform draws (8, N)."""

    @abstractmethod
    def scene_loss(self, outputs: Tensor, scenes: Scenes) -> Tensor: ...

    @abstractmethod
    def judged(self, outputs: Tensor, scenes: Scenes) -> tuple[Tensor, ...]:
        """What `score` needs of these scenes."""

    @abstractmethod
    def score(self, *judged: Any) -> float:
        """Chooses the weights; higher is better."""

    def scenes(self, batch: Batch, training: bool = False) -> Scenes:
        found = batch.inputs["labels"][..., FOUND] > 0
        labels = batch.inputs["labels"][found].cpu()
        if training:
            draws = torch.rand(_DRAWS, len(labels))
        else:
            seeds = ([seed, self.spec.split_seed] for seed in labels[:, SEED].long().tolist())
            drawn = np.array([np.random.default_rng(seed).random(_DRAWS) for seed in seeds], np.float32)
            draws = torch.from_numpy(drawn.reshape(-1, _DRAWS).T)
        with torch.autocast(self.device.type, enabled=False):
            places = labels[:, CORNERS:].unflatten(1, (-1, 2))
            view = self.view(places[:, 1] - places[:, 0], draws, training)
            pictures, boxes, points = seen_through(view, batch.inputs["pictures"][found], places)
        facts = found.nonzero()[:, 0].cpu(), labels[:, POSITION].long(), labels[:, SIDE_PX]
        return Scenes(relit(pictures) if training else pictures, boxes, points, *facts)

    def training_scenes(self, training: Loader) -> tuple[Tensor, Tensor]:
        """The boxes and points of all training faces, as they would be scored."""
        parts = [(s.boxes[s.has_face], s.points[s.has_face]) for s in map(self.scenes, training)]
        boxes, points = (torch.cat(each) for each in zip(*parts, strict=True))
        if not len(boxes):
            raise UserError(
                "No face was found in the training frames, so there is nothing to learn. Check that the "
                "videos show upright faces, or try another face.detector."
            )
        return boxes, points

    def forward(self, batch: Batch) -> Tensor:
        """The network on every picture as it is, which is what a run's cost counts."""
        outputs: Tensor = self.network(batch.inputs["pictures"].flatten(0, 1))
        return outputs

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        scenes = self.scenes(batch, training=True)
        if len(scenes.boxes) < 2:  # too few for batch normalisation; other devices still expect a gradient
            return 0 * next(self.parameters()).sum()
        return self.scene_loss(self.network(scenes.pictures), scenes)

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        if len((scenes := self.scenes(batch)).boxes):
            outputs = self.network(scenes.pictures)
            self.val_loss.update(self.scene_loss(outputs, scenes), len(outputs))
            self._judged.append(self.judged(outputs, scenes))

    def end_validation(self) -> dict[str, float]:
        if not self._judged:
            raise UserError(
                "No face was found in the validation frames. Try another split_seed or face.detector."
            )
        judged = (torch.cat(parts).cpu().double().numpy() for parts in zip(*self._judged, strict=True))
        self.validated = {"val_loss": float(self.val_loss.compute()), "val_score": self.score(*judged)}
        self.val_loss.reset()
        self._judged.clear()
        return self.validated


def seen_through(view: View, pictures: Tensor, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Pictures, boxes and points after the move. `places` are each box's two corners, then its points."""
    cos, sin, middle = view.angle.cos(), view.angle.sin(), places[:, :2].mean(1)
    linear = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2) * view.zoom[:, None]
    points = (places[:, 2:] - middle[:, None]) @ linear.mT + view.centre[:, None]
    half = (places[:, 1] - places[:, 0]) * view.zoom.abs() / 2
    boxes = torch.cat([view.centre - half, view.centre + half], 1)
    if len(pictures):
        back = linear.inverse()  # the sampling grid runs from -1 to 1
        offset = (2 * middle - 1)[..., None] - back @ (2 * view.centre - 1)[..., None]
        matrix = torch.cat([back, offset], 2).to(pictures.device)
        grid = functional.affine_grid(matrix, list(pictures.shape), align_corners=False)
        pictures = functional.grid_sample(pictures, grid, align_corners=False)
    return pictures, boxes.to(pictures.device), points.to(pictures.device)


def relit(pictures: Tensor) -> Tensor:
    """Another brightness and contrast, and background activity: sensors differ in threshold and noise."""
    brightness, contrast, noise = torch.rand(3, len(pictures), 1, 1, 1).to(pictures.device)
    levels = pictures.sign() * pictures.abs().clamp(min=1e-6).pow(torch.pow(1.5, signed(contrast)))
    specks: Tensor = (torch.rand_like(pictures) - 0.75).relu_() * noise.pow(3)
    return levels * torch.pow(1.6, signed(brightness)) + specks


def signed(draws: Tensor) -> Tensor:
    return 2 * draws - 1
