"""A YAML grid as a list of jobs.

Every key is a setting of `evbench run`, and a list is an axis. `grids` holds parts that add to the keys
around them, and a mapping on an axis sets several keys at once.
"""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.options import Options
from evbench.core.registry import DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS
from evbench.core.settings import flatten
from evbench.core.yaml_files import read_yaml
from evbench.runner.job import Job

MAX_CELLS = 10_000
_NAMED = {"dataset": DATASETS, "model": MODELS, "representation": REPRESENTATIONS, "protocol": PROTOCOLS}
_SPELLINGS = {f"{key}s": key for key in (*_NAMED, "seed", "task", "root")}
_PLACES = ("root", "test_root", "init")


class _Flag(Options):
    no_test: bool


def read_grid(path: Path, base: Job) -> list[Job]:
    """The grid's cells, each built on `base`. Paths in it are relative to the file."""
    grid = _normalised(read_yaml(path))
    name = str(grid.pop("name", path.stem))
    jobs: list[Job] = []
    for cell in _cells(grid, path):
        if len(jobs) == MAX_CELLS:
            raise _too_large(path)
        places = {key: _place(cell.pop(key), path) for key in _PLACES if cell.get(key)}
        file, colon, attribute = str(cell.get("model", "")).rpartition(":")
        if file.endswith(".py"):
            cell["model"] = f"{_place(file, path)}{colon}{attribute}"
        devices = str(cell.pop("devices", base.devices))
        if "no_test" in cell:
            cell["test"] = not _Flag.parse({"no_test": cell.pop("no_test")}).no_test
        jobs.append(base.changed(cell, **places, devices=devices, wandb_group=name))
    return jobs


def _normalised(part: Mapping[str, Any]) -> dict[str, Any]:
    keys = {key: key.strip().lower().replace("-", "_") for key in part if not {".", ":"} & set(key)}
    renamed = {_SPELLINGS.get(keys.get(key, key), keys.get(key, key)): value for key, value in part.items()}
    if len(renamed) < len(part):
        raise UserError(f"A grid gives one setting under two spellings, among: {', '.join(part)}. Keep one.")
    return flatten(renamed)


def _cells(grid: dict[str, Any], path: Path) -> Iterator[dict[str, Any]]:
    if "grids" in grid:
        shared = {key: value for key, value in grid.items() if key != "grids"}
        if (
            not grid["grids"]
            or not isinstance(grid["grids"], list)
            or not all(isinstance(part, Mapping) for part in grid["grids"])
        ):
            raise UserError(f"{path}: `grids` must be a list of parts, each with keys of its own.")
        for part in grid["grids"]:
            yield from _cells(shared | _normalised(part), path)
        return
    if not grid:
        raise UserError(f"{path} holds no settings. Name at least a dataset.")
    axes = [_axis(key, value, path) for key, value in grid.items()]
    if prod(map(len, axes)) > MAX_CELLS:
        raise _too_large(path)
    for choices in product(*axes):
        yield {key: value for choice in choices for key, value in choice.items()}


def _axis(key: str, value: Any, path: Path) -> list[dict[str, Any]]:
    if value in ([], "", None) and not (value is None and "." in key):
        raise UserError(f"{path}: {key} has no value. Give it one, or remove the line.")
    if key == "devices" and isinstance(value, list):
        raise UserError(
            f"{path}: devices is not an axis. Give the number for each cell, and choose GPUs with --gpus."
        )
    if key.startswith("tune.") or not isinstance(value, list):
        value = [value]
    choices = []
    for item in value:
        if isinstance(item, Mapping):
            choices.append({key if inner == "name" else inner: v for inner, v in _normalised(item).items()})
        else:
            choices += [{key: name} for name in _matches(key, item, path)]
    return choices


def _matches(key: str, value: Any, path: Path) -> list[Any]:
    if key not in _NAMED or not isinstance(value, str) or not set(value) & set("*?"):
        return [None if value == "null" else value]
    names = [name for name in _NAMED[key].names() if "<" not in name]
    if found := [name for name in names if fnmatchcase(name.lower(), value.lower())]:
        return found
    raise UserError(f"{path}: no {key} matches {value!r}. There are: {', '.join(names)}.")


def _place(text: Any, grid: Path) -> Path:
    expanded = os.path.expandvars(str(text)).replace("\\", "/")
    place = grid.parent / Path(expanded).expanduser()
    if "$" in expanded and not place.exists():
        raise UserError(
            f"{grid}: {text} uses an environment variable that is not set. Set it, or write the path."
        )
    return place.absolute()


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} has more than {MAX_CELLS:,} cells. Shorten an axis, or split the grid.")
