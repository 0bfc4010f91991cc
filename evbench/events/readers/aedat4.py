"""iniVation's AEDAT 4, decoded by the `aedat` package."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events.events import Columns
from evbench.events.recording import Recording

_MAGIC = b"#!AER-DAT4.0\r\n"
_BLOCK_EVENTS = 1 << 18


class Aedat4(Recording):
    """Of several cameras in one file, the first is read."""

    format = "aedat4"

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        self._check_whole()
        with self._decoder() as decoder:
            streams = decoder.id_to_stream()
        self._stream_of = {streams[number]["type"]: number for number in sorted(streams, reverse=True)}
        main = self._stream_of.get("events", self._stream_of.get("frame"))
        if main is None:
            raise UserError(f"{self.path} holds neither events nor frames. Record or export it again.")
        self.header_sensor = streams[main]["width"], streams[main]["height"]

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return head.startswith(_MAGIC)

    def columns(self) -> Iterator[Columns]:
        batch, count = [], 0
        for events in self._packets("events"):
            batch.append(events)
            count += len(events)
            if count >= _BLOCK_EVENTS:
                yield _decode(batch)
                batch, count = [], 0
        if batch:
            yield _decode(batch)

    def frames(self) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        for frame in self._packets("frame"):
            picture = np.atleast_3d(frame["pixels"])[..., :3]
            if picture.dtype != np.uint8:
                picture = (picture >> 8).astype(np.uint8)
            # A frame of a region of interest goes where its events are.
            top, left = frame["offset_y"], frame["offset_x"]
            below, right = self.height - top - picture.shape[0], self.width - left - picture.shape[1]
            if min(top, left, below, right) >= 0 and (top or left or below or right):
                picture = np.pad(picture, ((top, below), (left, right), (0, 0)))
            yield frame["t"], picture

    def _packets(self, kind: str) -> Iterator[Any]:
        if kind in self._stream_of:
            with self._decoder() as decoder:
                yield from (
                    packet[kind] for packet in decoder if packet["stream_id"] == self._stream_of[kind]
                )

    @contextmanager
    def _decoder(self) -> Iterator[Any]:
        import aedat

        try:
            yield aedat.Decoder(str(self.path))
        except BaseException as error:  # a panic of the decoder is no Exception, and cannot be imported
            if isinstance(error, RuntimeError | ValueError) or type(error).__name__ == "PanicException":
                raise self.damaged(f"the decoder says {str(error)!r}") from error
            raise

    def _check_whole(self) -> None:
        """Walk the packets: the decoder trusts their sizes, and takes a cut for the end."""
        length = self.path.stat().st_size
        with self.path.open("rb") as file:
            try:
                file.seek(len(_MAGIC))
                (size,) = struct.unpack("<I", file.read(4))
                position = file.tell() + size
                index_at = _index_position(file.read(min(size, length)))
                if index_at > length:
                    raise self.damaged(f"it has {length:,} of at least {index_at:,} bytes")
                end = length if index_at < 0 else index_at
                while position < end:
                    file.seek(position)
                    position += 8 + struct.unpack("<iI", file.read(8))[1]
            except (struct.error, ValueError, ElementTree.ParseError) as error:
                raise self.damaged("a header is incomplete or garbled") from error
        if position != end:
            raise self.damaged("it ends in the middle of a packet")


def _index_position(header: bytes) -> int:
    """Where the packets end, or -1 if the writer did not say.

    The header is a FlatBuffers table: compression, this position, and the streams as XML. It is checked
    in full here, because the decoder follows its offsets blindly and can take the process down.
    """
    (table,) = struct.unpack_from("<I", header)
    layout = table - struct.unpack_from("<i", header, table)[0]
    layout_size, _, compression, index, streams = struct.unpack_from("<5H", header, layout)
    text = table + streams + struct.unpack_from("<I", header, table + streams)[0] + 4
    text_end = text + struct.unpack_from("<I", header, text - 4)[0]
    if layout < 0 or layout_size < 10 or max(text_end, table + compression + 4) > len(header):
        raise ValueError("an offset points outside the header")
    ElementTree.fromstring(header[text:text_end].decode())
    return int(struct.unpack_from("<q", header, table + index)[0]) if index else -1


def _decode(batch: list[NDArray[Any]]) -> Columns:
    t, x, y, p = (np.concatenate([events[name] for events in batch]) for name in ("t", "x", "y", "on"))
    return t.view(np.int64), x, y, p
