import copy
import time

import numpy as np
import pytest
import snntorch
import timm
import torch
import torch.nn.functional as F
from neurobench.benchmarks import Benchmark
from neurobench.metrics.static import ParameterCount
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
from neurobench.models import SNNTorchModel, TorchModel
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.plain import PlainC3D, SnnTorchNet
from evbench.nn.c3d import C3D
from evbench.nn.cost import count_cost, measure_latency_ms
from evbench.nn.recurrent import FrameLSTM
from evbench.nn.spiking import SpikingNet
from tests.nn.helpers import DEVICES, sparse


def cost_of(module, samples, **options):
    return count_cost(module, [lambda sample=sample: module(sample[None]) for sample in samples], **options)


def assert_agrees_with_neurobench(cost, model, samples):
    loader = DataLoader(TensorDataset(samples, torch.zeros(len(samples))), batch_size=1)
    metrics = [[ParameterCount], [ActivationSparsity, SynapticOperations]]
    theirs = Benchmark(model, loader, [], [], metrics).run(quiet=True)
    operations = theirs["SynapticOperations"]
    assert cost.parameters == theirs["ParameterCount"]
    assert cost.dense_macs == pytest.approx(operations["Dense"])
    assert cost.effective_macs == pytest.approx(operations["Effective_MACs"])
    assert cost.accumulates == pytest.approx(operations["Effective_ACs"])
    assert cost.activation_sparsity == pytest.approx(theirs["ActivationSparsity"])
    assert cost.uncounted == []


def test_c3d_counts_as_neurobench_counts_the_plain_network():
    samples = sparse(3, 5, 2, 17, 20)
    network = C3D(7, samples.shape[1:])
    network.blocks[1].weight.data[:5, :3] = 0
    cost = cost_of(network, samples, steps=5)
    assert_agrees_with_neurobench(cost, TorchModel(PlainC3D(network, samples.shape[1:])), samples)
    assert 0 < cost.effective_macs < cost.dense_macs
    assert cost.steps == 5


def test_the_spiking_network_counts_as_neurobench_counts_snntorch():
    samples = 3 * sparse(3, 6, 2, 20, 18, density=0.3)
    network = SpikingNet(4, samples.shape[1:])
    peer = SnnTorchNet(network)
    cost = cost_of(network, samples)
    assert cost_of(peer, samples) == cost
    assert_agrees_with_neurobench(cost, SNNTorchModel(peer.layers), samples)
    assert cost.accumulates > 0
    assert cost.effective_macs > 0


def test_neurons_on_the_step_loop_are_counted_once():
    neurons = SpikingNet(4, (2, 1, 8, 8), neuron="synaptic", widths=(1,), hidden=3)
    for parameter in neurons.parameters():
        nn.init.zeros_(parameter)
    nn.init.constant_(neurons.head.bias, 5)
    assert cost_of(neurons, torch.ones(1, 2, 1, 8, 8)).activation_sparsity == pytest.approx(
        1 - 4 / (16 + 3 + 4)
    )


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.Conv2d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2, bias=False),
        lambda: nn.Conv2d(4, 4, 5, padding="same", groups=4, bias=False),
        lambda: nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1, groups=2, bias=False),
        lambda: nn.ConvTranspose2d(4, 2, (2, 4), stride=(3, 1), padding=(0, 3), dilation=2, bias=False),
        lambda: nn.Conv3d(1, 3, (2, 3, 4), stride=(1, 4, 3), padding=(2, 0, 1), bias=False),
        lambda: nn.Linear(8, 3, bias=False),
    ],
)
def test_counts_equal_the_output_of_a_layer_of_ones_and_zeros(layer):
    layer, sample = layer(), sparse(1, 4, 9, 8, density=0.4)
    pruned = sparse(*layer.weight.shape, density=0.6)
    layer.weight.data = pruned
    cost, spiking = cost_of(layer, sample), cost_of(layer, sample.sign())
    layer.weight.data = pruned.sign()
    assert cost.effective_macs == spiking.accumulates == layer(sample.sign()).sum()
    assert cost.accumulates == spiking.effective_macs == 0
    layer.weight.data = torch.ones_like(pruned)
    assert cost.dense_macs == layer(torch.ones_like(sample)).sum()


