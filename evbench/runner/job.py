"""A request for one run: its settings, and the places and devices that never enter a result."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from evbench.core.options import Options


class Job(Options):
    settings: dict[str, Any] = {}
    root: Path | None = None
    test_root: Path | None = None
    init: Path | None = None
    out: Path = Path("runs")
    devices: str = "auto"
    force: bool = False
    wandb: str | None = None
    wandb_group: str | None = None  # the grid's name

    def changed(self, settings: dict[str, Any] | None = None, **fields: Any) -> "Job":
        return self.model_copy(update={"settings": self.settings | (settings or {}), **fields})

    def without(self, keys: Container[str]) -> "Job":
        return self.model_copy(update={"settings": {k: v for k, v in self.settings.items() if k not in keys}})
