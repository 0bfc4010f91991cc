"""Representations, against the other libraries."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.clips import clip_file, real_files
from benchmarks.speed.peers import Peers, start_peers
from benchmarks.speed.timing import Race
from evbench.events import Box, open_recording, read
from evbench.representations import make

NEFER = {"frames": 51, "slice_us": 15_000, "size": 200}
FROM_FILES = ("evutils", "eventcv", "evlib", "evt3", "tonic")

# name: options, peers, target, largest difference from a peer's result
IN_MEMORY = {
    "counts": ({"frames": 12}, ("evutils", "tonic"), 1, 0),
    "spike-planes": ({"frames": 12}, ("evutils", "tonic"), 1, 0),
    "voxel": ({"frames": 5}, ("eventcv", "evlib", "tonic"), 2, 1e-2),
    "time-surface": ({"frames": 1, "tau_us": 30_000}, ("evutils", "eventcv", "tonic"), 2, 0.51),
}


def tbr_race(peers: Peers, name: str, path: Path, box: Box, options: dict[str, int]) -> Race:
    recording, tbr = open_recording(path), make("tbr", **options)
    arguments = {
        "path": path,
        "sensor": recording.sensor,
        "start_us": recording.start_us,
        "box": box,
        **options,
    }
    work = f"EVT3 file to TBR, {name}, {box.w} px to {options['size']}"
    return peers.race(
        work, lambda: tbr(open_recording(path), box), FROM_FILES, "tbr", arguments, 2, tolerance=1
    )


def up_to_255(array: np.ndarray) -> np.ndarray:
    """Counts stop there in evutils."""
    return np.minimum(array, 255) if array.dtype == np.uint16 else array


def _races_in_memory(peers: Peers, clip: str, path: Path, folder: str) -> Iterator[Race]:
    events, columns = read(path), Path(folder, f"{path.name}.npz")
    np.savez(columns, t=events.t, x=events.x, y=events.y, p=events.p.view(np.uint8))
    for name, (options, others, target, tolerance) in IN_MEMORY.items():
        arguments = {"path": columns, "sensor": (events.width, events.height), **options}
        ours, job = partial(make(name, **options), events), name.replace("-", "_")
        yield peers.race(f"{name}, {clip}", ours, others, job, arguments, target, tolerance, up_to_255)


def _all(peers: Peers, folder: str) -> Iterator[Race]:
    yield tbr_race(peers, "large clip", clip_file("large"), Box(440, 160, 400, 400), NEFER)
    yield tbr_race(peers, "quiet clip", clip_file("quiet"), Box(463, 183, 354, 354), NEFER)
    for path in real_files("street_evt3.raw"):
        yield tbr_race(
            peers, path.name, path, Box(300, 0, 720, 720), {"frames": 4, "slice_us": 280, "size": 112}
        )
    for clip in ("digit", "medium", "vga"):
        yield from _races_in_memory(peers, f"{clip} clip", clip_file(clip), folder)
    for path in real_files("spinner_evt2.raw", "face_dvxplorer.aedat4"):
        yield from _races_in_memory(peers, path.name, path, folder)


def races() -> Iterator[Race]:
    cv2.setNumThreads(1)
    with start_peers() as peers, tempfile.TemporaryDirectory() as folder:
        for race in _all(peers, folder):
            yield race
            if race.target == 2 and "tonic" in race.peers:
                yield race.against("tonic", 20)
