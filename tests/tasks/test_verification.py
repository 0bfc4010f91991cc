import numpy as np
import pandas as pd
import pytest

from evbench.tasks import verification_files

CLEAN = """id,same,score,subject_a,subject_b,fold
p1,1,0.9,ann,ann,0
p2,0,0.5,ann,bob,0
p3,1,0.45,bob,bob,0
p4,1,0.8,cy,cy,1
p5,0,-0.25,cy,di,1
p6,0,0.1,di,cy,1
"""


@pytest.fixture
def score(cli, tmp_path):
    def of(text):
        (tmp_path / "pairs.csv").write_text(text, "utf-8")
        return cli("score", "--task", "verification", "pairs.csv", "--json")

    return of


def test_a_hand_worked_file(score):
    scored = score(CLEAN).json
    values = {name: metric["value"] for name, metric in scored["metrics"].items()}
    assert values == pytest.approx({"auc": 8 / 9, "eer": 1 / 3, "accuracy": 5 / 6})
    assert (scored["n_test"], scored["omitted"]["tar_at_far_0.1"][:26]) == (6, "it needs 10 impostor pairs")


def test_a_spreadsheets_copy_scores_alike(score):
    saved = CLEAN.replace(",", ";").replace(".", ",").replace(";1;0,", ";TRUE;0,").replace(";0;0,", ";No;0,")
    saved = saved.replace("bob;bob;0", "Bob;bob;0,0").replace("subject_a", "Subject A")
    assert score("\ufeffMy scores\r\n" + saved).json == score(CLEAN).json


def test_accuracy_needs_a_threshold_from_elsewhere(score):
    bare = "\n".join(line.rsplit(",", 3)[0] for line in CLEAN.splitlines())
    scored = score(bare).json
    assert "threshold" in scored["omitted"]["accuracy"]
    assert scored["metrics"]["auc"]["low"] < 8 / 9
    assert score(CLEAN.replace("fold", "accepted")).json["metrics"]["accuracy"]["value"] == pytest.approx(
        2 / 6
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p3", "p1", "line 4: this id"),
        ("p2,0", "p2,2", "line 3: same is '2'"),
        ("0.45", "nan", "line 4: score is 'nan'"),
        ("0.45", "", "line 4: score is empty"),
        (",0,", ",1,", "never varies"),
        ("subject_b", "camera", "Give both"),
        ("score", "distance", "score"),
    ],
)
@pytest.mark.parametrize("large", [False, True])
def test_faults_are_named(score, monkeypatch, old, new, message, large):
    if large:
        monkeypatch.setattr(verification_files, "LARGE_BYTES", 0)
        monkeypatch.setattr(verification_files, "_BLOCK_ROWS", 2)
    assert message in score(CLEAN.replace(old, new)).error


@pytest.mark.parametrize("columns", [3, 6])
def test_a_file_read_in_blocks_scores_alike(score, monkeypatch, columns):
    random = np.random.default_rng(0)
    a, b = np.sort(random.integers(4, size=(2, 500)) + 4 * (np.arange(500) // 250))
    pairs = {"id": range(500), "same": a == b, "score": random.normal(a == b), "subject_a": a, "subject_b": b}
    text = pd.DataFrame(pairs | {"fold": a // 4}).iloc[:, :columns].to_csv(index=False)
    whole = score(text).json
    monkeypatch.setattr(verification_files, "LARGE_BYTES", 0)
    monkeypatch.setattr(verification_files, "_BLOCK_ROWS", 64)
    assert score(text).json == whole
    assert "plain CSV" in score(text.replace(",", ";")).error
