"""A training step in bf16 against fp32, on each device with native bf16. `precision=auto` rests on it."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import nn

from benchmarks.speed.timing import Race, interleave
from benchmarks.speed.training import training_step
from evbench.core.progress import note
from evbench.nn.backbones import make_backbone
from evbench.nn.c3d import C3D
from evbench.nn.cost import count_cost
from evbench.nn.spiking import SpikingNet
from evbench.nn.xception import Xception
from evbench.nn.yolo import Yolo
from evbench.runner.precision import has_native_bf16

# A network and the shape of its batch.
SMALL_CASES = (
    ("resnet10t", (4, 3, 32, 32)),
    ("resnet10t", (32, 3, 64, 64)),
    ("resnet18", (128, 3, 48, 48)),
    ("resnet18", (64, 3, 96, 96)),
    ("convnext_tiny", (16, 3, 96, 96)),
    ("yolo", (32, 2, 128, 128)),
    ("xception", (16, 2, 96, 96)),
)
CUDA_CASES = (
    ("resnet18", (64, 3, 224, 224)),
    ("resnet18", (256, 3, 224, 224)),
    ("seresnet50", (32, 3, 224, 224)),
    ("seresnet50", (128, 3, 224, 224)),
    ("convnext_tiny", (64, 3, 96, 96)),
    ("convnext_tiny", (32, 3, 224, 224)),
    ("convnext_tiny", (64, 3, 224, 224)),
    ("vit_small_patch16_224", (32, 3, 224, 224)),
    ("c3d", (16, 16, 1, 64, 64)),
    ("c3d", (8, 51, 1, 200, 200)),
    ("snn", (16, 12, 2, 128, 128)),
)


def build_network(name: str, shape: tuple[int, ...]) -> nn.Module:
    match name:
        case "c3d":
            return C3D(7, shape)
        case "snn":
            return SpikingNet(7, shape)
        case "yolo":
            network = Yolo(shape[0])
        case "xception":
            network = Xception(shape, 68)
        case _:
            network = make_backbone(name, shape[0], "none")
    return nn.Sequential(network, nn.Flatten())


def compare_precisions(name: str, shape: tuple[int, ...], device: str) -> Race:
    network, batch = build_network(name, shape[1:]), torch.rand(shape)
    batch_macs = len(batch) * count_cost(network, [lambda: network(batch[:1])]).dense_macs
    network, batch = network.to(device), batch.to(device)
    steps = {key: training_step(network, batch, F.mse_loss, key == "bf16") for key in ("bf16", "fp32")}
    work = f"{name} step on {device}, {'x'.join(map(str, shape))}, {batch_macs / 1e9:.2f} GMAC"
    return Race(work, interleave(steps, rounds=15 if device == "cuda" else 3), "bf16", ("fp32",))


def races() -> Iterator[Race]:
    for device, cases in (("cpu", SMALL_CASES), ("cuda", SMALL_CASES + CUDA_CASES)):
        if not (getattr(torch, device).is_available() and has_native_bf16(torch.device(device))):
            note(f"Skipping precision on {device}: no device with native bf16.")
            continue
        for name, shape in cases:
            yield compare_precisions(name, shape, device)
