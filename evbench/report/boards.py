"""Which results rank together, and how: boards of rows, a row being one setup over its seeds."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evbench.core.errors import UserError
from evbench.core.registry import DATASETS
from evbench.core.result import Estimate, Result
from evbench.core.spec import RunSpec
from evbench.datasets.base import Reported
from evbench.report import words
from evbench.report.roc import Curve, roc_curve
from evbench.report.runs import Run
from evbench.scoring.jackknife import Difference, Jackknife, average, estimate, holm, paired
from evbench.tasks.base import Confusion, Measures, Task

_OPTIONS_SHOWN = 3  # in a row's name, unless it takes more to tell the rows apart


class BoardKey(NamedTuple):
    """Only results that agree in all of this are ranked together. The order puts real boards first."""

    kind: str
    task: str
    dataset: str
    labels: str
    protocol: str
    test_fingerprint: str

    @classmethod
    def of(cls, result: Result) -> "BoardKey":
        data, spec = result.data, result.spec
        return cls(data.kind, spec.task, data.name, data.labels, spec.protocol, data.test_fingerprint)


class Seed(NamedTuple):
    result: Result
    measures: Measures
    confusion: Confusion | None
    roc: Curve | None


@dataclass(eq=False)
class Row:
    seeds: list[Seed]
    metrics: dict[str, Estimate]  # means over the seeds
    headline: Jackknife
    seed_sd: float | None  # of the headline
    rank: int = 1
    options: str = ""  # what sets it apart from rows of the same model and representation
    versus_best: Difference | None = None  # None for the best itself
    p_holm: float | None = None

    @property
    def result(self) -> Result:
        return self.seeds[0].result

    @property
    def name(self) -> str:
        return " ".join(
            filter(None, (self.result.spec.model, words.input_name(self.result.spec), self.options))
        )


@dataclass(frozen=True, eq=False)
class Board:
    key: BoardKey
    metrics: list[str]  # the headline first
    rows: list[Row]  # the best first
    reported: list[Reported]

    @property
    def title(self) -> str:
        kind, task, dataset, labels, protocol, _ = self.key
        parts = [
            words.marked(f"{task} on {dataset}", kind),
            labels != "default" and f"{labels} labels",
            "the paper's protocol" if protocol == "paper" else protocol,
        ]
        return ", ".join(part for part in parts if part)

    @property
    def summary(self) -> str:
        best = self.rows[0]
        unit, units = best.seeds[0].measures.unit, len(best.headline.left_out)
        samples = words.scored(best.result)
        among = "" if unit == "sample" else f" of {words.plural(units, unit)}"
        return (
            f"{samples}{among} (test set {self.key.test_fingerprint[:8]}). "
            f"Scores in percent, with 95% intervals over {unit}s."
        )

    @property
    def notes(self) -> list[str]:
        """Warnings, caveats and credits. One that holds for only some rows names them."""
        notes = [words.SYNTHETIC] * (self.key.kind == "synthetic")
        notes += [words.PAPER_PROTOCOL] * (self.key.protocol == "paper")
        for caveat in dict.fromkeys(caveat for row in self.rows for caveat in row.result.data.caveats):
            names = [row.name for row in self.rows if caveat in row.result.data.caveats]
            notes.append(caveat if len(names) == len(self.rows) else f"For {'; '.join(names)}: {caveat}")
        credits = dict.fromkeys(row.result.data.credit for row in self.rows)
        return notes + [f"Data: {credit}" for credit in credits if credit]


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def build_board(runs: Sequence[Run]) -> Board:
    """Rank runs on one test set."""
    task = runs[0].task
    runs = sorted(runs, key=lambda run: (run.result.external, run.result.spec.seed, run.result.run_id))
    tables = task.with_same_units([run.predictions for run in runs])
    seeds = [
        Seed(run.result, task.measure(t), task.confusion(t), roc_curve(t))
        for run, t in zip(runs, tables, strict=True)
    ]
    rows = [_row(task, setup) for setup in grouped(seeds, lambda seed: seed.result.setup_id)]
    for alike in grouped(rows, lambda row: row.name):
        _name_options(alike)
    _rank(task, rows)
    measured = {name for row in rows for name in row.metrics}
    metrics = [name for name in task.metrics if name in measured] + sorted(measured.difference(task.metrics))
    return Board(BoardKey.of(runs[0].result), metrics, rows, _reported(rows))


def _row(task: Task, seeds: list[Seed]) -> Row:
    by_seed = [seed.measures.metrics for seed in seeds]
    shared = [name for name in by_seed[0] if all(name in metrics for metrics in by_seed)]
    means = {name: average([metrics[name] for metrics in by_seed]) for name in shared}
    headline = task.metrics[0]
    spread = statistics.stdev(metrics[headline].value for metrics in by_seed) if len(seeds) > 1 else None
    return Row(seeds, {name: estimate(mean) for name, mean in means.items()}, means[headline], spread)


def _rank(task: Task, rows: list[Row]) -> None:
    def badness(row: Row) -> float:
        return round(-row.headline.value if task.higher_is_better else row.headline.value, 10)

    rows.sort(key=lambda row: (badness(row), row.name))
    tested = {}
    for above, row in enumerate(rows[1:]):
        row.rank = rows[above].rank if badness(row) == badness(rows[above]) else above + 2
        row.versus_best = paired(row.headline, rows[0].headline)
        if row.versus_best.p is not None:
            tested[row] = row.versus_best.p
    for row, p in zip(tested, holm(list(tested.values())), strict=True):
        row.p_holm = p


def _name_options(rows: list[Row]) -> None:
    """Give rows of one model and representation the settings in which they differ."""
    if len(rows) < 2:
        return
    settings = [_typed_settings(row.result.spec) for row in rows]
    keys = sorted(
        {key for each in settings for key in each} - {"seed", "init"}
    )  # an id tells a reader nothing
    differing = [key for key in keys if len({each.get(key) for each in settings}) > 1]
    differing.sort(key=lambda key: "." in key)  # the recipe and the crop say most
    typed = [[f"{key}={each[key]}" for key in differing if each.get(key)] for each in settings]
    distinct, shown = len({tuple(each) for each in typed}), _OPTIONS_SHOWN
    while len({tuple(each[:shown]) for each in typed}) < distinct:
        shown += 1
    for row, each in zip(rows, typed, strict=True):
        row.options = " ".join(each[:shown]) + f" and {len(each) - shown} more" * (len(each) > shown)
    for twins in grouped(rows, lambda row: row.options):
        for row in twins if len(twins) > 1 else ():  # the same settings on other code, weights or files
            row.options = f"{row.options} (setup {row.result.setup_id[:8]})".strip()


def _typed_settings(spec: RunSpec) -> dict[str, str]:
    fixed = {key: _as_typed(value) for key, value in spec.settings().items() if key != "tune"}
    return fixed | {key: "/".join(map(_as_typed, values)) for key, values in spec.tune.items()}


def _as_typed(value: Any) -> str:
    if value is None or value == {}:
        return ""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _reported(rows: list[Row]) -> list[Reported]:
    """The papers' scores for the real dataset, task and labels that these rows scored."""
    key, scores = BoardKey.of(rows[0].result), []
    names = {row.result.spec.test_dataset or row.result.spec.dataset for row in rows}
    for name in sorted(names) if key.kind == "real" else ():
        try:
            dataset = DATASETS.load(name)
        except UserError:  # a plug-in that is not installed here
            continue
        scores += [
            s for s in dataset.reported if (s.task or dataset.task, s.labels) == (key.task, key.labels)
        ]
    return scores
