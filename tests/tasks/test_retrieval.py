import pytest

from evbench.tasks.retrieval import RETRIEVAL

CLEAN = """id,label,subject,prediction,gallery,ranks
q1,joy,a,joy,12,1 3
q2,joy,a,fear,12,4
q3,fear,b,fear,10,1 2 10
"""


@pytest.fixture
def score(cli, tmp_path):
    def call(text):
        (tmp_path / "ranks.csv").write_text(text, newline="")
        return cli("score", "ranks.csv", "--task", "retrieval", "--json")

    return call


def test_values_by_hand(score):
    scores = score(CLEAN).json
    assert {name: metric["value"] for name, metric in scores["metrics"].items()} == pytest.approx(
        {
            "map": ((1 + 2 / 3) / 2 + 1 / 4 + (1 + 1 + 3 / 10) / 3) / 3,
            "precision_at_1": 2 / 3,
            "precision_at_5": 5 / 15,
            "precision_at_10": 6 / 30,
            "recall_at_1": (1 / 2 + 1 / 3) / 3,
            "recall_at_5": (2 + 2 / 3) / 3,
            "recall_at_10": 1,
            "accuracy_3nn": 2 / 3,
        }
    )
    assert {*scores["metrics"], *scores["omitted"]} == set(RETRIEVAL.metrics)


def test_more_queries_of_the_same_people_do_not_narrow_the_interval(score):
    rows = CLEAN.splitlines()[1:]
    repeated = CLEAN + "\n".join(f"{copy}{row}" for copy in range(9) for row in rows)
    assert score(repeated).json["metrics"]["map"] == pytest.approx(score(CLEAN).json["metrics"]["map"])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n").replace("ranks", "Ranks"),
        CLEAN.replace("1 2 10", '"[10, 1, 2]"').replace("1 3", '"(1,3)"').replace(",4", ",4.0"),
        CLEAN.replace("1 2 10", '"[ 1  2\n 10]"').replace("1 3", "1;3").replace("a,joy", "a,Joy"),
    ],
)
def test_files_as_people_save_them(score, text):
    assert score(text).json == score(CLEAN).json


def test_ids_and_ranks_are_enough_however_many(score):
    scores = score(f"id,ranks\nq,{' '.join(map(str, range(2, 80_001, 2)))}").json
    assert (scores["metrics"]["map"]["value"], list(scores["omitted"])) == (0.5, ["accuracy_3nn"])


@pytest.mark.parametrize(
    ("ranks", "message"),
    [
        ("0 1", "nearest item has rank 1"),
        ("[1 2 ... 9]", "'...'"),
        ("2.5", "'2.5'"),
        ('"1,234"', "one number or two"),
        ("3 3", "rank 3 is listed twice"),
        ("[]", "ranks is empty"),
        ("13", "gallery is 12 and the last rank 13"),
    ],
)
def test_bad_ranks_are_refused_with_their_line(score, ranks, message):
    error = score(CLEAN.replace(",4", f",{ranks}")).error
    assert "line 3" in error
    assert message in error
