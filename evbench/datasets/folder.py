"""The user's own data, filed as `[<split>/]<class>/<sample>`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import field_validator

from evbench.core.errors import UserError, some
from evbench.core.files import children, is_stray
from evbench.datasets.base import Index
from evbench.datasets.identity import with_identity
from evbench.datasets.own_data import OwnData, loosely, portable, probe, shared_media, split_named, suffix_of
from evbench.events.images import IMAGE_SUFFIXES

_VIDEOS = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".flv"}
_EVENTS = {".raw", ".dat", ".aedat", ".aedat4", ".bin", ".npy", ".npz", ".h5", ".hdf5"}
_SIDECARS = {".bias", ".tmp_index", ".json", ".xml", ".yaml", ".yml", ".md", ".pdf", ".log", ".ini", ".py"}
_NOTES = re.compile(r"(readme|licen[cs]e|copying|notes?)(\.(txt|rst|html))?", re.IGNORECASE)
_OUTPUT_MARKS = (".unfinished", "leaderboard.md")


class _Entry(NamedTuple):
    path: str
    label: str
    split: str | None
    kind: str  # a file's suffix, or `frames` or `empty` for a folder


class Folder(OwnData):
    how_to_get = "File the samples as <root>/<class>/<sample>, or as <root>/<split>/<class>/<sample>."

    subject_pattern: str | None = None  # a regular expression; its first group, if any, is the subject
    files: str = "*"  # which files are samples, where a folder holds several kinds

    @field_validator("subject_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"it is not a regular expression ({error})") from None
        return pattern

    def index(self, root: Path) -> Index:
        if not root.is_dir():
            raise UserError(f"{root} is a file. Pass a folder, or use --dataset manifest for a table.")
        top = _unwrapped(root)
        folders = list(_class_folders(top))
        entries = [
            _Entry(path, label, split, kind)
            for folder, label, split in folders
            for path, kind in self._below(str(folder), is_class=True)
        ]
        samples, ignored = _sift(entries)
        if not samples:
            seen = f" Not recognised: {some([entry.path for entry in ignored])}." if ignored else ""
            raise UserError(f"No samples under {root}. {self.how_to_get}{seen}")

        def relative(path: str) -> str:
            return portable(path[len(str(top).rstrip(os.sep)) + 1 :].replace(os.sep, "/"))

        table = pd.DataFrame(samples).drop(columns="kind").dropna(axis="columns")
        paths = table["path"].tolist()
        table.insert(0, "id", ids := [relative(path) for path in paths])
        if self.subject_pattern:
            table["subject"] = _subjects(ids, re.compile(self.subject_pattern))
        caveats = []
        if ignored:
            names = some([relative(entry.path) for entry in ignored])
            caveats.append(f"Files that hold no events, video or image were left out: {names}.")
        if loose := [file.name for file in _loose_samples(top)]:
            caveats.append(f"Files outside every class folder were left out: {some(loose)}.")
        filled = {(entry.label, entry.split) for entry in samples}
        if empty := [relative(str(folder)) for folder, *key in folders if tuple(key) not in filled]:
            caveats.append(f"These class folders hold no samples: {some(empty)}.")
        media = shared_media(paths, "Choose one kind, as in --set 'files=*.raw'.")
        return with_identity(self.indexed(table, root, caveats, media=media, name="folder"), top)

    def _below(self, folder: str, is_class: bool = False) -> Iterator[tuple[str, str]]:
        """The files and folders of frames at any depth, each with its kind."""
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if not is_stray(e.name)), key=lambda entry: entry.name)
        subfolders = [entry.path for entry in entries if entry.is_dir()]
        files = [
            (entry.path, suffix)
            for entry in entries
            if (suffix := suffix_of(entry.name)) not in _SIDECARS
            and not (entry.is_dir() or _NOTES.fullmatch(entry.name))
            and (self.files == "*" or fnmatchcase(entry.name.lower(), self.files.lower()))
        ]
        suffixes = {suffix for _, suffix in files}
        if is_class or subfolders or suffixes & {*_EVENTS, *_VIDEOS, ".gif"}:
            yield from files
        elif suffixes & IMAGE_SUFFIXES:
            yield folder, "frames"
        else:
            yield from files or [(folder, "empty")]
        for subfolder in subfolders:
            yield from self._below(subfolder)


def _subfolders(folder: Path) -> list[Path]:
    """Without the results of runs that were started in there."""
    folders = (child for child in children(folder) if child.is_dir())
    return [child for child in folders if not any((child / mark).exists() for mark in _OUTPUT_MARKS)]


def _loose_samples(folder: Path) -> list[Path]:
    suffixes = _EVENTS | _VIDEOS | IMAGE_SUFFIXES
    return [child for child in children(folder) if suffix_of(child.name) in suffixes and not child.is_dir()]


def _unwrapped(root: Path) -> Path:
    """Steps into the lone folder that an archive puts around its splits."""
    inner = root
    while len(folders := _subfolders(inner)) == 1 and not split_named(folders[0].name):
        inner = folders[0]
    return inner if folders and all(split_named(folder.name) for folder in folders) else root


def _class_folders(top: Path) -> Iterator[tuple[Path, str, str | None]]:
    """Each class's folder, label and split."""
    folders = _subfolders(top)
    splits = [folder for folder in folders if split_named(folder.name)]
    others = [folder.name for folder in folders if folder not in splits]
    if len(splits) == 1 and others and not _subfolders(splits[0]):
        splits = []  # a class that happens to be called "train"
    if splits and others:
        raise UserError(
            f"{top} holds the split {splits[0].name} beside {some(others)}. Move what is not a split "
            "out of it, or name it train, validation or test."
        )
    for parent in splits or [top]:
        seen: dict[str, str] = {}
        for folder in _subfolders(parent):
            label = " ".join(portable(folder.name).split())
            if (twin := seen.setdefault(loosely(label), folder.name)) != folder.name:
                raise UserError(
                    f"The classes {twin!r} and {folder.name!r} in {parent} differ only in letter case or "
                    "spacing. Merge the folders, or rename one."
                )
            yield folder, label, split_named(parent.name) if splits else None
        if (splits or not seen) and (loose := _loose_samples(parent)):
            raise UserError(f"{loose[0]} has no class. {Folder.how_to_get} Or use --dataset manifest.")


def _sift(entries: list[_Entry]) -> tuple[list[_Entry], list[_Entry]]:
    """Samples, and other files. Whole kinds are judged, so that a damaged file stays a sample."""
    by_kind = defaultdict(list)
    for entry in entries:
        by_kind[entry.kind].append(entry.path)
    kinds = by_kind.keys() & {*_EVENTS, *_VIDEOS, *IMAGE_SUFFIXES, "frames"}
    kinds |= {kind for kind in by_kind.keys() - kinds - {"empty"} if probe(by_kind[kind])}
    if "frames" in kinds:
        kinds.add("empty")
    ignored = [entry for entry in entries if entry.kind not in kinds and entry.kind != "empty"]
    return [entry for entry in entries if entry.kind in kinds], ignored


def _subjects(ids: list[str], pattern: re.Pattern[str]) -> list[str]:
    group = "subject" if "subject" in pattern.groupindex else min(pattern.groups, 1)
    subjects = [(match and match[group]) or "" for match in map(pattern.search, ids)]
    if unmatched := [name for name, subject in zip(ids, subjects, strict=True) if not subject]:
        raise UserError(
            f"subject_pattern={pattern.pattern} finds no subject in {some(unmatched)}. "
            r"It must match every sample's path below the root, as (user\d+) does in happy/user03_a.raw."
        )
    return subjects
