"""Benchmarks for reading faces and gestures from event cameras and RGB."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# PyTorch reads this once, at its first allocation. Huge pages speed up CPU training on large tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# OpenMP reads these when torch is imported. By default an idle thread spins for milliseconds, which starves
# other runs on its core. A spin of some 30 us still spans the gap between two consecutive operations.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

if TYPE_CHECKING:
    from evbench import data, events, representations
    from evbench.core.errors import UserError
    from evbench.core.result import Result
    from evbench.runner.api import run
    from evbench.runner.predict import predict
    from evbench.runner.sweep import sweep

__all__ = ["Result", "UserError", "data", "events", "predict", "representations", "run", "sweep"]

_HOMES = {
    "Result": "core.result",
    "UserError": "core.errors",
    "predict": "runner.predict",
    "run": "runner.api",
    "sweep": "runner.sweep",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that quick commands stay quick."""
    if name in _HOMES:
        return getattr(import_module(f"evbench.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"evbench.{name}")
    raise AttributeError(f"module 'evbench' has no attribute {name!r}")
