"""How a trained event model's score falls as events are dropped, noise is added and clips are cut short."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evbench import tasks
from evbench.core.errors import UserError
from evbench.core.files import write_text
from evbench.core.progress import progress
from evbench.core.registry import REPRESENTATIONS
from evbench.core.result import Estimate, Record, Result
from evbench.data.frame_features import FrameFeatures
from evbench.events.perturb import Perturbation
from evbench.report import words
from evbench.report.plots import Panel, save_curves
from evbench.report.terminal import print_lines, print_table

FORMAT_VERSION = 1
JSON_FILE, PICTURE_FILE = "robustness.json", "robustness.png"


class Axis(NamedTuple):
    title: str
    unit: str
    levels: tuple[float, ...]


# By the field of `Perturbation` that varies. Each includes the level that changes nothing.
AXES = {
    "drop": Axis("Events dropped", "% of the events", (0, 0.25, 0.5, 0.75, 0.9)),
    "noise": Axis("Noise added", "% of the events", (0, 0.25, 0.5, 1, 2)),
    "seen": Axis("Clip seen", "% of its duration", (0.1, 0.25, 0.5, 0.75, 1)),
}
_FRAME_BRANCH = (
    "The frame branch sees undamaged frames when events are dropped or noise is added, and the same leading "
    "share of its frames when the clip is cut short."
)


class Point(Record):
    level: float
    metrics: dict[str, Estimate]  # the task's headline metric, then that of each branch


class Robustness(Record):
    format_version: int = FORMAT_VERSION
    run_id: str
    n_test: int
    test: bool  # False if the run scored validation samples
    curves: dict[str, list[Point]]
    notes: list[str]


def measure_robustness(
    run: Path, root: Path | None = None, test_root: Path | None = None, devices: str = "auto"
) -> Robustness:
    """Score the run's own samples at each level, and save the curves in its folder."""
    result = Result.load(run)
    representation = result.spec.representation
    if representation is None or REPRESENTATIONS.load(representation).takes != "events":
        raise UserError(
            f"{run} is a run of {words.run_title(result)}, which is fed no events to damage. "
            "Pass a run on an event representation."
        )
    from evbench.runner.replay import Replay

    replay, headline = Replay(run, root, test_root, devices), tasks.get(result.spec.task).metrics[0]
    caches = replay.folds[0].inputs().caches.values()
    notes = [_FRAME_BRANCH] * any(isinstance(cache.source, FrameFeatures) for cache in caches)
    names = [headline, *(f"{headline}_{branch}" for branch in ("events", "frames") if notes)]

    def score(damage: Perturbation) -> dict[str, Estimate]:
        metrics = replay.scores(lambda pipeline: replace(pipeline, perturbation=damage)).metrics
        return {name: metrics[name] for name in names}

    damages = {(name, level): Perturbation(**{name: level}) for name in AXES for level in AXES[name].levels}
    scored: dict[Perturbation, dict[str, Estimate]] = {}
    # Undamaged last: data that cannot be damaged is then refused before any scoring.
    distinct = sorted(dict.fromkeys(damages.values()), key=lambda damage: not damage.active)
    with progress("Conditions", len(distinct)) as advance:
        for damage in distinct:
            scored[damage] = score(damage)
            advance(1)
    curves = {
        name: [Point(level=level, metrics=scored[damages[name, level]]) for level in axis.levels]
        for name, axis in AXES.items()
    }
    if not result.spec.test:
        notes.append("These are validation samples, as in the run.")
    study = Robustness(
        run_id=result.run_id, n_test=result.n_test, test=result.spec.test, curves=curves, notes=notes
    )
    _draw(study, result, headline)
    write_text(result.folder / JSON_FILE, study.model_dump_json(indent=1) + "\n")
    return study


def _draw(study: Robustness, result: Result, headline: str) -> None:
    panels = [
        Panel(
            AXES[name].title,
            AXES[name].unit,
            words.metric_title(headline),
            {
                _line_name(metric, headline): [(100 * point.level, point.metrics[metric]) for point in points]
                for metric in points[0].metrics
            },
        )
        for name, points in study.curves.items()
    ]
    save_curves(result.folder / PICTURE_FILE, panels, words.curve_title(result))


def _line_name(metric: str, headline: str) -> str:
    return "model" if metric == headline else f"its branch for {metric.removeprefix(f'{headline}_')}"


def print_robustness(study: Robustness) -> None:
    rows = [
        (f"{name} {point.level:.0%}", *map(words.with_interval, point.metrics.values()))
        for name, points in study.curves.items()
        for point in points
    ]
    print_table(("condition", *study.curves["drop"][0].metrics), rows)
    legend = "; ".join(f"{name}: {axis.title.lower()}" for name, axis in AXES.items())
    print_lines([f"In percent, with 95% intervals. {legend}.", *study.notes])
