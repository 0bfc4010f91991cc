"""Bursts, which Prophesee's formats are decoded to.

A burst is up to 12 events of one row, time and polarity. It is a time, and 64 bits that hold the rest:

    x (63..48)   polarity (47)   y (39..24)   which of x..x+11 fired (11..0)
"""

from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from evbench.core.kernels import import_kernels
from evbench.events.events import Columns

Longs = NDArray[np.int64]

X, P, Y = 48, 47, 24  # the lowest bit of each field
MASK_BITS = 12
MASK = 0xFFF
LANES = 16  # array items that a kernel reads and writes at once, so arrays need that much padding


def import_burst_kernels() -> ModuleType | None:
    return import_kernels("evbench.events._kernels.bursts")


def measure_bursts(times: Longs, bursts: Longs) -> tuple[int, ...]:
    """Return the event count, required width and height, earliest and latest time, and longest step back."""
    if kernels := import_burst_kernels():
        return tuple(kernels.survey(times, bursts))
    masks = bursts & MASK
    statistics = (
        np.bitwise_count(masks).sum(),
        ((bursts >> X) + np.frexp(masks)[1]).max(),  # the exponent is the mask's bit length
        (bursts >> Y & 0xFFFF).max() + 1,
        times.min(),
        times.max(),
        -np.diff(times).min(initial=0),
    )
    return tuple(map(int, statistics))


def expand_bursts(times: Longs, bursts: Longs, event_count: int, columns: Columns) -> None:
    """Write the `event_count` events of `bursts` to `columns`, which have room for LANES more."""
    t, x, y, p = columns
    if kernels := import_burst_kernels():
        kernels.to_events(times, bursts, event_count, kernels.BIT_POSITIONS, t, x, y, p.view(np.uint8))
        return
    indices, offsets = np.nonzero(bursts[:, None] >> np.arange(MASK_BITS) & 1)
    repeated = bursts[indices]
    t[:event_count] = times[indices]
    x[:event_count] = (repeated >> X) + offsets
    y[:event_count] = repeated >> Y & 0xFFFF
    p[:event_count] = repeated >> P & 1
