"""Event files that other tools open."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.files import atomic_path
from evbench.events.events import DTYPES, Events

_BLOCK_EVENTS = 1 << 18
_RECORD = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "?")])
_EVT3_MAX_SIDE = 2048
_EVT3_MAX_US = 24 * 3600 * 10**6  # the format spends a word on every 4 ms since time 0


def write(path: str | Path, events: Events | Iterable[Events]) -> int:
    """Write a clip, or the blocks of a long one as they come, and return the number of events."""
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"Cannot write events as {path.name}. End the name in one of: {', '.join(_WRITERS)}.")
    source = iter([events] if isinstance(events, Events) else events)
    first = next(source, None)
    if first is None:
        raise UserError(f"There are no events to write to {path}. Check the input.")
    count = 0

    def blocks() -> Iterator[Events]:
        nonlocal count
        for block in chain([first], source):
            count += len(block)
            yield from (block[start : start + _BLOCK_EVENTS] for start in range(0, len(block), _BLOCK_EVENTS))

    with atomic_path(path) as temporary:
        _WRITERS[path.suffix.lower()](temporary, blocks(), first.width, first.height)
    return count


def _evt3(path: Path, blocks: Iterator[Events], width: int, height: int) -> None:
    if max(width, height) > _EVT3_MAX_SIDE:
        raise UserError(
            f"A .raw file holds at most {_EVT3_MAX_SIDE} pixels a side, not {width}x{height}. Use .h5."
        )
    with path.open("wb") as file:
        size = f"% format EVT3;height={height};width={width}\n% geometry {width}x{height}\n"
        file.write(f"% evt 3.0\n{size}% end\n".encode())
        file.write(b"\x00\x80")  # time 0, so that a file without events is not taken for a cut one
        next_tick = 1
        for block in blocks:
            if block.t[0] < 0 or block.t[-1] > _EVT3_MAX_US:
                raise UserError("A .raw file holds times from 0 to 24 hours, and these lie outside. Use .h5.")
            file.write(_evt3_words(block, next_tick).astype("<u2").tobytes())
            next_tick = (int(block.t[-1]) >> 12) + 1


def _evt3_words(block: Events, next_tick: int) -> NDArray[Any]:
    """Each event is a column word, after words for the time and the row where those change."""
    t, x, y, p = block.columns
    new_time = np.diff(t, prepend=-1) != 0
    needed = np.stack([new_time, new_time | (np.diff(y, prepend=y[0]) != 0), np.ones(len(t), bool)], axis=1)
    words = np.stack(
        [0x6000 | (t & 0xFFF).astype(np.uint16), y, 0x2000 | p.astype(np.uint16) << 11 | x], axis=1
    )
    first_word = np.concatenate([[0], needed.sum(axis=1).cumsum()])
    # As from a camera, no tick of the upper 12 bits of time is left out: readers count its wraps.
    ticks = np.arange(next_tick, (t[-1] >> 12) + 1)
    return np.insert(words[needed], first_word[t.searchsorted(ticks << 12)], 0x8000 | ticks & 0xFFF)


def _hdf5(path: Path, blocks: Iterator[Events], width: int, height: int) -> None:
    import h5py

    with h5py.File(path, "w", locking=False) as file:
        file.attrs.update(width=width, height=height, time_unit=np.bytes_("us"))
        packing = {
            "maxshape": (None,),
            "chunks": (1 << 16,),
            "compression": 1,
            "shuffle": True,
        }  # 1: quick gzip
        datasets = [
            file.create_dataset(f"events/{name}", (0,), dtype, **packing)
            for name, dtype in zip("txyp", (*DTYPES[:3], np.uint8), strict=True)
        ]
        for block in blocks:
            for dataset, column in zip(datasets, block.columns, strict=True):
                dataset.resize((len(dataset) + len(block),))
                dataset[-len(block) :] = column.astype(dataset.dtype, copy=False)


def _numpy(path: Path, blocks: Iterator[Events], width: int, height: int) -> None:
    with _spooled(blocks, path.parent) as records, path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, records)
        else:
            t, x, y, p = (records[name] for name in "txyp")
            np.savez(file, t=t, x=x, y=y, p=p, width=width, height=height, time_unit="us")


@contextmanager
def _spooled(blocks: Iterator[Events], folder: Path) -> Iterator[NDArray[Any]]:
    """All events as one array on disk, since NumPy's files state their length first."""
    with TemporaryFile(dir=folder) as spool:
        for block in blocks:
            spool.write(np.rec.fromarrays(list(block.columns), _RECORD).tobytes())
        spool.flush()
        yield np.memmap(spool, _RECORD, "r") if spool.tell() else np.empty(0, _RECORD)


def _csv(path: Path, blocks: Iterator[Events], width: int, height: int) -> None:
    with path.open("w", newline="\n") as file:
        file.write("t_us,x,y,p\n")
        for block in blocks:
            file.write("%d,%d,%d,%d\n" * len(block) % tuple(np.stack(block.columns, axis=1).ravel().tolist()))


_WRITERS: dict[str, Callable[[Path, Iterator[Events], int, int], None]] = {
    ".raw": _evt3,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".npz": _numpy,
    ".npy": _numpy,
    ".csv": _csv,
}
