import json
from pathlib import Path

import pytest

from evbench.core.result import Result
from evbench.report.publishing import without_paths
from tests.report.results import make_run

RUNS, RESULTS = Path("runs"), Path("leaderboards/results")


def test_only_the_record_is_copied_and_it_passes_the_check(cli, tmp_path):
    run = make_run(
        RUNS, f"{tmp_path}/net.py:Net", command=f"evbench run --model {tmp_path}/net.py:Net"
    ).folder
    (run / "model.ckpt").write_bytes(b"weights")
    assert cli("submit", run).code == 0
    (run / "robustness.json").write_text(json.dumps({"run": str(run.absolute())}))
    assert cli("submit", run, run / "result.json").code == 0

    files = {path.name: path.read_text() for path in (RESULTS / run.name).iterdir()}
    assert sorted(files) == ["predictions.csv", "result.json", "robustness.json"]
    assert str(tmp_path) not in "".join(files.values())
    assert Result.load(RESULTS / run.name).command == "evbench run --model net.py:Net"
    assert (cli("leaderboard").code, cli("leaderboard", "--check").code) == (0, 0)


def test_a_different_result_is_never_overwritten(cli):
    run = make_run(RUNS).folder
    cli("submit", run)
    before = Result.load(RESULTS / run.name)
    make_run(RUNS, right=[21] * 6)
    assert "is taken by a different result" in cli("submit", run).error
    assert Result.load(RESULTS / run.name) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("result.json", '"test": true', '"test": false', "validation scores"),
        ("result.json", '"value": 0.61', '"value": 0.91', "its predictions give 0.619048"),
        ("predictions.csv", "clip7,", "/home/me/clip7,", "a path of this machine"),
        ("resolution.json", "}", "", "resolution.json is damaged"),
    ],
)
def test_one_faulty_run_stops_all_before_anything_is_copied(cli, file, old, new, message):
    good, faulty = make_run(RUNS, "good").folder, make_run(RUNS, "faulty").folder
    (faulty / "resolution.json").write_text("{}")
    (faulty / file).write_text((faulty / file).read_text().replace(old, new))
    assert message in cli("submit", good, faulty).error
    assert not RESULTS.exists()


def test_paths_lose_their_folders_and_other_text_is_untouched():
    paths = ["weights=/home/me/w.pt", "'/mnt/My Data/x.csv'", r"C:\Users\me\net.py:Net", "~/a/b --out /c/d"]
    assert without_paths(paths) == ["weights=w.pt", "'x.csv'", "net.py:Net", "b --out d"]
    others = ["https://example.org/a/b", r"/(?P<subject>s\d+)/", "models/net.py:Net", "on / off / on", "1/2"]
    assert without_paths(others) == others
