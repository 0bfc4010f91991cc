"""What a release has stored opens in every later one. `stored/` has a run on `blobs` for each format."""

from pathlib import Path

import pandas as pd
import pytest

import evbench
from evbench.runner.checkpoint import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_ranks_and_predicts_as_it_did(cli, blobs, version):
    run = STORED / f"format-{version}"
    stored = pd.read_csv(run / "predictions.csv")
    again = evbench.predict(run, [blobs[-1] / f"{name}.npy" for name in stored["id"]], devices="cpu")
    assert again["score_left"].tolist() == pytest.approx(stored["score_left"].tolist(), abs=1e-5)

    accuracy = (stored["label"] == stored["prediction"]).mean()
    assert evbench.Result.load(run).metrics["accuracy"].value == pytest.approx(accuracy)
    assert cli("leaderboard", run, "--out", "tables").code == 0
    assert f"| {100 * accuracy:.1f} [" in Path("tables/leaderboard.md").read_text()


def test_from_repeats_a_stored_run_under_its_id_and_precision(cli, blobs):
    stored = evbench.Result.load(STORED / "format-1")
    repeated = cli("run", "--from", stored.folder, "--root", blobs[-1], "--json").json
    assert (repeated["run_id"], repeated["training"][0]["precision"]) == (stored.run_id, "fp32")
