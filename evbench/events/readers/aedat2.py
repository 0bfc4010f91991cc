"""jAER's AEDAT 2: comment lines, then big-endian pairs of a 32-bit address and a 32-bit time."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events.events import Columns
from evbench.events.recording import Recording

_SENSORS = {
    "128": (128, 128),
    "208": (208, 192),
    "240": (240, 180),
    "346": (346, 260),
    "640": (640, 480),
}
# A record may start with "#" too, but then its fourth byte is 0. A last line of plain text is no record.
_HEADER = re.compile(rb"(?:#(?!\n.\0)[^\n\0]*\n)*+(?:[ -~]{8,}\r?\n\Z)?", re.DOTALL)
_MAX_HEADER_BYTES = 4 << 20
_BLOCK_BYTES = 1 << 19  # its temporary arrays stay in the cache
_MAX_GAP_AT_WRAP_US = 60 * 10**6


def sensor_of(chip: str) -> tuple[int, int] | None:
    """The size of an iniVation camera, from the number in its name."""
    found = re.search(r"(?:davis|dvs|tmpdiff)[a-z]*(\d{3})", chip.lower())
    return _SENSORS.get(found[1]) if found else None


class Aedat2(Recording):
    format = "aedat2"

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        with self.path.open("rb") as file:
            head = file.read(_MAX_HEADER_BYTES)
        header = match[0] if (match := _HEADER.match(head)) else b""
        if not header or (b"#Start of Preferences" in header and b"#End of Preferences" not in header):
            raise self.damaged("its header is incomplete")
        self._data_start = len(header)
        named = re.search(rb"AEChip: *(?:\S*\.)?(\S+)", header)
        chip = named[1].decode("latin-1") if named else ""
        if not chip:  # on a DAVIS, such small addresses would all lie in one row
            body = head[len(header) :]
            if np.frombuffer(body, ">u4", len(body) // 8 * 2)[::2].max(initial=0) < 1 << 16:
                chip = "DVS128"
        self.header_sensor = sensor_of(chip)
        self._dvs128 = self.header_sensor == (128, 128) and "davis" not in chip.lower()
        if not self.header_sensor and chip and "davis" not in chip.lower():
            raise UserError(
                f"{self.path} comes from a {chip}, whose addresses evbench cannot decode. "
                "Export its events from jAER as text."
            )
        if not self.sensor_stated:
            raise UserError(
                f"{self.path} does not name a known camera. Give its sensor size, such as 346x260."
            )

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return head.startswith(b"#!AER-DAT2")

    def columns(self) -> Iterator[Columns]:
        last_us = None
        for address, stamp in self._records():
            # Left out: frame samples and motion sensors (bit 31) and external signals (bit 15 or 10).
            is_event = address & (0x8000_8000 if self._dvs128 else 0x8000_0400) == 0
            address, t = address[is_event], stamp[is_event].astype(np.int64)
            if not len(t):
                continue
            t = _unwrapped(t, last_us)
            last_us = int(t[-1])
            if self._dvs128:  # the chip counts x from the right and sends ON as 0
                x, y, p = 127 - (address >> 1 & 127), address >> 8 & 127, address & 1 == 0
            else:
                x, y, p = address >> 12 & 1023, address >> 22 & 511, address & 2048 != 0
            if y.max() >= self.height:
                raise self.damaged(f"it has events outside its {self.width}x{self.height} sensor")
            yield t, x, self.height - 1 - y, p  # jAER counts rows from the bottom

    def _records(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        with self.path.open("rb") as file:
            file.seek(self._data_start)
            while data := file.read(_BLOCK_BYTES):
                if len(data) % 8:
                    raise self.damaged("it ends in the middle of an event")
                words = np.frombuffer(data, ">u4").astype(np.uint32)
                yield words[0::2], words[1::2]


def _unwrapped(t: NDArray[np.int64], last_us: int | None) -> NDArray[np.int64]:
    """Times that go on from `last_us`. Writers wrap at 2**31 or at 2**32; any other jump is left as it is."""
    first_us = int(t[0]) if last_us is None else last_us
    if max(first_us, int(t.max())) - min(first_us, int(t.min())) <= 1 << 30:
        return t
    steps = np.diff(t, prepend=first_us)
    for at in np.flatnonzero(np.abs(steps) > 1 << 30)[:1024]:
        step = (steps[at] + (1 << 30)) % (1 << 31) - (1 << 30)
        if abs(step) < _MAX_GAP_AT_WRAP_US:
            steps[at] = step
    steps[0] += first_us
    return np.cumsum(steps)
