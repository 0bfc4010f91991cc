"""Threads for work that releases the GIL, such as Numba kernels, and processes for many small jobs."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

_TRIAL_S = 0.2
_SMALL_JOB_S = 0.01  # of processor time; shorter jobs are mostly Python, which threads run in turn
_WORTH_PROCESSES_S = 6.0  # they take over a second to start
_MAX_PROCESSES = 16
_PARTS_PER_PROCESS = 8
_LONGEST_PART = 2048


def cores() -> int:
    """The cores this process may use: its affinity, or the share that `OMP_NUM_THREADS` gives it."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed, int(share))) if share.isdecimal() else allowed


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Results in order, from all cores. With one, a thread would only slow small jobs down."""
    return map_ahead(function, items) if cores() > 1 else map(function, items)


def map_ahead[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Results in order. Only a few items run ahead, so an error or Ctrl-C stops the work promptly."""
    workers = cores()
    pool = ThreadPoolExecutor(workers)
    ahead: deque[Future[R]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 16 * workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def while_threads_pay[T](items: deque[T]) -> Iterator[T]:
    """Takes items for `thread_map`, but leaves the rest once they prove small and many."""
    since, taken, warm, shareable = time.process_time(), 0, False, cores() > 1
    while items:
        if (spent := time.process_time() - since) > _TRIAL_S and taken:
            each = spent / taken
            if warm and shareable and each < _SMALL_JOB_S and each * len(items) > _WORTH_PROCESSES_S:
                return
            since, taken, warm = time.process_time(), 0, True  # the first trial only fills the queue
        taken += 1
        yield items.popleft()


def in_processes[T, R](function: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[R]:
    """The results for parts of `items`. Unlike multiprocessing, joblib does not rerun the user's script."""
    if not items:
        return
    from joblib import Parallel, delayed, parallel_config

    workers = min(cores(), _MAX_PROCESSES)
    step = min(len(items) // (_PARTS_PER_PROCESS * workers) + 1, _LONGEST_PART)
    with parallel_config("loky", idle_worker_timeout=5, inner_max_num_threads=1):
        pool = Parallel(workers, batch_size=1, return_as="generator")
    yield from pool(delayed(function)(items[first : first + step]) for first in range(0, len(items), step))


def map_many[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `thread_map`, for small results of what may be very many small jobs."""
    rest = deque(items)
    yield from thread_map(function, while_threads_pay(rest))
    for results in in_processes(lambda part: [function(item) for item in part], list(rest)):
        yield from results
