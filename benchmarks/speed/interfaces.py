"""Each feature as a command, and as the same work in a Python process that has done it before.

The difference is what starting costs. No peer has these commands; the other parts race their hot loops.
"""

import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np

import evbench
from benchmarks.speed.clips import clip_file
from benchmarks.speed.commands import EVBENCH
from benchmarks.speed.timing import Race, interleave, seconds_of
from evbench.cli import main
from evbench.core.cache_folder import clear
from evbench.events.video import write_video

# name: the clip, copies of it, and the (frames, height, width) of a video
SIZES = {"small": ("digit", 20, (20, 64, 64)), "large": ("vga", 20, (90, 480, 640))}
REPRESENTATIONS = ("tbr", "counts", "spike-planes", "voxel", "time-surface")
DATA = {"dataset": "manifest", "root": "data"}
FLAGS = [f"--{flag}={value}" for flag, value in DATA.items()]


class Feature(NamedTuple):
    name: str
    line: list[str]
    python: Callable[[], object] | None = None  # by default, the command's own function
    before: Callable[[], object] = lambda: None


def _write_inputs(clip: str, copies: int, video: tuple[int, int, int]) -> None:
    recording, rows = clip_file(clip).read_bytes(), ["path,label,subject,split"]
    Path("data").mkdir()
    for number in range(copies):
        Path("data", f"{number}.raw").write_bytes(b"%% serial_number %08d\n" % number + recording)
        split = ("train", "train", "train", "validation", "test")[number % 5]
        rows.append(f"{number}.raw,c{number % 2},s{number % 10 // 5}{split},{split}")
    Path("data/manifest.csv").write_text("\n".join(rows))
    Path("grid.yaml").write_text("{dataset: manifest, root: data, epochs: 2, seed: [0, 1, 2, 3]}")
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16), np.uint8), video[:0:-1])
    write_video(Path("video.mp4"), np.stack([np.roll(scene, k, 1) for k in range(video[0])])[..., None], 30)


def _features() -> Iterator[Feature]:
    file, afresh = "data/0.raw", partial(shutil.rmtree, "new", ignore_errors=True)
    yield Feature("inspect", ["inspect", file])
    yield Feature("view, filtered", ["view", file, "--out=a.gif", "--set=filter.background_us=5000"])
    yield Feature("simulate", ["simulate", "video.mp4", "simulated.raw"])
    yield Feature("audit", ["audit", *FLAGS])
    for name in REPRESENTATIONS:

        def prepare(name: str = name) -> None:
            evbench.data.DataModule(representation=name, **DATA).prepare_data()

        line = ["prepare", *FLAGS, f"--representation={name}", "--no-test"]
        yield Feature(f"prepare {name}", line, prepare, clear)
    yield Feature("splits", ["splits", *FLAGS])
    run, other = (evbench.run(**DATA, epochs=2, seed=seed).folder for seed in (0, 1))
    train = partial(evbench.run, **DATA, epochs=2, out="new")
    yield Feature("run, 2 epochs", ["run", *FLAGS, "--set=epochs=2", "--out=new"], train, afresh)
    sweep = partial(evbench.sweep, "grid.yaml", "new")
    yield Feature("sweep, 4 such runs", ["sweep", "grid.yaml", "--out=new"], sweep, afresh)
    yield Feature("predict", ["predict", str(run), file], partial(evbench.predict, run, [file]))
    yield Feature("robustness", ["robustness", str(run), "--root=data"], before=clear)
    yield Feature("score", ["score", str(run / "predictions.csv")])
    yield Feature("compare", ["compare", str(run), str(other)])
    yield Feature("leaderboard", ["leaderboard", "runs"])


def _in_process(line: list[str]) -> None:
    try:
        main(line)
    except SystemExit as stop:
        if stop.code:
            raise


def _turn(feature: Feature, work: Callable[[], object]) -> float:
    feature.before()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return seconds_of(work)()


def races() -> Iterator[Race]:
    for size, inputs in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            _write_inputs(*inputs)
            with patch.dict(os.environ, EVBENCH_CACHE=folder):
                for feature in _features():
                    command = partial(
                        subprocess.run, [EVBENCH, *feature.line], check=True, capture_output=True
                    )
                    python = partial(_turn, feature, feature.python or partial(_in_process, feature.line))
                    if size == "small":
                        python()  # it imports and compiles
                    turns = {"command": partial(_turn, feature, command), "Python": python}
                    yield Race(f"{feature.name}, {size}", interleave(turns, 1, 1, 0), "command", ())
