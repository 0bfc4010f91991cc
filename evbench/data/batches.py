"""Batches from the cache, in an order that depends only on the seed, the fold and the epoch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evbench.core.parallel import cores, map_ahead
from evbench.data.augment import Augment
from evbench.data.cache import Cache
from evbench.data.pipeline import Array, Input
from evbench.data.transforms import as_float, augmented


@dataclass
class Batch:
    """Named float32 inputs padded along time, their true lengths, and class numbers.

    It also unpacks as `x, y = batch`, where `x` is the first input: normally the clips (B, T, C, H, W).
    """

    inputs: dict[str, Tensor]
    lengths: dict[str, Tensor]
    target: Tensor

    def __iter__(self) -> Iterator[Tensor]:
        return iter((next(iter(self.inputs.values()), self.target), self.target))

    def __getitem__(self, position: int) -> Tensor:
        return tuple(self)[position]

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Batch":
        inputs = {name: values.to(device, non_blocking=non_blocking) for name, values in self.inputs.items()}
        return Batch(inputs, self.lengths, self.target.to(device, non_blocking=non_blocking))


@dataclass(frozen=True)
class Position:
    """Where a pass over the data takes place."""

    epoch: int = 0
    device: torch.device | str = "cpu"
    rank: int = 0
    ranks: int = 1


@dataclass(frozen=True, eq=False)
class Loader:
    """Reading memory-mapped arrays is far quicker than any model, so it needs no worker processes.

    Samples that are streamed from their files are decoded in threads, a few batches ahead.
    With `training`, samples are shuffled and augmented, and each process of a distributed run takes its
    share of every batch. Otherwise every process sees every sample once, in order.
    """

    caches: Mapping[str, Cache]
    keys: Sequence[str]
    targets: NDArray[np.int64]
    batch_size: int
    position: Callable[[], Position] = Position
    training: Augment | None = None
    seed: tuple[int, ...] = ()

    def __len__(self) -> int:
        count = ceil(len(self.keys) / self.batch_size)
        # Batch normalisation cannot train on a single sample that happens to be left over.
        return min(count, max(1, len(self.keys) // 2)) if self.training and self.batch_size > 1 else count

    def __iter__(self) -> Iterator[Batch]:
        at = self.position()
        order = np.arange(len(self.keys))
        generator = torch.Generator().manual_seed(derive_seed(*self.seed, at.epoch, at.rank))
        if self.training:
            np.random.default_rng([*self.seed, at.epoch]).shuffle(order)
        batches = np.array_split(order, len(self)) if len(order) else []
        if self.training:
            batches = [np.resize(each, max(len(each), at.ranks))[at.rank :: at.ranks] for each in batches]
        sources = {name: cache.source for name, cache in self.caches.items()}
        streams = any(cache.stream for cache in self.caches.values())
        read = self._read_ahead(batches) if streams else map(self._read, batches)
        for members, arrays in zip(batches, read, strict=True):
            batch = collate(arrays, sources, self.targets[members], at.device)
            if self.training and "clip" in batch.inputs:
                batch.inputs["clip"] = augmented(batch.inputs["clip"], self.training, generator)
            yield batch

    def _read(self, members: NDArray[np.intp]) -> dict[str, list[Array]]:
        keys = [self.keys[member] for member in members.tolist()]
        return {name: cache.arrays(keys) for name, cache in self.caches.items()}

    def _read_ahead(self, batches: list[NDArray[np.intp]]) -> Iterator[dict[str, list[Array]]]:
        """In pieces, so that every core works on the next batch and few batches are in memory."""
        count = min(4 * cores(), self.batch_size)
        pieces = map_ahead(self._read, (piece for each in batches for piece in np.array_split(each, count)))
        for _ in batches:
            read = list(islice(pieces, count))
            yield {name: [array for piece in read for array in piece[name]] for name in self.caches}


def collate(
    arrays: Mapping[str, list[Array]],
    sources: Mapping[str, Input],
    targets: NDArray[np.int64],
    device: torch.device | str,
) -> Batch:
    """Arrays cross to the device while they are compact, and become floats there."""
    batch = Batch({}, {}, torch.from_numpy(targets).to(device))
    for name, samples in arrays.items():
        batch.lengths[name] = torch.tensor([len(array) for array in samples])
        batch.inputs[name] = as_float(torch.from_numpy(_padded(samples)).to(device), sources[name].values)
    return batch


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence([len(parts), *parts]).generate_state(1)[0])


def _padded(arrays: list[Array]) -> Array:
    dtype = np.float32 if arrays[0].dtype == np.float64 else arrays[0].dtype  # MPS has no float64
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked
