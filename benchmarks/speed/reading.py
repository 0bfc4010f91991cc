"""A whole file to arrays, against the other readers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.clips import clip_file, real_files
from benchmarks.speed.peers import start_peers
from benchmarks.speed.timing import Race
from evbench.events import Events, open_recording, read
from evbench.events.readers.prophesee_header import Header
from evbench.events.readers.text import sniff

READERS = {
    "evt3": ("evutils", "eventcv", "evlib", "evt3"),
    "evt2": ("evutils", "eventcv", "evlib", "expelliarmus"),
    "evt2.1": ("evutils", "evlib"),
    "dat": ("evutils", "eventcv", "expelliarmus"),
    "nmnist": ("tonic",),
    "aedat2": ("evutils", "eventcv"),
    "aedat4": ("evutils", "eventcv", "evlib"),
    "text": ("evutils", "eventcv", "evlib", "numpy"),
    "numpy": ("evutils", "eventcv"),
    "hdf5": ("evutils", "eventcv", "evlib"),
}
GENERATED = {
    "large": ("evt3",),
    "quiet": ("evt3",),
    "vga": ("evt2", "evt2.1", "dat", "text", "numpy", "hdf5"),
    "digit": ("nmnist", "text", "numpy"),
}
REAL = (
    "street_evt3.raw", "spinner_evt2.raw", "ncars.dat", "gesture_3.bin", "slider_depth.txt",
    "boxes_davis240.aedat", "face_dvxplorer.aedat4",
)  # fmt: skip


def checksums(columns: int, events: Events) -> np.ndarray:
    return np.array([len(events), *(column.sum(dtype=np.int64) for column in events.columns[:columns])])


def read_afresh(path: Path) -> Events:
    """Without what an earlier call has learnt about the file."""
    Header.parse.cache_clear()
    sniff.cache_clear()
    return read(path)


def races() -> Iterator[Race]:
    files = [(f"{name} clip", clip_file(name, form)) for name, forms in GENERATED.items() for form in forms]
    with start_peers() as peers:
        for name, path in files + [(path.name, path) for path in real_files(*REAL)]:
            form = open_recording(path).format
            columns = 1 if form == "aedat2" else 4  # its readers differ on which way the axes point
            arguments = {"path": path, "form": form, "columns": columns}
            target = None if form == "aedat4" else 1  # that decoder is a library's
            ours, compared = partial(read_afresh, path), partial(checksums, columns)
            work = f"Read {form.upper()}, {name}"
            yield peers.race(work, ours, READERS[form], "read", arguments, target, compared=compared)
