from pathlib import Path

import pytest
import torch

from evbench.runner import precision
from tests.blobs import predictions, sets
from tests.stills import BACKBONE, write_stills

LSTM_SOURCE = """
import torch
class Net(torch.nn.Module):
    def __init__(self, num_classes, input_shape):
        super().__init__()
        self.lstm, self.head = torch.nn.LSTM(16, 8, batch_first=True), torch.nn.Linear(8, num_classes)
    def forward(self, clips):
        logits = self.head(self.lstm(clips.mean((2, 3)))[0][:, -1])
        if self.training:
            open("dtype.txt", "w").write(str(logits.dtype))
        return logits
"""


@pytest.mark.parametrize(
    ("is_native", "min_macs", "model", "expected"),
    [
        (False, 0, f"timm:{BACKBONE}", "fp32"),
        (True, 0, f"timm:{BACKBONE}", "bf16"),
        (True, 1e9, f"timm:{BACKBONE}", "fp32"),
        (True, 0, "c3d", "fp32"),
    ],
)
def test_auto_trains_as_the_precision_that_it_records(cli, monkeypatch, is_native, min_macs, model, expected):
    monkeypatch.setattr(precision, "has_native_bf16", lambda _: is_native)
    monkeypatch.setitem(precision.MIN_BF16_BATCH_MACS, "cpu", min_macs)
    weights = sets(model__weights="none") if "timm" in model else []
    flags = (*write_stills(Path("stills")), "--model", model, *weights, *sets(epochs=1))
    automatic = cli("run", *flags, "--json").json
    explicit = cli("run", *flags, *sets(precision=expected), "--json").json
    assert (automatic["spec"]["precision"], automatic["training"][0]["precision"]) == ("auto", expected)
    assert predictions(automatic).equals(predictions(explicit))
    assert f"precision: {expected}" in cli("run", *flags).out


@pytest.mark.parametrize(("setting", "dtype"), [("auto", "torch.float32"), ("bf16", "torch.bfloat16")])
def test_a_user_lstm_trains_in_bf16_only_on_request(cli, blobs, setting, dtype):
    Path("recurrent.py").write_text(LSTM_SOURCE)
    flags = ("--model", "recurrent.py:Net", "--devices", "cpu", *sets(epochs=1, precision=setting))
    outcome = cli("run", *blobs, *flags)
    assert outcome.code == 0, outcome.err
    assert Path("dtype.txt").read_text() == dtype
    is_emulated = setting == "bf16" and not precision.has_native_bf16(torch.device("cpu"))
    assert ("slower than fp32" in outcome.err) == is_emulated
    assert torch.backends.mkldnn.enabled
