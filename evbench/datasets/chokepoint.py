"""ChokePoint: people walking through two doorways, under three surveillance cameras each."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from pydantic import PositiveInt

from evbench.core.errors import UserError, some
from evbench.core.files import children, natural_key
from evbench.datasets import face_tracks
from evbench.datasets.base import Dataset, Index
from evbench.datasets.face_tracks import Face, clip_columns, middle
from evbench.datasets.stills import folders_below, picture_names

MIN_FRAMES = 5
# In distances between the eyes: a face's side, and how far below them its centre is.
FACE_SIDE, FACE_DROP = 2.8, 0.4

_RECORDING = re.compile(r"(P[12][EL]_S\d)_C\d(\.\d)?")


class ChokePoint(Dataset):
    """29 people on 800x600 surveillance video. A sample is one person's unbroken run of frames."""

    task = "verification"
    citation = (
        "Wong, Chen, Mau, Sanderson and Lovell, Patch-based Probabilistic Image Quality Assessment for Face "
        "Selection and Improved Video-based Face Recognition, 2011"
    )
    how_to_get = (
        "Download groundtruth.tar.xz and the sequences, such as P1E_S1.tar.xz, from "
        "zenodo.org/records/815657. Unpack them, and then the archives inside each sequence."
    )
    reported = face_tracks.reported(
        (0.996, 0.948, 0.961, 0.952, 0.962),
        "Fine-tuned on YouTube Faces, with simulated events. The paper gives no pairs, and counts 40 people "
        "where the dataset has 29.",
    )

    max_frames: PositiveInt | None = None  # keeps the middle of each run, which tightens its box

    def index(self, root: Path) -> Index:
        annotations, folders = dict[str, Path](), dict[str, Path]()
        for folder in folders_below(root):
            if not _RECORDING.fullmatch(folder.name):
                annotations |= {
                    file.stem: file
                    for file in children(folder)
                    if file.suffix.lower() == ".xml" and _RECORDING.fullmatch(file.stem)
                }
            elif picture_names(folder):  # the face crops' folders have the same names, and hold only folders
                folders[folder.name] = folder
        recordings = sorted(annotations.keys() & folders.keys())
        table = pd.DataFrame(
            row for name in recordings for row in self._clips(annotations[name], folders[name])
        )
        if table.empty:
            lacking = "frames that its groundtruth describes" if annotations else "groundtruth"
            raise UserError(f"No ChokePoint {lacking} under {root}. {self.how_to_get}")
        caveats = []
        if len(recordings) != 72:
            absent = sorted(annotations.keys() - folders.keys())
            without = f" These have no frames: {some(absent)}." if absent else ""
            caveats.append(f"This copy has {len(recordings)} of the 72 annotated recordings.{without}")
        return Index(
            table.drop(columns="present"),
            tuple(sorted(set(table["label"]))),
            "video",
            name="chokepoint",
            credit=self.citation,
            defaults={"crop": "box"},
            missing=tuple(table["id"][~table["present"]]),
            caveats=tuple(caveats),
        )

    def _clips(self, annotation: Path, folder: Path) -> Iterator[dict[str, Any]]:
        stems = [name.rpartition(".")[0] for name in sorted(picture_names(folder), key=natural_key)]
        position = {int(stem): at for at, stem in enumerate(stems) if stem.isdecimal()}
        session = folder.name.rpartition("_")[0]  # its three cameras film the same walk
        for person, track in sorted(_read_tracks(annotation).items()):
            for run in _runs(sorted(track)):
                frames = [run[at] for at in middle(len(run), self.max_frames)]
                faces = [face for frame in frames if (face := track[frame])]
                if len(run) >= MIN_FRAMES and faces:
                    start = position.get(frames[0], 0)
                    yield {
                        "id": f"{folder.name}/{person}/{run[0]:08d}",
                        "path": str(folder),
                        "label": person,
                        "subject": person,
                        "session": session,
                        **clip_columns(range(start, start + len(frames)), faces),
                        "present": all(frame in position for frame in frames),
                    }


def _runs(numbers: list[int]) -> Iterator[list[int]]:
    """Consecutive numbers. Across a gap, simulated events would show a jump that never happened."""
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        yield [number for _, number in run]


def _read_tracks(path: Path) -> dict[str, dict[int, Face | None]]:
    """Each person's face by frame number; None where only one eye is marked."""
    tracks: dict[str, dict[int, Face | None]] = defaultdict(dict)
    try:
        for frame in ElementTree.parse(path).iter("frame"):
            for person in frame.iter("person"):
                if person.attrib["id"].isdecimal():  # some copies add passers-by as `Unknown`
                    tracks[person.attrib["id"].zfill(4)][int(frame.attrib["number"])] = _face(person)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise UserError(f"{path} is damaged ({error}). Unpack groundtruth.tar.xz again.") from error
    return tracks


def _face(person: ElementTree.Element) -> Face | None:
    eyes = [(int(eye.attrib["x"]), int(eye.attrib["y"])) for eye in person if eye.tag.endswith("Eye")]
    if len(eyes) != 2:
        return None
    (x0, y0), (x1, y1) = eyes
    distance = math.dist(*eyes)
    return Face((x0 + x1) / 2, (y0 + y1) / 2 + FACE_DROP * distance, FACE_SIDE * distance)
