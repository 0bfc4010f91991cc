"""Builds a folder shaped like a NEFER download, with generated recordings. Nothing in it can be learned."""

import csv
import shutil
from pathlib import Path

import cv2
import faery
import numpy as np

from evbench.datasets.identity import write_identity

NAME = "nefer-rehearsal"
WIDTH, HEIGHT, DURATION_US, WRAP_US = 1280, 720, 7_000_000, 1 << 24
HEAD_CENTRE, HEAD_RADII = (820, 330), (130, 175)
HOT_PIXELS = [(40, 30), (200, 650), (1250, 90)]
STIMULI = ["Happiness", "Fear", "Disgust", "Sadness", "Anger", "Contempt", "Surprise"]
USERS = {"train": (1, 2, 4, 5), "validation": (3, 7)}
BURST = 8  # neighbours in a row that fire together


def build(root, sources=("event_raw",), annotations=None, events=20_000, listed_frames=51):
    """Write a download of `sources` and return `root`. By default it has 6 users with 7 clips each.

    `annotations` is a folder of real annotation files. `events` is a recording's number of events, or a
    function of its position. Recordings that are already there are kept.
    """
    root = Path(root)
    write_identity(root, NAME, "synthetic", "Generated recordings in NEFER's layout.")
    if annotations is None:
        write_annotations(root / "annotations", listed_frames)
    else:
        shutil.copytree(annotations, root / "annotations", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for source in sources:
        for number, (user, clip) in enumerate(clips(root, "gopro" if source == "rgb_frames" else "event")):
            if source != "event_raw":
                write_frames(root / source / user / clip, number, listed_frames + 3, source == "rgb_frames")
            elif not (path := root / source / "raw" / user / f"{clip.removesuffix('_cd')}.raw").exists():
                write_recording(path, number, events(number) if callable(events) else events)
    return root


def clips(root, camera):
    rows = set()
    for path in (root / "annotations").glob(f"expected_emotions/*_{camera}.csv"):
        rows |= {(user, clip) for user, clip, _, _ in csv.reader(path.read_text().splitlines())}
    return sorted(rows)


def write_annotations(folder, listed_frames):
    """The eight files, with the release's quirks: paths that lead nowhere, gaps in numbers, lock files."""
    for labels, suffix in ("expected", ""), ("reported", "_subjective"):
        (parent := folder / f"{labels}_emotions").mkdir(parents=True, exist_ok=True)
        for part, users in USERS.items():
            for camera, prefix in ("event", "../event_frame_NEW"), ("gopro", "../gopro_frame"):
                rows = []
                for user in users:
                    for rank, label in enumerate(STIMULI):
                        clip = f"user{user:02d}_2022-06-08_12-{20 + rank}-03_cd"
                        clip = clip if camera == "event" else f"GOPR{100 * user + rank**2:04d}"
                        felt = "None" if labels == "reported" and rank == user % 7 else label
                        rows += [
                            f"user_{user:02d},{clip},{prefix}/user_{user:02d}/{clip}/frame_{n:02d}.png,{felt}\n"
                            for n in range(listed_frames)
                        ]
                name = f"{part}_{camera}{suffix}.csv"
                (parent / name).write_text("".join(rows))
                (parent / f".~lock.{name}#").write_text(",user,host,08.06.2022 12:20,file:///;")


def write_recording(path, seed, count):
    """A swaying head off centre, among noise and hot pixels. Every third recording crosses EVT3's wrap."""
    rng = np.random.default_rng(seed)
    n = count // BURST
    t = np.sort(rng.integers(DURATION_US, size=n))
    angle = rng.random(n, np.float32) * np.float32(2 * np.pi)
    radius = rng.random(n, np.float32) ** np.float32(0.3)  # outlines fire more than cheeks
    sway = 20 * np.sin(t.astype(np.float32) * np.float32(1e-6) + np.float32(seed))
    x = HEAD_CENTRE[0] + HEAD_RADII[0] * radius * np.cos(angle) + sway
    y = HEAD_CENTRE[1] + HEAD_RADII[1] * radius * np.sin(angle)
    bursts = np.empty(n, faery.EVENTS_DTYPE)
    bursts["t"] = t + (WRAP_US - DURATION_US // 2 if seed % 3 == 0 else rng.integers(1_000_000))
    bursts["x"], bursts["y"], bursts["on"] = x, y, rng.random(n) < 0.5

    # NumPy repeats plain bytes much faster than records.
    stream = np.repeat(bursts.view(f"V{bursts.itemsize}"), BURST).view(faery.EVENTS_DTYPE)
    stream["x"] += np.tile(np.arange(BURST, dtype=np.uint16), n)
    noise, hot = stream[BURST - 1 :: BURST], stream[BURST - 2 :: 4 * BURST]
    noise["x"], noise["y"] = rng.integers(WIDTH, size=n), rng.integers(HEIGHT, size=n)
    hot["x"], hot["y"] = rng.choice(HOT_PIXELS, len(hot)).T

    path.parent.mkdir(parents=True, exist_ok=True)
    faery.events_stream_from_array(stream, (WIDTH, HEIGHT)).to_file(path, version="evt3", zero_t0=False)


def write_frames(folder, seed, count, colour, side=40):
    """Squares around a swaying head: RGB, or its outline as one-bit TBR codes."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    wall, skin = rng.integers(256, size=(2, 3)).tolist()
    for number in range(count):
        picture = np.full((side, side, 3), wall if colour else 0, np.uint8)
        centre = (side // 2 + int(rng.integers(-2, 3)), side // 2)
        ink, thickness = (skin, cv2.FILLED) if colour else ([1 << int(rng.integers(8))] * 3, 1)
        cv2.ellipse(picture, centre, (side // 4, side // 3), 0, 0, 360, ink, thickness)
        cv2.imwrite(str(folder / f"frame_{number:02d}.png"), picture)
