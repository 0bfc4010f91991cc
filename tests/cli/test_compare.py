import numpy as np
import pytest
from scipy import stats

from tests.report.results import make_run

A, B = np.array([12, 15, 9, 18, 14, 10]), np.array([9, 14, 5, 13, 14, 6])


def test_runs_are_paired_by_subject_whatever_their_row_order(cli, tmp_path):
    a, b = make_run(tmp_path, "a", A).folder, make_run(tmp_path, "b", B, subjects=False).folder
    header, *rows = (b / "predictions.csv").read_text().splitlines()
    (b / "predictions.csv").write_text("\n".join([header, *reversed(rows)]))
    test = stats.ttest_rel(A / 21, B / 21)
    low, high = test.confidence_interval()

    answer = cli("compare", a, b / "result.json", "--json").json

    expected = {
        "a": 78 / 126,
        "b": 61 / 126,
        "difference": 17 / 126,
        "low": low,
        "high": high,
        "p": test.pvalue,
    }
    assert answer["metrics"]["accuracy"] == pytest.approx(expected)
    assert f"differ in accuracy (p = {test.pvalue:.3f}, paired over 6 subjects)" in cli("compare", a, b).out
    assert "not shown to differ" in cli("compare", a, a).out


def test_one_subject_allows_no_test(cli, tmp_path):
    a, b = make_run(tmp_path, "a", [20]).folder, make_run(tmp_path, "b", [2]).folder
    assert "No test is possible on 1 subject." in cli("compare", a, b).out


def test_runs_on_other_samples_are_refused(cli, tmp_path):
    a, b = make_run(tmp_path, "a", A).folder, make_run(tmp_path, "b", B[:3]).folder
    assert "did not score the same samples and labels (126 of nefer and 63" in cli("compare", a, b).error
    assert "No finished run at nowhere" in cli("compare", a, "nowhere").error
