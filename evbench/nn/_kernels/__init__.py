"""Fused CPU operations. A network calls one only through `select_kernels`, and otherwise runs its layers."""

from types import ModuleType

import torch

from evbench.core.kernels import import_kernels


def select_kernels(module_name: str, *tensors: torch.Tensor) -> ModuleType | None:
    """Return this package's module `module_name` if it can process `tensors`, and otherwise None.

    Kernels are opaque to whatever traces torch's calls, such as `count_cost` and `torch.compile`.
    """
    if torch.overrides.has_torch_function(tensors) or torch.compiler.is_compiling():
        return None
    if not all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors):
        return None
    return import_kernels(f"{__name__}.{module_name}")
