"""Event files, told apart by content. A reader loads its libraries only when it decodes."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from evbench.core.errors import UserError
from evbench.events.recording import Recording

HEAD_BYTES = 1 << 16

# Formats with a signature come before those that are known only by looking plausible.
READERS = (
    "prophesee:Evt3",
    "prophesee:Evt2",
    "prophesee:Evt21",
    "prophesee:Dat",
    "aedat4:Aedat4",
    "aedat3:Aedat3",
    "aedat2:Aedat2",
    "hdf5:Hdf5",
    "arrays:NumpyFile",
    "text:TextFile",
    "nmnist:Nmnist",
)


def open_recording(
    path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
) -> Recording:
    """Open an event file. `sensor` (width, height) and `time_unit` serve where the file states none."""
    path = Path(path).expanduser()
    try:
        head = _head(path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Give the path of an event file.") from error
    if not head:
        raise UserError(f"{path} is empty. Copy or download it again.")
    reader = _reader(head, path)
    if reader is None and head.isascii() and b"\0" not in head:
        raise UserError(
            f"{path} is text, but not an event file: its rows do not show which columns are t, x, y and p. "
            "It needs all four, best under a header such as t,x,y,p."
        )
    if reader is None:
        raise UserError(
            f"{path} is cut, damaged or not an event file. Copy it again, or convert it to one of: EVT2, "
            "EVT2.1, EVT3, DAT, AEDAT 2, 3.1 or 4, HDF5, N-MNIST .bin, .npy, .npz, or text with t x y p."
        )
    return reader(path, sensor, time_unit)


def is_event_file(path: str | Path) -> bool:
    try:
        head = _head(Path(path))
    except OSError:
        return False
    return bool(head) and _reader(head, Path(path)) is not None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _reader(head: bytes, path: Path) -> type[Recording] | None:
    readers = map(_imported, READERS)
    return next((reader for reader in readers if reader.recognises(head, path)), None)


@cache
def _imported(name: str) -> type[Recording]:
    reader: type[Recording] = resolve_name(f"{__name__}.{name}")
    return reader
