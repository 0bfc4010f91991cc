"""Seeded damage to a clip, for tests of robustness."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from evbench.core.options import Options
from evbench.events.events import Events


class Perturbation(Options):
    """The sensor and the clock stay, so a model's input keeps its shape."""

    drop: float = Field(0.0, ge=0, le=1)  # share of the events removed at random
    noise: float = Field(0.0, ge=0, le=10)  # uniform events added, as a share of those seen
    seen: float = Field(1.0, gt=0, le=1)  # leading share of the clock; nothing happens after it

    @property
    def active(self) -> bool:
        return bool(self.drop or self.noise or self.seen < 1)

    def __call__(self, events: Events, seed: int = 0) -> Events:
        random = np.random.default_rng(seed)
        seen_us = max(1, round(self.seen * (events.end_us - events.start_us)))
        events = events[: int(events.t.searchsorted(events.start_us + seen_us))]
        added = round(self.noise * len(events))
        if self.drop:  # one draw an event: a larger share drops what a smaller one does, and more
            events = events[random.random(len(events), np.float32) >= self.drop]
        if not added:
            return events
        t = np.sort(random.integers(seen_us, size=added)) + events.start_us
        at = events.t.searchsorted(t, "right")
        return replace(
            events,
            t=np.insert(events.t, at, t),
            x=np.insert(events.x, at, random.integers(events.width, size=added, dtype=np.uint16)),
            y=np.insert(events.y, at, random.integers(events.height, size=added, dtype=np.uint16)),
            p=np.insert(events.p, at, random.integers(2, size=added, dtype=bool)),
        )
