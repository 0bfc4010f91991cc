"""What commands print on stdout."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from evbench.core.result import Result


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def size_text(size_bytes: float) -> str:
    from rich.filesize import decimal

    return decimal(round(size_bytes))


def print_table_json(table: "pd.DataFrame") -> None:
    print(table.to_json(orient="records", indent=1))


def print_run(result: "Result", as_json: bool) -> None:
    from evbench.report.terminal import print_result

    if as_json:
        print_json(result.model_dump(mode="json") | {"folder": str(result.folder), "reused": result.reused})
    else:
        print_result(result)
        print(f"Result: {result.folder}")


def refresh_leaderboard(out: Path, as_json: bool) -> None:
    from evbench.report.leaderboard import write_leaderboard

    (board,) = write_leaderboard(out, out, ["md"])
    print(f"Leaderboard: {board}", file=sys.stderr if as_json else sys.stdout)
