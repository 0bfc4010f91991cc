"""Quick commands from start to exit, each against its time limit."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.speed.clips import clip_file
from benchmarks.speed.timing import Race, Seconds, interleave, seconds_of
from evbench.core.result import Cost
from tests.report.results import make_run

EVBENCH = Path(sys.executable).with_name("evbench")


def _write_results(folder: Path) -> None:
    """10 boards of 20 setups with 5 seeds, of 126 clips each."""
    random = np.random.default_rng(0)
    for board, setup, seed in product(range(10), range(20), range(5)):
        spec, data = {"seed": seed, "epochs": setup}, {"name": f"dataset-{board}"}
        right = random.binomial(21, 0.3 + setup / 40, 6)
        make_run(folder, right=right, spec=spec, data=data, cost=Cost(parameters=2**setup))


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        call = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        run = ["run", "--set", "epochs=1"]
        call([EVBENCH, *run])
        (predictions,) = Path(folder).glob("runs/*/predictions.csv")
        _write_results(Path(folder, "many"))
        for work, line, limit_s in (
            ("`--help`", ["--help"], 0.5),
            ("`list`", ["list"], 0.5),
            ("`inspect`, 500,000 events", ["inspect", clip_file("medium")], 2),
            ("`score`, 84 predictions", ["score", "--task", "fer", predictions], 2),
            ("`run`, finished", run, 2),
            ("`leaderboard`, 1,000 results", ["leaderboard", "many"], 10),
        ):
            seconds = interleave({"evbench": seconds_of(partial(call, [EVBENCH, *line]))}, 3, calls=1)
            yield Race(work, seconds | {"limit": Seconds(limit_s, limit_s)}, "evbench", ("limit",), 1)
