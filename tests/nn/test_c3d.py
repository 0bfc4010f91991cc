import pytest
import torch
import torch.nn.functional as F

from benchmarks.speed.plain import PlainC3D
from evbench.core.errors import UserError
from evbench.nn.c3d import C3D, ConvPool
from tests.nn.helpers import DEVICES, gradients, sparse


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "shape", [(1, 3, 33, 47), (3, 2, 34, 34), (12, 1, 65, 31), (51, 1, 9, 70), (200, 5, 5, 3), (2, 1, 1, 1)]
)
def test_outputs_and_gradients_equal_the_plain_network(shape, device):
    ours = C3D(7, shape)
    for block in ours.blocks:
        torch.nn.init.normal_(block.bias, std=0.05)
    plain = PlainC3D(ours, shape).to(device)
    clips = sparse(2, *shape).to(device)
    clips[1, shape[0] // 2 :] = 0
    logits, expected = ours.to(device)(clips), plain(clips)
    torch.testing.assert_close(logits, expected)
    torch.testing.assert_close(
        gradients(logits, ours.parameters()), gradients(expected, plain.parameters()), rtol=1e-4, atol=1e-5
    )


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("seed", range(25))
def test_a_block_is_exact_on_whole_numbers_with_their_many_ties(seed):
    torch.manual_seed(seed)
    batch, channels, *sizes = torch.randint(1, 11, (5,)).tolist()
    block = ConvPool(channels, int(torch.randint(1, 40, ())))
    for parameter in block.parameters():
        parameter.data = torch.randint_like(parameter, -2, 3)
    clips = (
        (3 * sparse(batch, channels, *sizes, density=0.3 ** (seed % 6))).round().requires_grad_(seed % 4 > 0)
    )
    inputs = [tensor for tensor in (clips, *block.parameters()) if tensor.requires_grad]
    out = block(clips)
    expected = F.max_pool3d(
        F.conv3d(clips, *block.parameters(), padding=1).relu(), [min(2, n) for n in sizes]
    )
    grad = torch.randint_like(expected, -3, 4)
    assert torch.equal(out, expected)
    torch.testing.assert_close(
        torch.autograd.grad(out, inputs, grad), torch.autograd.grad(expected, inputs, grad), rtol=0, atol=0
    )


@pytest.mark.usefixtures("three_threads")
def test_threads_give_the_same_gradients_every_time():
    network, clips = C3D(3, (8, 1, 32, 32)), sparse(7, 8, 1, 32, 32)
    first, second = (gradients(network(clips), network.parameters()) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_autocast_stays_close(device):
    network, clips = C3D(3, (8, 2, 32, 32)).to(device), sparse(2, 8, 2, 32, 32).to(device)
    with torch.autocast(device, torch.bfloat16):
        logits = network(clips)
    torch.testing.assert_close(logits.float(), network(clips), rtol=0.05, atol=0.03)
    assert all(grad.isfinite().all() and grad.any() for grad in gradients(logits, network.parameters()))


def test_features_feed_the_last_layer():
    network, clips = C3D(3, (4, 1, 16, 16), widths=(4, 6)), sparse(2, 4, 1, 16, 16)
    assert network.features(clips).shape == (2, 64)
    assert torch.equal(network.head(network.features(clips)), network(clips))


def test_it_learns_from_sparse_input_at_the_papers_rate():
    labels = torch.arange(16) % 2
    clips = sparse(16, 8, 1, 32, 32, density=0.03)
    clips[labels == 0, :4] = clips[labels == 1, 4:] = 0
    network = C3D(2, clips.shape[1:])
    optimizer = torch.optim.Adam(network.parameters(), 1e-4)
    for _ in range(30):
        optimizer.zero_grad()
        F.cross_entropy(network(clips[:12]), labels[:12]).backward()
        optimizer.step()
    assert torch.equal(network(clips[12:]).argmax(1), labels[12:])


def test_nan_is_not_hidden():
    clips = torch.zeros(1, 4, 1, 8, 8)
    clips[0, 2, 0, 5, 5] = torch.nan
    assert C3D(2, clips.shape[1:])(clips).isnan().all()


def test_bad_shapes_are_refused():
    with pytest.raises(UserError, match="widths"):
        C3D(2, (4, 1, 8, 8), widths=(8, 0))
    with pytest.raises(ValueError, match=r"Expected \(B, 1, T, H, W\)"):
        C3D(2, (4, 1, 8, 8))(torch.zeros(1, 4, 2, 8, 8))
