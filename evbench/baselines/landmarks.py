"""The event landmark regressor, and a face that never changes."""

from typing import Any

import torch
from torch import Tensor

from evbench.baselines.base import Problem
from evbench.baselines.cards.faces import WindowOptions, XceptionOptions
from evbench.baselines.detection import Constant
from evbench.baselines.scenes import SceneBaseline, Scenes, View, seen_through, signed
from evbench.core.spec import RunSpec
from evbench.data.batches import Loader
from evbench.data.moments import CORNERS
from evbench.nn.xception import Xception
from evbench.scoring.detection import landmark_errors

ZOOM = 1.25  # from a face's surroundings to the crop that is shown
_OUTPUT_UNIT = 0.1  # of the picture: outputs near 1 suit the usual rates


class MeanShape(SceneBaseline):
    """The mean landmarks of the training crops."""

    def __init__(self, problem: Problem, spec: RunSpec, options: WindowOptions) -> None:
        super().__init__(problem, spec, options)
        self.points = (problem.shapes["labels"][1] - CORNERS - 4) // 2
        self.mean = Constant(self.points, 2)
        self.network = Constant(self.points, 2)

    def calibrate(self, training: Loader) -> None:
        self.mean.answer.copy_(self.training_scenes(training)[1].mean(0))

    def locate(self, outputs: Tensor) -> Tensor:
        """Landmarks (N, P, 2) as shares of the picture."""
        return self.mean.answer + _OUTPUT_UNIT * outputs

    def in_surroundings(self, pictures: Tensor) -> Tensor:
        """Landmarks in pictures of a face's surroundings, which have the face in their middle."""
        middle = torch.full((len(pictures), 2), 0.5)
        view = View(middle, torch.full_like(middle, ZOOM), torch.zeros(len(pictures)))
        crops, _, _ = seen_through(view, pictures, middle[:, None].expand(-1, 2, -1))
        return (self.locate(self.network(crops)) - 0.5) / ZOOM + 0.5

    def view(self, sizes: Tensor, draws: Tensor, training: bool) -> View:
        """A crop that is off as a detector's is: by up to a tenth of the face in place and in size."""
        scale, x, y, aspect, angle, *_ = signed(draws)
        zoom = ZOOM * (1 + 0.1 * scale)[:, None].repeat(1, 2)
        zoom[:, 0] *= 1.15 ** (aspect * training)
        centre = 0.5 + 0.1 * ZOOM * sizes.amax(1, keepdim=True) * torch.stack([x, y], 1)
        return View(centre, zoom, 0.15 * angle * training)

    def scene_loss(self, outputs: Tensor, scenes: Scenes) -> Tensor:
        distances: Tensor = torch.linalg.vector_norm(self.locate(outputs) - scenes.points, dim=2)
        return distances.mean() / _OUTPUT_UNIT

    def judged(self, outputs: Tensor, scenes: Scenes) -> tuple[Tensor, ...]:
        return scenes.points, self.locate(outputs)

    def score(self, *judged: Any) -> float:
        return 1 - float(landmark_errors(*judged).mean())


class XceptionBaseline(MeanShape):
    bf16_device_types = ("cpu", "cuda")

    """Learns how a face differs from the mean shape."""

    def __init__(self, problem: Problem, spec: RunSpec, options: XceptionOptions) -> None:
        super().__init__(problem, spec, options)
        self.network = Xception(problem.shapes["pictures"][1:], self.points, options.width, options.blocks)
