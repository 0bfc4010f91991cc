"""The optional `dataset.yaml` in a root: what the data is called, whether it is real, and who made it."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml

from evbench.core.errors import UserError
from evbench.core.files import children, write_text
from evbench.core.options import Options
from evbench.core.yaml_files import read_yaml
from evbench.datasets.base import Index


class Identity(Options):
    name: str = ""
    kind: Literal["real", "synthetic"] = "real"
    credit: str = ""


def write_identity(root: Path, name: str, kind: Literal["real", "synthetic"], credit: str) -> None:
    fields = {"name": name, "kind": kind, "credit": credit}
    write_text(root / "dataset.yaml", yaml.safe_dump(fields, sort_keys=False, allow_unicode=True))


def read_identity(root: Path) -> Identity:
    """From the file in `root`, or beside it if `root` is a file; blank when there is none."""
    folder = root if root.is_dir() else root.parent
    path = next((p for p in children(folder) if p.name.lower() in ("dataset.yaml", "dataset.yml")), None)
    if path is None:
        return Identity()
    fields = {
        key.strip().lower(): " ".join(value.split()) if isinstance(value, str) else value
        for key, value in read_yaml(path).items()
        if value
    }
    if isinstance(fields.get("kind"), str):
        fields["kind"] = fields["kind"].lower()
    try:
        return Identity.parse(fields)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def with_identity(index: Index, root: Path) -> Index:
    """`index` as its root's `dataset.yaml` names it. Synthetic data cannot be declared real."""
    identity = read_identity(root)
    return replace(
        index,
        name=identity.name or index.name,
        kind="synthetic" if "synthetic" in (identity.kind, index.kind) else "real",
        credit=identity.credit or index.credit,
    )
