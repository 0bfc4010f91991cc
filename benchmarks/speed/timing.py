"""Side-by-side timing. Contenders take turns, so that a change in the machine's load hits them alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

HEADER = "| Work | Milliseconds | Ratio | First call | Target |\n|---|---|--:|--:|---|"


class Seconds(NamedTuple):
    steady: float  # of a call that follows the same call, as in an epoch or a pass over files
    first: float  # of one that follows a rival's, which leaves cold caches and spinning threads


@dataclass(frozen=True)
class Race:
    """`ours` is compared with the fastest of `peers`."""

    work: str
    seconds: Mapping[str, Seconds]
    ours: str
    peers: tuple[str, ...]
    target: float | None = None

    def ratio(self, kind: str = "steady") -> float:
        fastest = min(getattr(self.seconds[peer], kind) for peer in self.peers)
        return fastest / getattr(self.seconds[self.ours], kind)

    def against(self, peer: str, target: float | None) -> "Race":
        seconds = {name: self.seconds[name] for name in (self.ours, peer)}
        return replace(
            self, work=f"{self.work}, against {peer}", seconds=seconds, peers=(peer,), target=target
        )


def seconds_of(work: Callable[[], object]) -> Callable[[], float]:
    """A contender that runs in this process."""

    def timed() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timed


def interleave(
    contenders: Mapping[str, Callable[[], float]], rounds: int = 5, calls: int = 2, warm_up: int = 1
) -> dict[str, Seconds]:
    """Medians over turns of `calls` calls, each of which does the work once and returns its seconds."""
    turns: dict[str, list[list[float]]] = {name: [] for name in contenders}
    for lap in range(-warm_up, rounds):
        for name, run in contenders.items():
            turns[name].append([run() for _ in range(1 if lap < 0 else calls)])
    return {
        name: Seconds(*(statistics.median(turn[call] for turn in taken[warm_up:]) for call in (-1, 0)))
        for name, taken in turns.items()
    }


def show(race: Race) -> None:
    """Print a race as a row of a Markdown table."""
    times = "; ".join(f"{name} {seconds.steady * 1e3:,.2f}" for name, seconds in race.seconds.items())
    ratios = [f"{race.ratio(kind):.2f}" if race.peers else "" for kind in Seconds._fields]
    verdict = race.target and f"{race.target:g}x, {'met' if race.ratio() >= race.target else 'missed'}"
    print(f"| {race.work} | {times} | {' | '.join(ratios)} | {verdict or ''} |", flush=True)
