"""A reader of torch's checkpoint format before 1.6, which `torch.load` accepts only if it may execute code.

The file is five pickles (magic number, version, system, content, storage keys) and then each storage's
item count and bytes. The pickles yield inert records, which become tensors after their bounds are checked.
"""

import pickle
import pickletools
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_STORAGE_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
# Training scripts store their arguments and scores beside the weights. These are read as None.
_DISCARDED_GLOBALS = {
    "_codecs.encode",
    "argparse.Namespace",
    "numpy.core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy.dtype",
    "numpy.ndarray",
}


class ForbiddenGlobalError(pickle.UnpicklingError):
    """The pickle refers to a class or function outside the allow-list. Its argument is that name."""


class _StorageRecord(NamedTuple):
    key: str
    offset: int  # of a view into the storage


class _TensorRecord(NamedTuple):
    storage: _StorageRecord
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Discarded:
    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, *_: object) -> None:
        pass


class _AllowListUnpickler(pickle.Unpickler):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, encoding="latin-1")  # Python 2 wrote text and bytes as one type
        self.storage_dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Functions are created on each call, because a pickle can set attributes on what it receives."""
        if module in ("torch", "torch.cuda") and name in _STORAGE_DTYPES:
            return _STORAGE_DTYPES[name]
        match f"{module}.{name}":
            case "collections.OrderedDict":
                return OrderedDict
            case "torch._utils._rebuild_tensor" | "torch._utils._rebuild_tensor_v2":
                return lambda *arguments: _TensorRecord(*arguments[:4])
            case "torch._utils._rebuild_parameter":
                return lambda tensor, *_: tensor
            case qualified_name if qualified_name in _DISCARDED_GLOBALS:
                return _Discarded
        raise ForbiddenGlobalError(f"{module}.{name}")

    def persistent_load(self, identifier: Any) -> _StorageRecord:
        _kind, dtype, key, _device, _item_count, view = identifier
        self.storage_dtypes[key] = dtype
        return _StorageRecord(key, view[1] if view else 0)


def is_legacy_checkpoint(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(64)
    try:
        return any(argument == _MAGIC_NUMBER for _, argument, _ in pickletools.genops(head))
    except ValueError:
        return False


def read_legacy_checkpoint(path: Path) -> Any:
    """Return the content of `path` as containers, plain values and CPU tensors.

    Raises:
        ForbiddenGlobalError: The file holds other objects. Corrupt files raise other exceptions.
    """
    with path.open("rb") as stream:
        unpicklers = [_AllowListUnpickler(stream) for _ in range(5)]
        *_, content, storage_keys = (unpickler.load() for unpickler in unpicklers)
        dtypes = unpicklers[3].storage_dtypes
        storages = {key: _read_storage(stream, dtypes[key], path.stat().st_size) for key in storage_keys}
    return _build_tensors(content, storages)


def _read_storage(stream: BinaryIO, dtype: torch.dtype, file_size: int) -> Tensor:
    byte_count = int.from_bytes(stream.read(8), "little") * dtype.itemsize
    if byte_count > file_size - stream.tell():
        raise EOFError(f"it ends inside a storage of {byte_count:,} bytes")
    data = bytearray(stream.read(byte_count))
    return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)


def _build_tensors(value: Any, storages: dict[str, Tensor]) -> Any:
    match value:
        case _TensorRecord(storage, offset, shape, strides):
            # as_strided raises if the view reaches outside the storage.
            return storages[storage.key].as_strided(shape, strides, storage.offset + offset)
        case dict():
            return {key: _build_tensors(item, storages) for key, item in value.items()}
        case list() | tuple():
            items = [_build_tensors(item, storages) for item in value]
            return items if isinstance(value, list) else tuple(items)
        case str() | bytes() | int() | float():
            return value
    return None
