"""The inputs of the reading and representing races. Generated files are kept in the cache folder."""

import os
from pathlib import Path

import numpy as np

from evbench.core.files import cache_dir, write_bytes
from evbench.events import Events
from evbench.events.writer import write
from tests.events.camera_files import encoded, evt21_words, header

# name: width, height, microseconds, events, side of the busy region, mean events of a burst
CLIPS = {
    "large": (1280, 720, 7_000_000, 20_000_000, 400, 8),
    "quiet": (1280, 720, 6_000_000, 1_000_000, 300, 1),
    "vga": (640, 480, 3_000_000, 4_000_000, 250, 3),
    "medium": (346, 260, 2_000_000, 500_000, 150, 2),
    "digit": (34, 34, 300_000, 4_000, 20, 1),
}
SUFFIXES = {"evt3": ".raw", "evt2": ".raw", "evt2.1": ".raw", "dat": ".dat", "nmnist": ".bin"}
WRITTEN = {"text": ".csv", "numpy": ".npz", "hdf5": ".h5"}  # as `evbench simulate` writes them


def generate(name: str) -> Events:
    """80% of the events are bursts along rows of a drifting region, and the rest is noise."""
    width, height, duration_us, count, side, burst = CLIPS[name]
    rng = np.random.default_rng(0)
    lengths = np.r_[rng.integers(1, 2 * burst, count * 4 // 5 // burst), np.zeros(count // 5, int)]
    rng.shuffle(lengths)
    noise, n = lengths == 0, len(lengths)
    lengths[noise] = 1
    t = np.sort(rng.integers(0, duration_us, n))
    drift = (np.sin(t / 1e6) * side / 10).astype(int)
    x = np.where(
        noise, rng.integers(0, width, n), (width - side) // 2 + drift + rng.integers(0, side - 2 * burst, n)
    )
    y = np.where(noise, rng.integers(0, height, n), (height - side) // 2 + rng.integers(0, side, n))
    t, x, y, p = (np.repeat(column, lengths) for column in (t, x, y, rng.random(n) < 0.5))
    x += np.arange(len(x)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return Events.from_arrays(t, x, y, p, width, height)


def clip_file(name: str, form: str = "evt3") -> Path:
    path = (
        cache_dir()
        / "speed"
        / f"{name}-{form.replace('.', '')}-{'-'.join(map(str, CLIPS[name]))}{(SUFFIXES | WRITTEN)[form]}"
    )
    if not path.exists():
        events = generate(name)
        sensor = events.width, events.height
        if form in WRITTEN:
            write(path, events)
            if form == "text":  # the header that most peers know
                write_bytes(path, path.read_bytes().replace(b"t_us", b"t", 1))
        elif form == "evt2.1":  # in the IMX636's order, the only one that evutils reads
            words = evt21_words(*events.columns, legacy=True)
            write_bytes(path, b"% endianness legacy\n" + header("2.1", *sensor) + words.tobytes())
        else:
            write_bytes(path, encoded(form, events.columns, *sensor))
    return path


def real_files(*names: str) -> list[Path]:
    """Camera files from $EVBENCH_TEST_DATA, or none without it."""
    root = os.environ.get("EVBENCH_TEST_DATA")
    return [Path(root) / "formats" / name for name in names] if root else []
