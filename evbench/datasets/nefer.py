"""NEFER: people reacting to video clips, filmed by an HD event camera and a GoPro."""

from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from evbench.core.errors import Incompatible, UserError, some
from evbench.datasets.base import Dataset, Index, Media, Reported
from evbench.datasets.layout import find_below
from evbench.datasets.nefer_files import Clip, Download, frame_numbers, read_clips

EMOTIONS = ("Anger", "Contempt", "Disgust", "Fear", "Happiness", "Sadness", "Surprise")
CLASSES = {"expected": EMOTIONS, "reported": (*EMOTIONS, "None")}
SLICE_US, BITS, FRAMES, SIZE_PX = 15_000, 8, 51, 200

_MEDIA: dict[str, Media] = {"event_raw": "events", "event_frames": "tbr", "rgb_frames": "video"}
_PAPER = "Berlincioni et al., 2023"
_SAMPLES = "The paper counts 126 validation clips and the annotations list 125; there is no test set."
_SWAPPED = "From the paper's Table 3; its text gives this score to the other label set."


class Nefer(Dataset):
    """Facial expressions from a 1280x720 event camera, with paired RGB: 545 clips of 26 people."""

    task = "fer"
    paper_protocol = "no-validation"
    citation = (
        "Berlincioni, Cultrera, Albisani, Cresti, Leonardo, Picchioni, Becattini and Del Bimbo, "
        "Neuromorphic Event-based Facial Expression Recognition, 2023"
    )
    how_to_get = (
        "Download event_raw, event_frames or rgb_frames from the Google Drive folder linked at "
        "github.com/miccunifi/NEFER, and put that repository's annotations/ folder beside it."
    )
    reported = (
        Reported("C3D on TBR", {"accuracy": 0.2295}, _PAPER, f"{_SWAPPED} {_SAMPLES}", "expected"),
        Reported("C3D on TBR", {"accuracy": 0.3095}, _PAPER, f"{_SWAPPED} {_SAMPLES}", "reported"),
        Reported("C3D on RGB", {"accuracy": 0.146}, _PAPER, f"Majority rate: 14.4%. {_SAMPLES}", "expected"),
        Reported("C3D on RGB", {"accuracy": 0.1437}, _PAPER, f"Majority rate: 16.8%. {_SAMPLES}", "reported"),
    )

    source: Literal["auto", "event_raw", "event_frames", "rgb_frames"] = "auto"  # the first that is there
    labels: Literal["expected", "reported"] = "expected"  # what a stimulus should evoke, or what was felt

    def for_frames(self) -> Self:
        return self.model_copy(update={"source": "rgb_frames"}) if self.source == "auto" else self

    def index(self, root: Path) -> Index:
        if not find_below(root, "*_event*.csv") and not find_below(root, "*_gopro*.csv"):
            raise _no_annotations("annotations", root)
        download = Download(root.absolute())
        source = self._choose_source(download)
        train, test = (self._annotated(root, part, source) for part in ("train", "validation"))
        if shared := sorted({clip.user for clip in train} & {clip.user for clip in test}):
            raise UserError(
                f"The NEFER annotations under {root} list {some(shared)} for both training and validation. "
                "Take the annotations/ folder again from github.com/miccunifi/NEFER."
            )
        table = pd.DataFrame(
            # Event and RGB clips share no name, but they come in the same order for each user.
            {"id": f"{user}-{rank:02d}", "label": clip.label, "subject": user, "split": split, "order": rank}
            | _files(download, clip, source)
            for split, clips in (("train", train), ("test", test))
            for user, own in groupby(clips, lambda clip: clip.user)
            for rank, clip in enumerate(own)
        )
        return Index(
            table.drop(columns="present"),
            CLASSES[self.labels],
            _MEDIA[source],
            name="nefer",
            credit=self.citation,
            labels=self.labels,
            source=source,
            sensor=(1280, 720) if source == "event_raw" else None,
            fps=1e6 / (SLICE_US * BITS),
            defaults=_defaults(source),
            missing=tuple(table["id"][~table["present"]]),
            official_counts={"train": 420, "test": 125},
            caveats=self._caveats(source),
        )

    def _choose_source(self, download: Download) -> str:
        present = download.sources()
        if not present:
            raise UserError(f"No NEFER recordings under {download.root}. {self.how_to_get}")
        if self.source == "auto":
            return present[0]
        if self.source not in present:
            raise Incompatible(
                f"No NEFER {self.source} under {download.root}, only {' and '.join(present)}. Download "
                f"{self.source} from the folder linked at github.com/miccunifi/NEFER and unpack it there, "
                f"or use --set source={present[0]} with a representation that suits it."
            )
        return self.source

    def _annotated(self, root: Path, part: str, source: str) -> list[Clip]:
        camera = "gopro" if source == "rgb_frames" else "event"
        name = f"{part}_{camera}{'_subjective' if self.labels == 'reported' else ''}.csv"
        path = find_below(root, name)
        if path is None:
            raise _no_annotations(f"annotation file {name}", root)
        return read_clips(path, CLASSES[self.labels])

    def _caveats(self, source: str) -> tuple[str, ...]:
        caveats = [
            "NEFER has no test set: its official validation users are the test set here.",
            "The release has no face boxes, so the crop is not the paper's.",
        ]
        if self.labels == "expected":
            caveats.append(
                "Everyone saw the stimuli in one order, so a clip's position gives its label away."
            )
        if source == "rgb_frames":
            caveats.append("The time between RGB frames is not published; 120 ms is assumed.")
        return tuple(caveats)


def _no_annotations(what: str, root: Path) -> UserError:
    return UserError(
        f"No NEFER {what} under {root}. "
        "Put the annotations/ folder of github.com/miccunifi/NEFER there, or pass --root."
    )


def _files(download: Download, clip: Clip, source: str) -> dict[str, Any]:
    """A clip's path, its span if it is a folder of frames, and whether all that is listed is there."""
    path = download.find(clip, source)
    row = {"path": str(path or download.root / clip.usual_path(source)), "present": path is not None}
    if source == "event_raw":
        return row
    held = frame_numbers(path) if path else []
    start = sum(number < min(clip.frames) for number in held)
    end = start + len(clip.frames)  # folders hold more frames than are listed
    return row | {
        "start": start,
        "end": end,
        "unit": "frame",
        "present": held[start:end] == sorted(clip.frames),
    }


def _defaults(source: str) -> dict[str, Any]:
    return {
        # Shipped frames are already squares around the head.
        "crop": "head" if source == "event_raw" else "center",
        "representation": "rgb" if source == "rgb_frames" else "tbr",
        "tbr:representation.slice_us": SLICE_US,
        "tbr:representation.bits": BITS,
        "tbr:representation.frames": FRAMES,
        "tbr:representation.size": SIZE_PX,
        "rgb:representation.frames": FRAMES,
        "rgb:representation.size": SIZE_PX,
    }
