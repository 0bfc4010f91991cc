import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Trainer
from torch.nn import functional

from evbench import datasets
from evbench.baselines import mafer
from evbench.baselines.base import Problem
from evbench.baselines.model import Model
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from evbench.data.transforms import shrunk
from evbench.runner.callbacks import Selection
from evbench.runner.job import Job
from evbench.runner.planning import make_plan
from tests.blobs import predictions, sets
from tests.stills import BACKBONE, SIDE, save_weights, write_stills

TINY = {"backbone": BACKBONE, "size": SIDE, "weights": "none"}
QUICK = sets(model__backbone=BACKBONE, model__size=SIDE, representation__size=SIDE, epochs=1, batch_size=8)


def build(name="mafer-stage", counts=(6, 2), batch_size=8, **options):
    torch.manual_seed(0)
    spec = RunSpec(task="fer", dataset="manifest", model=name, protocol="official", batch_size=batch_size)
    problem = Problem(("a", "b"), {"clip": (1, 1, SIDE, SIDE)}, counts)
    return Model.find(name).with_options(TINY | options).build(problem, spec)


def batch(count=8):
    return Batch({"clip": torch.rand(count, 1, 1, SIDE, SIDE)}, {}, torch.arange(count) % 2)


def fit(model, training, validation=(), epochs=1):
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    selection = Selection(model)
    trainer = Trainer(
        accelerator="cpu", max_epochs=epochs, num_sanity_val_steps=0, callbacks=[selection], **quiet
    )
    trainer.fit(model, Batches(training), Batches(validation))
    return trainer


class Batches:
    """Lightning would take a list for a list of loaders."""

    def __init__(self, batches):
        self.batches = batches

    def __len__(self):
        return len(self.batches)

    def __iter__(self):
        return iter(self.batches)


pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def test_the_class_weights_of_table_1_come_out_of_fer2013(real_data):
    table = datasets.load(datasets.make("fer2013", {}), real_data / "fer2013").table
    counts = Counter(table["label"][table["split"] == "train"])
    order = ("neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise")
    weights = mafer.class_weights(tuple(counts[name] for name in order))
    assert weights.tolist() == pytest.approx([0.827, 0.861, 0.985, 0.857, 0.749, 0.832, 0.890], abs=5e-4)


def test_the_loss_is_cross_entropy_with_those_weights():
    logits, target = torch.randn(5, 2), torch.tensor([0, 1, 1, 0, 0])
    expected = functional.cross_entropy(logits, target, torch.tensor([0.25, 0.75]))
    torch.testing.assert_close(build("mafer-base").loss(logits, target), expected)


def test_a_batch_in_chunks_gives_the_gradient_of_the_whole_batch():
    whole = batch()
    twice = Batch({"clip": whole[0].repeat(2, 1, 1, 1, 1)}, {}, whole.target.repeat(2))
    models = [build("mafer-base", chunk=8) for _ in range(2)]
    steps = [fit(model, [each]).global_step for model, each in zip(models, (whole, twice), strict=True)]
    assert steps == [1, 1]
    torch.testing.assert_close(*(model.network.head[1].weight.grad for model in models))


def test_both_rates_fall_tenfold_after_ten_flat_validations():
    model = build("mafer-base")
    same = Batch({"clip": torch.zeros(2, 1, 1, SIDE, SIDE)}, {}, torch.tensor([0, 1]))  # always half right
    rates = []
    model.on_train_epoch_start = lambda: rates.append([g["lr"] for g in model.optimizers().param_groups])
    fit(model, [same], [same], epochs=13)
    np.testing.assert_allclose(rates, [[1e-3, 1e-5]] * 12 + [[1e-4, 1e-6]])


def test_a_stage_on_expressions_validates_within_an_epoch():
    model, steps = build(counts=(8, 4), batch_size=2, validate_every=2), []
    model.on_validation_start = lambda: steps.append(model.global_step)
    trainer = fit(model, [batch(2)] * 6, [batch(2)])
    assert steps == [2, 4, 6]
    assert [group["lr"] for group in trainer.optimizers[0].param_groups] == pytest.approx([1e-3, 1e-4])


@pytest.mark.parametrize(
    ("step", "shrink", "chance"), [(0, True, 0.1), (137, True, 0.2), (5000, True, 1), (5000, False, 0)]
)
def test_the_curriculum_follows_the_global_step(monkeypatch, step, shrink, chance):
    model, clips, fed = build(batch_size=256, shrink=shrink, sides=(8, 16, 64)), batch(1200)[0], []
    monkeypatch.setattr(type(model), "global_step", step)
    model.network.features = lambda seen: (
        fed.append(seen) or torch.zeros(1200, model.network.backbone.num_features)
    )
    model.chunk_loss(clips, torch.zeros(1200, dtype=torch.long))
    shares = [(fed[0] == shrunk(clips, side)).flatten(1).all(1).float().mean() for side in (8, 16, SIDE)]
    assert shares == pytest.approx(
        [chance / 3, chance / 3, 1 - 2 * chance / 3], rel=0.3 if chance < 1 else 0.1
    )
    assert sum(shares) == pytest.approx(1)


