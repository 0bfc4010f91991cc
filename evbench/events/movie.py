"""Video files, through PyAV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.files import atomic_path
from evbench.events.footage import Footage
from evbench.events.images import Frame

# Suffix: container, codec, pixel format for grey, pixel format for colour.
_ENCODINGS = {
    ".mkv": ("matroska", "ffv1", "gray", "bgr0"),
    ".mp4": ("mp4", "libx264", "yuv420p", "yuv420p"),
}
_TS_PACKET_BYTES = (188, 192, 204)


class Movie(Footage):
    """Times come from the packets, so opening a file decodes nothing. Its first frame is at time 0."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path = path
        with self._opened() as (container, stream):
            packets = [
                (packet.pts, packet.duration or 0, packet.is_keyframe, packet.is_discard, packet.is_corrupt)
                for packet in _packets(container, stream)
            ]
            pts, durations, keys, hidden, corrupt = zip(*packets, strict=True) if packets else [()] * 5
            if all(hidden) or any(corrupt):
                raise self._damaged("frames are missing or incomplete")
            if container.format.name == "mpegts" and all(path.stat().st_size % n for n in _TS_PACKET_BYTES):
                raise self._damaged("it ends inside a packet")  # no header states such a stream's length
            tick_us = float((stream.time_base or 0) * 1_000_000)
            period_us = 1e6 / float(stream.guessed_rate or fps)
            if None in pts:  # a bare stream: frames are evenly spaced and can only be counted
                self._entries = [(0, 0, None)]
                times_us = np.arange(len(pts)) * period_us
                last_us = period_us
            else:
                shown = np.sort([stamp for stamp, skip in zip(pts, hidden, strict=True) if not skip])
                # Where decoding may begin: (position of the frame, number of its packet, its stamp).
                self._entries = [(0, 0, None)] + [
                    (int(shown.searchsorted(pts[number])), number, pts[number])
                    for number in np.flatnonzero(keys).tolist()
                    if pts[number] > shown[0]
                ]
                times_us = shown * tick_us
                last_us = durations[int(np.argmax(pts))] * tick_us or period_us
            stated_us = _stated_end_us(container, stream, len(pts))
            if times_us[-1] + max(last_us, period_us) + period_us / 2 < stated_us:
                raise self._damaged(f"it stops at {times_us[-1] / 1e6:.2f} of {stated_us / 1e6:.2f} s")
        order = np.arange(len(times_us))  # frames with one stamp go 1 us apart, so a span can part them
        self.t_us = np.maximum.accumulate(np.rint(times_us - times_us[0]).astype(np.int64) - order) + order
        self.end_us = int(self.t_us[-1]) + max(1, round(last_us))

    def frames(self, positions: NDArray[np.int64]) -> Iterator[Frame]:
        first, skipped, first_pts = max(entry for entry in self._entries if entry[0] <= positions[0])
        wanted = set(positions.tolist())
        reformatter = VideoReformatter()
        with self._opened() as (container, stream):
            stream.codec_context.thread_count = (
                1  # files are read side by side, and threaded decoders hide errors
            )
            packets = chain(islice(_packets(container, stream), skipped, None), [None])
            decoded = (frame for packet in packets for frame in stream.decode(packet))
            if first_pts is not None:  # frames shown before a key frame may be stored after it
                decoded = (frame for frame in decoded if frame.pts is None or frame.pts >= first_pts)
            for position, frame in enumerate(decoded, first):
                if frame.is_corrupt:
                    raise self._damaged(f"frame {position} is incomplete")
                if position in wanted:
                    layout = "gray" if frame.format.name.startswith(("gray", "ya", "mono")) else "rgb24"
                    picture = reformatter.reformat(frame, format=layout, threads=1).to_ndarray()
                    yield np.rot90(np.atleast_3d(picture), round(frame.rotation / 90))
                if position == positions[-1]:
                    return
        raise self._damaged("some frames cannot be decoded")

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            with av.open(str(self.path.absolute())) as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                    raise self._damaged("it holds no video in a known codec")
                yield container, stream
        except av.FFmpegError as error:
            raise self._damaged(error.strerror or str(error)) from error

    def _damaged(self, cause: str) -> UserError:
        return UserError(
            f"Cannot read the video {self.path}: {cause}. If it is cut or damaged, copy or export it again."
        )


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[av.VideoStream]"]:
    return (packet for packet in container.demux(stream) if packet.size)


def _stated_end_us(container: InputContainer, stream: av.VideoStream, packets: int) -> float:
    """Where the header says that the picture ends, or 0 if it does not say or nothing is missing."""
    if stream.frames:
        if packets >= stream.frames:
            return 0
        ticks = stream.frames if container.format.name == "avi" else stream.duration or 0
        return float(ticks * (stream.time_base or 0) * 1_000_000)
    if duration := stream.metadata.get("DURATION"):  # Matroska's, as hours:minutes:seconds
        try:
            return 1e6 * sum(float(part) * 60**place for place, part in enumerate(duration.split(":")[::-1]))
        except ValueError:
            return 0
    return 0


def encode(path: Path, frames: Iterable[Frame], fps: float) -> None:
    container_name, codec, grey_layout, colour_layout = _ENCODINGS[path.suffix.lower()]
    with (
        atomic_path(path) as temporary,
        temporary.open("wb") as file,
        av.open(file, "w", container_name, options={"fflags": "+bitexact"}) as container,
    ):
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.thread_count = 1  # so that the bytes do not depend on the machine
        for position, picture in enumerate(frames):
            height, width, channels = picture.shape
            if codec == "libx264":  # players need even sides
                picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            if position == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                stream.codec_context.pix_fmt = grey_layout if channels == 1 else colour_layout
            plane, layout = (picture[..., 0], "gray") if channels == 1 else (picture, "rgb24")
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(plane), layout)
            frame.pts = position
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
