"""Prophesee's formats: RAW files in EVT2, EVT2.1 or EVT3, and DAT files."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.events import limits
from evbench.events.bursts import LANES, expand_bursts, measure_bursts
from evbench.events.events import DTYPES, Columns, Events, check_inside, in_time_order
from evbench.events.readers import HEAD_BYTES
from evbench.events.readers.prophesee_header import EVT2_KINDS, EVT3_KINDS, Header
from evbench.events.recording import Once, Recording

CHUNK_WORDS = 1 << 16  # a chunk's bursts stay in the processor's cache, and `to_slices` can number them
_BLANK_TAIL = bytes(512)


class Chunk(NamedTuple):
    """Decoded bursts (see `events.bursts`), valid until the next chunk is taken."""

    times: NDArray[np.int64]
    bursts: NDArray[np.int64]
    events: int
    extent: tuple[int, int]
    earliest_us: int
    in_order: bool


class Prophesee(Recording):
    decoder: ClassVar[str]  # a name in prophesee_kernels
    word_bytes: ClassVar[int]
    bursts_per_word: ClassVar[int] = 1
    kinds: ClassVar[tuple[int, ...]] = tuple(range(16))

    def __init__(
        self, path: str | Path, sensor: tuple[int, int] | None = None, time_unit: str | None = None
    ) -> None:
        super().__init__(path, sensor, time_unit)
        with self.path.open("rb") as file:
            header = Header.parse(file.read(HEAD_BYTES))
            size = file.seek(0, 2)
            file.seek(max(size - len(_BLANK_TAIL), 0))
            tail = file.read()
        self.header_sensor = header.sensor
        self._offset, self._setting, top_byte = self._layout(header)
        self._words, spare = divmod(size - self._offset, self.word_bytes)
        if size <= self._offset:
            raise self.damaged("nothing follows its header")
        if spare:
            raise self.damaged(f"it ends inside a word of {self.word_bytes} bytes")
        if tail == _BLANK_TAIL:
            raise self.damaged("it ends in zeros, as an unfinished download does")
        if header.share_of_kinds(self.word_bytes, self.kinds, top_byte) < 0.9:
            raise self.damaged(f"what follows its header is not {self.format.upper()} data")

    @classmethod
    def recognises(cls, head: bytes, path: Path) -> bool:
        return head.startswith(b"%") and Header.parse(head).encoding == cls.format

    def _layout(self, header: Header) -> tuple[int, int, int]:
        """Where the words start, the decoder's first registers, and which byte of a word holds its kind."""
        return header.size, 0, -1

    def chunks(self) -> Iterator[Chunk]:
        """The file as bursts, which are on the sensor if its size is known."""
        from evbench.events.readers import prophesee_kernels as kernels

        decode = getattr(kernels, self.decoder)
        state = np.array([-1, 0, self._setting], np.int64)
        room = min(CHUNK_WORDS, self._words)
        data = np.empty(room * self.word_bytes, np.uint8)
        times, bursts = np.empty((2, room * self.bursts_per_word), np.int64)
        known = self.sensor_stated or "sensor" in vars(self)
        sensor = self.sensor if known else (limits.MAX_SENSOR_SIDE,) * 2
        latest_us = -1
        with self.path.open("rb") as file:
            file.seek(self._offset)
            while size := file.readinto(data.data):
                if size % self.word_bytes:
                    raise self.damaged("it changed while it was read")
                words = data[:size].view(np.uint16 if self.word_bytes == 2 else np.uint32)
                if not (count := decode(words, state, times, bursts)):
                    continue
                events, width, height, first, last, back = measure_bursts(times[:count], bursts[:count])
                check_inside((width, height), sensor, self.path)
                self._check_step_back(latest_us, first)
                if back > limits.MAX_STEP_BACK_US:
                    at = np.diff(times[:count]).argmin()
                    self._check_step_back(int(times[at]), int(times[at + 1]))
                in_order = not back and first >= latest_us
                yield Chunk(times[:count], bursts[:count], events, (width, height), first, in_order)
                latest_us = max(latest_us, last)
        if state[kernels.HIGH] < 0:
            raise self.damaged("its data never tells the time")
        if latest_us >= 0:
            self._last_event_us = latest_us

    def columns(self) -> Iterator[Columns]:
        for chunk in self.chunks():
            t, x, y, p = columns = _room_for(chunk.events)
            _expand(chunk, columns, 0)
            yield t[: chunk.events], x[: chunk.events], y[: chunk.events], p[: chunk.events]

    def load(self) -> Events:
        # Untouched pages cost nothing, so a generous guess saves a pass and a copy.
        room = min(self._words * self.word_bytes // 2, limits.MAX_CLIP_EVENTS)
        columns, count, in_order, width, height = _room_for(room), 0, True, 1, 1
        for chunk in self.chunks():
            if count + chunk.events > room:
                limits.check_event_count(count + chunk.events, self.path)
                room = min(3 * (count + chunk.events), limits.MAX_CLIP_EVENTS)
                filled, columns = columns, _room_for(room)
                for old, new in zip(filled, columns, strict=True):
                    new[:count] = old[:count]
            _expand(chunk, columns, count)
            count, in_order = count + chunk.events, in_order and chunk.in_order
            width, height = max(width, chunk.extent[0]), max(height, chunk.extent[1])
        for column in columns:
            column.resize(count, refcheck=False)
        return self._clip(columns if in_order else in_time_order(columns), (width, height))

    @Once
    def start_us(self) -> int:
        firsts = (chunk.earliest_us for chunk, _ in zip(self.chunks(), range(2), strict=False))
        return min(firsts, default=0)

    def _scan(self) -> None:
        for _ in self.chunks():
            pass


def _room_for(events: int) -> Columns:
    t, x, y, p = (np.empty(events + LANES, dtype) for dtype in DTYPES)
    return t, x, y, p


def _expand(chunk: Chunk, columns: Columns, at: int) -> None:
    t, x, y, p = (column[at:] for column in columns)
    expand_bursts(chunk.times, chunk.bursts, chunk.events, (t, x, y, p))


class Evt3(Prophesee):
    format, decoder, word_bytes, kinds = "evt3", "evt3", 2, EVT3_KINDS


class Evt2(Prophesee):
    format, decoder, word_bytes, kinds = "evt2", "evt2", 4, EVT2_KINDS


class Evt21(Prophesee):
    format, decoder, word_bytes, kinds, bursts_per_word = "evt2.1", "evt21", 8, EVT2_KINDS, 3

    def _layout(self, header: Header) -> tuple[int, int, int]:
        # The IMX636 sends a word's upper half first, which headers call legacy.
        def likeness(top_byte: int) -> tuple[bool, float]:
            return header.share_of_kinds(8, (8,), top_byte) > 0, header.share_of_kinds(8, (0, 1, 8), top_byte)

        stated = header.fields.get("endianness")
        legacy = stated == "legacy" if stated else likeness(3) > likeness(7)
        return (header.size, 0, 3) if legacy else (header.size, 1, 7)


class Dat(Prophesee):
    format, decoder, word_bytes = "dat", "dat", 8

    def _layout(self, header: Header) -> tuple[int, int, int]:
        if header.body[0] not in (0, 12):
            raise UserError(
                f"{self.path} holds events of type {header.body[0]}, not changes of brightness. "
                "Use the recording's _cd.dat or _td.dat file."
            )
        return header.size + 2, 1 if header.fields.get("version", "1") in ("0", "1") else 2, -1
