"""The three models' losses, fusion and masking, against sums worked by hand."""

from typing import get_args

import numpy as np
import pytest
import torch

from evbench.baselines.base import MAIN, Problem
from evbench.baselines.cards.gestures import SpikingOptions
from evbench.baselines.dual_flow import Branches
from evbench.baselines.model import Model
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.nn.lif import NEURONS, SURROGATES

PROBLEM = Problem(("a", "b", "c"), {"clip": (4, 2, 8, 8), "frames": (5, 6)}, (1, 2, 6))
RATES = torch.tensor([[1.0, 0.0, 0.0], [0.25, 0.5, 0.0]])
LOGITS = torch.tensor([[0.0, 1.5, 0.0], [0.0, 0.0, 2.0]])
TARGET = torch.tensor([0, 2])


def build(name, **options):
    torch.manual_seed(0)
    spec = RunSpec(task="gesture", dataset="sged", model=name, protocol="official")
    return Model.find(name).with_options(options).build(PROBLEM, spec).eval()


def batch_of(clips):
    frames = torch.nn.utils.rnn.pad_sequence(clips, batch_first=True)
    inputs = {"clip": torch.ones(len(clips), 4, 2, 8, 8), "frames": frames}
    return Batch(inputs, {"frames": torch.tensor(list(map(len, clips)))}, torch.zeros(len(clips)).long())


def test_the_losses_are_the_papers():
    mse = (0.25**2 + 0.5**2 + 1) / 6
    surprises = np.log(2 + np.exp(1.5)), np.log(2 + np.exp(2)) - 2
    weighted = np.average(surprises, weights=[1 / 1, 1 / 6])
    assert build("snn").loss(RATES, TARGET).item() == pytest.approx(mse)
    assert build("frame-lstm").loss(LOGITS, TARGET).item() == pytest.approx(weighted)
    both = build("dual-flow", mse_weight=3).loss(Branches(RATES, LOGITS), TARGET)
    assert both.item() == pytest.approx(weighted + 3 * mse)


def test_logits_outvote_a_sure_spiking_branch_in_the_sum_but_not_as_probabilities():
    summed = build("dual-flow").scores(Branches(RATES, LOGITS))
    averaged = build("dual-flow", fusion="probabilities").scores(Branches(RATES, LOGITS))
    np.testing.assert_allclose(summed[MAIN][0], np.exp([1, 1.5, 0]) / np.exp([1, 1.5, 0]).sum(), 1e-6)
    frames = np.exp([0, 1.5, 0]) / np.exp([0, 1.5, 0]).sum()
    np.testing.assert_allclose(averaged[MAIN][0], (frames + np.array([1, 0, 0])) / 2, 1e-6)
    assert (summed[MAIN][0].argmax(), averaged[MAIN][0].argmax()) == (1, 0)
    assert summed["events"].argmax(1).tolist() == [0, 1]
    assert summed["frames"].argmax(1).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["frame-lstm", "dual-flow"])
def test_padding_reaches_neither_statistics_nor_scores(name):
    model = build(name)
    clips = [5 + torch.randn(length, 6) for length in (1, 5, 3)]
    model.calibrate([batch_of(clips[:2]), batch_of(clips[2:])])
    variance = torch.cat(clips).var(0, correction=0)
    torch.testing.assert_close(model.mean, torch.cat(clips).mean(0))
    torch.testing.assert_close(model.spread, (variance + variance.mean() / 10).sqrt())
    alone = torch.cat([model.scores(model(batch_of([clip])))[MAIN] for clip in clips])
    torch.testing.assert_close(model.scores(model(batch_of(clips)))[MAIN], alone)
    assert len(alone.unique(dim=0)) == 3


def test_every_neuron_and_surrogate_can_be_chosen():
    fields = SpikingOptions.model_fields
    assert get_args(fields["neuron"].annotation) == tuple(NEURONS)
    assert get_args(fields["surrogate"].annotation) == tuple(SURROGATES)
    options = {"neuron": "synaptic", "surrogate": "fast_sigmoid", "beta": 0.5}
    for lif in (build("snn", **options).network.lif, build("dual-flow", **options).spiking.lif):
        assert {name: getattr(lif, name) for name in options} == options


def test_weights_trained_on_another_extractor_are_refused():
    weights = build("frame-lstm", backbone="released").state_dict()
    with pytest.raises(UserError, match="trained on other frame features"):
        build("frame-lstm").load_state_dict(weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"weights": "absent.pt"}, "no such file"), ({"backbone": "released", "weights": __file__}, "take no")],
)
def test_impossible_weights_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        build("frame-lstm", **options)
