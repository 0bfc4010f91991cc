"""YAML as people type it: grids and `dataset.yaml`."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from evbench.core.errors import UserError
from evbench.core.files import read_text

MAX_VALUES = 100_000  # aliases of aliases can unfold a few lines into gigabytes


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. Scalars stay text, so `no`, `007` and `1e-4` are what was typed.

    Only an unquoted `null`, `~` or nothing at all is None.
    """
    text = unicodedata.normalize("NFC", read_text(path)).expandtabs(4).replace("\u00a0", " ")
    text = re.sub(r"(?m)^```", "#", text)  # pasted with its code fence
    try:
        documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if not _is_null(node)]
        if len(documents) > 1:
            raise _error(path, documents[1], "a second document starts here. Remove the `---` before it.")
        if not documents:
            return {}
        if not isinstance(documents[0], yaml.MappingNode):
            raise _error(path, documents[0], "expected `key: value` lines, with a space after the colon.")
        return _Reader(path).mapping(documents[0])
    except yaml.MarkedYAMLError as error:
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        raise UserError(
            f"{path}, line {' or '.join(map(str, lines))}: {error.problem}. Check the indentation, put a "
            "space after each key's colon, and put single quotes around text that holds `: ` or `\\`."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{path} holds control characters. Save it as plain text in UTF-8.") from None
    except RecursionError:
        raise UserError(f"{path} is nested without end. Remove the alias that refers to itself.") from None


def _error(path: Path, node: yaml.Node, problem: str) -> UserError:
    return UserError(f"{path}, line {node.start_mark.line + 1}: {problem}")


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values_read = 0

    def value(self, node: yaml.Node) -> Any:
        self.values_read += 1
        if self.values_read > MAX_VALUES:
            raise UserError(f"{self.path} unfolds into more than {MAX_VALUES:,} values. Split it up.")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item) for item in node.value]
        return None if _is_null(node) else node.value

    def mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = key_node.value, self.value(value_node)
            if not isinstance(key, str):
                raise _error(self.path, key_node, "a key must be plain text. Put quotes around it.")
            if key in own:
                raise _error(self.path, key_node, f"{key!r} is given twice. Keep one of the two.")
            if key != "<<":
                own[key] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _error(self.path, key_node, "`<<` takes the alias of a mapping, as in `<<: *base`.")
                merged = base | merged
        return merged | own
