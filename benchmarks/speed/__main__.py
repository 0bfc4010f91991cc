"""Every race as one Markdown table: `python -m benchmarks.speed [PART...]`, on a quiet machine."""

import sys
import traceback
from importlib import import_module

import evbench  # noqa: F401 (before torch, which reads the environment variables that it sets)
from benchmarks.speed.timing import HEADER, show

PARTS = (
    "reading",
    "representing",
    "caching",
    "c3d",
    "snn",
    "reconstruction",
    "precision",
    "cuda",
    "pairs",
    "commands",
    "interfaces",
    "whole_job",
)

if __name__ == "__main__":
    if others := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {others.pop()!r}. Choose from: {', '.join(PARTS)}.")
    print(HEADER)
    failed_parts = []
    for part in sys.argv[1:] or PARTS:
        try:
            for race in import_module(f"benchmarks.speed.{part}").races():
                show(race)
        except Exception:  # one part's failure must not discard the others
            traceback.print_exc()
            failed_parts.append(part)
    if failed_parts:
        sys.exit(f"Failed parts: {', '.join(failed_parts)}.")
