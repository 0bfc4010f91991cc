"""Running a grid's pending cells: on this machine's GPUs or cores, or as a Slurm job array."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

from evbench.core.collector import collector_paused
from evbench.core.errors import UserError
from evbench.core.parallel import cores
from evbench.runner.cells import Cell
from evbench.runner.fork_server import forking
from evbench.runner.worker import Starter, run_in_process, spawning

# Each cell as it ends, with why it failed or None.
Outcomes = Iterator[tuple[Cell, str | None]]
LogOf = Callable[[Cell], Path]

_CORES_PER_CELL = 8  # a network's steps gain little from more


def launch_local(cells: Sequence[Cell], log_of: LogOf, jobs: int | None, gpus: str | None) -> Outcomes:
    """By default one cell runs on each GPU. The cores are shared out evenly.

    The share depends on `jobs` alone, not on how many cells are left: the thread count decides the order
    of floating-point sums, and a resumed sweep must give the predictions of an undisturbed one.
    """
    available = _gpus(gpus)
    width = max(_gpus_wanted(cell) for cell in cells)
    groups = [available[first : first + width] for first in range(0, len(available) - width + 1, width)]
    if available and not groups:
        raise UserError(
            f"A cell asks for {width} devices and there are {len(available)} GPUs. Lower `devices`."
        )
    jobs = jobs or len(groups) or max(1, cores() // _CORES_PER_CELL)
    slots: SimpleQueue[Starter] = SimpleQueue()

    def attempt(cell: Cell) -> tuple[Cell, str | None]:
        start = slots.get()
        try:
            run_in_process(start, cell.job, log=log_of(cell))
        except (UserError, OSError) as error:
            return cell, str(error)
        finally:
            slots.put(start)
        return cell, None

    with ExitStack() as stack:
        for slot in range(min(jobs, len(cells))):
            visible = {"CUDA_VISIBLE_DEVICES": ",".join(groups[slot % len(groups)])} if groups else {}
            env = {"OMP_NUM_THREADS": str(max(1, cores() // jobs)), **visible}
            forks = sys.platform == "linux" and not groups
            slots.put(stack.enter_context(forking(env)) if forks else spawning(env))
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        for future in as_completed([pool.submit(attempt, cell) for cell in cells]):
            yield future.result()


def _gpus(chosen: str | None) -> list[str]:
    """The GPUs as `CUDA_VISIBLE_DEVICES` names them. `chosen` counts among those that are visible."""
    with collector_paused():
        import torch

    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    if chosen is None:
        return names
    indices = chosen.replace(",", " ").split()
    if not indices or not all(index.isdecimal() and int(index) < count for index in indices):
        raise UserError(
            f"Cannot use --gpus {chosen}: PyTorch finds {count} CUDA GPUs. Give numbers such as 0,1."
        )
    return [names[int(index)] for index in indices]


def _gpus_wanted(cell: Cell) -> int:
    return int(cell.job.devices) if cell.job.devices.isdecimal() else 1
