"""Settings: the flat `key=value` form in which flags, grids, Python and defaults all describe a run."""

import json
from ast import literal_eval
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

Settings = Mapping[str, Any]


def group(settings: Settings, name: str) -> dict[str, Any]:
    """The `<name>.<key>` settings, by key."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def unscoped(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if ":" not in key}


def scoped(settings: Settings, *names: str | None) -> dict[str, Any]:
    """The `<name>:<key>` settings meant for one of `names`, later names winning. `timm` covers `timm:*`."""
    scopes = [scope for name in names if name for scope in (name.partition(":")[0], name)]
    return {
        key.rpartition(":")[2]: value
        for scope in scopes
        for key, value in settings.items()
        if key.rpartition(":")[0] == scope
    }


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    """`{"augment": {"flip": 1}}` as `{"augment.flip": 1}`; whatever is under `set` moves to the top."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            prefix = "" if key == "set" else f"{key}."
            flat |= {prefix + inner: item for inner, item in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def from_text(text: str) -> Any:
    """A typed value. It stays text for the option's own type to convert, except `null` and `[lists]`."""
    if text.startswith("[") and text.endswith("]"):
        import yaml

        try:
            return yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            return text  # such as a regular expression
    return None if text == "null" else text


def to_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def literal(value: Any) -> Any:
    """Text as the number or truth value that it spells, for options that declare no type."""
    if isinstance(value, list | tuple):
        return [literal(item) for item in value]
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError):
            return literal_eval(value.capitalize() if value.lower() in ("true", "false") else value)
    return str(value) if isinstance(value, Path) else value
