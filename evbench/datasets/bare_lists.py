"""Annotation files that are bare lists, with no header that names their columns."""

import re
from collections.abc import Iterator
from pathlib import Path

from evbench.core.errors import UserError
from evbench.core.files import read_text


def cells_by_line(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each line that holds any. Spaces, commas and semicolons all separate."""
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if cells := re.findall(r'[^\s,;"]+', text):
            yield line, cells


def bad_line(path: Path, line: int, expected: str) -> UserError:
    return UserError(f"{path}, line {line}: expected {expected}. Take the file from the download again.")
