"""NEFER on disk: its annotation files, and where each clip's files lie."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evbench.core.errors import UserError
from evbench.core.files import is_stray, natural_key, read_text

# In order of preference: what a source's clips are called, and the folders it has been released in.
SOURCES = {
    "event_raw": (re.compile(r"user\d+_.*\.raw"), {"event_raw"}),
    "event_frames": (re.compile(r"user\d+_.*_cd"), {"event_frames", "event_videos", "event_frame_new"}),
    "rgb_frames": (re.compile(r"gopr\d+"), {"rgb_frames", "rgb_videos", "gopro_frame"}),
}
_USER = re.compile(r"user_\d+")
_FRAME = re.compile(r"(\d+)\.(?:png|jpe?g)$", re.IGNORECASE)
_FRESH_COPY = "Take the file again from the annotations/ folder of github.com/miccunifi/NEFER."


@dataclass
class Clip:
    user: str
    name: str
    label: str
    frames: set[int] = field(default_factory=set)

    def usual_path(self, source: str) -> Path:
        """Relative to the root. The paths in the annotations are not those of the download."""
        if source == "event_raw":
            return Path(source, "raw", self.user, self.name.removesuffix("_cd") + ".raw")
        return Path(source, self.user, self.name)


def read_clips(path: Path, classes: Sequence[str]) -> list[Clip]:
    """The clips of an annotation file, which has no header and a row per frame: user, clip, path, label."""
    text = read_text(path)
    labels = {name.lower(): name for name in classes}
    clips: dict[tuple[str, str], Clip] = {}
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=text.count))

    def error(problem: str) -> UserError:
        return UserError(f"{path}, line {rows.line_num}: {problem}. {_FRESH_COPY}")

    try:
        for row in rows:
            user, name, frame_path, word = [cell.strip() for cell in [*row, "", "", "", ""][:4]]
            frame = _FRAME.search(frame_path[-16:])
            if not frame or not _USER.fullmatch(user):
                if frame or _USER.match(user) or (clips and "".join(row).strip()):
                    raise error("the row is not user, clip, frame file, label")
                continue  # an empty row, or a title or header that somebody added
            if not (label := labels.get(word.lower())):
                raise error(f"the label {word!r} is not one of {', '.join(classes)}")
            clip = clips.get((user, name)) or clips.setdefault((user, name), Clip(user, name, label))
            if clip.label != label:
                raise error(f"{name} is labelled both {clip.label} and {label}")
            clip.frames.add(int(frame[1]))
    except csv.Error as cause:
        raise error(str(cause)) from cause
    if not clips:
        raise UserError(f"{path} lists no clips. {_FRESH_COPY}")
    return sorted(clips.values(), key=lambda clip: natural_key(f"{clip.user}/{clip.name}"))


class Download:
    """The clips below a root, found by their own names however the archives were unpacked."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._places: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        visited = set()
        for folder, subfolders, files in os.walk(root, followlinks=True):
            subfolders[:] = [name for name in subfolders if not is_stray(name)]
            if (real := os.path.realpath(folder)) in visited:
                subfolders.clear()
                continue
            visited.add(real)
            for source, (pattern, _) in SOURCES.items():
                names = files if source == "event_raw" else subfolders
                for name in [name for name in names if pattern.fullmatch(name.lower())]:
                    path = Path(folder, name)
                    self._places[source][_key(path, source)].append(path)
                    names.remove(name)  # a clip's folder holds only frames

    def sources(self) -> list[str]:
        return [source for source in SOURCES if self._places[source]]

    def find(self, clip: Clip, source: str) -> Path | None:
        """Where the clip is. A copy in one of the release's folders wins over copies made elsewhere."""
        places = self._places[source].get(_key(clip.usual_path(source), source), [])
        if len(places) > 1:
            released = SOURCES[source][1]
            places = [place for place in places if released & set(map(str.lower, place.parts))] or places
        if len(places) > 1:
            first, second = sorted(places)[:2]
            raise UserError(
                f"The NEFER clip {clip.name} is in both {first} and {second}. If the download came in "
                f"parts, unpack them into one folder; otherwise move one copy out of {self.root}."
            )
        return places[0] if places else None


def _key(path: Path, source: str) -> str:
    """Event clips carry their user in their name; a GoPro's file numbers do not."""
    return (f"{path.parent.name}/{path.name}" if source == "rgb_frames" else path.name).lower()


def frame_numbers(folder: Path) -> list[int]:
    """The numbers of the frames in a clip's folder, in order."""
    with os.scandir(folder) as entries:
        matches = [_FRAME.search(entry.name) for entry in entries if not is_stray(entry.name)]
    return sorted(int(match[1]) for match in matches if match)
