"""The cells of a grid, planned before anything runs: which are done, which are skipped, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evbench.core.errors import Incompatible, UserError
from evbench.core.progress import progress
from evbench.core.result import Result
from evbench.core.settings import to_text
from evbench.data.pipeline import without_networks
from evbench.data.samples import OpenDataset
from evbench.runner.cell import finished
from evbench.runner.job import Job
from evbench.runner.plan import Plan
from evbench.runner.planning import make_plan

State = Literal["pending", "done", "reused", "skipped", "failed"]


@dataclass
class Cell:
    label: str  # the settings in which it differs from the other cells
    job: Job
    state: State = "pending"
    reason: str = ""  # for skipping it, or why it failed
    plan: Plan | None = None
    result: Result | None = None


def plan_cells(jobs: Sequence[Job]) -> list[Cell]:
    """Cells that come to the same run, such as `majority` under two representations, count once."""
    opened: dict[str, OpenDataset] = {}
    cells: dict[str, Cell] = {}
    with progress("Planning", len(jobs)) as advance:
        for label, job in zip(_labels(jobs), jobs, strict=True):
            cell = Cell(label, job)
            try:
                cell.plan = make_plan(job, opened)
                _ = cell.plan.folds  # a protocol that does not suit the data says so here
                cell.result = finished(cell.plan)
                cell.state = "reused" if cell.result else "pending"
            except UserError as error:
                cell.state, cell.reason = (
                    "skipped" if isinstance(error, Incompatible) else "failed",
                    str(error),
                )
            cells.setdefault(cell.plan.run_id if cell.plan else label, cell)
            advance(1)
    return list(cells.values())


def disk_needed(cells: Sequence[Cell]) -> tuple[int, bool]:
    """Bytes that the pending cells will add to the cache, and whether that covers all their inputs.

    One sample of each input is made, unless that takes a network: a dry run must download nothing.
    """
    needed: dict[Path, int | None] = {}
    for plan in (cell.plan for cell in cells if cell.plan and cell.state == "pending"):
        for trial in plan.candidates:
            for setup in filter(None, (trial.setup, trial.target)):
                inputs, keys = trial.inputs_of(setup), set(setup.data.table["key"])
                for cache in inputs.caches.values():
                    if cache.folder not in needed and (missing := sum(key not in cache for key in keys)):
                        needed[cache.folder] = None
                        if source := without_networks(cache.source):
                            _, array = next(source.arrays(setup.data.samples(setup.folds[0].train[:1])))
                            needed[cache.folder] = missing * array.nbytes
    return sum(filter(None, needed.values())), None not in needed.values()


def _labels(jobs: Sequence[Job]) -> list[str]:
    described = [job.settings | ({"root": job.root.name} if job.root else {}) for job in jobs]
    keys = dict.fromkeys(key for settings in described for key in settings)
    varying = [key for key in keys if len({to_text(settings.get(key)) for settings in described}) > 1]
    shown = varying or [key for key in ("dataset", "model", "representation") if key in keys]
    return [
        " ".join(f"{key}={to_text(settings[key])}" for key in shown if key in settings).replace('"', "")
        for settings in described
    ]
