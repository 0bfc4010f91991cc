"""A mirror of results on Weights & Biases. It sends numbers and names: no image, code or machine detail."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from evbench.core.errors import UserError
from evbench.core.files import digest, read_text, write_text
from evbench.core.progress import note
from evbench.core.result import Result
from evbench.report.boards import Board
from evbench.report.columns import records
from evbench.report.plots import MAX_NAMED_CLASSES
from evbench.report.publishing import without_paths
from evbench.report.roc import roc_curve
from evbench.report.runs import Run
from evbench.report.words import run_title

# Unless told otherwise, W&B records the host, the command line, the git state, the packages and the console.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "evbench",
    "save_code": False,
    "silent": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def publish_run(result: Result, project: str, group: str | None = None) -> None:
    """Mirror a finished run as a W&B run of its own. A receipt keeps a resumed sweep from doing it twice."""
    what = digest([result.model_dump(mode="json"), project, group, os.environ.get("WANDB_MODE")])
    receipt = result.folder / f"wandb-{what[:8]}.txt"
    if receipt.exists():
        note(f"Already on W&B at {read_text(receipt).strip()}. Delete {receipt} to publish it again.")
    else:
        place = _send_run(result, project, group)
        write_text(receipt, place + "\n")
        note(f"Published to {place}")


def _send_run(result: Result, project: str, group: str | None) -> str:
    scored = Run.of(result)
    confusion = scored.task.confusion(scored.predictions)
    config = result.spec.settings() | result.model_dump(include={"run_id", "setup_id", "data", "pretraining"})
    name = f"{run_title(result)}, seed {result.spec.seed}"
    prefix = "test" if result.spec.test else "validation"
    with _session(project, name=name, group=group, job_type=prefix, config=config) as (wandb, run):
        run.define_metric("*", step_metric="epoch")
        for epoch, values in sorted(_curves(result).items()):
            run.log({"epoch": epoch, **values})
        if confusion and len(confusion.classes) <= MAX_NAMED_CLASSES:
            classes, counts = confusion
            cells = [[a, b, int(counts[i, j])] for i, a in enumerate(classes) for j, b in enumerate(classes)]
            columns = ["Actual", "Predicted", "nPredictions"]
            table, fields = wandb.Table(columns, cells), {column: column for column in columns}
            chart = wandb.plot_table(
                "wandb/confusion_matrix/v1", table, fields, {"title": "Confusion matrix"}
            )
            run.log({"confusion": chart})
        if curve := roc_curve(scored.predictions):
            axes = ["false_accept_rate", "true_accept_rate"]
            run.log({"roc": wandb.plot.line(wandb.Table(axes, list(map(list, curve))), *axes, title="ROC")})
        cost = result.cost.model_dump(exclude={"hardware"}, exclude_defaults=True)
        summary = {f"cost/{key}": value for key, value in cost.items()}
        for metric, estimate in result.metrics.items():
            key = f"{prefix}/{metric}"
            summary |= {key: estimate.value, f"{key}_low": estimate.low, f"{key}_high": estimate.high}
        run.summary.update({"n_test": result.n_test, **summary})
        return _place(run)


def publish_boards(boards: Sequence[Board], project: str) -> str:
    """Publish each board as a table and charts, all in one W&B run, and say where it is."""
    with _session(project, name="leaderboard", job_type="leaderboard") as (wandb, run):
        panels = {}
        for number, board in enumerate(boards, 1):
            rows = [{"name": row.name, **each} for row, each in zip(board.rows, records(board), strict=True)]
            # The section is numbered, not named: W&B builds file names from keys.
            section, headline, title = f"board-{number}", board.metrics[0], without_paths(board.title)
            panels[f"{section}/table"] = _table(wandb, rows, list({key: 0 for row in rows for key in row}))
            ranking = _table(wandb, rows, ["name", headline])
            panels[f"{section}/ranking"] = wandb.plot.bar(ranking, "name", headline, title=title)
            if counted := [row for row in rows if row["parameters"] is not None]:
                costs = _table(wandb, counted, ["name", "parameters", headline])
                panels[f"{section}/cost"] = wandb.plot.scatter(costs, "parameters", headline, title=title)
        run.log(panels)
        return _place(run)


def _curves(result: Result) -> dict[int, dict[str, float]]:
    """What each fold measured, by epoch."""
    curves: dict[int, dict[str, float]] = {}
    for training in result.training:
        prefix = f"fold-{training.fold}/" if len(result.training) > 1 else ""
        for entry in training.history:
            values = {prefix + key: value for key, value in entry.items() if key != "epoch"}
            curves.setdefault(int(entry["epoch"]), {}).update(values)
    return curves


def _table(wandb: Any, rows: list[dict[str, Any]], columns: list[str]) -> Any:
    return wandb.Table(columns, without_paths([[row.get(column) for column in columns] for row in rows]))


def _place(run: Any) -> str:
    return f"{Path(run.dir).parent} (offline)" if run.offline else str(run.url)


@contextmanager
def _session(project: str, **about: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the library and a new run, which is apart from any that the caller has open."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # crash reports hold paths
    import wandb

    entity, _, name = project.rpartition("/")
    try:
        about = without_paths(about) | {"id": uuid4().hex[:12], "settings": wandb.Settings(**_PRIVATE)}
        with wandb.init(entity=entity or None, project=name, reinit="create_new", **about) as run:
            yield wandb, run
    except Exception as error:  # the library raises many kinds, from the network to its own validation
        raise UserError(
            f"Cannot publish to the W&B project {project!r}: {str(error).rstrip('.')}. "
            "The results are saved. Check the name and `wandb login`, or set WANDB_MODE=offline, "
            "then run the command again."
        ) from error