def test_the_teacher_stays_as_it_started_and_sees_whole_images():
    model, start, sample = build(kind="identity", sides=(8,)), build(kind="identity").network.eval(), batch(2)
    trainer = fit(model, [batch(), batch()], [sample])
    assert isinstance(trainer.optimizers[0], torch.optim.SGD)
    assert model.state_dict().keys() == build("mafer-base").state_dict().keys()
    clips, target = sample
    student = model.eval().network.features(torch.cat([shrunk(clips[:1], 8), clips[1:]]))
    distance = (student - start.features(clips)).square().mean()
    expected = functional.cross_entropy(model.network.head(student), target) + 0.1 * distance
    assert 0.1 * distance > 1e-4
    assert model.validated["val_loss"] == pytest.approx(expected.item(), abs=1e-5)


def test_the_defaults_are_the_papers(tmp_path):
    write_stills(tmp_path / "stills", each=1)

    def recipes(model, *stages):
        settings = {"dataset": "manifest", "model": model} | {
            f"model.{each}_dataset": "same" for each in stages
        }
        plan = make_plan(Job(settings=settings, root=tmp_path / "stills"))
        while plan:
            spec, options, plan = plan.spec, plan.model.options, plan.stage
            assert (options.backbone, options.size, spec.batch_size) == ("seresnet50", 224, 256)
            yield getattr(options, "kind", "fine-tuning"), spec.lr, spec.weight_decay

    tuning, identity, expression = (
        ("fine-tuning", 1e-2, 5e-4),
        ("identity", 1e-3, 5e-4),
        ("expression", 1e-2, 1e-4),
    )
    assert list(recipes("mafer-base")) == [("fine-tuning", 1e-3, 5e-4)]
    assert list(recipes("mafer-cr", "stage")) == [tuning, identity]
    assert list(recipes("mafer-cr-simplified", "stage")) == [tuning, expression]
    assert list(recipes("mafer-cr-affwild2", "stage", "first_stage")) == [tuning, expression, identity]


def test_a_stage_is_trained_once_and_results_name_all_pretraining(cli):
    data = write_stills(Path("faces"), each=2)
    write_stills(Path("people"), ("ann", "bo", "cy"), each=1, seed=1)
    save_weights("start.pth")
    run = (
        "run",
        *data,
        *QUICK,
        *sets(model__weights="start.pth", model__stage_epochs=1),
        "--json",
        "--model",
    )
    cr = cli(*run, "mafer-cr", *sets(model__stage_dataset="manifest", model__stage_root="people")).json
    (stage,) = Path("runs").glob("people*/fold-0.ckpt")
    written = stage.stat().st_mtime_ns
    first = sets(
        model__first_stage_dataset="manifest", model__first_stage_root="people", model__first_stage_epochs=1
    )
    both = cli(*run, "mafer-cr-affwild2", *first, *sets(model__stage_dataset="same")).json

    assert [file.stat().st_mtime_ns for file in Path("runs").glob("people*/fold-0.ckpt")] == [written]
    assert cr["pretraining"] == "own weights (start.pth), then people"
    assert both["pretraining"] == "own weights (start.pth), then people, then faces"
    assert not any("root" in key for key in both["spec"]["model_options"])


def test_a_stage_whose_data_is_absent_says_how_to_name_it(cli):
    message = cli("run", *write_stills(Path("faces"), each=1), "--model", "mafer-cr").error
    assert "vggface2" in message.lower()
    assert "model.stage_root" in message


def test_an_interrupted_stage_resumes_to_the_same_predictions(cli, monkeypatch):
    options = sets(
        model__weights="none", model__kind="identity", model__curriculum_images=8, epochs=3, lr=0.1
    )
    run = ("run", *write_stills(Path("faces"), each=2), "--model", "mafer-stage", *QUICK, *options, "--json")

    def stop(self):
        if self.current_epoch == 2:
            raise OSError("The power failed")

    with monkeypatch.context() as patch:
        patch.setattr(mafer.MaferStage, "on_train_epoch_start", stop)
        assert "The power failed" in cli(*run).error
    resumed, calm = cli(*run), cli(*run, "--out", "calm").json
    assert "resuming" in resumed.err
    assert json.dumps(resumed.json["training"]) == json.dumps(calm["training"])
    assert predictions(resumed.json).equals(predictions(calm))
