import io
from pathlib import Path

import pandas as pd
import pytest

from tests.blobs import predictions


@pytest.fixture
def answers(cli, blobs):
    """A perfect answer for each test id of the exported folds."""
    table = pd.read_csv(io.StringIO(cli("splits", *blobs, "--protocol", "loso").out))
    assert table.groupby(["fold", "subject"])["split"].nunique().max() == 1
    return table.query("split == 'test'")[["id", "label", "fold"]].rename(columns={"label": "prediction"})


def score(cli, blobs, table, *more):
    table.to_csv("mine.csv", index=False)
    return cli("score", "mine.csv", *blobs, "--protocol", "loso", "--json", *more)


def test_external_predictions_rank_beside_runs_on_the_same_folds(cli, blobs, answers):
    own = cli("run", *blobs, "--protocol", "loso", "--model", "majority", "--json").json
    assert dict(predictions(own)[["id", "fold"]].values) == dict(answers[["id", "fold"]].values)

    answers.iloc[:3, 1] = ["right", "left", "right"]
    lying = answers.assign(label=answers["prediction"])  # the dataset's labels count, not the file's
    result = score(cli, blobs, lying.sample(frac=1, random_state=0)).json
    assert (result["external"], result["n_test"], result["data"]["subjects"]) == (True, 30, 5)
    assert result["metrics"]["accuracy"]["value"] == pytest.approx(27 / 30)
    assert result["data"]["test_fingerprint"] == own["data"]["test_fingerprint"]
    assert "mine" in Path("runs/leaderboard.md").read_text()
    assert "not an export" in cli("splits", *blobs, "--out", blobs[-1] / "manifest.csv").error
    assert cli("compare", result["folder"], own["folder"]).code == 0
    assert cli("submit", result["folder"]).code == 0


def test_missing_and_extra_ids_are_refused(cli, blobs, answers):
    assert "lacks 1 test ids" in score(cli, blobs, answers[1:]).error
    extra = pd.concat([answers, answers[:1].assign(id="stranger")])
    assert "stranger" in score(cli, blobs, extra).error
    assert not Path("runs").exists()


def test_other_predictions_never_replace_a_stored_result(cli, blobs, answers):
    assert score(cli, blobs, answers).code == score(cli, blobs, answers).code == 0
    assert "another --model name or --seed" in score(cli, blobs, answers.assign(prediction="left")).error
    assert score(cli, blobs, answers.assign(prediction="left"), "--seed", 1).code == 0


def test_a_file_with_labels_is_scored_on_its_own(cli):
    Path("p.csv").write_text("id,label,prediction\n1,None,None\n2,NA,None\n3,007,007\n4,007,7\n")
    scored = cli("score", "--task", "fer", "p.csv", "--json").json
    assert (scored["n_test"], scored["metrics"]["accuracy"]["value"]) == (4, 0.5)
    assert "auc" in scored["omitted"]


def test_retrieval_from_outside_uses_the_same_queries(cli, blobs):
    options = ("--task", "retrieval", *blobs)
    own = cli("run", *options, "--set", "epochs=0", "--json").json
    table = pd.read_csv(io.StringIO(cli("splits", *options).out))
    queries = table.query("split == 'query'")
    assert sorted(queries["id"]) == predictions(own)["id"].tolist()
    assert len(table.query("split == 'gallery'")) == 12 - len(queries)

    queries[["id"]].assign(ranks="1 2 4").to_csv("mine.csv", index=False)
    result = cli("score", "mine.csv", *options, "--json").json
    assert result["metrics"]["map"]["value"] == pytest.approx((1 + 1 + 3 / 4) / 3)
    assert result["data"]["test_fingerprint"] == own["data"]["test_fingerprint"]
