"""Aff-Wild2's expression task: a text file of labels for each face in a video, and its aligned frames."""

from pathlib import Path

import pandas as pd

from evbench.core.errors import UserError, some
from evbench.core.files import children
from evbench.datasets.bare_lists import bad_line, cells_by_line
from evbench.datasets.base import Dataset, Index
from evbench.datasets.layout import find_below
from evbench.datasets.stills import remembered_picture_names, subfolders, unwrapped

CLASSES = ("neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise", "other")

_EDITIONS = ("EXPR_Set", "EXPR_Classification_Challenge", "EXPR_Recognition_Challenge")
_PICTURES = ("cropped_aligned", "cropped_aligned_new_50_vids")
_PARTS = {"train": "Train*_Set", "test": "Validation_Set"}


class AffWild2(Dataset):
    """Expressions frame by frame in YouTube videos, as aligned 112x112 faces."""

    task = "fer"
    citation = "Kollias and Zafeiriou, Expression, Affect, Action Unit Recognition: Aff-Wild2, 2019"
    how_to_get = (
        "Sign the licence of the ABAW competition's organisers, and unpack the expression annotations and "
        "cropped_aligned (with cropped_aligned_new_50_vids, if your edition has it) into one folder."
    )

    def index(self, root: Path) -> Index:
        files = self._annotations(root)
        folders = self._frame_folders(root, files)
        columns: dict[str, list[str]] = {name: [] for name in ("id", "path", "label", "subject", "split")}
        editions, faceless = set(), 0
        for (file, split), folder, names in zip(
            files.items(), folders, remembered_picture_names(folders), strict=True
        ):
            classes, labels = _read_labels(file)
            editions.add(classes)
            pictures = {int(stem): name for name in names if (stem := name.partition(".")[0]).isdecimal()}
            frames, video = sorted(labels.keys() & pictures.keys()), file.stem
            faceless += len(labels) - len(frames)
            columns["id"] += [f"{video}/{frame:05d}" for frame in frames]
            columns["path"] += [f"{folder}/{pictures[frame]}" for frame in frames]
            columns["label"] += [labels[frame] for frame in frames]
            columns["subject"] += [video] * len(frames)
            columns["split"] += [split] * len(frames)
        if len(editions) > 1:
            raise UserError(
                f"The annotations under {root} mix editions of 7 and 8 classes. Keep one edition."
            )
        has_other = editions == {CLASSES}
        caveats = [
            "The test labels are withheld, so the official validation videos are the test set here.",
            "Each face in a video counts as one subject, though a person may be in several videos.",
            *[f"{faceless:,} labelled frames have no aligned face and are left out."] * bool(faceless),
        ]
        return Index(
            pd.DataFrame(columns),
            editions.pop(),
            "image",
            name="aff-wild2",
            credit=self.citation,
            labels="eight" if has_other else "seven",
            official_counts={"train": 585_317, "test": 280_532} if has_other else {},
            caveats=tuple(caveats),
        )

    def _annotations(self, root: Path) -> dict[Path, str]:
        """Each file's split. Other tasks have folders of the same names, so only this task's is searched."""
        top = next(filter(None, (find_below(root, name) for name in _EDITIONS)), None)
        if top is None:
            raise UserError(f"No folder {' or '.join(_EDITIONS)} under {root}. {self.how_to_get}")
        files: dict[Path, str] = {}
        for split, name in _PARTS.items():
            folder = find_below(top, name)
            found = [file for file in children(folder) if file.suffix.lower() == ".txt"] if folder else []
            if not found:
                raise UserError(f"{top} has no {name}/<video>.txt. {self.how_to_get}")
            files |= dict.fromkeys(found, split)
        return files

    def _frame_folders(self, root: Path, files: dict[Path, str]) -> list[Path]:
        tops = filter(None, (find_below(root, name) for name in _PICTURES))
        folders = {folder.name: folder for top in tops for folder in subfolders(unwrapped(top))}
        if absent := [file.stem for file in files if file.stem not in folders]:
            raise UserError(
                f"No aligned frames under {root} for the videos {some(absent)}. {self.how_to_get}"
            )
        return [folders[file.stem] for file in files]


def _read_labels(path: Path) -> tuple[tuple[str, ...], dict[int, str]]:
    """The header's classes, and the label of each frame that has one. Frames count from 1."""
    lines = cells_by_line(path)
    header_line, header = next(lines, (1, []))
    classes = tuple(name.lower() for name in header)
    if classes not in (CLASSES, CLASSES[:-1]):
        raise bad_line(
            path, header_line, f"the header {','.join(CLASSES[:-1]).title()}, with or without Other"
        )
    names = {"-1": "", **{str(number): name for number, name in enumerate(classes)}}
    labels = {}
    for frame, (line, cells) in enumerate(lines, 1):
        if len(cells) > 1 or cells[0] not in names or line != header_line + frame:
            # An empty line may or may not stand for a frame, which would shift every label after it.
            raise bad_line(path, header_line + frame, f"one number from -1 to {len(classes) - 1}")
        if label := names[cells[0]]:
            labels[frame] = label
    return classes, labels
