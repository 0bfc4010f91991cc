"""How the Numba kernels share PyTorch's number of threads."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]
MIN_WORK_PER_THREAD = 1_000_000  # arithmetic operations; fewer take less time than waking a thread

# After each operation PyTorch's threads spin, waiting for the next, and would take the cores from any others.
# So where it uses GNU OpenMP's interface, the kernels run on those very threads.
_openmp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_TASK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def count_parts(items: int, work: int) -> int:
    """Among how many threads to share `items` that take `work` operations in all."""
    return max(1, min(items, torch.get_num_threads(), work // MIN_WORK_PER_THREAD))


def run_parts(kernel: Callable[..., None], parts: int, *arguments: Any) -> None:
    """Call `kernel(part, parts, *arguments)` for every part at once. Tensors arrive as arrays."""
    values = [value.detach().numpy() if isinstance(value, torch.Tensor) else value for value in arguments]
    remaining = iter(range(parts))
    errors: list[BaseException] = []

    def work(_: object = None) -> None:
        try:
            while (part := next(remaining, None)) is not None:
                kernel(part, parts, *values)
        except BaseException as error:  # it cannot travel up through C
            errors.append(error)

    if parts == 1:
        work()
    elif _openmp_parallel:
        _openmp_parallel(_TASK(work), None, parts, 0)
    else:
        with ThreadPoolExecutor(parts) as pool:
            for _ in range(1, parts):
                pool.submit(work)
            work()
    if errors:
        raise errors[0]
