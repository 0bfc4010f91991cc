"""Datasets by name: a folder in, a checked Index out."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError, some
from evbench.core.files import cache_dir, digest
from evbench.core.registry import DATASETS
from evbench.datasets.base import Dataset, Index
from evbench.datasets.identity import with_identity

__all__ = ["Dataset", "Index", "load", "make"]

_TOGETHER = (("start", "end", "unit"), ("x", "y", "w", "h"))
_CHOICES = {"split": {"train", "validation", "test"}, "unit": {"us", "stored_us", "frame", "event"}}


def make(name: str, options: Mapping[str, Any] | None = None) -> Dataset:
    """The dataset of that name. A member of a family, such as `tonic:NMNIST`, is told its `name`."""
    _, colon, member = DATASETS.spelling(name).partition(":")
    family: type[Dataset] = DATASETS.load(name)
    return family.parse({**(options or {}), **({"name": member} if colon else {})})


def load(
    dataset: Dataset | str, root: Path | str | None = None, options: Mapping[str, Any] | None = None
) -> Index:
    """Index the data under `root`, by default `$EVBENCH_DATA/<name>`. `options` go with a name."""
    if isinstance(dataset, str):
        dataset = make(dataset, options)
    folder = _root(dataset, None if root is None else Path(root).expanduser())
    try:
        index = with_identity(dataset.index(folder), folder)
    except OSError as error:
        raise UserError(
            f"Cannot read {error.filename or folder}: {error.strerror or error}. "
            "Check --root and its permissions."
        ) from error
    if fault := _broken_invariant(index):
        raise UserError(f"Cannot use the dataset {index.name} under {folder}: {fault}.")
    return index


def _root(dataset: Dataset, given: Path | None) -> Path:
    target = f"{type(dataset).__module__}:{type(dataset).__name__}"
    key = next((key for key, value in DATASETS.targets.items() if value == target), type(dataset).__name__)
    name, is_family, _ = key.partition(":")
    data = os.environ.get("EVBENCH_DATA")
    usual = Path(data).expanduser() / name if data else None
    if not dataset.needs_root and not (is_family and given):  # a family downloads, or takes a download
        if given:
            raise UserError(
                f"{name} is generated and takes no --root. To use the data in {given}, name its layout, "
                "as in --dataset folder or --dataset manifest."
            )
        variant = digest([dataset.version, dataset.model_dump(mode="json")])[:12]
        folder = usual if is_family and usual else cache_dir() / "datasets" / f"{name}-{variant}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot write {folder}: {error.strerror}. Set EVBENCH_CACHE to a folder you can write to."
            ) from error
        return folder.absolute()
    root = given or usual
    if root is None:
        raise UserError(
            f"The dataset {name} needs --root, or its files in $EVBENCH_DATA/{name}. {dataset.how_to_get}"
        )
    if not os.path.exists(root):  # noqa: PTH110 (Path.exists raises where a parent cannot be entered)
        raise UserError(f"{root} does not exist. Pass the place of {name} as --root. {dataset.how_to_get}")
    return Path(os.path.abspath(root))  # noqa: PTH100 (drops `..` without following links)


def _broken_invariant(index: Index) -> str | None:
    """What is wrong with an Index, by the rules in its docstring."""
    table = index.table
    if table.empty:
        return "it has no samples"
    if absent := [column for column in ("id", "path", "label") if column not in table]:
        return f"its table lacks {some(absent)}"
    if not table.index.equals(table.reset_index(drop=True).index):
        return "its table must have a default index"
    for group in _TOGETHER:
        if 0 < sum(column in table for column in group) < len(group):
            return f"the columns {', '.join(group)} go together"
    for column in table.columns.difference(["start", "end"]):
        if table[column].isna().any() or (table[column] == "").any():
            return f"the column {column} is not filled in every row"
    if repeated := table["id"][table["id"].duplicated()].tolist():
        return f"the ids {some(repeated)} are not unique"
    if len(set(index.classes)) < len(index.classes):
        return "a class is listed twice"
    for column, allowed in {**_CHOICES, "label": set(index.classes)}.items():
        if column in table and (others := sorted(set(table[column].unique()) - allowed)):
            return f"{column} cannot be {some(others)}"
    if not all(map(os.path.isabs, table["path"].tolist())):
        return "its paths must be absolute"
    return None
