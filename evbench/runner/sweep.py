"""A grid from its file to finished cells."""

import json
from contextlib import suppress
from pathlib import Path

from evbench.core.errors import UserError, unknown
from evbench.core.files import digest, write_text
from evbench.core.progress import note, progress
from evbench.core.settings import group
from evbench.runner.cell import finished
from evbench.runner.cells import Cell, plan_cells
from evbench.runner.grid import read_grid
from evbench.runner.job import Job
from evbench.runner.launchers import launch_local
from evbench.runner.slurm import launch_slurm

LAUNCHERS = ("local", "slurm")


def sweep(
    grid: str | Path,
    out: str | Path = "runs",
    *,
    jobs: int | None = None,
    gpus: str | None = None,
    launcher: str = "local",
    dry_run: bool = False,
    wandb: str | None = None,
) -> list[Cell]:
    """Run every cell of a grid that is not finished, each in its own process. A failure stops no other."""
    if launcher not in LAUNCHERS:
        raise unknown("launcher", launcher, LAUNCHERS)
    out = Path(out).expanduser().absolute()
    requested = read_grid(Path(grid).expanduser(), Job(out=out))
    slurm = group(requested[0].settings, "slurm")
    cells = plan_cells([job.without({f"slurm.{key}" for key in slurm}) for job in requested])
    if not any(cell.plan for cell in cells):
        raise UserError(f"No cell of {grid} can run. {cells[0].reason}")
    if dry_run:
        return cells

    def log_of(cell: Cell) -> Path:
        return out / "logs" / f"{cell.plan.folder.name if cell.plan else digest(cell.job.settings)[:10]}.log"

    (out / "logs").mkdir(parents=True, exist_ok=True)
    for cell in cells:
        if cell.state != "pending":
            _conclude(cell, log_of(cell), wandb)
    if pending := [cell for cell in cells if cell.state == "pending"]:
        outcomes = (
            launch_slurm(pending, log_of, jobs, out / "logs" / "slurm", slurm)
            if launcher == "slurm"
            else launch_local(pending, log_of, jobs, gpus)
        )
        with progress("Cells", len(pending)) as advance:
            for cell, failure in outcomes:
                assert cell.plan is not None
                cell.result = None if failure else finished(cell.plan)
                cell.state = "done" if cell.result else "failed"
                cell.reason = "" if cell.result else failure or "Its data or code changed during the sweep."
                _conclude(cell, log_of(cell), wandb)
                advance(1)
    return cells


def _conclude(cell: Cell, log: Path, wandb: str | None) -> None:
    """Say how the cell ended, and keep a failure's reason beside its log until it succeeds."""
    if wandb and cell.result:
        from evbench.report.wandb import publish_run

        try:
            publish_run(cell.result, wandb, cell.job.wandb_group)
        except UserError as error:
            cell.state, cell.reason = "failed", str(error)
    record = log.with_suffix(".failed.json")
    if cell.state == "failed":
        with suppress(UserError):  # on a full disk, the message below is the record
            write_text(record, json.dumps({"settings": cell.job.settings, "reason": cell.reason}, indent=1))
    else:
        record.unlink(missing_ok=True)
    note(f"{cell.state}: {cell.label}" + f"\n  {cell.reason}" * bool(cell.reason))
