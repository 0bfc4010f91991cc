"""AEDAT 3.1, as in DVS128 Gesture: comment lines, then packets that each hold one kind of event."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evbench.core.errors import UserError
from evbench.events.events import Columns
from evbench.events.readers.aedat2 import sensor_of
from evbench.events.recording import Recording

_END = b"#!END-HEADER\r\n"
_PACKET = struct.Struct("<HHIIIIII")
_POLARITY = 1
_MAX_HEADER_BYTES = 1 << 20
_BLOCK_EVENTS = 1 << 18


class Aedat3(Recording):
    format = "aedat3"

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        with self.path.open("rb") as file:
            start, end, _ = file.read(_MAX_HEADER_BYTES).partition(_END)
        header = start.decode("latin-1")
        if not header.startswith("#!AER-DAT3.1") or re.search(r"^#Format: (?!RAW)", header, re.MULTILINE):
            raise UserError(
                f"{self.path} is AEDAT 3.0 or compressed. Convert it to AEDAT 4 with iniVation's DV."
            )
        if not end:
            raise self.damaged("its header is incomplete")
        self._data_start = len(start) + len(end)
        source = re.search(r"^#-?Source \d+: (?!File)(.*)", header, re.MULTILINE)
        self.header_sensor = sensor_of(source[1]) if source else None

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return head.startswith(b"#!AER-DAT3")

    def columns(self) -> Iterator[Columns]:
        batch, size = [], 0
        for packet in self._packets():  # a packet has too few events to be worth decoding alone
            batch.append(packet)
            size += len(packet[0])
            if size >= 8 * _BLOCK_EVENTS:
                yield _decode(batch)
                batch, size = [], 0
        if batch:
            yield _decode(batch)

    def _packets(self) -> Iterator[tuple[bytes, int]]:
        """The valid polarity events of each packet, and the bits of their time from 31 up."""
        position, length, sources = self._data_start, self.path.stat().st_size, set()
        with self.path.open("rb") as file:
            while position < length:
                file.seek(position)
                header = file.read(_PACKET.size).ljust(_PACKET.size, b"\0")
                kind, source, size, _, overflow, capacity, count, valid = _PACKET.unpack(header)
                position += _PACKET.size + capacity * size
                if position > length:
                    raise self.damaged("it ends in the middle of a packet")
                if not size or not valid <= count <= capacity or (kind == _POLARITY and size != 8):
                    raise self.damaged("a packet has an impossible header")
                if kind != _POLARITY:
                    continue
                sources.add(source)
                if len(sources) > 1:
                    raise UserError(f"{self.path} mixes several cameras. Export one of them to its own file.")
                for first in range(0, count, _BLOCK_EVENTS):
                    data = file.read(8 * min(_BLOCK_EVENTS, count - first))
                    if valid < count:
                        records = np.frombuffer(data, "<u8")
                        data = records[records & 1 == 1].tobytes()
                    yield data, overflow


def _decode(batch: list[tuple[bytes, int]]) -> Columns:
    payloads, overflows = zip(*batch, strict=True)
    address, stamp = np.frombuffer(b"".join(payloads), "<u4").reshape(-1, 2).T
    t = np.repeat(np.array(overflows, np.int64) << 31, [len(payload) // 8 for payload in payloads]) + stamp
    return t, address >> 17, address >> 2 & 0x7FFF, address & 2 != 0
