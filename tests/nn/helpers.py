import os

import pytest
import torch

from evbench.runner.devices import Devices

HAS_MPS = Devices.parse("auto").accelerator == "mps"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param("mps", marks=pytest.mark.skipif(not HAS_MPS, reason="no MPS device")),
]


def sparse(*shape, density=0.1):
    return torch.rand(shape) * (torch.rand(shape) < density)


def gradients(output, inputs):
    """Of a fixed, uneven weighting of the outputs."""
    weights = torch.arange(output.numel(), device=output.device).reshape(output.shape).sin()
    return torch.autograd.grad((output * weights).sum(), list(inputs))


def save_legacy(content, path):
    torch.save(content, path, _use_new_zipfile_serialization=False)


class DirectoryCreator:
    """Creates the directory `path` when it is unpickled without restrictions."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)
