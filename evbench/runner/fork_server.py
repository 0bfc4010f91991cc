"""A process that imports Lightning once and forks for each cell, which saves every cell several seconds.

It is for Linux without GPUs, where forking is safe. Each line that it reads is a job file and a log.
"""

import ctypes
import gc
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path

from evbench.core.collector import collector_paused
from evbench.events import Events
from evbench.representations import make
from evbench.runner import worker

_PR_SET_PDEATHSIG = 1


@contextmanager
def forking(env: dict[str, str]) -> Iterator[worker.Starter]:
    """Starts one cell at a time. If the server is lost, a cell gets an ordinary process."""
    line = [sys.executable, "-P", "-m", "evbench.runner.fork_server"]
    pipe, none = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        line, env=os.environ | env, stdin=pipe, stdout=pipe, stderr=none, bufsize=0
    ) as server:

        def start(arguments: list[str], log: Path | None) -> int:
            assert server.stdin and server.stdout
            if server.poll() is not None:
                return worker.spawning(env)(arguments, log)
            server.stdin.write(json.dumps([arguments, str(log or os.devnull)]).encode() + b"\n")
            return int(server.stdout.readline() or server.wait())

        yield start


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def serve() -> None:
    _end_with_parent()
    with collector_paused(), redirect_stdout(sys.stderr):  # stdout carries the exit codes
        import_module("evbench.runner.assemble")
        make("counts")(Events.from_arrays([0], [0], [0], [1]))  # Numba sets itself up at its first kernel
    gc.freeze()  # or each cell's collector would copy the pages that they share
    for request in sys.stdin:
        process = multiprocessing.get_context("fork").Process(target=_run_cell, args=json.loads(request))
        process.start()
        process.join()
        print(process.exitcode, flush=True)


def _run_cell(arguments: list[str], log_path: str) -> None:
    _end_with_parent()
    with Path(os.devnull).open("rb") as null_input, Path(log_path).open("wb") as output:
        for source, target in ((null_input, 0), (output, 1), (output, 2)):
            os.dup2(source.fileno(), target)
    worker.main(*arguments)


if __name__ == "__main__":
    serve()
