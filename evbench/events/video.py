"""Clips of frames from a video file, a folder of frames, a still or an event camera's own frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.files import atomic_path
from evbench.events import images
from evbench.events.footage import Animation, CameraFrames, Footage, Stills
from evbench.events.geometry import Span
from evbench.events.images import Frame

MAX_VIDEO_BYTES = 4 << 30  # decoded frames held at once
WHOLE = Span()

_VIDEO_SIGNATURES = (b"\x1aE\xdf\xa3", b"FLV\x01", b"0&\xb2u\x8ef\xcf\x11", b"\0\0\x01\xba", b"YUV4MPEG2")
_QUICKTIME_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_STILL_BRANDS = (b"heic", b"heix", b"mif1", b"avif")  # photos in the container of MP4


@dataclass(frozen=True, eq=False)
class Video:
    """Frames (N, H, W, 1 or 3) in grey or RGB, at times within the clock [start_us, end_us)."""

    frames: NDArray[np.uint8]
    t_us: NDArray[np.int64]
    start_us: int
    end_us: int

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def width(self) -> int:
        return int(self.frames.shape[2])

    @property
    def height(self) -> int:
        return int(self.frames.shape[1])


def media_of(path: Path) -> Literal["events", "events+video", "video", "image"] | None:
    """What a file or a folder of frames holds, judged by content."""
    from evbench.events.readers import is_event_file, open_recording

    if path.is_dir():
        return "video" if images.frame_files(path) else None
    head = _head(path)
    if images.is_image(head):
        return "video" if _is_animation(path, head) else "image"
    if _is_movie(head):
        return "video"
    if not is_event_file(path):
        return None
    with_frames = head.startswith(b"#!AER-DAT4") and next(open_recording(path).frames(), None)
    return "events+video" if with_frames else "events"


def open_footage(path: Path, fps: float = 30.0) -> Footage:
    """`fps` times only those frames that carry no time of their own."""
    if not 0 < fps <= 1e6:
        raise UserError(f"Cannot use fps={fps}. Give the frames per second, such as 30.")
    if path.is_dir():
        return Stills(path, images.frame_files(path), fps)
    head = _head(path)
    if images.is_image(head):
        return Animation(path, fps) if _is_animation(path, head) else Stills(path, [path], fps)
    if _is_movie(head):
        from evbench.events.movie import Movie

        return Movie(path, fps)
    from evbench.events.readers import is_event_file, open_recording

    if is_event_file(path):
        return CameraFrames(open_recording(path))
    cause = "is not a video or image in a known format" if head else "is empty"
    raise UserError(f"{path} {cause}. Copy it again, or convert it to MP4 or PNG.")


def frame_times_us(path: Path, fps: float = 30.0) -> NDArray[np.int64]:
    return open_footage(path, fps).t_us


def read_video(path: str | Path, span: Span = WHOLE, fps: float = 30.0) -> Video:
    [(_, video)] = cut_video(Path(path), [span], fps)
    return video


def cut_video(path: Path, spans: Sequence[Span], fps: float = 30.0) -> Iterator[tuple[int, Video]]:
    """Yield (position in `spans`, clip) as each clip is complete, decoding no frame twice."""
    if not spans:
        return
    footage = open_footage(path, fps)
    clocks = footage.clocks(spans)
    ranges = [range(*footage.t_us.searchsorted(clock)) for clock in clocks]
    for span, members in zip(spans, ranges, strict=True):
        if not members:
            raise UserError(
                f"{path} has no frame from {span.start} to {span.end} (unit {span.unit}): it holds "
                f"{len(footage.t_us)} frames in {(footage.end_us - footage.t_us[0]) / 1e6:.3f} s. "
                "Check the span and its unit."
            )
    waiting = sorted(range(len(spans)), key=lambda which: ranges[which].start, reverse=True)
    filling: dict[int, NDArray[np.uint8]] = {}
    for position, frame in uniform_frames(footage, np.unique(np.concatenate(ranges))):
        while waiting and ranges[waiting[-1]].start == position:
            which = waiting.pop()
            _check_room(path, len(ranges[which]) * frame.size + sum(clip.size for clip in filling.values()))
            filling[which] = np.empty((len(ranges[which]), *frame.shape), np.uint8)
        for which in list(filling):
            members = ranges[which]
            if frame.shape[2] > filling[which].shape[3]:  # colour after grey
                _check_room(path, len(members) * frame.size)
                filling[which] = filling[which].repeat(3, axis=3)
            filling[which][position - members.start] = frame
            if position == members[-1]:
                t_us = footage.t_us[members.start : members.stop]
                yield which, Video(filling.pop(which), t_us, *clocks[which])


def uniform_frames(footage: Footage, positions: NDArray[np.int64]) -> Iterator[tuple[int, Frame]]:
    """(position, frame) for each position, refusing a change of size."""
    size = None
    for position, frame in zip(positions.tolist(), footage.frames(positions), strict=True):
        height, width = frame.shape[:2]
        size = size or (width, height)
        if (width, height) != size:
            raise UserError(
                f"The frames of {footage.path} differ in size: {footage.name(positions[0])} is "
                f"{size[0]}x{size[1]} and {footage.name(position)} is {width}x{height}. "
                "Remove what is not a frame of this clip, or resize it."
            )
        yield position, frame


def write_video(path: Path, frames: NDArray[np.uint8], fps: float) -> None:
    """Write frames (N, H, W, 1 or 3) as .mkv (lossless, the same bytes every time), .mp4 or .gif."""
    if path.suffix.lower() in (".mkv", ".mp4"):
        from evbench.events.movie import encode

        encode(path, frames, fps)
    elif path.suffix.lower() == ".gif":
        from PIL import Image

        first, *rest = (Image.fromarray(frame[..., 0] if frame.shape[2] == 1 else frame) for frame in frames)
        duration_ms = max(20, 10 * round(100 / fps))  # browsers slow down anything shorter
        with atomic_path(path) as temporary:
            first.save(temporary, save_all=True, append_images=rest, duration=duration_ms, loop=0)
    else:
        raise UserError(f"Cannot write a video as {path.name}. End the name in .mp4, .gif or .mkv.")


def _head(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(1024)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _is_movie(head: bytes) -> bool:
    quicktime = head[4:8] in _QUICKTIME_BOXES and head[8:12] not in _STILL_BRANDS
    # A transport stream has a sync byte every 188 bytes, or every 192 from a camcorder.
    transport = b"GGGGG" in (head[0:940:188], head[4:964:192]) and b"\0" in head
    return quicktime or transport or head[8:12] == b"AVI " or head.startswith(_VIDEO_SIGNATURES)


def _is_animation(path: Path, head: bytes) -> bool:
    if head.startswith((b"\xff\xd8", b"P", b"BM")) or (head[1:4] == b"PNG" and b"acTL" not in head):
        return False  # saves opening each of a dataset's stills twice
    with images.opened(path) as image:
        return bool(getattr(image, "is_animated", False))


def _check_room(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_VIDEO_BYTES:
        raise UserError(
            f"The frames wanted from {path} take {size_bytes / 2**30:.1f} GiB, over the limit of "
            f"{MAX_VIDEO_BYTES >> 30} GiB. Cut it into shorter clips with start and end, or scale it down."
        )
