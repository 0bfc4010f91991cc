"""Two runs on the same test set, metric by metric."""

from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.result import Result
from evbench.report import words
from evbench.report.runs import Run
from evbench.report.terminal import print_lines, print_table
from evbench.scoring.jackknife import ALPHA, paired


def compare_runs(path_a: Path, path_b: Path) -> dict[str, Any]:
    """Each shared metric of both runs, with the difference `a - b`, its interval and its p-value."""
    a, b = Run.of(Result.load(path_a)), Run.of(Result.load(path_b))
    if type(a.task) is not type(b.task) or a.test_set != b.test_set:
        sizes = (f"{run.result.n_test} of {run.result.data.name}" for run in (a, b))
        raise UserError(
            f"{path_a} and {path_b} did not score the same samples and labels ({' and '.join(sizes)}), so "
            "they cannot be paired. Compare runs with the same dataset, labels and protocol."
        )
    first, second = map(a.task.measure, a.task.with_same_units([a.predictions, b.predictions]))
    metrics: dict[str, dict[str, float | None]] = {}
    for name, of_a in first.metrics.items():
        if of_b := second.metrics.get(name):
            gap = paired(of_a, of_b)
            metrics[name] = {"a": of_a.value, "b": of_b.value, "difference": gap.value}
            metrics[name] |= {"low": gap.low, "high": gap.high, "p": gap.p}
    headline = a.task.metrics[0]
    return {
        "a": _identity(a.result),
        "b": _identity(b.result),
        "n_test": a.result.n_test,
        "unit": first.unit,
        "units": len(first.metrics[headline].left_out),
        "headline": headline,
        "metrics": metrics,
    }


def print_comparison(comparison: dict[str, Any]) -> None:
    print_lines(f"{side.upper()}: {'; '.join(comparison[side].values())}" for side in "ab")
    rows = [
        [
            name,
            *(words.percent(metric[part]) for part in ("a", "b", "difference")),
            words.interval(metric["low"], metric["high"]),
            "" if metric["p"] is None else words.p_value(metric["p"]),
        ]
        for name, metric in comparison["metrics"].items()
    ]
    print_table(("metric (%)", "A", "B", "A - B", "95% interval", "paired test"), rows)
    headline, units = comparison["headline"], words.plural(comparison["units"], comparison["unit"])
    if (p := comparison["metrics"][headline]["p"]) is None:
        print_lines([f"No test is possible on {units}."])
    else:
        verdict = "The runs differ" if p < ALPHA else "The runs are not shown to differ"
        print_lines([f"{verdict} in {headline} ({words.p_value(p)}, paired over {units})."])


def _identity(result: Result) -> dict[str, str]:
    return {
        "name": words.run_title(result),
        "kind": result.data.kind,
        "protocol": result.spec.protocol,
        "split": "test" if result.spec.test else "validation",
        "run_id": result.run_id,
    }
