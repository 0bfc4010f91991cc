"""What generated datasets share: a cast of people with a fixed split, and files that are written once."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from evbench.core.progress import progress
from evbench.datasets.identity import write_identity

CREDIT = "Drawn by evbench's code; no real person is shown."

# People are dealt in turn, so a smaller cast is a part of the full one, with the same split.
_SPLITS = ("train", "validation", "test", "train", "train", "test", "train")


def cast_table(people: int, acts: Sequence[str]) -> pd.DataFrame:
    """A row for each person and act, which `person` and `act` number."""
    rows = [
        (f"p{person:03d}-{name}", f"p{person:03d}", _SPLITS[person % len(_SPLITS)], name, person, act)
        for person in range(people)
        for act, name in enumerate(acts)
    ]
    return pd.DataFrame(rows, columns=["id", "subject", "split", "label", "person", "act"])


def draw_missing(
    root: Path, name: str, table: pd.DataFrame, draw: Callable[[int, int, Path], None]
) -> pd.DataFrame:
    """Call `draw(person, act, path)` for each row whose files are absent; return the Index's columns.

    `draw` writes by rename, so a killed run leaves whole clips and the next one draws the rest.
    """
    files = table.filter(["path", "video"]).to_numpy()

    def absent() -> pd.DataFrame:
        return table[[not all(Path(file).exists() for file in row) for row in files]]

    if len(absent()):
        from filelock import FileLock

        write_identity(root, name, "synthetic", CREDIT)
        with FileLock(root / ".lock"):
            rows = absent()  # another run may have drawn them while this one waited
            with progress(f"Drawing {name}", len(rows)) as advance:
                for person, act, path in zip(rows["person"], rows["act"], rows["path"], strict=True):
                    draw(person, act, Path(path))
                    advance(1)
    return table.drop(columns=["person", "act"])
