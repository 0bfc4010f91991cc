"""N-MNIST's `.bin` records of 5 bytes: x, y, then one bit of polarity and 23 of microseconds."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evbench.events.events import Columns
from evbench.events.recording import Recording

BLOCK_RECORDS = 1 << 16
_RECORD = np.dtype([("x", "u1"), ("rest", ">u4")])
_OVERFLOW_ROW, _OVERFLOW_US = 240, 1 << 13  # a record in this row is no event, and moves the clock on


class Nmnist(Recording):
    format = "nmnist"

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        """There is no signature, but in no other file does every fifth group of bytes count upwards."""
        (t, x, y, _), _ = _decode(head[:5000], 0)
        back = -(t[1:] - t[:-1]).min(initial=0)
        if len(t) < 16:
            return path.suffix.lower() == ".bin" and any(head) and len(t) > 0 and not back
        return bool(back < 1000 and t[-1] >= t[0] and (t[-1] > t[0] or back or np.ptp(x) or np.ptp(y)))

    def columns(self) -> Iterator[Columns]:
        offset_us = 0
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size % _RECORD.itemsize:
                raise self.damaged("it ends inside a record of 5 bytes")
            while data := file.read(min(size, BLOCK_RECORDS * _RECORD.itemsize)):
                columns, offset_us = _decode(data, offset_us)
                if data.endswith(bytes(512)):
                    raise self.damaged("it ends in zeros, as an unfinished download does")
                yield columns


def _decode(data: bytes, offset_us: int) -> tuple[Columns, int]:
    records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
    rest = records["rest"].astype(np.uint32)
    t = np.add(rest & 0x7FFFFF, offset_us, dtype=np.int64)
    x, y, p = records["x"].astype(np.uint16), (rest >> 24).astype(np.uint16), rest & 0x800000 != 0
    if (overflow := y == _OVERFLOW_ROW).any():
        t += np.cumsum(overflow) * _OVERFLOW_US
        t, x, y, p = (column[~overflow] for column in (t, x, y, p))
        offset_us += int(overflow.sum()) * _OVERFLOW_US
    return (t, x, y, p), offset_us
