"""Ranking a gallery for each query, and the metrics of the ranks at which its relevant items come."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.scoring.jackknife import Jackknife

CUTOFFS = (1, 5, 10, 50, 100)
NEIGHBOURS = 3
_QUERIES_AT_ONCE = 64

Ranks = NDArray[np.int64]  # rising, from 1


def nearest_first(queries: NDArray[Any], gallery: NDArray[Any]) -> Iterator[NDArray[np.intp]]:
    """For each query, the gallery's positions by Euclidean distance. Ties keep the gallery's order."""
    # A matrix product rounds by position, so equal vectors are multiplied once to keep them tied.
    seen: dict[bytes, int] = {}
    twin = np.array([seen.setdefault(vector.tobytes(), at) for at, vector in enumerate(gallery)])
    distinct, twin = np.unique(twin, return_inverse=True)
    vectors = gallery[distinct].astype(np.float64)
    squares = np.einsum("ij,ij->i", vectors, vectors)
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        products = queries[first : first + _QUERIES_AT_ONCE].astype(np.float64) @ vectors.T
        for distances in squares - 2 * products:  # squared, less the query's own length
            yield np.argsort(distances[twin], kind="stable")


def vote(labels_nearest_first: Sequence[str]) -> str:
    """The commonest class among the three nearest; the nearest's, if they all differ."""
    nearest = list(labels_nearest_first[:NEIGHBOURS])
    return max(nearest, key=nearest.count)


def by_query(queries: Sequence[Ranks]) -> dict[str, NDArray[np.float64]]:
    """Average precision, Precision@k and Recall@k of each query. Each has a relevant item."""
    hits = np.array([ranks.searchsorted(CUTOFFS, "right") for ranks in queries], np.float64).T
    relevant = np.array([len(ranks) for ranks in queries])
    return {
        "map": np.array([np.mean(np.arange(1, len(ranks) + 1) / ranks) for ranks in queries]),
        **{f"precision_at_{k}": found / k for k, found in zip(CUTOFFS, hits, strict=True)},
        **{f"recall_at_{k}": found / relevant for k, found in zip(CUTOFFS, hits, strict=True)},
    }


def mean(values: NDArray[np.float64], units: NDArray[np.intp]) -> Jackknife:
    """The mean over queries, and again without each unit's queries. The gallery stays as it is."""
    total, remaining = values.sum(), len(values) - np.bincount(units)
    left_out = (total - np.bincount(units, values)) / np.where(remaining, remaining, np.nan)
    return Jackknife(min(float(total / len(values)), 1.0), left_out, len(values))
