import pytest
import torch

from evbench.nn.recurrent import FrameLSTM
from evbench.runner.precision import allow_emulated_bf16
from tests.nn.helpers import DEVICES, gradients


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("padding", [0, 1e6, torch.nan])
def test_padding_changes_neither_outputs_nor_gradients(padding, device):
    network, lengths = FrameLSTM(3, 5, hidden=4, dropout=0).to(device), [6, 1, 3]
    clips = [torch.randn(length, 5, device=device) for length in lengths]
    padded = torch.full((3, 8, 5), float(padding), device=device)
    for row, clip in zip(padded, clips, strict=True):
        row[: len(clip)] = clip
    logits = network(padded, torch.tensor(lengths))
    expected = network.head(network.neck(torch.cat([network.lstm(clip)[1][0] for clip in clips])))
    torch.testing.assert_close(logits, expected)
    torch.testing.assert_close(
        gradients(logits, network.parameters()), gradients(expected, network.parameters())
    )


def test_no_frames_give_the_resting_state():
    network = FrameLSTM(3, 5, hidden=4)
    assert torch.equal(
        network.features(torch.rand(1, 2, 5), torch.tensor([0])), network.neck(torch.zeros(1, 4))
    )


def test_dropout_acts_only_in_training():
    network, frames = FrameLSTM(3, 5), torch.rand(2, 4, 5)
    assert not torch.equal(network(frames), network(frames))
    assert torch.equal(network.eval()(frames), network(frames, torch.tensor([4, 4])))


@pytest.mark.parametrize("device", DEVICES)
def test_autocast_stays_close(device):
    network, frames = FrameLSTM(3, 5, dropout=0).to(device), torch.rand(2, 4, 5, device=device)
    with allow_emulated_bf16("bf16", torch.device(device)), torch.autocast(device, torch.bfloat16):
        logits = network(frames, torch.tensor([4, 2]))
    torch.testing.assert_close(logits.float(), network(frames, torch.tensor([4, 2])), rtol=0.05, atol=0.01)
    assert all(grad.isfinite().all() for grad in gradients(logits, network.parameters()))
