"""The unit of times in formats that state none. Decide it once a file, then convert each block."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError, unknown
from evbench.events.limits import MAX_CLIP_US, MAX_TIME_US

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def check_unit(time_unit: str | None) -> None:
    if time_unit is not None and time_unit not in NANOSECONDS:
        raise unknown("time_unit", time_unit, NANOSECONDS)


def decide_unit(t: NDArray[Any], time_unit: str | None, path: Path) -> str:
    """`time_unit` if given, else the one unit in which a file's first times `t` make sense."""
    check_unit(time_unit)
    _check_times(t, float("inf"), path)
    if t.dtype.kind == "f" and len(t) > 1 and t.min() >= 1e11 and not (t % 1e5).any():
        raise UserError(
            f"{path} has times such as {t[0]:.5E}, which have lost their last digits, as in a spreadsheet. "
            "Export it again with whole numbers."
        )
    guess = _of_fractions if t.dtype.kind == "f" and (t != np.floor(t)).any() else _of_whole_numbers
    unit = time_unit or (guess(t) if len(t) else "us")
    if unit is None:
        raise UserError(
            f"{path} does not say what unit its times are in, and {t.min()} to {t.max()} over "
            f"{len(t):,} events leaves it open. Give time_unit: s, ms, us or ns."
        )
    return unit


def to_microseconds(t: NDArray[Any], unit: str, path: Path) -> NDArray[np.int64]:
    """Times in `unit` to the nearest microsecond."""
    scale = NANOSECONDS[unit] // 1000
    _check_times(t, MAX_TIME_US // scale if scale else 2**63 - 1024, path)
    microseconds: NDArray[Any]
    if t.dtype.kind == "f":
        microseconds = np.rint(t.astype(np.float64) * (scale or 1e-3))
    else:
        t = t.astype(np.int64, copy=False)
        microseconds = t if scale == 1 else t * scale if scale else (t + 500) // 1000
    return microseconds.astype(np.int64, copy=False)


def _check_times(t: NDArray[Any], limit: float, path: Path) -> None:
    if t.dtype.kind not in "iuf" or not -limit < t.min(initial=0).item() <= t.max(initial=0).item() < limit:
        raise UserError(f"{path} has a time that is no number or far too large. Check it and its time_unit.")


def _of_whole_numbers(t: NDArray[Any]) -> str | None:
    """Microseconds, as cameras count, unless the numbers point to a finer or a coarser clock."""
    first = t.min().item()
    ticks = t.max().item() - first + 1
    if first > 10**17:  # only nanoseconds since 1970 get this far
        return "ns"
    if first > 10**14:
        return "us"
    steps: NDArray[Any] = np.diff(t[:10_000].astype(np.int64))
    finer = np.count_nonzero(steps) >= 99 and not (steps % 1000).any()
    coarser = len(t) > ticks * (100 if ticks >= 1000 else 3) or (t.dtype.kind == "f" and 1 < ticks < 100)
    return None if finer or coarser or 10**12 < first < 4 * 10**12 else "us"


def _of_fractions(t: NDArray[Any]) -> str | None:
    """Seconds, unless milliseconds or microseconds would give as likely a recording."""
    length = float(np.ptp(t))
    if length < 1:
        return "s"
    thousandths = t.astype(np.float64) * 1000
    slack = np.maximum(np.spacing(np.abs(t)).astype(np.float64) * 1000, 1e-6)
    finer_than_ms = (np.abs(thousandths - np.rint(thousandths)) > slack).any()
    likely = length <= 10 or (len(t) >= 1000 * length and length <= MAX_CLIP_US / 1e6)
    return "s" if finer_than_ms and likely else None
