"""Keeping Python's cycle collector away from the million objects of torch and Lightning."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Around a large import, a quarter of whose time the collector would take without freeing anything."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            if not gc.get_freeze_count():
                # This moves the new objects to the oldest generation without two collections.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
