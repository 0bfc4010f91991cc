"""Access to the custom SIMD kernels, which emit LLVM code. Each has a fallback with equal results.

LLVM aborts the process on code that it cannot compile for a CPU, and no exception handler can catch that.
A kernel module is therefore compiled in a subprocess first, which also fills Numba's cache for this one.
"""

import os
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from evbench.core.errors import summarize_exception
from evbench.core.files import digest, file_digest
from evbench.core.progress import note

_IMPORT_LOCK = threading.Lock()


def import_kernels(module_name: str) -> ModuleType | None:
    """Return the kernel module `module_name`, or None if the caller must use its fallback.

    The module defines `compile_kernels()`, which calls each of its kernels on a small input.
    """
    if os.environ.get("EVBENCH_KERNELS") == "0":
        return None
    with _IMPORT_LOCK:
        return _import_if_compilable(module_name)


@cache
def _import_if_compilable(module_name: str) -> ModuleType | None:
    try:
        module = import_module(module_name)
        marker = _get_marker_path(module)
        if not marker.exists():
            _compile_in_subprocess(module_name)
            marker.touch()
    except Exception as error:  # the kernels use Numba's internals, which any release may change
        note(
            f"Cannot compile {module_name} ({summarize_exception(error)}). Using the slower fallback, "
            "which gives equal results. EVBENCH_KERNELS=0 selects it without this attempt."
        )
        return None
    return module


def _get_marker_path(module: ModuleType) -> Path:
    """Return the file in Numba's cache that records a compilation of these sources for this CPU and LLVM."""
    import llvmlite
    import numba

    dispatchers = filter(numba.extending.is_jitted, vars(module).values())
    dispatcher: Any = next(dispatcher for dispatcher in dispatchers if dispatcher.stats.cache_path)
    sources = [file_digest(path) for path in sorted(Path(str(module.__file__)).parent.glob("*.py"))]
    target = dispatcher.targetctx.codegen().magic_tuple()
    key = digest([sources, target, numba.__version__, llvmlite.__version__, sys.version])
    return Path(dispatcher.stats.cache_path, f"{module.__name__}-{key}.compiled")


def _compile_in_subprocess(module_name: str) -> None:
    process = subprocess.run(
        [sys.executable, "-P", "-c", f"from {module_name} import compile_kernels; compile_kernels()"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise ChildProcessError(f"exit code {process.returncode}, {last_line or 'no output'}")
