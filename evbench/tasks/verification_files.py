"""Reading scored pairs, as any framework or spreadsheet saves them, and by the million."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from evbench.core.dialect import column_key
from evbench.core.errors import UserError
from evbench.core.tables import MAX_TABLE_BYTES, Table, read_table
from evbench.tasks.class_files import loose_name

PEOPLE = ("subject_a", "subject_b")
LARGE_BYTES = 32 << 20  # past this a file is read in blocks, and only hashes of its ids are kept
_BLOCK_ROWS = 200_000
_COLUMNS = ("id", "same", "score", *PEOPLE, "fold", "accepted")
_FLAGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}


def read_pairs(path: Path, require_labels: bool) -> pd.DataFrame:
    """The columns that scoring knows. Others are dropped."""
    required = ("id", "same", "score") if require_labels else ("id", "score")
    large = path.is_file() and LARGE_BYTES < path.stat().st_size <= MAX_TABLE_BYTES
    parts: dict[str, list[Any]] = {}
    for table in _blocks(path, required) if large else [read_table(path, required, _COLUMNS)]:
        if table.cells.empty:
            raise UserError(f"{path} has a header but no pairs. Add a row for each pair.")
        if not parts:
            used = (name for name in _COLUMNS if name in required or any(table.cells.get(name, ())))
            parts = {name: [] for name in used}
        for name, blocks in parts.items():
            values = _column(table, name)
            blocks.append(id_hashes(values) if large and name == "id" else values)
    pairs = pd.DataFrame({name: _joined(parts.pop(name)) for name in list(parts)}, copy=False)

    if not np.diff(np.sort(id_hashes(pairs["id"]))).all():
        row = int(pairs["id"].duplicated().argmax())
        line = row + 2 if large else table.cells.index[row]
        raise table.error(line, "this id is on an earlier line too. Give each pair an id of its own.")
    if require_labels and pairs["same"].nunique() < 2:
        raise UserError(f"In {path}, `same` never varies. Score both genuine (1) and impostor (0) pairs.")
    if (PEOPLE[0] in pairs) != (PEOPLE[1] in pairs):
        raise UserError(
            f"{path} names one person of each pair. Give both {' and '.join(PEOPLE)}, or neither."
        )
    return pairs


def id_hashes(ids: "pd.Series[Any]") -> NDArray[np.uint64]:
    if ids.dtype == np.uint64:
        return ids.to_numpy()
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def _blocks(path: Path, required: Sequence[str]) -> Iterator[Table]:
    remedy = (
        f"A file over {LARGE_BYTES >> 20} MiB must be plain CSV in UTF-8, with commas, decimal points and a "
        f"first line such as {','.join(required)}."
    )
    options: dict[str, Any] = {"dtype": object, "na_filter": False, "skipinitialspace": True}
    try:
        with pd.read_csv(path, chunksize=_BLOCK_ROWS, **options) as reader:
            for cells in reader:
                names = [column_key(name) for name in cells.columns]
                if (
                    not set(required) <= set(names)
                    or len(set(names)) < len(names)
                    or cells.index.dtype.kind != "i"
                ):
                    raise UserError(f"The header of {path} does not name its columns. {remedy}")
                yield Table(path, cells.set_axis(names, axis=1).set_axis(cells.index + 2))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {str(error).strip().rstrip('.')}. {remedy}") from error


def _column(table: Table, name: str) -> Any:
    cells = table.cells[name]
    if (empty := cells.to_numpy() == "").any():
        raise table.error(
            cells.index[empty.argmax()], f"{name} is empty. Fill it in: no pair may go unscored."
        )
    if name == "id":
        return cells
    if name == "score":
        return table.numbers(name)
    codes, texts = pd.factorize(cells)
    spelt = [text.strip() if name in PEOPLE else loose_name(text) for text in texts]
    if name in ("fold", *PEOPLE):
        return pd.Categorical(spelt)[codes]
    flags = np.array([_FLAGS.get(text, -1) for text in spelt], np.int8)[codes]
    if flags.min() < 0:
        row = int(flags.argmin())
        raise table.error(cells.index[row], f"{name} is {cells.iloc[row]!r}. Write 1 for yes and 0 for no.")
    return flags


def _joined(blocks: list[Any]) -> Any:
    return union_categoricals(blocks) if isinstance(blocks[0], pd.Categorical) else np.concatenate(blocks)
