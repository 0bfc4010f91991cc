import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from evbench.datasets.folder import Folder
from evbench.runner import assemble
from tests.datasets.pictures import write_shades

MODEL = """
import torch

class Pixels(torch.nn.Module):
    def __init__(self, num_classes, input_shape, answer=0):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.eye(num_classes)[answer])

    def features(self, clips):
        return clips.flatten(1)

    def forward(self, clips):
        return self.logits * (clips.flatten(1).mean(1, keepdim=True) - 0.43).sign()
"""


@pytest.fixture
def run(cli, tmp_path):
    write_shades(tmp_path / "shades")
    (tmp_path / "pixels.py").write_text(MODEL)

    def call(*more, model="pixels.py:Pixels"):
        settings = ("--set", "epochs=0", "--set", "folds=2", "--set", r"subject_pattern=(p\d+_)")
        return cli(
            "run", "--dataset", "folder", "--root", "shades", "--model", model, *settings, *more, "--json"
        )

    return call


def queries_of(result):
    return pd.read_csv(Path(result["folder"], "predictions.csv"))


def test_retrieval_takes_the_class_runs_weights_and_ranks_like_a_naive_search(run, monkeypatch):
    classified = run().json
    monkeypatch.delattr(assemble, "train_fold")
    result = run("--task", "retrieval").json
    assert result["training_id"] == classified["training_id"]

    samples, queries = queries_of(classified), queries_of(result)
    pixels = {name: np.asarray(Image.open(f"shades/{name}"), float).ravel() for name in samples["id"]}
    precisions = []
    for query in queries.itertuples():
        gallery = samples[(samples["fold"] == query.fold) & ~samples["id"].isin(queries["id"])]
        closeness = [-math.dist(pixels[query.id], pixels[name]) for name in gallery["id"]]
        precisions.append(average_precision_score(gallery["label"] == query.label, closeness))
    assert result["metrics"]["map"]["value"] == pytest.approx(np.mean(precisions), abs=1e-4)
    assert (result["n_test"], result["data"]["subjects"]) == (48, 8)
    assert "retrieval on folder" in Path("runs/leaderboard.md").read_text()


def test_a_query_cannot_find_its_own_copy(run):
    for file in Path("shades").glob("*/*_0.png"):
        for take in (1, 2, 3):
            file.with_name(file.name.replace("_0", f"_{take}")).write_bytes(file.read_bytes())
    queries = queries_of(run("--task", "retrieval").json)
    copies_in_gallery = 4 - queries.groupby(["label", "subject"])["id"].transform("size")
    assert (queries["gallery"] == 24 - copies_in_gallery).all()
    assert copies_in_gallery.any()


def test_the_papers_queries_follow_the_model_and_share_a_board(run, monkeypatch):
    monkeypatch.setattr(Folder, "paper_protocol", "sample-folds")
    first, second = (
        run("--task", "retrieval", "--protocol", "paper", "--set", f"model.answer={answer}").json
        for answer in (0, 2)
    )
    assert first["data"]["test_fingerprint"] == second["data"]["test_fingerprint"]
    assert set(queries_of(first)["sample"]) != set(queries_of(second)["sample"])
    assert any("classifies correctly" in caveat for caveat in first["data"]["caveats"])
    samples = queries_of(run("--protocol", "paper", "--set", "model.answer=0").json)
    samples["correct"] = samples["label"] == samples["prediction"]
    for _, own in samples.groupby(["fold", "label"]):
        chosen = own["id"].isin(queries_of(first)["sample"])
        assert own["correct"][chosen].sum() == min(own["correct"].sum(), len(own) // 2)


def test_tsne(run, cli):
    folder = run().json["folder"]
    drawn = cli("tsne", folder, "--root", "shades")
    assert Image.open(drawn.out.strip()).size == (975, 780)
    assert "End --out in" in cli("tsne", folder, "--root", "shades", "--out", "picture.csv").error
    assert "no features" in cli("tsne", run(model="majority").json["folder"], "--root", "shades").error
