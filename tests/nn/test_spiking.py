import pytest
import torch
import torch.nn.functional as F

from benchmarks.speed.plain import SnnTorchNet, round_weights
from evbench.core.errors import UserError
from evbench.nn.spiking import SpikingNet
from tests.nn.helpers import DEVICES, gradients, sparse


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(12, 2, 34, 34), (5, 1, 37, 70)])
def test_rates_and_gradients_equal_snntorchs_loop(shape, device):
    ours, planes = SpikingNet(10, shape).to(device), (3 * sparse(2, *shape, density=0.3)).round().to(device)
    round_weights(ours)
    loop = SnnTorchNet(ours).to(device)
    rates, expected = ours(planes), loop(planes)
    assert rates.any()
    torch.testing.assert_close(rates, expected)
    torch.testing.assert_close(
        gradients(rates, ours.parameters()), gradients(expected, loop.parameters()), rtol=1e-3, atol=1e-5
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(1, 3, 34, 34), (4, 2, 260, 346)])
def test_every_weight_gets_a_gradient_under_autocast(shape, device):
    network, planes = SpikingNet(3, shape).to(device), 4 * sparse(1, *shape, density=0.9).to(device)
    with torch.autocast(device, torch.bfloat16):
        rates = network(planes)
    assert all(grad.isfinite().all() and grad.any() for grad in gradients(rates, network.parameters()))
    assert network.features(planes).shape == (1, 128)
    assert sum(parameter.numel() for parameter in network.parameters()) < 500_000


def test_it_learns_which_way_a_pattern_moves():
    labels = torch.arange(24) % 2
    still = 2 * sparse(24, 1, 16, 16, density=0.6)
    planes = torch.stack([still * (torch.arange(16) // 2 == step) for step in range(8)], 1)
    planes[labels == 1] = planes[labels == 1].flip(1)
    network = SpikingNet(2, planes.shape[1:])
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(40):
        optimizer.zero_grad()
        F.mse_loss(network(planes[:16]), F.one_hot(labels[:16]).float()).backward()
        optimizer.step()
    assert torch.equal(network(planes[16:]).argmax(1), labels[16:])


def test_empty_widths_are_refused():
    with pytest.raises(UserError, match="widths"):
        SpikingNet(2, (4, 1, 8, 8), widths=())


def test_sparse_input_reaches_the_hidden_layer_of_the_deepest_network():
    planes = (sparse(1, 12, 2, 260, 346, density=0.02) > 0).float().log1p()
    assert 0.01 < SpikingNet(3, planes.shape[1:]).features(planes).mean() < 0.5


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("seed", range(20))
def test_the_cpu_kernels_equal_snntorch_at_any_size(seed):
    torch.manual_seed(seed)
    batch, *shape = torch.randint(1, 4 + seed // 2, (5,)).tolist()
    ours = SpikingNet(3, shape, beta=0.7, widths=torch.randint(1, 3 + 2 * seed, (2,)).tolist(), hidden=5)
    round_weights(ours)
    loop = SnnTorchNet(ours)
    planes = (torch.randn(batch, *shape) * (1 + seed % 3)).round().requires_grad_()
    rates, expected = ours(planes), loop(planes)
    torch.testing.assert_close(rates, expected)
    grads = gradients(rates, [planes, *ours.parameters()])
    for mine, theirs in zip(grads, gradients(expected, [planes, *loop.parameters()]), strict=True):
        assert (mine - theirs).norm() <= 1e-5 * theirs.norm()
