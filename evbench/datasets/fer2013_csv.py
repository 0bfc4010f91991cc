"""FER2013's pixel table, exported once into the cache as one picture a row."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from evbench.core.errors import UserError
from evbench.core.files import cache_dir, file_digest, write_text
from evbench.core.progress import progress
from evbench.core.tables import Table, read_table
from evbench.datasets.layout import find_below

SIDE_PX = 48
CLASSES = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
USAGES = {"training": "train", "publictest": "validation", "privatetest": "test"}

_LABELS = {str(number): name for number, name in enumerate(CLASSES)}
_PGM_HEADER = b"P5 %d %d 255\n" % (SIDE_PX, SIDE_PX)


def find_csv(root: Path) -> Path | None:
    if root.is_file():
        return root
    found = (find_below(root, name) for name in ("fer2013.csv", "icml_face_data.csv"))
    # Kaggle's unzipping can leave the file inside a folder of the same name.
    files = (path / path.name if path.is_dir() else path for path in found if path)
    return next((path for path in files if path.is_file()), None)


def exported(csv: Path) -> pd.DataFrame:
    """`id`, `path`, `label` and `split` of every row, in the file's order."""
    folder = cache_dir() / "datasets" / f"fer2013-{file_digest(csv)[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    listing = folder / "rows.csv"  # written last, so a killed export starts again
    with FileLock(folder.with_suffix(".lock")):
        if not listing.exists():
            shutil.rmtree(folder, ignore_errors=True)
            write_text(listing, _export(read_table(csv, ("emotion", "pixels", "usage")), folder))
    table = pd.read_csv(listing)
    table.insert(1, "path", [str(folder / f"{name}.pgm") for name in table["id"]])
    return table


def _export(table: Table, folder: Path) -> str:
    if table.cells.empty:
        raise UserError(f"{table.path} has no rows. Download it again.")
    folder.mkdir()
    rows = ["id,label,split"]
    with progress("Exporting images", len(table.cells)) as advance:
        for line, emotion, pixels, usage in table.cells[["emotion", "pixels", "usage"]].itertuples():
            picture = _picture(table, line, pixels)
            if emotion not in _LABELS:
                raise table.error(line, f"emotion is {emotion!r}. It must be a number from 0 to 6.")
            if usage.lower() not in USAGES:
                raise table.error(
                    line, f"Usage is {usage!r}. It must be Training, PublicTest or PrivateTest."
                )
            name = f"fer{len(rows) - 1:07d}"
            (folder / f"{name}.pgm").write_bytes(_PGM_HEADER + picture)
            rows.append(f"{name},{_LABELS[emotion]},{USAGES[usage.lower()]}")
            advance(1)
    return "\n".join(rows)


def _picture(table: Table, line: int, pixels: str) -> bytes:
    if pixels.isascii() and pixels.replace(" ", "").isdigit():
        values = np.fromstring(pixels, np.int64, sep=" ")
        if len(values) == SIDE_PX**2 and values.max() < 256:
            return values.astype(np.uint8).tobytes()
    raise table.error(
        line, f"pixels must be {SIDE_PX**2} numbers from 0 to 255. If the file is cut, download it again."
    )
