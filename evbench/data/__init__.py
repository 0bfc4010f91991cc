"""From an Index to batches: the input pipeline, the cache, augmentation and the DataModule."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evbench.data.batches import Batch
    from evbench.data.datamodule import DataModule

__all__ = ["Batch", "DataModule"]


def __getattr__(name: str) -> Any:
    """These two need torch, which planning a run and filling the cache do without."""
    if name in __all__:
        return getattr(import_module("evbench.data.datamodule"), name)
    raise AttributeError(f"module 'evbench.data' has no attribute {name!r}")