@pytest.mark.parametrize("device", DEVICES)
def test_an_lstm_counts_its_valid_frames(device):
    network, frames = FrameLSTM(3, 10, hidden=4).to(device), torch.rand(1, 9, 10, device=device)
    cost = count_cost(network, [lambda: network(frames, torch.tensor([5]))])
    gates = 3 * 4 * (device == "cpu")  # other devices fuse them, and the layer is reported
    assert cost.uncounted == ([] if gates else ["lstm (LSTM)"])
    if gates:
        assert cost.dense_macs == 5 * (4 * 4 * (10 + 4) + gates) + 4 * 4 + 4 * 3
    assert torch.backends.mkldnn.enabled


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_vit"])
def test_timm_backbones_count_as_torch_does_but_for_padding(name):
    network, sample = timm.create_model(name).eval(), torch.rand(1, 3, 160, 160)
    with (
        FlopCounterMode(display=False) as flops,
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        network(sample)
    cost = cost_of(network, sample)
    assert 0.93 < cost.dense_macs / (flops.get_total_flops() / 2) <= 1
    assert cost.uncounted == []


def test_attention_is_counted():
    tokens, width, wide = 5, 8, 16
    layer = nn.TransformerEncoderLayer(width, 2, wide, batch_first=True)
    cost = cost_of(layer, torch.rand(1, tokens, width))
    assert cost.dense_macs == tokens * (4 * width * width + 2 * tokens * width + 2 * width * wide)
    assert cost.uncounted == []


class Custom(nn.Module):
    def __init__(self, apply):
        super().__init__()
        self.weight, self.function = nn.Parameter(torch.rand(3, 4)), apply

    def forward(self, values):
        return self.function(values, self.weight)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "apply",
    [
        F.linear,
        lambda x, w: w @ x[0],
        lambda x, w: torch.einsum("bi,oi->bo", x, w),
        lambda x, w: F.conv1d(x[:, None], w[:, None]),
    ],
)
def test_functional_calls_are_counted(apply, mode):
    with mode():
        cost = cost_of(Custom(apply), torch.rand(2, 4))
    assert (cost.dense_macs, cost.effective_macs, cost.uncounted) == (12, 12, [])
    assert cost.activation_sparsity is None


@pytest.mark.parametrize(
    "apply",
    [
        lambda x, w: (x * w).sum(1),
        lambda x, w: torch.from_numpy(np.dot(w.detach().numpy(), x[0].numpy())),
        lambda x, w: torch.sparse.mm(w.to_sparse(), x.T),
        lambda x, w: F.bilinear(x[:, :3], x, w[None]),
        lambda x, w: torch.fft.fft(F.linear(x, w)),
    ],
)
def test_a_layer_without_a_rule_is_reported(apply):
    assert cost_of(nn.Sequential(nn.Linear(4, 4), Custom(apply)), torch.rand(1, 4)).uncounted == [
        "1 (Custom)"
    ]


def test_the_module_is_left_as_it_was():
    network = nn.Sequential(nn.Conv1d(2, 2, 1), nn.BatchNorm1d(2), nn.Dropout().eval(), snntorch.Leaky(0.5))
    before, sample = copy.deepcopy(network.state_dict()), torch.rand(1, 2, 5)
    cost_of(network, sample)
    measure_latency_ms(network, [lambda: network(sample)])
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert [layer.training for layer in network] == [True, True, False, True]
    assert not torch.nn.modules.module._global_forward_hooks


def test_latency_is_the_median_after_warming_up(monkeypatch):
    clock, durations = [0.0], iter([9, 0.001, 0.5, 0.002])
    monkeypatch.setattr(time, "perf_counter", lambda: sum(clock))
    assert measure_latency_ms(nn.Identity(), [lambda: clock.append(next(durations))] * 3) == pytest.approx(2)
