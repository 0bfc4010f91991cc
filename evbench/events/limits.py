"""Limits well above real data, so that a damaged file or a mistyped option is refused and fills no memory."""

import math

from evbench.core.errors import UserError

MAX_SENSOR_SIDE = 8192
MAX_CLIP_US = 3600 * 10**6
MAX_CLIP_EVENTS = 500_000_000
MAX_FRAMES = 10_000
MAX_ARRAY_BYTES = 2 * 2**30
MAX_STEP_BACK_US = 10**6  # cameras are out of order by microseconds; more is a clock reset or damage
MAX_TIME_US = 2**61  # leaves room to subtract and add times in int64


def check_sensor(width: int, height: int, what: object) -> None:
    if not (0 < width <= MAX_SENSOR_SIDE and 0 < height <= MAX_SENSOR_SIDE):
        raise UserError(
            f"{what} is {width}x{height} pixels, but a side must be from 1 to {MAX_SENSOR_SIDE}. "
            "Check the size and the coordinates."
        )


def check_duration(duration_us: int, what: object) -> None:
    if duration_us > MAX_CLIP_US:
        raise UserError(
            f"{what} lasts {duration_us / 1e6:,.0f} s, over the limit of {MAX_CLIP_US // 10**6:,} s a clip. "
            "Check the time unit, look for a stray timestamp, or give a start and an end."
        )


def check_event_count(count: int, what: object) -> None:
    if count > MAX_CLIP_EVENTS:
        raise UserError(
            f"{what} has more than {MAX_CLIP_EVENTS:,} events, the limit of a clip. Give a start and an end."
        )


def check_frames(frames: int, what: object) -> None:
    if frames > MAX_FRAMES:
        raise UserError(
            f"{what} would make {frames:,} frames, over the limit of {MAX_FRAMES:,}. "
            "Look for a stray timestamp, set frames, or give a start and an end."
        )


def check_array(shape: tuple[int, ...], item_bytes: int, what: object) -> None:
    if (size := math.prod(shape) * item_bytes) > MAX_ARRAY_BYTES:
        raise UserError(
            f"{what} needs an array of {'x'.join(map(str, shape))} ({size / 2**30:,.1f} GiB), over the "
            f"limit of {MAX_ARRAY_BYTES // 2**30} GiB. Use fewer frames, a smaller size or a crop."
        )
