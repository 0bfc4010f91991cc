"""The precision of training: what `auto` resolves to, and bf16 without hardware support."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from evbench.baselines.base import Baseline
from evbench.core.progress import note
from evbench.core.spec import Precision
from evbench.data.datamodule import DataModule
from evbench.nn.cost import count_cost

# Dense MACs of a forward pass over one batch. In smaller steps, autocast's casts can cost more than bf16
# saves. The limits are constants, not timings, so that a run repeats exactly.
MIN_BF16_BATCH_MACS = {"cpu": 1e9, "cuda": 1e11}


def has_native_bf16(device: torch.device) -> bool:
    """Return whether `device` has instructions for bf16 products."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # oneDNN also reports bf16 on plain AVX-512, where it emulates it and is slower than fp32.
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def resolve_precision(baseline: Baseline, device: torch.device, datamodule: DataModule) -> Precision:
    """Return the precision in which `baseline` trains on `device`. An explicit setting is never changed."""
    if baseline.spec.precision != "auto":
        return baseline.spec.precision
    if device.type not in baseline.bf16_device_types or not has_native_bf16(device):
        return "fp32"
    return "bf16" if _count_batch_macs(baseline, datamodule) >= MIN_BF16_BATCH_MACS[device.type] else "fp32"


def _count_batch_macs(baseline: Baseline, datamodule: DataModule) -> float:
    """Return the dense MACs of a forward pass over a training batch, extrapolated from one sample."""
    sample = next(iter(datamodule.loader(datamodule.fold.train[:1])))
    sample_macs = count_cost(baseline, [lambda: baseline(sample)]).dense_macs or 0.0
    return sample_macs * min(baseline.spec.batch_size, len(datamodule.fold.train))


@contextmanager
def allow_emulated_bf16(precision: Precision, device: torch.device) -> Iterator[None]:
    """Let an explicit precision=bf16 train on a CPU without bf16 instructions."""
    mkldnn: Any = torch.backends.mkldnn
    was_enabled = mkldnn.enabled
    if precision == "bf16" and device.type == "cpu" and not has_native_bf16(device):
        note("precision=bf16 can be many times slower than fp32 on this CPU. precision=auto avoids that.")
        # Under autocast, torch passes an LSTM to oneDNN even if oneDNN has no bf16 for this CPU.
        if mkldnn.is_available() and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            mkldnn.enabled = False
    try:
        yield
    finally:
        mkldnn.enabled = was_enabled
