"""An audit in the terminal and on disk."""

import json
from pathlib import Path
from typing import Any

from evbench.core.files import write_text
from evbench.protocols.audit import Audit
from evbench.report import words
from evbench.report.audit_plots import MAX_CLASSES, save_statistics
from evbench.report.terminal import print_lines, print_table


def print_audit(summary: dict[str, Any]) -> None:
    name = words.marked(summary["dataset"], summary["kind"])
    print_lines([f"{name}: {summary['media']}, {len(summary['classes']):,} classes"])
    print_table(
        ("split", "samples", "subjects", "majority %"),
        (
            (name, f"{s['samples']:,}", f"{s['subjects'] or 'unknown'}", words.percent(s["majority_rate"]))
            for name, s in {**summary["splits"], "all": summary}.items()
        ),
    )
    if len(summary["classes"]) <= MAX_CLASSES:
        print_table(
            ("class", "samples"), ((name, f"{count:,}") for name, count in summary["classes"].items())
        )
    facts = [
        f"Accuracy from {name} alone: {words.percent(accuracy)}%."
        for name, accuracy in summary["shortcuts"].items()
        if accuracy is not None
    ]
    if hot := summary["hot_pixels"]:
        facts.append(f"Events from hot pixels: {words.percent(hot['event_share'])}%.")
    problems = summary["problems"]
    verdict = f"{words.plural(len(problems), 'problem')}:" if problems else "No problems found."
    print_lines([*facts, *summary["notes"], verdict, *(f"- {problem}" for problem in problems)])


def save_audit(folder: Path, audit: Audit) -> list[Path]:
    paths = summary, table, plots = [folder / name for name in ("audit.json", "audit.csv", "audit.png")]
    write_text(summary, json.dumps(audit.summary, indent=1, allow_nan=False) + "\n")
    write_text(table, audit.samples.dropna(axis="columns", how="all").to_csv(index=False))
    save_statistics(plots, audit)
    return paths
