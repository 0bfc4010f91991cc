"""HDF5: DSEC's layout, Prophesee's, and plain columns."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events.readers.containers import Array, Container, Contents, lies_sideways

_FACTS = ("width", "height", "geometry", "time_unit", "t_offset")
_PROPHESEE_ECF = 0x8ECF


class Hdf5(Container):
    format = "hdf5"

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return any(head.startswith(b"\x89HDF\r\n\x1a\n", offset) for offset in (0, 512))  # 512 in MATLAB's

    @contextmanager
    def contents(self) -> Iterator[Contents]:
        import h5py

        with suppress(ImportError):
            import hdf5plugin  # noqa: F401 (registers Blosc, which DSEC uses, and others)

        contents = Contents()

        def note(name: str, node: Any) -> None:
            if not isinstance(node, h5py.Dataset):
                contents.facts |= {key: _value(node.attrs[key]) for key in _FACTS if key in node.attrs}
            elif name in _FACTS and node.size == 1:
                contents.facts[name] = _value(node[()])
            elif node.shape:
                contents.arrays[name] = Array(node.shape, node.dtype.names or (), partial(self._read, node))

        try:
            with h5py.File(self.path, "r", locking=False) as file:
                note("", file)
                file.visititems(note)
                yield contents
        except (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError) as error:
            raise self.damaged(str(error).rstrip(".")) from error

    def _read(self, dataset: Any, start: int, stop: int) -> NDArray[Any]:
        if start == 0:
            self._check_readable(dataset)
        return np.asarray(dataset[:, start:stop].T if lies_sideways(dataset.shape) else dataset[start:stop])

    def _check_readable(self, dataset: Any) -> None:
        import h5py

        if dataset.ndim > 2 or dataset.dtype.hasobject or dataset.dtype.itemsize > 1024:
            raise UserError(f"{dataset.name} in {self.path} is no column of numbers. Check its layout.")
        settings = dataset.id.get_create_plist()
        for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                remedy = (
                    "Install Prophesee's ECF codec and set HDF5_PLUGIN_PATH, or use the .raw file"
                    if code == _PROPHESEE_ECF
                    else "Run: pip install hdf5plugin"
                )
                raise UserError(
                    f"{self.path} is compressed with the HDF5 plug-in {name.decode('latin-1') or 'number'} "
                    f"({code}), which is not installed. {remedy}."
                )
        if dataset.chunks:  # what was never written would read as zeros
            needed = math.prod(
                -(-size // step) for size, step in zip(dataset.shape, dataset.chunks, strict=True)
            )
            if dataset.id.get_num_chunks() < needed:
                raise self.damaged(f"part of {dataset.name} was never written")


def _value(stored: Any) -> Any:
    value = np.asarray(stored).item() if np.size(stored) == 1 else None
    return value.decode("latin-1") if isinstance(value, bytes) else value
