"""A tiny dataset that any model learns: a blob of events on the left or on the right."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLE = f"{Path(__file__).parents[1] / 'examples' / 'tiny_net.py'}:TinyNet"
SIDE, DURATION_US = 16, 80_000


def blob(label, seed):
    """`right` also has twice the events, so that counting them is enough."""
    rng = np.random.default_rng(seed)
    count = 300 if label == "left" else 600
    events = np.zeros(count, [(name, np.int64) for name in "txyp"])
    events["t"] = np.linspace(0, DURATION_US - 1, count)
    events["x"] = rng.integers(0, 6, count) + (0 if label == "left" else 10)
    events["y"], events["p"] = rng.integers(0, SIDE, count), rng.integers(0, 2, count)
    return events


def write_blobs(root, splits=("train", "train", "validation", "test", "test"), clips=3, name="blobs", seed=0):
    """One subject for each entry of `splits`; None leaves the column out. Returns the manifest's table."""
    root.mkdir(parents=True, exist_ok=True)
    rows = []
    for subject, split in enumerate(splits):
        for number, label in enumerate(["left", "right"] * clips):
            path = f"s{subject}_{number}.npy"
            np.save(root / path, blob(label, [seed, subject, number]))
            rows.append(
                {"id": path[:-4], "path": path, "label": label, "subject": f"s{subject}", "split": split}
            )
    table = pd.DataFrame(rows).dropna(axis=1)
    table.to_csv(root / "manifest.csv", index=False)
    (root / "dataset.yaml").write_text(f"name: {name}\nkind: synthetic\n")
    return table


def sets(**settings):
    """`--set` flags; a double underscore stands for a dot."""
    return [
        word for key, value in settings.items() for word in ("--set", f"{key.replace('__', '.')}={value}")
    ]


def predictions(result):
    return pd.read_csv(Path(result["folder"], "predictions.csv"))


def start(*arguments, **options):
    """The command line in a process group of its own."""
    line = [sys.executable, "-m", "evbench", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run in a shell's background ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(line, **pipes, start_new_session=True, **options)
    finally:
        signal.signal(signal.SIGINT, before)


def wait_for(condition, process, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)
