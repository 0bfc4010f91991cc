"""YouTube Faces: a folder of frames for each video, and a file of face boxes for each person."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import PositiveInt

from evbench.core.errors import UserError, some
from evbench.core.files import digest, natural_key
from evbench.datasets import face_tracks
from evbench.datasets.bare_lists import bad_line, cells_by_line
from evbench.datasets.base import Dataset, Index
from evbench.datasets.face_tracks import Face, clip_columns, middle
from evbench.datasets.layout import find_below
from evbench.datasets.stills import remembered_picture_names, subfolders, unwrapped

_PAIR_FILES = {"official": "splits.txt", "corrected": "splits_corrected.txt"}
_PAIR = re.compile(r"(\d+) \d+ (\S+/\d+) (\S+/\d+)(?: [01])? ([01])")
_BOX = re.compile(r"\S+/(\d+/\S+) \S+" + r" (-?\d+(?:\.\d+)?)" * 4 + "(?: .*)?")


class YouTubeFaces(Dataset):
    """3,425 short videos of 1,595 people. A sample is the middle of a video."""

    task = "verification"
    citation = (
        "Wolf, Hassner and Maoz, "
        "Face Recognition in Unconstrained Videos with Matched Background Similarity, 2011"
    )
    how_to_get = "Fill in the form at cs.tau.ac.il/~wolf/ytfaces and unpack YouTubeFaces.tar.gz."
    reported = face_tracks.reported(
        (0.958, 0.922, 0.928, 0.921, 0.922),
        "On a third of the people, with simulated events. The paper gives neither its people nor its pairs.",
    )

    pairs: Literal["drawn", "official", "corrected"] = "drawn"  # drawn among a third of the people
    max_frames: PositiveInt = 48  # the shortest video's

    def index(self, root: Path) -> Index:
        top = find_below(root, "frame_images_DB")
        people = subfolders(unwrapped(top)) if top else []
        table = pd.DataFrame(self._clips([video for person in people for video in subfolders(person)]))
        if table.empty:
            raise UserError(f"No frame_images_DB/<person>/<video>/ under {root}. {self.how_to_get}")
        names = sorted(set(table["label"]))
        pairs, caveats = None, []
        if self.pairs == "drawn":
            trained = sorted(names, key=digest)[: 2 * len(names) // 3]
            table["split"] = table["label"].isin(trained).map({True: "train", False: "test"})
            caveats.append(
                "These are not the official pairs: two thirds of the people train, and the rest test."
            )
        else:
            pairs = self._official_pairs(root, set(table["id"]))
        return Index(
            table,
            tuple(names),
            "video",
            name="ytf",
            credit=self.citation,
            labels="default" if pairs is None else f"{self.pairs} pair",
            fps=24.0,
            defaults={"crop": "box", "protocol": "official"},
            official_counts={"all": 3_425},
            caveats=tuple(caveats),
            pairs=pairs,
        )

    def _clips(self, videos: list[Path]) -> Iterator[dict[str, Any]]:
        person, boxes = None, dict[str, Face]()
        for video, names in zip(videos, remembered_picture_names(videos), strict=True):
            file = video.parent.with_name(f"{video.parent.name}.labeled_faces.txt")
            if person != video.parent.name:
                person, boxes = video.parent.name, _read_boxes(file)
            names.sort(key=natural_key)
            positions = middle(len(names), self.max_frames)
            faces = [face for at in positions if (face := boxes.get(f"{video.name}/{names[at]}"))]
            if not faces:
                raise UserError(f"{video} holds none of the frames that {file} lists. Unpack both again.")
            name = f"{person}/{video.name}"
            row = {"id": name, "path": str(video), "label": person, "subject": person, "session": name}
            yield row | clip_columns(positions, faces)

    def _official_pairs(self, root: Path, videos: set[str]) -> pd.DataFrame:
        path = find_below(root, _PAIR_FILES[self.pairs])
        if path is None:
            raise UserError(
                f"No {_PAIR_FILES[self.pairs]} under {root}. Download it from cs.tau.ac.il/~wolf/ytfaces."
            )
        pairs = read_pairs(path)
        if absent := sorted({*pairs["id_a"], *pairs["id_b"]} - videos):
            raise UserError(
                f"{path} names videos that are not under {root}: {some(absent)}. {self.how_to_get}"
            )
        return pairs


def read_pairs(path: Path) -> pd.DataFrame:
    """The header line may be absent. Of two labels, the second is the corrected one."""
    rows: list[tuple[str, str, bool, int]] = []
    for line, cells in cells_by_line(path):
        text = " ".join(cells).replace("\\", "/")
        if match := _PAIR.fullmatch(text):
            rows.append((match[2], match[3], match[4] == "1", int(match[1])))
        elif rows or re.search(r"\w/\d", text):
            raise bad_line(path, line, "a pair such as `1, 1, Sadie_Frost/1, Sadie_Frost/5, 1`")
    if not rows:
        raise UserError(f"{path} lists no pairs. Download it again.")
    return pd.DataFrame(rows, columns=["id_a", "id_b", "same", "fold"])


def _read_boxes(path: Path) -> dict[str, Face]:
    """By `<video>/<file name>`. The file gives each box's centre, not its corner."""
    boxes = {}
    for line, cells in cells_by_line(path):
        if not (match := _BOX.fullmatch(" ".join(cells).replace("\\", "/"))):
            raise bad_line(path, line, "a frame's path, a zero, and the face's centre, width and height")
        x, y, width, height = map(float, match.groups()[1:])
        boxes[match[1]] = Face(x, y, max(width, height))
    return boxes
