"""`timm:<name>`, and what is done with a trained image model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import evbench
from evbench.baselines.base import Problem
from evbench.baselines.cards.images import TimmOptions
from evbench.baselines.fine_tuning import FineTuning
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.events.video import write_video
from evbench.nn.backbones import make_backbone
from evbench.nn.frame_classifier import FrameClassifier
from evbench.runner.checkpoint import load_checkpoints
from tests.blobs import predictions, sets, write_blobs
from tests.stills import BACKBONE, save_weights, stripes, write_stills

MODEL = f"timm:{BACKBONE}"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run on stills whose weights file is gone, as when a run folder is passed on."""
    top = tmp_path_factory.mktemp("timm")
    write_stills(top / "stills")
    save_weights(top / "start.pth")
    settings = {"model.weights": str(top / "start.pth"), "model.start_scale": 0.75, "augment.flip": True}
    settings |= {"epochs": 10, "lr": 1e-2, "batch_size": 8}
    data = {"root": top / "stills", "out": top / "runs", "devices": "cpu"}
    result = evbench.run("fer", "manifest", model=MODEL, **data, **settings)
    (top / "start.pth").unlink()
    return result, top / "stills"


def restored(result):
    (checkpoint,) = load_checkpoints(result.folder)
    return checkpoint.restore(checkpoint.model(result.folder))


def as_batch(clips):
    return Batch({"clip": clips}, {}, torch.zeros(len(clips), dtype=torch.long))


def test_it_learns_stills_and_names_its_pretraining(trained):
    result, _ = trained
    assert result.metrics["accuracy"].value == 1
    assert result.pretraining == "own weights (start.pth)"
    assert result.spec.model_options["weights"] == "start.pth"


def test_a_model_trained_with_flips_scores_mirror_images_alike(trained):
    model, clips = restored(trained[0]), torch.rand(2, 1, 3, 32, 32)
    torch.testing.assert_close(model(as_batch(clips)), model(as_batch(clips.flip(-1))))
    assert not torch.allclose(model.network(clips), model.network(clips.flip(-1)))


def test_training_images_grow_to_their_full_size(trained, monkeypatch):
    model, sides = restored(trained[0]).train(), []
    model.network.register_forward_pre_hook(lambda _, inputs: sides.append(inputs[0].shape[-1]))
    for epoch in (0, 4, 9):
        monkeypatch.setattr(type(model), "current_epoch", epoch)
        model.training_step(as_batch(torch.rand(2, 1, 3, 128, 128)), 0)
    assert sides == [96, 112, 128]


def test_a_model_of_stills_is_applied_to_each_frame_of_a_video(trained, cli):
    result, root = trained
    rng, clips = np.random.default_rng(1), {}
    for name, shown in {"a": "aaad", "b": "ddda", "c": "addd"}.items():
        clips[name] = np.stack([stripes({"a": "across", "d": "down"}[each], rng) for each in shown])
        write_video(Path(f"{name}.mkv"), clips[name][..., None], 30)
    rows = {"id": list("abc"), "path": ["a.mkv", "b.mkv", "c.mkv"], "label": ["ACROSS", "Down", "Aslant"]}
    pd.DataFrame(rows).to_csv("manifest.csv", index=False)
    start = ("--dataset", "manifest", "--root", root, "--model", MODEL, "--init", result.folder)
    options = sets(epochs=0, augment__flip=True)
    tested = cli("run", *start, *options, "--test-dataset", "manifest", "--test-root", ".", "--json").json

    table, model = predictions(tested), restored(result)
    assert table["prediction"].tolist() == ["ACROSS", "Down", "Down"]
    for frames, score in zip(clips.values(), table["score_Down"], strict=True):
        stills = torch.tensor(frames / 255).float()[:, None, None].expand(-1, 1, 3, -1, -1)
        assert score == pytest.approx(model(as_batch(stills)).softmax(1)[:, 1].mean().item(), abs=1e-4)
    assert "Single frames: down 58%, across 42%." in json.dumps(tested["data"])


def test_resolution_falls_to_chance_once_the_stripes_are_gone(trained, cli):
    result, root = trained
    study = cli("resolution", result.folder, "--root", root, "--json").json
    accuracy = {side: metrics["accuracy"]["value"] for side, metrics in study["sides_px"].items()}
    assert list(accuracy) == ["8", "12", "16", "24", "32"]
    assert accuracy["8"] <= 0.625
    assert study["sides_px"]["32"]["accuracy"] == result.metrics["accuracy"].model_dump()
    assert study == json.loads((result.folder / "resolution.json").read_text())
    assert study["format_version"] == 1
    assert (result.folder / "resolution.png").read_bytes().startswith(b"\x89PNG")
    table = cli("resolution", result.folder, "--root", root, "--sizes", "32, 8").out
    assert table.index("8 px") < table.index("32 px")


