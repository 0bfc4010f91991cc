"""Random clips, and encoders that follow the formats' specifications and share no code with the readers."""

import numpy as np

from evbench.events import Events


def random_events(seed, count=3000, width=100, height=60, start_us=0, duration_us=100_000):
    """Single events and runs along a row, as a camera reads them out."""
    rng = np.random.default_rng(seed)
    runs = rng.choice([1, 1, 1, 2, 5, 20], count // 5)
    t = np.sort(rng.integers(start_us, start_us + duration_us, len(runs)))
    x, y, p = (
        rng.integers(0, width, len(runs)),
        rng.integers(0, height, len(runs)),
        rng.random(len(runs)) < 0.5,
    )
    t, x, y, p = (np.repeat(column, runs) for column in (t, x, y, p))
    x += np.arange(len(x)) - np.repeat(np.cumsum(runs) - runs, runs)
    kept = (x < width) & (rng.random(len(x)) < 0.8)
    return Events.from_arrays(t[kept], x[kept], y[kept], p[kept], width, height)


def header(version, width, height):
    name = version.replace(".0", "").replace(".", "")
    lines = (
        f"evt {version}",
        f"format EVT{name};height={height};width={width}",
        f"geometry {width}x{height}",
        "end",
    )
    return "".join(f"% {line}\n" for line in lines).encode()


def _vectors(t, x, y, p):
    """Where each run of events within 32 aligned pixels starts, its length, and its mask."""
    same = (
        (np.diff(t) == 0) & (np.diff(y) == 0) & (np.diff(p) == 0) & (np.diff(x >> 5) == 0) & (np.diff(x) > 0)
    )
    starts = np.flatnonzero(np.r_[True, ~same])
    return starts, np.diff(starts, append=len(t)), np.add.reduceat(1 << (x & 31), starts)


def _changes(values):
    return np.r_[True, np.diff(values) != 0]


def _wide(columns):
    return (np.asarray(column, np.int64) for column in columns)


def evt3_words(*columns):
    t, x, y, p = _wide(columns)
    starts, lengths, masks = _vectors(t, x, y, p)
    vector, mask = np.repeat(lengths >= 3, lengths), np.zeros(len(t), np.int64)
    mask[starts] = masks
    leads = vector & (mask > 0)
    words = np.empty((len(t), 7), "<u2")
    words[:, 0], words[:, 1], words[:, 2] = 0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF, y
    words[:, 3] = np.where(vector, 0x3000 | x & ~31, 0x2000 | x) | p << 11
    words[:, 4], words[:, 5], words[:, 6] = (
        0x4000 | mask & 0xFFF,
        0x4000 | mask >> 12 & 0xFFF,
        0x5000 | mask >> 24,
    )
    sent = [_changes(t >> 12), _changes(t), _changes(t) | _changes(y), leads | ~vector, leads, leads, leads]
    return words[np.stack(sent, axis=1)]


def evt2_words(*columns):
    t, x, y, p = _wide(columns)
    words = np.stack([8 << 28 | t >> 6 & 0xFFFFFFF, p << 28 | (t & 63) << 22 | x << 11 | y], axis=1)
    return words[np.stack([_changes(t >> 6), np.ones(len(t), bool)], axis=1)].astype("<u4")


def evt21_words(*columns, legacy=False):
    t, x, y, p = _wide(columns)
    starts, _, masks = _vectors(t, x, y, p)
    upper = evt2_words(t[starts], x[starts] & ~31, y[starts], p[starts])
    lower = np.zeros_like(upper)
    lower[upper >> 28 < 2] = masks
    return np.stack([upper, lower] if legacy else [lower, upper], axis=1).ravel()


def dat_words(*columns):
    t, x, y, p = _wide(columns)
    return np.stack([t & 0xFFFFFFFF, p << 28 | y << 14 | x], axis=1).astype("<u4").ravel()


def nmnist_words(*columns):
    t, x, y, p = _wide(columns)
    return np.stack([x, y, p << 7 | t >> 16, t >> 8 & 255, t & 255], axis=1).astype(np.uint8).ravel()


WORDS = {
    "evt3": evt3_words,
    "evt2": evt2_words,
    "evt2.1": evt21_words,
    "dat": dat_words,
    "nmnist": nmnist_words,
}


def encoded(form, columns, width, height):
    start = {
        "evt3": header("3.0", width, height),
        "evt2": header("2.0", width, height),
        "evt2.1": header("2.1", width, height),
        "dat": f"% Data file\n% Version 2\n% Width {width}\n% Height {height}\n\x0c\x08".encode(),
        "nmnist": b"",
    }
    return start[form] + WORDS[form](*columns).tobytes()


def saved(path, form, events):
    path.write_bytes(encoded(form, events.columns, events.width, events.height))
    return path


def assert_same(events, expected):
    for column, wanted in zip(events.columns, expected.columns, strict=True):
        assert column.dtype == wanted.dtype
        np.testing.assert_array_equal(column, wanted)
