"""Boards as one HTML page that needs no network. Its tables read without JavaScript."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evbench.report import words
from evbench.report.boards import Board, Row, Seed
from evbench.report.columns import LEGEND, REPORTED_TITLE, board_columns, reported_columns


def html(boards: Sequence[Board]) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("evbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(
        boards=boards,
        legend=LEGEND,
        reported_title=REPORTED_TITLE,
        board_columns=board_columns,
        reported_columns=reported_columns,
        details=[[_row_details(board, row) for row in board.rows] for board in boards],
    )


def _row_details(board: Board, row: Row) -> dict[str, Any]:
    """What the page's script draws: the headline's interval, and each run on request."""
    headline = {part: None if x is None else round(x, 8) for part, x in row.metrics[board.metrics[0]]}
    details = {"name": row.name, **headline, "runs": [_run_details(board, seed) for seed in row.seeds]}
    if curves := [seed.roc for seed in row.seeds if seed.roc]:
        details["roc"] = [[float(f"{rate:.4g}") for rate in point] for point in np.mean(curves, axis=0)]
    return details


def _run_details(board: Board, seed: Seed) -> dict[str, Any]:
    result, headline = seed.result, board.metrics[0]
    origin = "External predictions" if result.external else f"Seed {result.spec.seed}"
    score = words.percent(seed.measures.metrics[headline].value)
    details: dict[str, Any] = {
        "title": f"{origin}: {words.metric_title(headline)} {score}, run {result.run_id[:12]}",
        "command": result.command,
    }
    if seed.confusion:
        classes, counts = seed.confusion
        details |= {
            "classes": classes,
            "cells": np.column_stack([*counts.nonzero(), counts[counts > 0]]).tolist(),
        }
    return details
