import math

import pytest
import snntorch
import snntorch.surrogate
import torch

from evbench.core.errors import UserError
from evbench.nn.lif import LIF, NEURONS, SURROGATES
from tests.nn.helpers import DEVICES, gradients


def assert_equals_loop(ours, neuron, current):
    expected = torch.stack([neuron(step)[0] for step in current.unbind(1)], 1)
    spikes = ours(current)
    assert 0 < spikes.mean() < 1
    assert torch.equal(spikes, expected)
    torch.testing.assert_close(
        gradients(spikes, [current]), gradients(expected, [current]), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("surrogate", SURROGATES)
def test_leaky_equals_snntorch(surrogate, device):
    current = (torch.rand(3, 12, 5, 7, device=device) * 1.5 - 0.3).requires_grad_()
    options = {"slope": 5} if surrogate == "sigmoid" else {}
    neuron = snntorch.Leaky(0.8, spike_grad=getattr(snntorch.surrogate, surrogate)(**options)).to(device)
    assert_equals_loop(LIF(0.8, surrogate=surrogate), neuron, current)


def test_a_spike_needs_more_than_the_threshold_and_resets_a_step_later():
    # Membrane: 1, 1.5, 0.75 + 0.5 - 1, 0.125 + 3, 1.5625 - 1.
    assert LIF(0.5)(torch.tensor([[1, 1, 0.5, 3, 0]])).tolist() == [[0, 1, 0, 1, 0]]


@pytest.mark.parametrize(
    ("name", "neuron"),
    [
        ("synaptic", lambda: snntorch.Synaptic(alpha=0.4, beta=0.8)),
        ("alpha", lambda: snntorch.Alpha(alpha=0.8, beta=0.4)),
        ("lapicque", lambda: snntorch.Lapicque(beta=0.8, R=1 / math.log(1 / 0.8))),
    ],
)
def test_other_neurons_are_snntorchs(name, neuron):
    assert_equals_loop(LIF(0.8, name), neuron(), torch.randn(2, 9, 11, requires_grad=True))


@pytest.mark.parametrize("neuron", NEURONS)
def test_no_state_outlives_a_call(neuron):
    layer, current = LIF(neuron=neuron), torch.rand(2, 6, 50)
    listed, untouched = len(snntorch.SpikingNeuron.instances), current.clone()
    assert torch.equal(layer(current), layer(current))
    assert torch.equal(layer(current)[1:], layer(current[1:]))
    assert torch.equal(current, untouched)
    assert len(snntorch.SpikingNeuron.instances) == listed


@pytest.mark.parametrize("surrogate", SURROGATES)
def test_gradients_stay_finite_far_from_the_threshold(surrogate):
    current = torch.tensor([[[-100.0, -5, 5, 100]] * 3], requires_grad=True)
    assert gradients(LIF(surrogate=surrogate)(current), [current])[0].isfinite().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neuron": "leeky"}, "Did you mean 'leaky'"),
        ({"surrogate": "x"}, "fast_sigmoid"),
        ({"beta": 1.5}, "beta=1.5"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        LIF(**options)
