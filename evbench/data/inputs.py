"""The cached inputs of one dataset, by name."""

from collections.abc import Mapping

import numpy as np

from evbench.core.errors import UserError
from evbench.core.progress import note
from evbench.data.cache import DISK_SHARE, Cache
from evbench.data.pipeline import Input
from evbench.data.samples import OpenDataset
from evbench.protocols.splits import Rows

_PROBE = 64  # samples that tell how large the rest will be
_CHUNK = 100_000  # samples held in memory while the cache fills


class Inputs:
    def __init__(self, data: OpenDataset, sources: Mapping[str, Input]) -> None:
        self.data = data
        self.caches = {name: Cache(data.index.name, source) for name, source in sources.items()}

    def keys(self, rows: Rows) -> list[str]:
        return self.data.table["key"].iloc[rows].tolist()

    def prepare(self, rows: Rows) -> int:
        """Decode whatever `rows` need and the cache lacks. Returns the number of arrays made.

        What the disk has no room for is streamed from its files instead.
        """
        made = sum(self._fill(name, cache, rows) for name, cache in self.caches.items())
        self.shapes(rows)
        return made

    def _fill(self, name: str, cache: Cache, rows: Rows) -> int:
        missing, made = rows[np.array([key not in cache for key in self.keys(rows)], bool)], 0
        while len(missing) and cache.has_room_for(len(missing)):
            chunk, missing = np.split(missing, [_PROBE if cache.is_empty else _CHUNK])
            more = f" ({len(missing):,} more to come)" * bool(len(missing))
            made += cache.fill(self.data.samples(chunk), f"Preparing {name}{more}")
        if len(missing) and cache.stream is None:
            note(
                f"The {name} input of {self.data.index.name} would take over {DISK_SHARE:.0%} of the free "
                "disk, so it is read from its files in every epoch. To keep it, set EVBENCH_CACHE to a "
                "larger disk."
            )
            cache.stream = self.data.samples_by_key
            cache.stream([self.keys(missing[:1])[0]])  # builds its look-up before threads race to
        return made

    def shapes(self, rows: Rows) -> dict[str, tuple[int, ...]]:
        """Each input's shape for one sample, with the greatest length where lengths differ."""
        shapes = {}
        for name, cache in self.caches.items():
            looked_at = rows[:: len(rows) // _PROBE + 1] if cache.stream else rows
            found = sorted({cache.shape(key) for key in self.keys(looked_at)})
            if len({shape if name == "clip" else shape[1:] for shape in found}) > 1:
                raise UserError(
                    f"The samples of {self.data.index.name} come out in different shapes, from {found[0]} to "
                    f"{found[-1]}. Set representation.frames and representation.size."
                )
            shapes[name] = found[-1]
        return shapes
