"""`evbench audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evbench.cli.options import DatasetOption, JsonOption, RootOption, SetOption, parse_settings
from evbench.cli.output import print_json


def audit(
    dataset: DatasetOption,
    root: RootOption = None,
    settings: SetOption = None,
    out: Annotated[Path | None, Option(help="A folder for plots and a table of every sample.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check a dataset for damaged files, leaks and shortcuts."""
    from evbench import datasets
    from evbench.core.progress import note
    from evbench.protocols.audit import audit as examine
    from evbench.report.audit import print_audit, save_audit

    findings = examine(datasets.load(dataset, root, parse_settings(settings)))
    (print_json if as_json else print_audit)(findings.summary)
    if out is not None:
        note(f"Wrote {', '.join(map(str, save_audit(out, findings)))}")
