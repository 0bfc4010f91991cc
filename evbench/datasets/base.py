"""What a dataset is: a folder in, an Index out."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd

from evbench.core.options import Options

Media = Literal["events", "video", "events+video", "image", "tbr"]


@dataclass(frozen=True, eq=False)
class Index:
    """A row per sample, and what is known about them all.

    `table` has a default index and the text columns `id` (unique, the same on every machine and for
    every source of one dataset), `path` (absolute; a file, or a folder of frames) and `label`.
    A column among the following is either absent or filled in every row:

    - `subject`, `session`: text.
    - `split`: `train`, `validation` or `test`. `fold`: integer.
    - `start`, `end` (nullable integers; missing leaves that side open) and `unit`: a `Span`.
    - `video`: where the frames are, if not in `path`. `features`: a `.npy` of released frame features.
    - `x`, `y`, `w`, `h`: a `Box`.
    - `order`: the sample's position among its subject's recordings.

    `pairs` are a dataset's official verification pairs: the text `id_a` and `id_b` (ids of `table`), `same`
    (boolean) and `fold` (integer). Nobody is in the pairs of two folds. `--protocol official` scores them,
    and other protocols draw their own.
    """

    table: pd.DataFrame
    classes: tuple[str, ...]
    media: Media  # `tbr` is folders of frames that were encoded before they were shipped
    name: str
    kind: Literal["real", "synthetic"] = "real"
    credit: str = ""
    labels: str = "default"
    source: str = ""
    simulated: bool = False  # the event files themselves came from a simulator
    sensor: tuple[int, int] | None = None  # width and height, for files that do not state them
    time_unit: str | None = None  # `s`, `ms`, `us` or `ns`, for files that do not state it
    fps: float = 30.0  # of folders of frames
    defaults: Mapping[str, Any] = field(default_factory=dict)  # `--set` values that suit this data
    missing: tuple[str, ...] = ()  # ids of rows whose files are absent: a run stops, an audit lists them
    official_counts: Mapping[str, int] = field(default_factory=dict)  # samples per split, or under `all`
    caveats: tuple[str, ...] = ()
    pairs: pd.DataFrame | None = None


@dataclass(frozen=True)
class Reported:
    """A score from a paper, as a fraction. It is shown apart and never ranked."""

    method: str
    metrics: Mapping[str, float]
    paper: str
    caveat: str
    labels: str = "default"
    task: str | None = None  # the dataset's own, unless stated


class Dataset(Options):
    """Knows one layout on disk. Its fields are the options that `--set` accepts for it."""

    version: ClassVar[int] = 1  # raise it when the Index of the same folder changes
    task: ClassVar[str] = "classify"
    needs_root: ClassVar[bool] = True  # generated datasets get a folder in the cache instead
    citation: ClassVar[str] = ""
    how_to_get: ClassVar[str] = ""
    reported: ClassVar[tuple[Reported, ...]] = ()
    paper_protocol: ClassVar[Literal["no-validation", "sample-folds"] | None] = None

    @abstractmethod
    def index(self, root: Path) -> Index: ...

    def for_frames(self) -> Self:
        """This dataset for a representation that takes frames, where it ships those apart."""
        return self
