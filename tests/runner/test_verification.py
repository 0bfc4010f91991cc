"""Verification from end to end, on people who each fire their own pixels."""

import io
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

import evbench
from evbench.baselines.base import Problem
from evbench.baselines.model import Model
from evbench.core.errors import UserError
from evbench.core.spec import RunSpec
from evbench.data.batches import Batch
from tests.blobs import EXAMPLE, sets
from tests.nn.helpers import save_legacy

TINY = {"model.backbone": "test_resnet", "model.weights": "none", "representation.frames": 2}
STILL = {f"augment.{name}": 0 for name in ("flip", "shift", "scale", "rotate_deg")}


def write_people(root, people=8, seed=0, **columns):
    root.mkdir()
    rows = []
    for person in range(people):
        x, y = np.random.default_rng([seed, person]).integers(16, size=(2, 12))
        for take in range(3):
            which = np.random.default_rng([seed, person, take]).integers(12, size=400)
            events = np.zeros(400, [(name, np.int64) for name in "txyp"])
            events["t"], events["x"], events["y"], events["p"] = (
                np.arange(400) * 100,
                x[which],
                y[which],
                which % 2,
            )
            np.save(root / f"{person}-{take}.npy", events)
            rows.append(
                {"path": f"{person}-{take}.npy", "label": f"take{take}", "subject": f"p{person}", **columns}
            )
    pd.DataFrame(rows).to_csv(root / "manifest.csv", index=False)
    (root / "dataset.yaml").write_text(f"name: people-{seed}\nkind: synthetic\n")
    return root


def run(root, settings=TINY, **more):
    given = {"task": "verification", "dataset": "manifest", "folds": 2, "epochs": 0} | settings | more
    return evbench.run(root=root, out=root.parent / "runs", **given)


def pairs_of(result):
    return pd.read_csv(result.folder / "predictions.csv")


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("verification") / "people")


@pytest.fixture(scope="module")
def tuned(people):
    return run(people, TINY | STILL, epochs=3)


@pytest.fixture(scope="module")
def frozen(people):
    return run(people, seed=1)


def test_a_run_scores_the_protocols_pairs_among_unseen_people(tuned, frozen):
    pairs = pairs_of(tuned)
    assert (tuned.spec.model, tuned.spec.representation, tuned.n_test) == ("embedding", "reconstruction", 48)
    assert pairs["id"].tolist() == pairs_of(frozen)["id"].tolist()
    assert (pairs.melt("fold", ["subject_a", "subject_b"]).groupby("value")["fold"].nunique() == 1).all()
    assert tuned.metrics["auc"].value == pytest.approx(roc_auc_score(pairs["same"], pairs["score"]))
    assert frozen.metrics["auc"].low > 0.5
    for training in tuned.training:
        assert training.validation == max(epoch["val_auc"] for epoch in training.history)
        assert training.history[-1]["train_loss"] < training.history[0]["train_loss"]
    thresholds = json.loads((tuned.folder / "thresholds.json").read_text())
    assert (pairs["accepted"] == (pairs["score"] >= pairs["fold"].astype(str).map(thresholds))).all()
    assert (tuned.folder / "roc.png").stat().st_size


def test_a_threshold_does_not_depend_on_its_folds_test_people(frozen, people, tmp_path):
    changed = shutil.copytree(people, tmp_path / "people")
    for person in set(pairs_of(frozen).query("fold == 0")["subject_a"]):
        events = np.load(file := changed / f"{person[1:]}-0.npy")
        events["p"] ^= 1
        np.save(file, events)
    before, after = (
        json.loads((r.folder / "thresholds.json").read_text()) for r in (frozen, run(changed, seed=1))
    )
    assert before["0"] == after["0"]
    assert before["1"] != after["1"]


def test_predict_says_whether_it_is_the_same_person(frozen, people, cli):
    files = [people / name for name in ("0-0.npy", "0-1.npy", "1-0.npy")]
    assert [pair["same"] for pair in cli("predict", frozen.folder, *files, "--json").json] == [True, False]
    assert "the same person (similarity 1.000" in cli("predict", frozen.folder, files[0], files[0]).out
    assert "two files" in cli("predict", frozen.folder, files[0]).error


