"""A grid's cells as one Slurm job array, through submitit."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.progress import note
from evbench.runner.cells import Cell
from evbench.runner.job import Job
from evbench.runner.launchers import LogOf, Outcomes
from evbench.runner.worker import Terminated, run_in_process, spawning

_GRACE_S = 300


class _Task:
    """Runs on the compute node."""

    def __call__(self, job: str, log: str) -> str | None:
        try:
            run_in_process(spawning({}), Job.model_validate_json(job), log=Path(log))
        except UserError as error:
            if isinstance(error, Terminated):
                time.sleep(
                    _GRACE_S
                )  # Slurm is about to requeue or end this job; an answer now would be final
            return str(error)
        return None

    def checkpoint(self, *arguments: str) -> Any:
        """On pre-emption or timeout, queue the same cell again: it resumes from its last epoch."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


def launch_slurm(
    cells: Sequence[Cell], log_of: LogOf, jobs: int | None, folder: Path, options: Mapping[str, Any]
) -> Outcomes:
    """`options` are the grid's `slurm` section: submitit's parameters, such as `partition` and `time`."""
    try:
        import submitit
    except ImportError as error:
        raise UserError("--launcher slurm needs submitit. Install evbench with its `slurm` extra.") from error
    if not shutil.which("sbatch"):
        raise UserError("--launcher slurm finds no sbatch. Run it on a login node, or use --launcher local.")
    executor = submitit.SlurmExecutor(folder, max_num_timeout=20)
    numbers = {key: int(value) for key, value in options.items() if str(value).isdecimal()}
    parameters = {"job_name": "evbench", "time": 240, "array_parallelism": jobs or 256, **options, **numbers}
    try:
        executor.update_parameters(**parameters)
        array = executor.map_array(
            _Task(), *zip(*((c.job.model_dump_json(), str(log_of(c))) for c in cells), strict=True)
        )
    except (ValueError, submitit.core.utils.FailedJobError) as error:
        raise UserError(f"Slurm did not take the jobs. Check the grid's `slurm` section. {error}") from error
    note(f"Submitted the job array {array[0].job_id.partition('_')[0]}; its jobs go on if you stop waiting.")
    cell_of = {job.job_id: cell for job, cell in zip(array, cells, strict=True)}
    for job in submitit.helpers.as_completed(array, poll_frequency=2):
        try:
            yield cell_of[job.job_id], job.result()
        except submitit.core.utils.UncompletedJobError:
            yield cell_of[job.job_id], f"Slurm job {job.job_id} ended as {job.state}; see {job.paths.stderr}."
