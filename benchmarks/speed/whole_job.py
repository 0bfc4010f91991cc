"""Raw files to a score, from an empty cache: `evbench run` against `peer_job.py`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.clips import clip_file
from benchmarks.speed.commands import EVBENCH
from benchmarks.speed.timing import Race, interleave, seconds_of

CLIPS, EPOCHS, ROUNDS, BOX = 40, 5, 3, "440,160,400,400"
SPLITS = ["train"] * 6 + ["validation"] * 2 + ["test"] * 2  # one subject each


def _write_dataset(root: Path) -> None:
    recording, rows = clip_file("large").read_bytes(), ["path,label,subject,split,x,y,w,h"]
    for number in range(CLIPS):
        (root / f"{number}.raw").write_bytes(b"%% serial_number %08d\n" % number + recording)
        rows.append(f"{number}.raw,c{number % 7},s{number % 10},{SPLITS[number % 10]},{BOX}")
    (root / "manifest.csv").write_text("\n".join(rows))


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        _write_dataset(root)

        def turn(*line: object) -> float:
            for made in ("cache", "runs", "tonic", "checkpoints"):
                shutil.rmtree(root / made, ignore_errors=True)
            os.sync()
            # Importing evbench turns huge pages on, so the script inherits them too.
            env = os.environ | {"EVBENCH_CACHE": str(root / "cache")}
            return seconds_of(partial(subprocess.run, line, env=env, check=True, capture_output=True))()

        tbr = ("representation.frames=51", "representation.size=200", "representation.slice_us=15000")
        settings = [f"--set={setting}" for setting in (*tbr, f"epochs={EPOCHS}", "batch_size=8")]
        ours = [EVBENCH, "run", "--dataset=manifest", f"--root={root}", f"--out={root / 'runs'}", *settings]
        script = [sys.executable, "-m", "benchmarks.speed.peer_job", root, str(EPOCHS)]
        lines = {"evbench": ours, "script": script, "script in channels-last": [*script, "channels-last"]}
        seconds = interleave({name: partial(turn, *line) for name, line in lines.items()}, ROUNDS, 1, 0)
    race = Race(f"{CLIPS} large clips to a score, C3D, {EPOCHS} epochs, fp32", seconds, "evbench", ())
    yield from (race.against(name, 5) for name in lines if name != "evbench")
