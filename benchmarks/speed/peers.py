"""Races against libraries that live in their own environment, which `make speed` sets up."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.timing import Race, Seconds, interleave, seconds_of
from evbench.core.progress import note

PYTHON = Path(__file__).parents[2] / ".venv-peers" / "bin" / "python"
ONE_THREAD = {
    f"{pool}_THREADS": "1" for pool in ("OMP_NUM", "RAYON_NUM", "NUMBA_NUM", "POLARS_MAX", "OPENBLAS_NUM")
}
FAR_BEHIND_S = 0.4  # a peer that takes this much longer than the fastest is timed once after warming up


@dataclass
class Peers:
    worker: subprocess.Popen[str]
    output: Path

    def race(
        self,
        work: str,
        ours: Callable[[], Any],
        peers: Sequence[str],
        job: str,
        arguments: dict[str, Any],
        target: float | None,
        tolerance: float = 0,
        compared: Callable[[Any], Any] = np.asarray,
    ) -> Race:
        """A peer that fails, or whose result differs from ours, is named and left out."""
        expected, seconds, agreed = compared(ours()), {}, False
        has_mismatch = False
        for peer in peers:
            answer = self._ask([job, peer, arguments], self.output)
            if "error" in answer:
                note(f"{work}: {peer} fails: {answer['error'][:120]}")
            elif answer["comparable"] and not _equal(np.load(self.output), expected, tolerance):
                note(f"{work}: {peer} gives another result")
                has_mismatch = True
            else:
                agreed |= answer["comparable"]
                seconds[peer] = self._time([job, peer, arguments])
        if has_mismatch and not agreed:
            raise AssertionError(f"{work}: no peer agrees with our result")
        if not agreed:
            note(f"{work}: no installed peer confirms our result, so no ratio is given")
            return Race(work, interleave({"evbench": seconds_of(ours)}), "evbench", ())
        close = [peer for peer in seconds if seconds[peer] < FAR_BEHIND_S + min(seconds.values())]
        contenders = {peer: partial(self._time, [job, peer, arguments]) for peer in close}
        rounds = int(np.clip(0.5 / sum(seconds[peer] for peer in close), 5, 31))
        medians = interleave({"evbench": seconds_of(ours), **contenders}, rounds)
        once = {peer: Seconds(taken, taken) for peer, taken in seconds.items() if peer not in close}
        return Race(work, medians | once, "evbench", tuple(seconds), target)

    def _time(self, request: list[Any]) -> float:
        return float(self._ask(request)["seconds"])

    def _ask(self, request: list[Any], output: Path | None = None) -> dict[str, Any]:
        assert self.worker.stdin and self.worker.stdout
        print(json.dumps([request, output], default=str), file=self.worker.stdin, flush=True)
        return dict(json.loads(self.worker.stdout.readline()))


def _equal(theirs: np.ndarray, ours: np.ndarray, tolerance: float) -> bool:
    return theirs.shape == ours.shape and bool(np.abs(theirs.astype(np.float64) - ours).max() <= tolerance)


@contextmanager
def start_peers() -> Iterator[Peers]:
    """This process and the peers' take turns on one core."""
    if not PYTHON.exists():
        raise FileNotFoundError(f"{PYTHON} does not exist. Run: make .venv-peers/installed")
    cores = os.sched_getaffinity(0)
    command = [PYTHON, "-W", "ignore", Path(__file__).with_name("peer_worker.py")]
    os.sched_setaffinity(0, {max(cores)})
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD
            ) as worker,
        ):
            yield Peers(worker, Path(folder) / "result.npy")
    finally:
        os.sched_setaffinity(0, cores)
