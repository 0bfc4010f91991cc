import numpy as np
import pytest

from evbench import tasks
from evbench.core.errors import UserError
from evbench.core.registry import TASKS
from evbench.tasks.classification import FER, predictions_table

CLEAN = """\
id,label,prediction,subject,score_happy,score_sad
a,happy,happy,s1,0.9,0.1
b,sad,happy,s1,0.6,0.4
c,sad,sad,s2,0.2,0.8
d,happy,happy,s2,0.5,0.5
e,sad,sad,s3,0.3,0.7
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "predictions.csv").write_text(text, encoding="utf-8")
        return FER.read(tmp_path / "predictions.csv", **options)

    return read_text


@pytest.mark.parametrize("name", TASKS.names())
def test_a_task_is_found_in_any_letter_case(name):
    task = tasks.get(name.upper())
    assert task.name == name


def test_a_file_scored_by_hand(read):
    metrics, omitted = FER.score(read(CLEAN))
    assert (tuple(metrics), omitted) == (FER.metrics, {})
    assert [metrics[name].value for name in ("accuracy", "mean_class_accuracy", "auc")] == pytest.approx(
        [4 / 5, (1 + 2 / 3) / 2, 5 / 6]
    )
    assert FER.confusion(read(CLEAN)).counts.tolist() == [[2, 0], [1, 2]]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_what_was_read_back_scores_exactly_alike_in_any_row_order(tmp_path, dtype):
    random = np.random.default_rng(0)
    classes = ["None", "NA", "a", "A", "007", 'x,"y"', "é", "=1+1"]
    scores = (1 + np.finfo(dtype).eps * random.integers(0, 9, (80, 8))).astype(dtype)  # adjacent floats
    scores[0, 0] = -np.inf
    table = predictions_table(
        [f"{n:03}" for n in range(80)],
        classes * 10,
        classes,
        scores,
        subject=random.choice(["1", "01", "10", "2"], 80),
        fold=np.arange(80) % 5,
        branches={"events": random.random((80, 8))},
        seen_in_training=np.arange(80) % 3 == 0,
    )
    FER.write(tmp_path / "p.csv", table.sample(frac=1, random_state=0))
    assert FER.score(FER.read(tmp_path / "p.csv")) == FER.score(table)
    assert FER.confusion(FER.read(tmp_path / "p.csv")).classes == classes


def test_branches_and_unseen_samples_get_their_own_accuracy():
    right, wrong = np.eye(2), np.eye(2)[::-1]
    scores, branches = [*right, *wrong], {"frames": [*right, *right], "events": [*wrong, *wrong]}
    table = predictions_table(
        list("abcd"), list("xyxy"), "xy", scores, branches=branches, seen_in_training=[1, 0, 0, 0]
    )
    extra = {name: m.value for name, m in FER.score(table).metrics.items() if name not in FER.metrics}
    assert extra == {"accuracy_frames": 1, "accuracy_events": 0, "accuracy_unseen": 1 / 3}
    assert "accuracy_unseen" in FER.score(table.assign(seen_in_training=1)).omitted


def test_the_unit_is_the_subject_else_the_group_else_the_sample():
    rows = [f"{n}" for n in range(40)], ["x"] * 40, "xy", np.repeat(np.eye(2), 20, 0)
    tens, pairs = np.arange(40) // 10, np.arange(40) // 2
    tables = [predictions_table(*rows, s, group=g) for s, g in ((tens, pairs), (None, pairs), (None, None))]
    assert [FER.measure(table).unit for table in tables] == ["subject", "group", "sample"]
    by_subject, by_group, by_sample = (FER.score(table).metrics["accuracy"].low for table in tables)
    assert by_subject < by_group < by_sample


def test_a_diverged_model_is_refused():
    with pytest.raises(UserError, match="diverged"):
        predictions_table(["a"], ["x"], "xy", [[np.nan, 0]])


def test_auc_is_omitted_with_the_reason(read):
    assert "score_sad" in FER.score(read(CLEAN.replace("score_sad", "other"))).omitted["auc"]
    assert "one class" in FER.score(read(CLEAN.replace(",sad,", ",happy,"))).omitted["auc"]


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("c,sad,sad", "c,sad,SAD"),
        CLEAN.replace("c,sad,sad", "c,Sad.,sad"),
        CLEAN.replace("a,happy,happy,s1", "a,happy,happy,S1"),
        CLEAN.replace("score_happy,score_sad", "Score Happy,SCORE_SAD"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",0.02\n").replace("0.02", "prediction_time", 1),
        CLEAN.replace("happy", "1").replace("sad", "2").replace(",1,s", ",1.0,s"),
    ],
)
def test_a_file_as_people_save_it_scores_as_the_clean_one(read, typed):
    assert FER.score(read(typed)) == FER.score(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\nd,", "\nb,"), "line 5: the id 'b' is also on line 3"),
        (CLEAN.replace("c,sad,sad", "c,sad,"), "line 4: prediction is empty"),
        (CLEAN.replace("s3", ""), "line 6: subject is empty"),
        (CLEAN.replace("0.8", ""), "line 4: score_sad"),
        (CLEAN.replace("0.8", "nan"), "line 4: score_sad"),
        (CLEAN.splitlines()[0], "no predictions"),
        ("id,prediction\na,x", "lacks label"),
        ("id,label,prediction\na,x,x\nb,X,x", "line 3: the label 'X' is also spelled 'x'"),
        ("id,label,prediction\na,x,0\nb,y,1", "line 2: the prediction '0' is not among"),
        (CLEAN.replace("c,sad,sad", "c,sad,sda"), "line 4: the prediction 'sda' is not among"),
        ("id,label,prediction,seen_in_training\na,x,x,2", "Write 0 or 1"),
        ("id,label,prediction,score_x,Score_x\na,x,x,1,0", "score_x and Score_x"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(UserError, match=f"predictions.csv.*{message}"):
        read(text)


def test_without_a_list_of_classes_a_class_that_is_never_true_is_just_wrong(read):
    assert FER.score(read("id,label,prediction\na,x,x\nb,x,y")).metrics["accuracy"].value == 0.5


def test_without_labels_predictions_take_the_datasets_spelling(read):
    table = read("id,prediction,score_happy\na,HAPPY,1\n", require_labels=False, classes=["Happy", "Sad"])
    assert table.to_dict("list") == {"id": ["a"], "prediction": ["Happy"], "score_Happy": [1.0]}
