"""A dataset opened for a run: its Index, what its files contain, and its rows as samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from evbench import datasets
from evbench.core.errors import UserError, some
from evbench.core.files import digest
from evbench.data.fingerprint import fingerprint_files
from evbench.datasets.base import Dataset, Index
from evbench.events.geometry import Box, Span
from evbench.protocols.splits import Rows
from evbench.tasks import Task

_FILE_COLUMNS = ("path", "video", "features")
_CUT_COLUMNS = ("start", "end", "unit", "x", "y", "w", "h")


class Sample(NamedTuple):
    """One row as the pipeline needs it. Samples with equal keys give equal inputs."""

    key: str
    path: Path
    span: Span = Span()
    box: Box | None = None
    video: Path | None = None
    features: Path | None = None
    seed: int = 0  # from the content rather than --seed, so that every run is fed the same events


@dataclass(frozen=True, eq=False)
class OpenDataset:
    """`index.table` has gained `content`, a digest of each row's recording, and `key`."""

    dataset: Dataset
    index: Index
    fingerprint: str

    @classmethod
    def open(cls, dataset: Dataset, root: Path | None, task: Task) -> "OpenDataset":
        index = task.view(datasets.load(dataset, root))
        if index.missing:
            raise UserError(
                f"{len(index.missing)} of the {len(index.table)} samples of {index.name} have no file: "
                f"{some(index.missing)}. Complete the download or correct the paths; "
                "`evbench audit` lists them."
            )
        table = index.table.copy()
        portable = table.drop(columns=list(_FILE_COLUMNS), errors="ignore")
        key_parts = table[[column for column in _CUT_COLUMNS if column in table]].astype(str).fillna("")
        for column in _FILE_COLUMNS:
            if column in table:
                which, paths = pd.factorize(table[column])
                contents, cache_keys = fingerprint_files(paths.tolist())
                portable[column] = np.array(contents, object)[which]
                key_parts[column] = np.array(cache_keys, object)[which]
        table["content"] = portable["path"]
        table["key"] = [xxhash.xxh3_128_hexdigest(line.encode()) for line in _lines(key_parts)]
        described = [
            index.classes,
            index.media,
            index.sensor,
            index.time_unit,
            index.fps,
            index.name,
            index.kind,
        ]
        return cls(dataset, replace(index, table=table), digest([described, table_digest(portable)]))

    @property
    def table(self) -> pd.DataFrame:
        return self.index.table

    @cached_property
    def targets(self) -> NDArray[np.int64]:
        return pd.Index(self.index.classes).get_indexer(pd.Index(self.table["label"])).astype(np.int64)

    def samples(self, rows: Rows | Sequence[int]) -> list[Sample]:
        return [_sample(row) for row in self.table.iloc[np.asarray(rows, np.intp)].to_dict("records")]

    def samples_by_key(self, keys: Sequence[str]) -> list[Sample]:
        return self.samples([self._row_of_key[key] for key in keys])

    @cached_property
    def _row_of_key(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.table["key"].tolist())}


def seed_of(content: str, span: Span) -> int:
    return int(digest([content, span])[:8], 16)


def table_digest(table: pd.DataFrame) -> str:
    hasher = xxhash.xxh3_128()
    for line in _lines(table[sorted(table.columns)].astype(str).fillna("")):
        hasher.update(line.encode() + b"\n")
    return hasher.hexdigest()


def _lines(text: pd.DataFrame) -> Iterator[str]:
    # pandas versions differ in how they spell a missing integer.
    lines = map("\0".join, zip(*(text[column].tolist() for column in text), strict=True))
    return (line.replace("<NA>", "") for line in lines)


def _sample(row: dict[Any, Any]) -> Sample:
    start, end = (None if pd.isna(row.get(side)) else int(row[side]) for side in ("start", "end"))
    box = Box(*(int(row[side]) for side in Box._fields)) if "w" in row else None
    video, features = (Path(row[column]) if column in row else None for column in ("video", "features"))
    span = Span(start, end, row.get("unit", "us"))
    return Sample(row["key"], Path(row["path"]), span, box, video, features, seed_of(row["content"], span))
