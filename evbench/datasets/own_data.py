"""What `folder` and `manifest` share: their options, and making sense of names that people chose."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from evbench.core.errors import UserError, some
from evbench.core.files import natural_key
from evbench.datasets.base import Dataset, Index, Media
from evbench.events.reading import Reading

PROBES = 6  # files opened per suffix to learn what a dataset holds

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class OwnData(Dataset, Reading):
    def indexed(self, table: pd.DataFrame, where: Path, caveats: Iterable[str] = (), **facts: Any) -> Index:
        """The Index of `table`, with one spelling for each class, person and session."""
        notes = list(caveats)
        for column in ("label", "subject", "session"):
            if column in table and (merged := _spellings(table[column].tolist())):
                table[column] = table[column].replace(merged)
                pairs = [f"{other!r} as {usual!r}" for other, usual in merged.items()]
                notes.append(f"Some {column}s differ only in letter case or spacing; read {some(pairs)}.")
        classes = tuple(sorted(table["label"].unique(), key=natural_key))
        if len(classes) < 2 and "subject" not in table:  # with people, other tasks have a use for it
            raise UserError(
                f"{where} has only the class {classes[0]!r} and no subjects, so nothing can be told apart. "
                f"{self.how_to_get}"
            )
        if "split" in table and (table["split"] == "train").all():
            table = table.drop(columns="split")
        options: dict[str, Any] = {"sensor": self.sensor, "time_unit": self.time_unit, "fps": self.fps}
        return Index(table.reset_index(drop=True), classes, caveats=tuple(notes), **options, **facts)


def split_named(name: str) -> str | None:
    """The split that a folder or cell such as `Train`, `val` or `test_set` means."""
    return _SPLITS.get(re.sub(r"[ _-]*(set|data)$", "", name.strip().lower()))


def portable(name: str) -> str:
    """A file's name as the same text on every system."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="replace"))


def loosely(name: str) -> str:
    return "".join(name.casefold().split())


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122 (pathlib is slow on a million names)


def probe(paths: Sequence[str]) -> dict[str, str]:
    """The media found in a few of `paths`, each with a file that holds it."""
    from evbench.events.video import media_of

    found: dict[str, str] = {}
    for path in paths[:: max(1, len(paths) // PROBES)]:
        try:
            if media := media_of(Path(path)):
                found.setdefault(media, path)
        except (UserError, OSError):
            continue  # a damaged sample stays in the Index: a run stops at it, and the audit lists it
    return found


def shared_media(paths: Sequence[str], remedy: str) -> Media:
    """What all of `paths` hold, by the content of a few of each suffix."""
    by_suffix = defaultdict(list)
    for path in paths:
        by_suffix[suffix_of(path)].append(path)
    largest = sorted(by_suffix.values(), key=len, reverse=True)[:PROBES]
    found = {media: path for group in largest for media, path in probe(group).items()}
    if not found:
        raise UserError(
            f"{paths[0]} and the files like it cannot be read as events, video or images. "
            "Run `evbench inspect` on it to see why."
        )
    if "events" in found:
        found.pop("events+video", None)  # frames count only if every recording has them
    if len(found) > 1:
        kinds = " and ".join(f"{media} ({path})" for media, path in found.items())
        raise UserError(f"The samples must be of one kind, but there are {kinds}. {remedy}")
    choices: tuple[Media, ...] = ("events", "events+video", "video", "image")
    return next(media for media in choices if media in found)


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """Maps each rarer spelling of a name to the commonest."""
    counts, usual = Counter(names), dict[str, str]()
    for name in sorted(counts, key=lambda name: (counts[name], name)):
        usual[loosely(name)] = name
    return {name: usual[loosely(name)] for name in counts if name != usual[loosely(name)]}
