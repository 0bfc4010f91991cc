"""NEFER's C3D with the paper's loss."""

from torch import Tensor, nn
from torch.nn import functional

from evbench.baselines.base import Baseline, Problem
from evbench.baselines.cards.clips import C3DOptions
from evbench.core.spec import RunSpec
from evbench.nn.c3d import C3D


class C3DBaseline(Baseline):
    bf16_device_types = ("cuda",)  # on a CPU it runs fused kernels in fp32

    def __init__(self, problem: Problem, spec: RunSpec, options: C3DOptions) -> None:
        super().__init__(problem, spec, options)
        self.network: nn.Module = C3D(problem.num_classes, problem.shapes["clip"], options.widths)

    def loss(self, outputs: Tensor, target: Tensor) -> Tensor:
        one_hot = functional.one_hot(target, outputs.shape[1]).to(outputs.dtype)
        return functional.binary_cross_entropy_with_logits(outputs, one_hot)
