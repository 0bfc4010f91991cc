"""Small sample files for tests of layouts."""

import zlib

import numpy as np
from PIL import Image


def random_events(seed, count=200, duration_us=100_000):
    random = np.random.default_rng(zlib.crc32(str(seed).encode()))
    events = np.zeros(count, [(name, np.int64) for name in "txyp"])
    events["t"] = np.linspace(0, duration_us - 1, count)
    for name, high in (("x", 32), ("y", 32), ("p", 2)):
        events[name] = random.integers(0, high, count)
    return events


def write_samples(root, *names):
    """Events for each `.npy`, a picture for each `.png` or `.bmp`, and a line of text for the rest."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, random_events(name))
        elif path.suffix in (".png", ".bmp"):
            Image.fromarray(random_events(name, 64)["x"].astype(np.uint8).reshape(8, 8)).save(path)
        else:
            path.write_text("not a sample\n")
    return root
