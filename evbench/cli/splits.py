import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from evbench.cli import options
from evbench.cli.output import print_table_json
from evbench.core.errors import UserError


def splits(
    dataset: options.DatasetOption,
    task: options.TaskOption = None,
    root: options.RootOption = None,
    protocol: options.ProtocolOption = None,
    settings: options.SetOption = None,
    out: Annotated[Path | None, Option(help="A CSV file. Default: print it.")] = None,
    json: options.JsonOption = False,
) -> None:
    """Export the folds as CSV, to train in any framework and `score` the predictions."""
    from evbench.core.files import write_text
    from evbench.runner.external import labels_only, splits_table

    if out and out.is_file() and not out.read_bytes().startswith(b"id,fold,split,"):
        raise UserError(f"{out} exists and is not an export of folds. Choose another name for --out.")
    given = options.parse_settings(settings, dataset=dataset, task=task, protocol=protocol)
    table = splits_table(labels_only(given, root))
    if out:
        write_text(out, table.to_csv(index=False, lineterminator="\n"))
    if json:
        print_table_json(table)
    elif not out:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
