"""NumPy's .npy and .npz, read piece by piece and never unpickled."""

import math
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile, ZipExtFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events.readers.containers import Array, Container, Contents, lies_sideways

_DAMAGE = (
    OSError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
    SyntaxError,
    TokenError,
    BadZipFile,
    zlib.error,
)


class NumpyFile(Container):
    format = "numpy"

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        first_member = head[30 : 30 + int.from_bytes(head[26:28], "little")]
        return head.startswith(npy.MAGIC_PREFIX) or (head[:4] == b"PK\3\4" and first_member.endswith(b".npy"))

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self.path.open("rb"))
                members: dict[str, Callable[[], IO[bytes]]] = {"array": lambda: self.path.open("rb")}
                if file.read(2) == b"PK":
                    archive = stack.enter_context(ZipFile(file))
                    names = [name for name in archive.namelist() if name.endswith(".npy")]
                    members = {name.removesuffix(".npy"): partial(archive.open, name) for name in names}
                contents = Contents()
                for name, opener in members.items():
                    self._note(contents, name, _Member(opener, stack))
                if members and not contents.arrays and None in contents.facts.values():
                    raise UserError(
                        f"{self.path} holds pickled Python objects, which could run code if loaded. "
                        "Save plain arrays: np.savez(path, t=t, x=x, y=y, p=p)."
                    )
                yield contents
        except _DAMAGE as error:
            raise self.damaged(str(error).rstrip(".") or "it ends early") from error

    @staticmethod
    def _note(contents: Contents, name: str, member: "_Member") -> None:
        if member.dtype.hasobject:
            contents.facts[f"pickled {name}"] = None
            return
        if math.prod(member.shape) == 1 and not member.dtype.names:
            contents.facts[name] = member.items(0, 0, 1).item()
        if member.shape:
            contents.arrays[name] = Array(member.shape, member.dtype.names or (), member.read)


class _Member:
    """One stored array. Each column gets its own cursor, since a compressed member only reads forwards."""

    def __init__(self, opener: Callable[[], IO[bytes]], stack: ExitStack) -> None:
        self._cursor = cache(lambda _column: stack.enter_context(opener()))
        file = self._cursor(0)
        read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
        self.shape, self._fortran, self.dtype = read_header(file)
        self._data_start = file.tell()
        if min(self.shape, default=0) < 0:
            raise ValueError("an array has a negative length")
        size = math.prod(self.shape) * self.dtype.itemsize
        plain = not isinstance(file, ZipExtFile) and not self.dtype.hasobject  # a cut archive does not open
        if plain and file.seek(0, os.SEEK_END) < self._data_start + size:
            raise EOFError("it ends before its last event")

    def read(self, start: int, stop: int) -> NDArray[Any]:
        sideways = lies_sideways(self.shape)
        length, *rest = self.shape[::-1] if sideways else self.shape
        width = math.prod(rest)
        if width * self.dtype.itemsize > 1024:
            raise ValueError("its rows are too wide to be events")
        if sideways == self._fortran:
            return self.items(0, start * width, (stop - start) * width).reshape(-1, width)
        columns = [self.items(column, column * length + start, stop - start) for column in range(width)]
        return np.stack(columns, axis=1)

    def items(self, cursor: int, first: int, count: int) -> NDArray[Any]:
        file, size = self._cursor(cursor), self.dtype.itemsize
        file.seek(self._data_start + first * size)
        data = bytearray(file.read(count * size))
        if len(data) < count * size:
            raise EOFError("it ends before its last event")
        return np.frombuffer(data, self.dtype)
