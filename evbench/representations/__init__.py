"""Events or frames in, an array (T, C, H, W) out."""

from typing import Any

from evbench.core.registry import REPRESENTATIONS
from evbench.representations.base import Representation

__all__ = ["Representation", "make"]


def make(name: str, **options: Any) -> Representation:
    """The representation called `name`, such as `make("tbr", slice_us=15_000, size=200)`."""
    kind: type[Representation] = REPRESENTATIONS.load(name)
    return kind.parse(options, prefix="representation.")
