"""A cell in a process of its own. Distributed training starts this same command line again for each rank."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from evbench.core.errors import UserError, summarize_exception
from evbench.core.parallel import cores
from evbench.runner.job import Job

Starter = Callable[[list[str], Path | None], int]  # runs `main` with a log, and gives its exit code

_REFUSED = 2
_MESSAGE = "message.txt"


class Terminated(UserError):
    """The process was told to stop, as a scheduler does."""


def spawning(env: dict[str, str]) -> Starter:
    def start(arguments: list[str], log: Path | None) -> int:
        # -P keeps a `wandb` or `data` folder in the working directory from shadowing a library.
        line = [sys.executable, "-P", "-m", "evbench.runner.worker", *arguments]
        with (log or Path(os.devnull)).open("wb") as output:
            sink = output if log else None
            return subprocess.run(
                line, env=os.environ | env, stdout=output, stderr=sink, stdin=subprocess.DEVNULL
            ).returncode

    return start


def run_in_process(start: Starter, job: Job, *arguments: str, log: Path | None = None) -> None:
    """Raises the UserError that the process met, or one that says how it ended."""
    with TemporaryDirectory(prefix="evbench-") as folder:
        file = Path(folder, "job.json")
        file.write_text(job.model_dump_json(), encoding="utf-8")
        code = start([str(file), *arguments], log)
        if Path(folder, _MESSAGE).exists():
            raise UserError(Path(folder, _MESSAGE).read_text(encoding="utf-8"))
    if code:
        last_words = (
            log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:] if log else []
        )
        ending = f"was killed by signal {-code}" if code < 0 else f"ended with code {code}"
        kind = Terminated if code in (-signal.SIGTERM, 128 + signal.SIGTERM) else UserError
        raise kind(": ".join([f"The run's process {ending}", *last_words]))


def train_in_processes(job: Job, fold: int, work: Path) -> None:
    from evbench.runner.devices import Devices

    threads = max(1, cores() // len(Devices.parse(job.devices).indices))
    run_in_process(spawning({"OMP_NUM_THREADS": str(threads)}), job, str(fold), str(work))


def main(job_file: str, fold: str | None = None, work: str = "") -> None:
    from evbench.runner.planning import make_plan

    message_path = Path(job_file).with_name(_MESSAGE)
    try:
        plan = make_plan(Job.model_validate_json(Path(job_file).read_bytes()))
        if fold is None:
            from evbench.runner.cell import execute

            execute(plan)
        else:
            from evbench.runner.training import train_fold

            train_fold(plan, next(each for each in plan.folds if each.number == int(fold)), Path(work))
    except UserError as error:
        message_path.write_text(str(error), encoding="utf-8")
        sys.exit(_REFUSED)
    except Exception as error:  # the log's last line may be any library's output at exit
        message_path.write_text(f"The run raised {summarize_exception(error)}", encoding="utf-8")
        raise
    except SystemExit as stop:
        if stop.code != 128 + signal.SIGTERM:
            message_path.write_text(f"The run called sys.exit({stop.code!r})", encoding="utf-8")
        raise
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
