"""Face boxes of one recording, as `evbench annotate` writes them and people correct them."""

import csv
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.tables import read_table
from evbench.events.limits import MAX_SENSOR_SIDE

# Fixed, so that a frame's number gives its time even after a tool has dropped everything else.
FRAMES_PER_S = 30
MAX_FRAMES = 1_000_000
SOURCE = "model-labelled"
_BOX = ("x", "y", "w", "h")


class Annotation(NamedTuple):
    box: NDArray[np.float64]  # x, y, w, h in pixels
    score: float
    points: NDArray[np.float64]  # (P, 2); there may be none


def frame_end_us(frame: int) -> int:
    """From the recording's start."""
    return (frame + 1) * 1_000_000 // FRAMES_PER_S


class CsvWriter:
    """A row for every frame, so that a missed face only needs its cells filled in."""

    def __init__(self, file: TextIO, points: int) -> None:
        coordinates = [f"{axis}_{number}" for number in range(1, points + 1) for axis in "xy"]
        header = ["frame", "time_s", *_BOX, "score", "source", *coordinates]
        self._writer, self._columns = csv.writer(file, lineterminator="\n"), len(header)
        self._writer.writerow(header)

    def add(self, frame: int, face: Annotation | None) -> None:
        row = [frame, f"{frame_end_us(frame) / 1e6:.4f}"]
        if face:
            box, points = ([f"{value:.1f}" for value in each.ravel()] for each in (face.box, face.points))
            row += [*box, f"{face.score:.4f}", SOURCE, *points]
        self._writer.writerow(row + [""] * (self._columns - len(row)))


def read_boxes(path: Path) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The frames that have a face, in order, and each one's largest box (x, y, w, h)."""
    from evbench.datasets import cvat

    if path.suffix.lower() == ".zip":
        raise UserError(f"{path} is an archive. Unpack it, and name its annotations.xml.")
    lines, rows = cvat.read(path) if path.suffix.lower() == ".xml" else _read_csv(path)
    if not len(rows):
        raise UserError(f"{path} holds no box. Draw the face in at least one frame.")
    frames, boxes = rows[:, 0], rows[:, 1:]
    problems = {
        "a value is missing. A box takes its frame and all four sides.": np.isnan(rows).any(1),
        "the box is far from any sensor. Give it in pixels.": (np.abs(boxes) > MAX_SENSOR_SIDE).any(1),
        "the box is under 2 pixels wide or high. Give it in pixels, or remove it.": (boxes[:, 2:] < 2).any(1),
        f"the frame is not a whole number from 0 to {MAX_FRAMES:,}. Correct it.": frames.clip(
            0, MAX_FRAMES
        ).round()
        != frames,
    }
    for problem, wrong in problems.items():
        if wrong.any():
            raise UserError(f"{path}, line {lines[wrong.argmax()]}: {problem}")
    largest_first = np.argsort(-boxes[:, 2] * boxes[:, 3], kind="stable")
    kept = largest_first[np.unique(frames[largest_first], return_index=True)[1]]
    return frames[kept].astype(np.int64), boxes[kept]


def _read_csv(path: Path) -> tuple[list[int], NDArray[np.float64]]:
    table = read_table(path, ("frame", *_BOX))
    rows = np.column_stack([table.numbers(column) for column in ("frame", *_BOX)])
    boxed = np.flatnonzero(~np.isnan(rows[:, 1:]).all(1))
    return table.cells.index[boxed].tolist(), rows[boxed]
