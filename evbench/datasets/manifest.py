"""The user's own data, listed in a table with a row per sample."""

import os
import posixpath
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from evbench.core.errors import UserError, some
from evbench.core.files import children
from evbench.core.tables import Table, read_table
from evbench.datasets import manifest_columns as columns
from evbench.datasets.base import Index, Media
from evbench.datasets.identity import with_identity
from evbench.datasets.layout import find_below
from evbench.datasets.manifest_boxes import with_annotated_crops
from evbench.datasets.own_data import OwnData, portable, shared_media


class Manifest(OwnData):
    how_to_get = "List the samples in a CSV with the columns path,label, and pass that file as --root."

    def index(self, root: Path) -> Index:
        sheet = read_table(self.find(root), ("path", "label"), columns.OPTIONAL)
        return self.from_sheet(sheet, name="manifest")

    def find(self, root: Path) -> Path:
        """`root` itself, the `manifest.csv` in it, or its only table."""
        if not root.is_dir():
            return root
        tables = [path for path in children(root) if path.suffix.lower() in (".csv", ".tsv")]
        chosen = [path for path in tables if path.stem.lower() == "manifest"] or tables
        if len(chosen) > 1:
            names = some([path.name for path in chosen])
            raise UserError(f"{root} holds several tables ({names}). Pass the manifest itself as --root.")
        if path := chosen[0] if chosen else find_below(root, "manifest.csv"):
            return path
        raise UserError(f"No manifest.csv under {root}. {self.how_to_get}")

    def from_sheet(self, sheet: Table, file_columns: tuple[str, ...] = ("video",), **facts: Any) -> Index:
        if sheet.cells.empty:
            raise UserError(f"{sheet.path} lists no samples. Add a row for each below the header.")
        table = columns.parse(sheet)
        finder = _Finder(sheet.path.parent)
        named = ["path", *(column for column in (*file_columns, "boxes") if columns.is_given(sheet, column))]
        absent = pd.Series(False, table.index)
        for column in named:
            found = {cell: finder.find(cell) for cell in sheet.cells[column].unique()}
            table[column] = [found[cell][0] for cell in sheet.cells[column]]
            lacking = pd.Series([not found[cell][1] for cell in sheet.cells[column]], table.index)
            if lacking.all():
                line = table.index[0]
                raise sheet.error(
                    line,
                    f"{table[column][line]} does not exist, nor does any other {column} listed. "
                    "Write paths relative to the manifest's folder.",
                )
            absent |= lacking
        if "id" not in table:
            table.insert(0, "id", _default_ids(table, finder.folder))
        for line in table.index[table["id"].duplicated()][:1]:
            first = table.index[table["id"] == table["id"][line]][0]
            problem = (
                f"{table['id'][line]} is already on line {first}. List each sample once, under its own id."
            )
            raise sheet.error(line, problem)
        if "start" in table and (table.groupby("path")["label"].nunique() > 1).any():
            table["order"] = table["start"].fillna(0).groupby(table["path"]).rank("first").astype(int) - 1
        index = self.indexed(
            table,
            sheet.path,
            media=_media(table[~absent] if not absent.all() else table, sheet.path),
            missing=tuple(table["id"][absent]),
            defaults={"crop": "box"} if "x" in table or "boxes" in table else {},
            **facts,
        )
        if "boxes" in table:
            index = with_annotated_crops(index)
        return with_identity(index, sheet.path)  # the manifest may lie below the root


class _Finder:
    """Finds files by paths typed on any system: slashes, letter case and accents may differ from the disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._listing = cache(self._list)

    def find(self, cell: str) -> tuple[str, bool]:
        """The absolute path, and whether it exists."""
        typed = Path(os.path.normpath(self.folder / os.path.expanduser(cell.replace("\\", "/"))))  # noqa: PTH111
        match = self._match(typed)
        return str(match or typed), match is not None

    def _match(self, path: Path) -> Path | None:
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return path
        parent = self._match(path.parent) if path != path.parent else None
        names = self._listing(parent).get(portable(path.name).casefold(), []) if parent else []
        exact = [name for name in names if portable(name) == portable(path.name)] or names
        return parent / exact[0] if parent and len(exact) == 1 and (parent / exact[0]).exists() else None

    @staticmethod
    def _list(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for child in folder.iterdir() if folder.is_dir() else ():
            names.setdefault(portable(child.name).casefold(), []).append(child.name)
        return names


def _default_ids(table: pd.DataFrame, folder: Path) -> list[str]:
    """The path below the folder that all samples share with the manifest, then any span and box."""
    paths = [path.replace(os.sep, "/") for path in table["path"]]
    base = folder.as_posix().rstrip("/") + "/"
    if not any(path.startswith(base) for path in paths):
        base = posixpath.commonpath([posixpath.dirname(path) for path in paths]).rstrip("/") + "/"
    ids = [
        portable(path[len(base) :] if path.startswith(base) else posixpath.relpath(path, base))
        for path in paths
    ]
    if "start" in table:
        starts, ends = (table[side].astype("string").fillna("") for side in ("start", "end"))
        ids = [
            f"{name}@{start}-{end}{unit}" if start or end else name
            for name, start, end, unit in zip(ids, starts, ends, table["unit"], strict=True)
        ]
    if "x" in table:
        counts, boxes = Counter(ids), table[["x", "y", "w", "h"]].itertuples(index=False)
        ids = [
            f"{name}@{w}x{h}{x:+}{y:+}" if counts[name] > 1 else name
            for name, (x, y, w, h) in zip(ids, boxes, strict=True)
        ]
    return ids


def _media(table: pd.DataFrame, manifest: Path) -> Media:
    remedy = "List events under path and their frames under video, or write a manifest for each kind."
    media = shared_media(table["path"].unique().tolist(), remedy)
    if "video" not in table:
        return media
    frames = shared_media(table["video"].unique().tolist(), remedy)
    if not media.startswith("events") or not frames.endswith("video"):
        raise UserError(f"In {manifest}, path holds {media} and video holds {frames}. {remedy}")
    return "events+video"