def test_boards_and_compare_take_pairs(tuned, frozen, cli, tmp_path):
    assert cli("compare", tuned.folder, frozen.folder, "--json").json["units"] == 8
    assert cli("leaderboard", tuned.folder.parent, "--out", "boards").code == 0
    assert cli("leaderboard", tuned.folder.parent, "--out", "boards", "--check").code == 0
    (page,) = (tmp_path / "boards").glob("*.html")
    for text in ("48 test pairs of 8 subjects", "reconstruction (integrator)", "TAR at FAR 0.1", '"roc":[['):
        assert text in page.read_text("utf-8")


def test_another_framework_gets_the_same_pairs_and_board(tuned, people, cli, tmp_path):
    flags = "--task", "verification", "--dataset", "manifest", "--root", people, *sets(folds=2)
    exported = pd.read_csv(io.StringIO(cli("splits", *flags).out))
    tested = exported[exported["split"] == "test"]
    assert all(map(os.path.isfile, [*tested["path_a"], *tested["path_b"]]))
    for fold, rows in exported.groupby("fold"):
        assert {*rows["subject"].dropna()}.isdisjoint([*rows["subject_a"], *rows["subject_b"]]), fold
    tested[["id"]].assign(score=tested["same"], same=0).to_csv(tmp_path / "mine.csv", index=False)
    result = cli("score", "mine.csv", *flags, "--json").json
    assert result["metrics"]["auc"]["value"] == 1
    assert result["data"]["test_fingerprint"] == tuned.data.test_fingerprint


def test_one_session_stops_the_run_unless_it_is_asked_for(tmp_path):
    root = write_people(tmp_path / "people", people=4, session="monday")
    with pytest.raises(UserError, match="--protocol same-session"):
        run(root, epochs=1)
    assert not list(tmp_path.rglob("*.ckpt"))
    caveats = " ".join(run(root, protocol="same-session").data.caveats)
    assert "may share a session" in caveats
    assert "thresholds come from the training people" in caveats


def test_any_model_with_features_verifies_people_of_another_dataset(people, tmp_path):
    others = write_people(tmp_path / "others", seed=1)
    settings = {"model": EXAMPLE, "representation": "counts", "test_dataset": "manifest"}
    result = evbench.run(
        task="verification",
        dataset="manifest",
        root=people,
        test_root=others,
        out=tmp_path,
        folds=2,
        epochs=1,
        **settings,
    )
    assert (result.data.name, result.data.trained_on, result.n_test) == ("people-1", "people-0", 48)
    assert "val_auc" in result.training[0].history[0]


def test_facenet_loads_a_file_of_the_published_shape(tmp_path):
    published = pytest.importorskip("facenet_pytorch").InceptionResnetV1().eval()
    torch.manual_seed(0)
    faces = torch.randint(256, (4, 1, 160, 160)).float()
    standardised = (faces.expand(-1, 3, -1, -1) - 127.5) / 128
    save_legacy(published.state_dict() | {"logits.bias": torch.zeros(8631)}, tmp_path / "vggface2.pt")

    options = {"backbone": "facenet", "weights": str(tmp_path / "vggface2.pt")}
    spec = RunSpec(task="verification", dataset="ytf", model="embedding", protocol="official")
    problem = Problem(("ann", "bob"), {"clip": (2, 1, 160, 160)}, (1, 1))
    model = Model.find("embedding").with_options(options).build(problem, spec).eval()
    with torch.no_grad():
        found = model.features(Batch({"clip": faces.view(2, 2, 1, 160, 160) / 255}, {}, torch.zeros(2)))
        expected = torch.nn.functional.normalize(published(standardised).view(2, 2, -1).mean(1))
    torch.testing.assert_close(found, expected)
    assert (found[0] - found[1]).abs().max() > 1e-4
