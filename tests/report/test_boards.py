import shutil

import numpy as np
import pytest
from scipy import stats

from evbench.core.result import Cost
from evbench.report.columns import board_columns
from evbench.report.leaderboard import load_boards
from evbench.report.runs import find_result_files
from tests.report.results import make_run


def boards(folder):
    return load_boards(find_result_files(folder))


def texts(folder):
    (board,) = boards(folder)
    return {column.title: list(map(str, column.cells)) for column in board_columns(board)}


@pytest.mark.parametrize(
    "other",
    [
        {"spec": {"task": "classify"}},
        {"spec": {"protocol": "paper"}},
        {"data": {"name": "another"}},
        {"data": {"kind": "synthetic"}},
        {"data": {"labels": "reported"}},
        {"data": {"test_fingerprint": "another"}},
        {"right": (3, 4), "data": {"test_fingerprint": "same"}, "run_id": "0" * 12},
    ],
)
def test_results_that_are_not_comparable_never_share_a_board(tmp_path, other):
    make_run(tmp_path, data={"test_fingerprint": "same"})
    make_run(tmp_path, **other | {"data": {"test_fingerprint": "same"} | other.get("data", {})})
    assert [len(board.rows) for board in boards(tmp_path)] == [1, 1]


def test_a_row_is_the_mean_of_its_seeds_and_a_copy_counts_once(tmp_path):
    first = make_run(tmp_path, right=(2, 20, 8, 12))
    make_run(tmp_path, right=(6, 16, 12, 14), spec={"seed": 1})
    shutil.copytree(first.folder, tmp_path / "deeper" / "copy")
    mean = make_run(tmp_path / ".hidden", right=(4, 18, 10, 13)).metrics["accuracy"]

    ((row,),) = (board.rows for board in boards(tmp_path))

    assert row.metrics["accuracy"].model_dump() == pytest.approx(mean.model_dump())
    assert (len(row.seeds), row.seed_sd) == (2, pytest.approx(np.std([42 / 84, 48 / 84], ddof=1)))


def test_rows_are_tested_against_the_best_with_holms_correction(tmp_path):
    right = {"best": (12, 15, 9, 18, 14, 10), "near": (13, 12, 9, 17, 14, 9), "far": (4, 9, 3, 9, 9, 2)}
    for model, counts in right.items():
        make_run(tmp_path, model, counts)
    near, far = (stats.ttest_rel(right[model], right["best"]).pvalue for model in ("near", "far"))

    assert [row.p_holm for row in boards(tmp_path)[0].rows] == [
        None,
        pytest.approx(near),
        pytest.approx(2 * far),
    ]
    assert texts(tmp_path)["Gap to best"] == [
        "best",
        f"-3.2 (unclear, p = {near:.3f})",
        "-33.3 (worse, p < 0.001)",
    ]


def test_equal_scores_share_a_rank(tmp_path):
    for model, right in {"a": (9, 5), "b": (5, 9), "c": (1, 2)}.items():
        make_run(tmp_path, model, right)
    assert texts(tmp_path)["Rank"] == ["1", "1", "3"]


def test_predictions_without_subjects_borrow_them_from_the_board(tmp_path):
    ours = make_run(tmp_path)
    make_run(tmp_path, "theirs", subjects=False, external=True)
    assert [row.metrics["accuracy"] for row in boards(tmp_path)[0].rows] == [ours.metrics["accuracy"]] * 2


def test_rows_of_one_model_say_how_they_differ(tmp_path):
    make_run(tmp_path, right=(9, 9), spec={"model_options": {"width": 2}})
    make_run(tmp_path, right=(8, 8), spec={"lr": 0.1, "seed": 3})
    make_run(tmp_path, "net.py:Net", (7, 7), setup_id="before", run_id="a" * 10)
    make_run(tmp_path, "net.py:Net", (6, 6), setup_id="edited", run_id="b" * 10)
    make_run(tmp_path, "snn", (5, 5), spec={"lr": 0.5})
    assert texts(tmp_path)["Model"] == [
        "c3d lr=0.001 model.width=2",
        "c3d lr=0.1",
        "net.py:Net (setup before)",
        "net.py:Net (setup edited)",
        "snn",
    ]


def test_cost_is_averaged_with_gaps_flagged_and_latency_tied_to_its_hardware(tmp_path):
    for seed, (macs, latency_ms, hardware) in enumerate([(1e6, 4, "CPU"), (3e6, 0.1, "GPU")]):
        cost = Cost(
            parameters=1500, dense_macs=macs, latency_ms=latency_ms, hardware=hardware, uncounted=["GRU"]
        )
        make_run(tmp_path, spec={"seed": seed}, cost=cost)
    shown = texts(tmp_path)
    titles = ("Parameters", "Dense MACs", "Latency", "Uncounted layers")
    assert [shown[title][0] for title in titles] == ["1.50 k", "≥ 2.00 M", "4 ms on CPU", "GRU"]
    assert not {"Accumulates", "Trials", "External", "Gap to best"} & shown.keys()


@pytest.mark.parametrize(
    ("spec", "data", "scores"),
    [
        ({}, {"labels": "expected"}, [0.2295, 0.146]),
        ({"dataset": "folder", "test_dataset": "nefer"}, {"labels": "reported"}, [0.3095, 0.1437]),
        ({}, {"labels": "expected", "kind": "synthetic"}, []),
        ({"task": "classify"}, {"labels": "expected"}, []),
        ({"dataset": "a-plug-in-that-is-not-installed"}, {}, []),
    ],
)
def test_reported_scores_go_with_the_real_dataset_task_and_labels(tmp_path, spec, data, scores):
    make_run(tmp_path, spec=spec, data=data)
    assert [score.metrics["accuracy"] for score in boards(tmp_path)[0].reported] == scores
