"""Boards as Markdown, CSV and LaTeX. Each escapes users' text in its own way."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evbench.report import words
from evbench.report.boards import Board, grouped
from evbench.report.columns import (
    LEGEND,
    REPORTED_TITLE,
    Cell,
    Column,
    board_columns,
    records,
    reported_columns,
)

_MARKDOWN_SPECIAL = re.compile(r"[\\`*|\[\]~$#]|(?<![^\W_])_|_(?![^\W_])")  # `a_b` is not emphasis
_LATEX_SPECIAL = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # these would extend the command before them
    | {character: f"${character}$" for character in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "≥": r"$\geq$"}
)


def markdown(boards: Sequence[Board]) -> str:
    blocks = ["# Leaderboards", LEGEND if boards else "There are no test results yet."]
    for section in grouped(boards, lambda board: board.key.kind):
        blocks.append(f"## {section[0].key.kind.capitalize()} data")
        for board in section:
            blocks += [f"### {_markdown_text(board.title)}", _markdown_text(board.summary)]
            blocks.append(_markdown_table(board_columns(board)))
            blocks.append("\n".join(f"- {_markdown_text(note)}" for note in board.notes))
            if board.reported:
                blocks += [f"#### {REPORTED_TITLE}", _markdown_table(reported_columns(board))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_text(text: str) -> str:
    escaped = _MARKDOWN_SPECIAL.sub(r"\\\g<0>", words.one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _markdown_table(columns: Sequence[Column]) -> str:
    def lines(column: Column) -> list[str]:
        ours = column.kind in ("metric", "test")
        cells = [str(cell) if ours else _markdown_text(str(cell)) for cell in column.cells]
        return [_markdown_text(column.title), "--:" if column.numeric else "---", *cells]

    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*map(lines, columns), strict=True))


def csv_table(boards: Sequence[Board]) -> str:
    rows = [record for board in boards for record in records(board)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, names))
    writer.writerows([_csv_cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{round(round(value, 10), 6):.15g}"
    if isinstance(value, str):
        text = words.one_line(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # not a formula
    return value


def latex(boards: Sequence[Board]) -> str:
    tables = [table for board in boards for table in _latex_board(board)]
    return "\n\n".join([r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.", *tables]) + "\n"


def _latex_board(board: Board) -> Iterator[str]:
    """A page is narrow: a board takes several tables, and what all its rows share becomes a note."""
    columns = board_columns(board)
    names, (headline, *metrics), tests, facts, costs = (
        [column for column in columns if column.kind == kind]
        for kind in ("name", "metric", "test", "fact", "cost")
    )
    varying = [column for column in facts if len(set(column.cells)) > 1]
    shared = [f"{column.title}: {column.cells[0]}." for column in facts if column not in varying]
    ranking = [*names, headline, *tests, *varying]
    yield _latex_table(f"{board.title}. {board.summary}", ranking, [*shared, LEGEND, *board.notes])
    if metrics:
        plain = [each._replace(cells=[cell._replace(detail="") for cell in each.cells]) for each in metrics]
        yield _latex_table(f"{board.title}. Further metrics, in percent.", [*names, *plain])
    if costs:
        yield _latex_table(f"{board.title}. Cost per sample.", [*names, *costs])
    if board.reported:
        *reported, _ = reported_columns(board)
        caveats = grouped(board.reported, lambda score: score.caveat)
        notes = [f"{', '.join(score.method for score in same)}: {same[0].caveat}" for same in caveats]
        yield _latex_table(f"{board.title}. {REPORTED_TITLE}.", reported, notes)


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", words.one_line(text).translate(_LATEX_SPECIAL))


def _latex_cell(cell: Cell) -> str:
    text = _latex_text(cell.text)
    text = text if cell.value is None else text.replace("-", "$-$")
    return rf"{text} {{\scriptsize {_latex_text(cell.detail)}}}" if cell.detail else text


def _latex_table(caption: str, columns: Sequence[Column], notes: Sequence[str] = ()) -> str:
    def heading(column: Column) -> str:
        stacked = r"\\".join(map(_latex_text, column.title.rsplit(" ", 1)))
        return rf"\shortstack[{align(column)}]{{{stacked}\strut}}"

    def align(column: Column) -> str:
        return "r" if column.numeric else "l"

    body = zip(*(map(_latex_cell, column.cells) for column in columns), strict=True)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{_latex_text(caption)}}}",
        r"\smallskip\centering\small\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(map(align, columns))}}}",
        r"\toprule",
        " & ".join(map(heading, columns)) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_latex_text(' '.join(notes))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)
