"""Scoring pairs: the time against scikit-learn, and the memory that ten million take.

evbench's time includes every interval; scikit-learn gives none. Run as a module, this prints the memory.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.timing import Race, interleave, seconds_of
from evbench.tasks.verification import VERIFICATION

PEOPLE, BLOCK, BLOCKS = 5_000, 1_000_000, 10


def block_of_pairs(number: int) -> pd.DataFrame:
    """One pair in ten is genuine."""
    random = np.random.default_rng(number)
    same, a = random.random(BLOCK) < 0.1, random.integers(PEOPLE, size=BLOCK)
    b = np.where(same, a, (a + random.integers(1, PEOPLE, BLOCK)) % PEOPLE)
    columns = {"id": np.arange(BLOCK) + number * BLOCK, "same": same.astype(int)}
    columns |= {"score": random.normal(2 * same).round(7), "subject_a": a, "subject_b": b}
    return pd.DataFrame(columns)


def races() -> Iterator[Race]:
    from sklearn.metrics import roc_auc_score, roc_curve

    pairs = block_of_pairs(0)
    same, scores = pairs["same"].to_numpy(), pairs["score"].to_numpy()
    assert abs(VERIFICATION.score(pairs).metrics["auc"].value - roc_auc_score(same, scores)) < 1e-12
    contenders = {
        "evbench": seconds_of(lambda: VERIFICATION.score(pairs)),
        "scikit-learn": seconds_of(lambda: (roc_auc_score(same, scores), roc_curve(same, scores))),
    }
    work = f"AUC and ROC of {BLOCK:,} pairs; ours with intervals over {PEOPLE:,} people"
    yield Race(work, interleave(contenders, rounds=3), "evbench", ("scikit-learn",))


def peak_memory() -> str:
    """Of the whole `evbench score` process."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pairs.csv")
        for number in range(BLOCKS):
            block_of_pairs(number).to_csv(file, index=False, header=not number, mode="a")
        command = [sys.executable, "-m", "evbench", "score", "--task", "verification", str(file), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as scoring:
            count = json.load(scoring.stdout)["n_test"]
            peak_mb = os.wait4(scoring.pid, 0)[2].ru_maxrss / (
                1e6 if sys.platform == "darwin" else 1e6 / 1024
            )
        return (
            f"{count:,} pairs in a file of {file.stat().st_size / 1e6:,.0f} MB: {peak_mb:,.0f} MB at the peak"
        )


if __name__ == "__main__":
    print(peak_memory())
