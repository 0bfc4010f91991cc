"""Finding, fingerprinting and importing the file behind `file.py:Class` or `package.module:Class`."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError, unknown
from evbench.core.files import digest, file_digest


@dataclass(frozen=True)
class UserCode:
    folder: Path  # the one that imports start from
    module: str
    attribute: str
    is_file: bool  # named by its path rather than as a module

    @classmethod
    def find(cls, name: str, folder: Path) -> "UserCode":
        where, _, attribute = name.strip().rpartition(":")
        if where.endswith(".py"):
            file = (folder / Path(where).expanduser()).absolute()
            if not file.is_file():
                raise UserError(f"The model file {where} does not exist. Check the path in --model.")
            return cls(file.parent, file.stem, attribute, True)
        top = where.partition(".")[0]
        found = top.isidentifier() and (PathFinder.find_spec(top, [str(folder.absolute())]) or find_spec(top))
        places = [*(found.submodule_search_locations or ()), found.origin] if found else []
        for place in filter(None, places):
            if _file_of(Path(place).parent, where):
                return cls(Path(place).parent, where, attribute, False)
        raise UserError(
            f"Cannot find the module {where!r} of --model {name}. Install it, or give file.py:Class."
        )

    @property
    def name(self) -> str:
        """As results store it: without the folder."""
        return f"{self.module}{'.py' * self.is_file}:{self.attribute}"

    @property
    def file(self) -> Path:
        return self.folder / f"{self.module}.py" if self.is_file else _file_of(self.folder, self.module)[-1]

    @cached_property
    def files(self) -> list[Path]:
        """The model's file, and the files of its folder or package that it imports, however indirectly."""
        top = self.module.partition(".")[0]
        installed = self.folder.name.endswith("-packages")  # its neighbours are other people's libraries
        found: set[Path] = set()
        waiting = [self.file] if self.is_file else _file_of(self.folder, self.module)
        while waiting:
            if (file := waiting.pop()) not in found:
                found.add(file)
                for module in _imports(file, file.relative_to(self.folder).parts[:-1]):
                    if (first := module.partition(".")[0]) != "evbench" and (first == top or not installed):
                        waiting += _file_of(self.folder, module)
        return sorted(found)

    @property
    def digest(self) -> str:
        return digest({file.relative_to(self.folder).as_posix(): file_digest(file) for file in self.files})

    def load(self) -> Any:
        """The class, from the files as they are now, even if this process has imported them before."""
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        invalidate_caches()
        names = {".".join(file.relative_to(self.folder).with_suffix("").parts) for file in self.files}
        for name in {name.removesuffix(".__init__") for name in names} & sys.modules.keys():
            if getattr(sys.modules[name], "__file__", None) in _changed(self.files):
                del sys.modules[name]
        try:
            module = self._run_file() if self.is_file else import_module(self.module)
        except ImportError as error:
            raise UserError(f"Cannot import {self.file}: {error}. Install what it needs.") from error
        _loaded.update({str(file): file_digest(file) for file in self.files})
        if not hasattr(module, self.attribute):
            classes = [name for name, value in vars(module).items() if isinstance(value, type)]
            raise unknown(f"class in {self.file.name}:", self.attribute, classes)
        return getattr(module, self.attribute)

    def _run_file(self) -> Any:
        # Its own name could shadow another module, and cached bytecode could predate a quick edit.
        spec = spec_from_file_location(f"evbench_model_{self.digest}", self.file)
        assert spec is not None
        sys.modules[spec.name] = module = module_from_spec(spec)
        exec(compile(self.file.read_bytes(), self.file, "exec"), vars(module))
        return module


_loaded: dict[str, str] = {}  # each file's digest when it was last imported


def _changed(files: list[Path]) -> set[str]:
    return {str(file) for file in files if _loaded.get(str(file)) != file_digest(file)}


def _file_of(folder: Path, module: str) -> list[Path]:
    """The files that importing `module` runs, its own last; none if it is not under `folder`."""
    parts = module.split(".")
    packages = [folder.joinpath(*parts[: depth + 1], "__init__.py") for depth in range(len(parts))]
    own = folder.joinpath(*parts[:-1], f"{parts[-1]}.py")
    return (
        [file for file in (*packages, own) if file.is_file()]
        if own.is_file() or packages[-1].is_file()
        else []
    )


def _imports(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}. Correct the model's code.") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            base += [node.module] if node.module else []
            yield from (".".join([*base, alias.name]) for alias in node.names)
            yield ".".join(base)
