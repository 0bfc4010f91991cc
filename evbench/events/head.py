"""Where the head is, from where the events are. It needs no weights."""

import numpy as np
from numpy.typing import NDArray

from evbench.events.events import Events
from evbench.events.geometry import Box
from evbench.events.recording import Recording

CELLS = 48  # along the sensor's shorter side
HEAD_HEIGHT = 1.5  # in head widths
CHIN_DEPTH = 1.7  # the most head widths from the top of tall hair to the chin
MARGIN = 1.1
SMALLEST = 0.3  # of the sensor's shorter side, so that a blink alone does not crop to an eye


def find_head(source: Events | Recording) -> Box:
    """A square on the sensor around the top of what moves. If nothing stands out, the central square."""
    from evbench.events.raster import pixel_counts

    width, height = source.width, source.height
    shorter = min(width, height)
    cell = max(shorter // CELLS, 1)
    activity = _figure(_above_noise(pixel_counts(source), cell))
    x, y, side = width / 2, height / 2, shorter
    if activity.any():
        x, y, size = (value * cell for value in _head_of(activity))
        side = max(round(np.clip(size * MARGIN, SMALLEST * shorter, shorter)), 1)
    left, top = np.clip(np.rint([x - side / 2, y - side / 2]), 0, [width - side, height - side])
    return Box(int(left), int(top), side, side)


def _above_noise(counts: NDArray[np.uint16], cell: int) -> NDArray[np.float32]:
    """By how much each cell and its neighbours exceed the sensor's noise."""
    import cv2

    rows, columns = counts.shape[0] // cell, counts.shape[1] // cell
    sample = counts[:: 1 + cell // 4, :: 1 + cell // 4]
    # A hot pixel or a flickering lamp weighs no more than a few ordinary pixels.
    cap = min(4 * int(np.median(sample[sample > 0])), 30_000) if sample.any() else 4
    pixels = np.minimum(counts[: rows * cell, : columns * cell], cap)
    allowed = cv2.dilate(pixels, np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)).view(np.uint16)
    allowed *= 2
    allowed += 1
    strips = np.minimum(pixels, allowed, out=pixels).reshape(rows, cell, -1).sum(axis=1, dtype=np.uint32)
    cells = strips.reshape(rows, columns, cell).sum(axis=2, dtype=np.float32)
    sums = cv2.boxFilter(cells, -1, (3, 3), normalize=False)
    noise = float(np.quantile(sums, 0.2))
    excess: NDArray[np.float32] = np.maximum(sums - (1.2 * noise + 5 * np.sqrt(noise) + 4), 0)
    return excess


def _figure(activity: NDArray[np.float32]) -> NDArray[np.float32]:
    """The largest patch of activity, counting parts as one across gaps like that from eyes to mouth."""
    import cv2

    if not activity.any():
        return activity
    strong = float(np.quantile(activity[activity > 0], 0.75))
    weights = np.where(activity > 0.1 * strong, np.minimum(activity, strong), np.float32(0))
    reach = cv2.dilate((weights > 0).astype(np.uint8), np.ones((CELLS // 6 | 1,) * 2, np.uint8))
    patches = cv2.connectedComponents(reach)[1].astype(np.intp)
    return np.where(patches == np.bincount(patches.ravel(), weights.ravel()).argmax(), weights, np.float32(0))


def _head_of(figure: NDArray[np.float32]) -> tuple[float, float, float]:
    """Centre and side in cells. Down from the crown, a head is wider than tall until past the ears."""
    top, bottom = _reach(figure.sum(axis=1), 0.005)
    for depth in range(max(round(SMALLEST * min(figure.shape) / HEAD_HEIGHT), 1), max(figure.shape) + 1):
        left, right = _reach(figure[top : top + depth].sum(axis=0), 0.02)
        if right - left <= depth:
            break
    chin = min(bottom, top + CHIN_DEPTH * (right - left))
    tall = min(chin - top, HEAD_HEIGHT * (right - left))
    return (left + right) / 2, chin - tall / 2, max(tall, right - left)


def _reach(profile: NDArray[np.float32], tail: float) -> tuple[int, int]:
    """The range that holds all of a profile but a share of `tail` at each end."""
    mass = np.cumsum(profile)
    first, last = np.searchsorted(mass, (tail * mass[-1], (1 - tail) * mass[-1]))
    return int(first), int(last) + 1