@pytest.mark.parametrize(
    ("sizes", "words"), [("8,x", "whole numbers"), ("0", "whole numbers"), ("8,33", "have 32 px")]
)
def test_resolution_refuses_sizes_that_make_no_sense(trained, cli, sizes, words):
    assert words in cli("resolution", trained[0].folder, "--sizes", sizes).error


def test_it_learns_clips_of_events_which_have_no_resolution_to_lose(cli):
    write_blobs(Path("blobs"))
    settings = sets(model__weights="none", epochs=8, lr=1e-2, batch_size=4, representation__frames=2)
    data = ("--dataset", "manifest", "--root", "blobs", "--representation", "counts", "--devices", "cpu")
    result = cli("run", *data, "--model", MODEL, *settings, "--json").json
    assert (result["metrics"]["accuracy"]["value"], result["pretraining"]) == (1, None)
    assert "no pictures to shrink" in cli("resolution", result["folder"]).error


def test_the_temporal_head_starts_as_a_mean_and_can_tell_the_order_of_frames():
    torch.manual_seed(0)
    network, clips = (
        FrameClassifier(make_backbone(BACKBONE, 3, "none"), 2, 4).eval(),
        torch.rand(1, 4, 3, 32, 32),
    )
    torch.testing.assert_close(network.features(clips)[0], network.backbone(clips[0]).mean(0))
    torch.nn.init.normal_(network.temporal[-1].weight)
    assert not torch.allclose(network(clips), network(clips.flip(1)), atol=1e-4)


def what_the_network_sees(length, **options):
    """A model whose network records its inputs, and clips in which every pixel holds its frame's number."""
    spec = RunSpec(task="fer", dataset="folder", model=MODEL, protocol="official", epochs=1)
    problem = Problem(("a", "b"), {"clip": (length, 1, 32, 48)}, (1, 1))
    model, seen = FineTuning(problem, spec, TimmOptions(weights="none", **options)), []
    model.network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    return model, seen, torch.arange(float(length)).view(1, -1, 1, 1, 1).expand(40, -1, 1, 32, 48)


def test_training_draws_a_frame_from_each_part_of_a_clip():
    torch.manual_seed(0)
    model, seen, clips = what_the_network_sees(6, frames=2, size=16)
    model.train().training_step(as_batch(clips), 0)
    assert seen[0].shape == (40, 2, 1, 16, 24)
    assert [set(part.round().tolist()) for part in seen[0][:, :, 0, 0, 0].T] == [{0, 1, 2}, {3, 4, 5}]


@pytest.mark.parametrize(
    ("length", "views"), [(6, [[0, 3], [1, 4], [2, 5]]), (3, [[0, 1], [0, 2]]), (1, [[0]])]
)
def test_scoring_averages_views_that_hold_every_frame(length, views):
    model, seen, clips = what_the_network_sees(length, frames=2)
    logits = model.eval()(as_batch(clips[:1]))
    assert [view[0, :, 0, 0, 0].tolist() for view in seen] == views
    torch.testing.assert_close(logits, sum(model.network(clips[:1, view]) for view in views) / len(views))


def test_levelled_frames_score_alike_however_strong_the_motion():
    model = what_the_network_sees(2, level=True)[0].eval()
    clips, strengths = torch.randn(3, 2, 1, 32, 48), torch.tensor([0.2, 30]).view(2, 1, 1, 1)
    torch.testing.assert_close(model(as_batch(clips * strengths)), model(as_batch(clips)), rtol=0, atol=1e-3)
    assert model(as_batch(clips * 0)).isfinite().all()


def test_stacked_frames_become_channels_in_their_order():
    model, seen, clips = what_the_network_sees(6, frames=2, stack=3)
    model.eval()(as_batch(clips[:1]))
    assert [view[0, :, :, 0, 0].tolist() for view in seen] == [[[0, 1, 2], [2, 3, 4]], [[1, 2, 3], [3, 4, 5]]]
    with pytest.raises(evbench.UserError, match="the clips have 2"):
        what_the_network_sees(2, stack=3)


def test_mixup_blends_clips_and_classes_by_the_same_shares():
    torch.manual_seed(0)
    model, seen, clips = what_the_network_sees(1, mixup=0.8, label_smoothing=0, dropout=0)
    classes = torch.arange(len(clips)) % 2
    loss = model.eval().training_step(Batch({"clip": clips + classes.view(-1, 1, 1, 1, 1)}, {}, classes), 0)
    shares, logs = seen[0][:, 0, 0, 0, 0], model.network(seen[0]).log_softmax(1)
    assert 10 < ((shares > 0) & (shares < 1)).sum() < 30
    torch.testing.assert_close(loss, -((1 - shares) * logs[:, 0] + shares * logs[:, 1]).mean())


def test_weights_are_not_scored_under_options_that_they_never_met(trained, cli):
    result, root = trained
    start = ("--dataset", "manifest", "--root", root, "--model", MODEL, "--init", result.folder)
    assert "expect model.level=null" in cli("run", *start, *sets(epochs=0, model__level=True)).error
