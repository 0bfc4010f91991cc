"""Rehearse NEFER at full size without its recordings: the real annotations over generated EVT3 files.

    python benchmarks/nefer_rehearsal.py NEFER/annotations /scratch/nefer-rehearsal

It runs the headline command for both label sets and prints time and peak memory (Linux only). The
recordings hold nothing to learn, so no score is printed or kept. They take about 1.2 GB and are reused.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from evbench import datasets
from evbench.datasets.identity import read_identity
from tests.datasets import nefer_layout


def event_count(position: int) -> int:
    """About a million, and twenty million for ten of the 545 clips."""
    return 20_000_000 if position % 55 == 27 else 800_000 + position * 7919 % 400_000


def anonymous_bytes(pid: int) -> int:
    """Of a process and its descendants. Mapped files are left out, since the kernel can drop them."""
    total = 0
    with suppress(OSError):  # a process may end while it is read
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                total += 1024 * int(line.split()[1])
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                total += sum(
                    anonymous_bytes(int(child)) for child in (thread / "children").read_text().split()
                )
    return total


def rehearse(root: Path, labels: str, scratch: Path) -> str:
    command = [sys.executable, "-m", "evbench", "run", "--task", "fer", "--dataset", "nefer", "--root", root]
    command += ["--set", "epochs=2", "--set", f"labels={labels}", "--out", scratch / "runs", "--json"]
    answer, peak, start = scratch / "answer.json", 0, time.perf_counter()
    environment = os.environ | {"EVBENCH_CACHE": str(scratch / "cache")}
    with answer.open("w") as stdout, subprocess.Popen(command, stdout=stdout, env=environment) as process:
        while process.poll() is None:
            peak = max(peak, anonymous_bytes(process.pid))
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"The run with {labels} labels ended with exit code {process.returncode}.")
    index = datasets.load("nefer", root, {"labels": labels})
    return (
        f"{labels} labels: {len(index.table)} clips, {json.loads(answer.read_text())['n_test']} tested, "
        f"{len(index.classes)} classes, {seconds:.0f} s, {peak / 1e9:.2f} GB of anonymous memory at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("annotations", type=Path, help="annotations/ of github.com/miccunifi/NEFER")
    parser.add_argument("root", type=Path, help="an empty folder for the generated download")
    parser.add_argument("--build-only", action="store_true", help="generate the files and stop")
    arguments = parser.parse_args()
    root = arguments.root
    if not (arguments.annotations / "expected_emotions").is_dir():
        parser.error(f"{arguments.annotations} has no expected_emotions/. Pass NEFER's annotations folder.")
    if root.exists() and any(root.iterdir()) and read_identity(root).name != nefer_layout.NAME:
        parser.error(f"{root} holds other files, which generated ones must not mix with. Name a new folder.")
    nefer_layout.build(root, annotations=arguments.annotations, events=event_count)
    if arguments.build_only:
        return
    # The first run starts from an empty cache, and the second reuses its prepared clips.
    with tempfile.TemporaryDirectory(dir=root.absolute().parent) as scratch:
        for labels in ("expected", "reported"):
            print(rehearse(root, labels, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
