"""Every built-in model on each accelerator that is present, under the limits of Apple's MPS."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from evbench.core.errors import UserError
from evbench.core.registry import MODELS
from evbench.runner.devices import Devices
from tests.blobs import predictions, sets
from tests.nn.helpers import DEVICES
from tests.stills import BACKBONE, save_weights

BACKBONE_SETTINGS = {"model__backbone": BACKBONE, "model__weights": "backbone.pth"}
MAFER_SETTINGS = BACKBONE_SETTINGS | {"model__size": 32}
STAGE_SETTINGS = MAFER_SETTINGS | {"model__stage_dataset": "same", "model__stage_epochs": 1}
SETTINGS = {
    f"timm:{BACKBONE}": {"model__weights": "backbone.pth", "model__mixup": 0.5, "model__frames": 1},
    "frame-lstm": BACKBONE_SETTINGS,
    "dual-flow": BACKBONE_SETTINGS | {"model__frame_size": 32},
    "embedding": BACKBONE_SETTINGS | {"people": 12},
    "mafer-base": MAFER_SETTINGS,
    "mafer-stage": MAFER_SETTINGS,
    "mafer-cr": STAGE_SETTINGS,
    "mafer-cr-simplified": STAGE_SETTINGS,
    "mafer-cr-affwild2": STAGE_SETTINGS
    | {"model__first_stage_dataset": "same", "model__first_stage_epochs": 1},
}


class RejectDeviceFloat64(TorchDispatchMode):
    """MPS has no float64. This mode raises the same error on CUDA."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.dtype == torch.float64 and not tensor.is_cpu:
                raise TypeError(f"{func} made a float64 tensor on {tensor.device}")
        return result


@pytest.mark.parametrize("device", [pytest.param("cpu", marks=pytest.mark.slow), *DEVICES[1:]])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("registered_name", MODELS.names())
def test_run_trains_and_scores_without_float64_on_the_device(cli, registered_name, precision, device):
    model = registered_name.replace("<name>", BACKBONE)
    save_weights("backbone.pth")
    settings = {"people": 6, "epochs": 1, "precision": precision, "representation__size": 32}
    flags = ("--model", model, "--task", MODELS.load(model).tasks[0], "--devices", device)
    with RejectDeviceFloat64():
        result = cli("run", *flags, *sets(**settings | SETTINGS.get(model, {})), "--json").json
    assert len(predictions(result)) == result["n_test"] > 0
    assert result["hardware"] == Devices.parse(device).description


def test_devices_auto_follows_the_environment(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setenv("EVBENCH_DEVICES", "cpu")
    assert Devices.parse("auto").accelerator == "cpu"
    assert Devices.parse("mps").accelerator == "mps"
    monkeypatch.setenv("EVBENCH_DEVICES", "cuda:63")
    with pytest.raises(UserError, match="EVBENCH_DEVICES=cuda:63"):
        Devices.parse("auto")
