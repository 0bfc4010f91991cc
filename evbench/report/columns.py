"""A board as columns of cells. Every format draws these, so they all show the same."""

import statistics
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from evbench.core.result import Cost, Estimate
from evbench.report import words
from evbench.report.boards import Board, Row
from evbench.scoring.jackknife import ALPHA

Kind = Literal["name", "metric", "test", "fact", "cost"]

LEGEND = (
    "A row is the mean over its seeds, with folds pooled; ± is the standard deviation of the first metric "
    "over seeds. The gap to the best is in points of that metric, with the p-value of a paired test after "
    "Holm's correction; a row is called worse when p < 0.05."
)
REPORTED_TITLE = "Reported in papers: not measured here, and not ranked"


class Cell(NamedTuple):
    text: str = ""
    detail: str = ""  # follows the text, in smaller type where there is one
    value: float | None = None  # sorts and plots the column

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


class Column(NamedTuple):
    title: str
    kind: Kind
    cells: list[Cell]

    @property
    def numeric(self) -> bool:
        return any(cell.value is not None for cell in self.cells)


def facts(row: Row) -> dict[str, Any]:
    """What a reader must know to weigh a row."""
    result, data = row.result, row.result.data
    return {
        "source": data.source,
        "simulated_events": data.simulated,
        "crop": data.crop,
        "pretraining": result.pretraining,
        "trained_on": data.trained_on,
        "trials": max(seed.result.trials for seed in row.seeds),
        "external": result.external,
    }


def mean_cost(row: Row) -> Cost:
    """The mean over seeds. Latency is averaged on one kind of hardware only."""
    costs = [seed.result.cost for seed in row.seeds]
    hardware = next((cost.hardware for cost in costs if cost.latency_ms is not None), "")
    means: dict[str, Any] = {}
    for name in _COSTS:
        values = [getattr(cost, name) for cost in costs if name != "latency_ms" or cost.hardware == hardware]
        if measured := [value for value in values if value is not None]:
            mean = statistics.fmean(measured)
            means[name] = round(mean) if isinstance(measured[0], int) else mean
    return Cost(**means, hardware=hardware, uncounted=sorted({name for c in costs for name in c.uncounted}))


def board_columns(board: Board) -> list[Column]:
    """The columns that any row has something to say in."""
    rows = board.rows
    metrics = [
        Column(words.metric_title(name), "metric", [_metric(row.metrics.get(name)) for row in rows])
        for name in board.metrics
    ]
    stated, costs = [facts(row) for row in rows], [mean_cost(row) for row in rows]
    columns = [
        Column("Rank", "name", [Cell(str(row.rank), value=row.rank) for row in rows]),
        Column("Model", "name", [Cell(row.result.spec.model, row.options) for row in rows]),
        Column("Input", "name", [Cell(words.input_name(row.result.spec)) for row in rows]),
        metrics[0],
        Column("Gap to best", "test", [_versus_best(row) if len(rows) > 1 else Cell() for row in rows]),
        Column("Seeds", "test", [_seeds(row) for row in rows]),
        *metrics[1:],
        *(
            Column(words.metric_title(name), "fact", [_fact(each[name]) for each in stated])
            for name in stated[0]
            if name != "trials" or any(each[name] > 1 for each in stated)
        ),
        *(
            Column(title, "cost", [_cost(cost, name) for cost in costs])
            for name, (title, _) in _COSTS.items()
        ),
        Column("Uncounted layers", "cost", [Cell(", ".join(cost.uncounted)) for cost in costs]),
    ]
    return [column for column in columns if any(cell.text for cell in column.cells)]


def reported_columns(board: Board) -> list[Column]:
    scores = board.reported

    def metric(name: str) -> Column:
        values = [score.metrics.get(name) for score in scores]
        cells = [Cell() if value is None else Cell(f"{value * 100:.4g}", value=value) for value in values]
        return Column(words.metric_title(name), "metric", cells)

    return [
        Column("Method", "name", [Cell(score.method) for score in scores]),
        *map(metric, dict.fromkeys(name for score in scores for name in score.metrics)),
        Column("Paper", "fact", [Cell(score.paper) for score in scores]),
        Column("Caveat", "fact", [Cell(score.caveat) for score in scores]),
    ]


def records(board: Board) -> list[dict[str, Any]]:
    """The rows as plain values, metrics as fractions, for programs to read."""
    table = []
    for row in board.rows:
        spec, cost = row.result.spec, mean_cost(row)
        record = board.key._asdict() | {"n_test": row.result.n_test, "rank": row.rank, "model": spec.model}
        record |= {"representation": spec.representation, "options": row.options, "seeds": len(row.seeds)}
        record |= {"seed_sd": row.seed_sd, "gap_to_best": row.versus_best and row.versus_best.value}
        record |= {"p_holm": row.p_holm, **facts(row), **dict(cost), "uncounted": ", ".join(cost.uncounted)}
        record |= {"run_ids": " ".join(seed.result.run_id for seed in row.seeds)}
        for name, metric in row.metrics.items():
            record |= {name: metric.value, f"{name}_low": metric.low, f"{name}_high": metric.high}
        table.append(record)
    return table


_COSTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "parameters": ("Parameters", words.count),
    "dense_macs": ("Dense MACs", words.count),
    "effective_macs": ("Effective MACs", words.count),
    "accumulates": ("Accumulates", words.count),
    "activation_sparsity": ("Activation sparsity", lambda share: f"{words.percent(share)}%"),
    "steps": ("Steps", lambda steps: f"{steps:,}"),
    "latency_ms": ("Latency", lambda ms: f"{ms:.3g} ms" if ms < 100 else f"{ms:,.0f} ms"),
}
_OPERATIONS = ("dense_macs", "effective_macs", "accumulates")


def _cost(cost: Cost, name: str) -> Cell:
    if (value := getattr(cost, name)) is None:
        return Cell()
    at_least = "≥ " if cost.uncounted and name in _OPERATIONS else ""
    hardware = f"on {cost.hardware or 'unknown hardware'}" if name == "latency_ms" else ""
    return Cell(at_least + _COSTS[name][1](value), hardware, value)


def _metric(metric: Estimate | None) -> Cell:
    if metric is None:
        return Cell()
    return Cell(words.percent(metric.value), words.interval(metric.low, metric.high), metric.value)


def _versus_best(row: Row) -> Cell:
    if row.versus_best is None:
        return Cell("best", value=0.0)
    gap, p = row.versus_best.value, row.p_holm
    verdict = "untested" if p is None else f"{'worse' if p < ALPHA else 'unclear'}, {words.p_value(p)}"
    return Cell(words.percent(gap), f"({verdict})", gap)


def _seeds(row: Row) -> Cell:
    spread = "" if row.seed_sd is None else f"(±{words.percent(row.seed_sd)})"
    return Cell(str(len(row.seeds)), spread, len(row.seeds))


def _fact(value: Any) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "")
    return Cell(str(value), value=value) if isinstance(value, int) else Cell(value or "")
