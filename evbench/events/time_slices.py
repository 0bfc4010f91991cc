"""The mapping from a timestamp to a bit of a TBR frame, for Numba loops."""

from numba import njit

Slicing = tuple[int, int, int, int, int]  # x0, y0, start_us, slice_us, bits


@njit(cache=True, nogil=True)
def locate_slice(
    time_us: int, start_us: int, slice_us: int, bits: int, frames: int, pixels: int
) -> tuple[int, int, int]:
    """Return the end of the slice of `time_us`, its frame's offset, and its bit (0 outside all frames)."""
    index = (time_us - start_us) // slice_us
    end_us = start_us + (index + 1) * slice_us
    if not 0 <= index < frames * bits:
        return end_us, 0, 0
    return end_us, index // bits * pixels, 256 >> bits << index % bits
