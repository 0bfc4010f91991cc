"""The event face detector, and a box that never moves."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evbench.baselines.base import Problem
from evbench.baselines.cards.faces import WindowOptions, YoloOptions
from evbench.baselines.scenes import SceneBaseline, Scenes, View, signed
from evbench.core.spec import RunSpec
from evbench.data.batches import Loader
from evbench.nn.yolo import Yolo
from evbench.scoring.detection import average_precision, hits

MOST_BOXES = 3  # in one frame
_FACE_FREE = 0.2


class Detector(SceneBaseline):
    @abstractmethod
    def detect(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Corners (N, boxes, 4) and scores (N, boxes), the best first."""

    def view(self, sizes: Tensor, draws: Tensor, training: bool) -> View:
        """A face at 0.5 to 1.5 times its size anywhere inside the picture, or just beyond its edge."""
        scale, x, y, absence, edge, mirror, aspect, angle = draws
        zoom = (0.5 + scale)[:, None].repeat(1, 2)
        if training:
            zoom[:, 0] *= 1.25 ** signed(aspect) * torch.where(mirror < 0.5, -1, 1)
        half = sizes * zoom.abs() / 2
        centre = 0.5 + signed(torch.stack([x, y], 1)) * (0.5 - half).clamp(min=0)
        # Hair, neck and shoulders stay in sight: the face leaves by the top, the left or the right.
        absent, beyond = absence < _FACE_FREE, 1.05 * half
        centre[:, 1] = torch.where(absent & (edge < 0.5), -beyond[:, 1], centre[:, 1])
        aside = torch.where(edge < 0.75, -beyond[:, 0], 1 + beyond[:, 0])
        centre[:, 0] = torch.where(absent & (edge >= 0.5), aside, centre[:, 0])
        return View(centre, zoom, 0.15 * signed(angle) * training)

    def judged(self, outputs: Tensor, scenes: Scenes) -> tuple[Tensor, ...]:
        return torch.where(scenes.has_face[:, None], scenes.boxes, torch.nan), *self.detect(outputs)

    def score(self, *judged: Any) -> float:
        truth, boxes, scores = judged
        faces = int(np.isfinite(truth[:, 0]).sum())
        both = [average_precision(scores, hits(truth, boxes, scores, iou), faces) for iou in (0.5, 0.75)]
        return float(np.mean(both)) if faces else 0.0


class YoloBaseline(Detector):
    bf16_device_types = ("cpu", "cuda")

    network: Yolo

    def __init__(self, problem: Problem, spec: RunSpec, options: YoloOptions) -> None:
        super().__init__(problem, spec, options)
        self.network = Yolo(problem.shapes["pictures"][1], options.width)

    def calibrate(self, training: Loader) -> None:
        self.network.fit_anchors(self.training_scenes(training)[0])

    def scene_loss(self, outputs: Tensor, scenes: Scenes) -> Tensor:
        return self.network.loss(outputs, scenes.boxes, scenes.has_face)

    def detect(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.detect(outputs, MOST_BOXES)


class Constant(nn.Module):
    """Gives `answer` whatever the picture."""

    answer: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("answer", torch.zeros(shape))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.answer.expand(len(pictures), *self.answer.shape)


class ConstantBox(Detector):
    """The mean box of the training scenes."""

    network: Constant

    def __init__(self, problem: Problem, spec: RunSpec, options: WindowOptions) -> None:
        super().__init__(problem, spec, options)
        self.network = Constant(1, 4)

    def calibrate(self, training: Loader) -> None:
        self.network.answer.copy_(self.training_scenes(training)[0].mean(0))

    def detect(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return outputs, torch.ones_like(outputs[..., 0])
