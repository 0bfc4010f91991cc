"""CVAT's XML, version 1.1. It is written as images, and read as images or as tracks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from evbench.core.errors import UserError
from evbench.core.tables import MAX_TABLE_BYTES
from evbench.datasets.annotations import FRAMES_PER_S, SOURCE, Annotation

FACE, LANDMARKS = "face", "landmarks"
_CORNERS = ("xtl", "ytl", "xbr", "ybr")


class Writer:
    def __init__(self, file: TextIO, width: int, height: int) -> None:
        self._file, self._size = file, {"width": str(width), "height": str(height)}

    @classmethod
    @contextmanager
    def open(cls, file: TextIO, name: str, frames: int, width: int, height: int) -> Iterator["Writer"]:
        meta = Element("meta")
        task = SubElement(meta, "task")
        name = re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", name)  # XML cannot hold these
        for tag, text in {"name": f"{name} ({SOURCE})", "size": str(frames), "mode": "annotation"}.items():
            SubElement(task, tag).text = text
        labels = SubElement(task, "labels")
        for texts in ({"name": FACE, "type": "rectangle"}, {"name": LANDMARKS, "type": "points"}):
            label = SubElement(labels, "label")
            for tag, text in texts.items():
                SubElement(label, tag).text = text
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(f"<!-- These shapes are {SOURCE}, at {FRAMES_PER_S} frames a second. -->\n")
        file.write("<annotations>\n  <version>1.1</version>\n")
        writer = cls(file, width, height)
        writer._put(meta)
        yield writer
        file.write("</annotations>\n")

    def add(self, frame: int, face: Annotation | None) -> None:
        image = Element("image", {"id": str(frame), "name": f"frame_{frame:06d}", **self._size})
        if face:
            shared = {"source": "auto", "occluded": "0", "z_order": "0"}
            corners = (f"{value:.1f}" for value in face.box.reshape(2, 2).cumsum(0).ravel())
            SubElement(image, "box", {"label": FACE, **shared, **dict(zip(_CORNERS, corners, strict=True))})
            if len(face.points):
                points = ";".join(f"{x:.1f},{y:.1f}" for x, y in face.points)
                SubElement(image, "points", {"label": LANDMARKS, **shared, "points": points})
        self._put(image)

    def _put(self, element: Element) -> None:
        indent(element, level=1)
        self._file.write(f"  {tostring(element, 'unicode')}\n")


def read(path: Path) -> tuple[list[int], NDArray[np.float64]]:
    """Each face's line, and its row of frame, x, y, w, h. Boxes under a single label count as faces."""
    parser = expat.ParserCreate()
    found: dict[str, list[list[float]]] = {}
    within: dict[str, str] = {}  # the attributes of the current image or track
    rooted = False

    def refuse(problem: str) -> UserError:
        return UserError(f"{path}, line {parser.CurrentLineNumber}: {problem}")

    def declared(*_: object) -> None:
        raise refuse("a DOCTYPE can define entities, and CVAT writes none. Remove it.")

    def started(tag: str, attributes: dict[str, str]) -> None:
        nonlocal within, rooted
        if not rooted and tag != "annotations":
            raise refuse("this is not CVAT's XML. Export it as `CVAT for images` or `CVAT for video`.")
        rooted = True
        if tag == "project":
            raise refuse("this is a whole project. Export each recording's task by itself.")
        if tag in ("image", "track"):
            within = {
                "label": attributes.get("label", ""),
                "frame": attributes.get("id", "") * (tag == "image"),
            }
        elif tag == "box" and (box := within | attributes).get("outside") != "1":
            try:
                frame, left, top, right, bottom = (float(box[name]) for name in ("frame", *_CORNERS))
            except (KeyError, ValueError):
                raise refuse(
                    f"a box needs its frame and {', '.join(_CORNERS)} as numbers. Correct it."
                ) from None
            row = [parser.CurrentLineNumber, frame, left, top, right - left, bottom - top]
            found.setdefault(box.get("label", "").strip().casefold(), []).append(row)

    parser.StartDoctypeDeclHandler, parser.StartElementHandler = declared, started
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"{path} is over {MAX_TABLE_BYTES >> 30} GiB, the limit. Check the path.")
        with path.open("rb") as file:
            parser.ParseFile(file)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise UserError(f"{path} is not valid XML: {error}. Export it again.") from error
    if len(found) > 1 and FACE not in found:
        raise UserError(f"{path} has boxes under several labels, none of them {FACE}. Rename the right one.")
    rows = np.array(found.get(FACE) or next(iter(found.values()), []), np.float64).reshape(-1, 6)
    return rows[:, 0].astype(int).tolist(), rows[:, 1:]
