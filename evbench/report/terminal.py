"""Results in the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from evbench.core.result import Estimate, Result
from evbench.report import words


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(words.one_line(line))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table on stdout: names in the first column, numbers in the others."""
    table = Table(box=box.SIMPLE_HEAD)
    for number, title in enumerate(header):
        table.add_column(title, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(words.one_line, row))
    Console(markup=False, highlight=False, emoji=False).print(table)


def print_metrics(metrics: Mapping[str, Estimate], omitted: Mapping[str, str]) -> None:
    rows = [(name, words.percent(m.value), words.interval(m.low, m.high)) for name, m in metrics.items()]
    print_table(("metric", "%", "95% interval"), rows)
    if all(metric.low is None for metric in metrics.values()):
        print_lines(["No intervals: one subject says nothing about how subjects vary."])
    print_lines(f"No {name}: {reason.rstrip('.')}." for name, reason in omitted.items())


def print_result(result: Result) -> None:
    spec, data = result.spec, result.data
    scored = words.scored(result)
    people = f" of {words.plural(data.subjects, 'subject')}" if data.subjects else ""
    facts = {
        "protocol": spec.protocol,
        "labels": data.labels != "default" and data.labels,
        "source": data.source,
        "crop": data.crop,
        "trained on": data.trained_on,
        "pretraining": result.pretraining,
        "trials": result.trials > 1 and result.trials,
        "precision": " and ".join(sorted({fold.precision for fold in result.training if fold.precision})),
        "seed": not result.external and str(spec.seed),
    }
    print_lines(
        [
            f"{spec.task}: {words.marked(words.run_title(result), data.kind)}; {scored}{people}",
            "; ".join(f"{name}: {value}" for name, value in facts.items() if value),
        ]
    )
    print_metrics(result.metrics, result.omitted)
    notes = {
        "Validation only: the test samples were not scored, and this result is never ranked.": not spec.test,
        words.SYNTHETIC: data.kind == "synthetic",
        "The events are simulated, not recorded by a sensor.": data.simulated,
        words.PAPER_PROTOCOL: spec.protocol == "paper",
        "The predictions come from another framework.": result.external,
    }
    print_lines([*(note for note, applies in notes.items() if applies), *data.caveats])
