"""Which samples verification compares. Pairs follow from the folds and `split_seed`, never from a model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.errors import Incompatible, UserError, some
from evbench.core.registry import PROTOCOLS
from evbench.datasets.base import Index
from evbench.protocols.groups import recordings
from evbench.protocols.splits import Fold, Rows, Splitting, default_protocol

MAX_PAIRS = 20_000  # drawn for one result
SAME_SESSION = "same-session"


def same_session(splitting: Splitting) -> list[Fold]:
    """The dataset's usual folds, in which the two samples of a genuine pair may share a session."""
    folds: list[Fold] = PROTOCOLS.load(default_protocol(splitting.table))(splitting)
    return folds


def scored_pairs(
    index: Index, protocol: str, rows: Mapping[int, Rows], seed: int, test: bool = True
) -> pd.DataFrame:
    """`id`, `same`, `subject_a`, `subject_b` and `fold`, with the two samples' positions in `a` and `b`."""
    if test and is_official(index, protocol):
        return _named(index.table, _official(index, rows))
    parts = []
    for fold, members in rows.items():
        if index.table["subject"].iloc[members].nunique() < 2:
            raise Incompatible(
                f"Fold {fold} of {index.name} holds out fewer than two people, so it has no impostor pair. "
                "Use --protocol subject-kfold with fewer folds, as in --set folds=2, or add people."
            )
        parts.append(
            draw_pairs(index.table, members, protocol, seed, MAX_PAIRS // len(rows)).assign(fold=fold)
        )
    if not any(map(len, parts)):
        if protocol == SAME_SESSION or index.table["subject"].is_unique:
            raise Incompatible(
                f"Nobody held out of {index.name} has two different samples, so there is no genuine pair. "
                f"Add recordings, or cut them into clips with a manifest and use --protocol {SAME_SESSION}."
            )
        raise Incompatible(
            f"Nobody held out of {index.name} has samples from two sessions or recordings, so a model could "
            f"match clothes and background instead of faces. Add sessions, or use --protocol {SAME_SESSION}, "
            "whose results are labelled and ranked apart."
        )
    return _named(index.table, pd.concat(parts, ignore_index=True))


def is_official(index: Index, protocol: str) -> bool:
    return index.pairs is not None and protocol == "official"


def draw_pairs(table: pd.DataFrame, rows: Rows, protocol: str, seed: int, most: int) -> pd.DataFrame:
    """As many genuine as impostor pairs among `rows`, spread evenly over all that could be formed."""
    samples = table.iloc[rows]
    apart = samples["key"] if protocol == SAME_SESSION else _sessions(samples)
    keys = pd.DataFrame({"person": samples["subject"], "apart": apart, "id": samples["id"], "row": rows})
    keys["apart"] = keys.groupby(["person", "apart"])["id"].transform("min")
    keys = keys.sort_values(["person", "apart", "id"])

    # In this order, a sample's genuine partners come after its session, and its impostors after its person.
    past_session, past_person = (
        np.arange(len(keys)) + 1 + keys.groupby(by).cumcount(ascending=False).to_numpy()
        for by in ("apart", "person")
    )
    spans = (past_session, past_person), (past_person, np.full(len(keys), len(keys)))
    count = min(most // 2, *(int((end - start).sum()) for start, end in spans))
    a, b = keys["row"].to_numpy()[np.hstack([_spread(start, end, count, seed) for start, end in spans])]
    return pd.DataFrame({"a": a, "b": b, "same": np.repeat([1, 0], count)})


def pair_caveats(index: Index, protocol: str) -> list[str]:
    if protocol == SAME_SESSION:
        return [
            "Genuine pairs may share a session or a recording, so clothes and background can give them away."
        ]
    if "session" in index.table or is_official(index, protocol):
        return []
    return [
        "No sessions are known, so each file counts as one: a genuine pair may share its day and clothes."
    ]


def _sessions(samples: pd.DataFrame) -> "pd.Series[str]":
    """A name for each sample's session. Sessions of one person that share a recording are one."""
    names = recordings(samples)
    while "session" in samples:
        joined = names.groupby([samples["subject"], samples["session"]]).transform("min")
        joined = joined.groupby([samples["subject"], samples["content"]]).transform("min")
        if joined.equals(names):
            break
        names = joined
    return names


def _spread(start: Rows, end: Rows, count: int, seed: int) -> NDArray[np.intp]:
    """`count` different (i, j) with start[i] <= j < end[i]: one from each equal part of the list of all."""
    past = np.cumsum(end - start)
    total = int(past[-1]) if count else 0
    edges = np.array([part * total // max(count, 1) for part in range(count + 1)])
    jitter = (np.random.PCG64(seed).random_raw(count) >> 1).astype(np.int64)  # NumPy keeps this stream fixed
    chosen = edges[:-1] + jitter % np.diff(edges)
    first = past.searchsorted(chosen, "right")
    return np.stack([first, end[first] - (past[first] - chosen)])


def _official(index: Index, rows: Mapping[int, Rows]) -> pd.DataFrame:
    assert index.pairs is not None
    ids, fold_of = pd.Index(index.table["id"]), np.full(len(index.table) + 1, np.nan)
    for fold, members in rows.items():
        fold_of[members] = fold
    a, b = (ids.get_indexer(pd.Index(index.pairs[side])) for side in ("id_a", "id_b"))
    folds = index.pairs["fold"].to_numpy()
    if astray := [*index.pairs["id_a"][fold_of[a] != folds], *index.pairs["id_b"][fold_of[b] != folds]]:
        raise UserError(
            f"The official pairs of {index.name} name samples that their fold does not hold out: "
            f"{some(astray)}. Restore the dataset's files, or use --protocol subject-kfold."
        )
    return pd.DataFrame({"a": a, "b": b, "same": index.pairs["same"].to_numpy(np.int64), "fold": folds})


def _named(table: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    ids, people = table["id"].to_numpy(object), table["subject"].to_numpy(object)
    a, b = pairs["a"].to_numpy(), pairs["b"].to_numpy()
    names = pd.Series(ids[a] + "+" + ids[b], dtype=object)
    repeat = names.groupby(names).cumcount()  # an official list may hold a pair twice
    names[repeat > 0] += "+" + (repeat[repeat > 0] + 1).astype(str).astype(object)
    named = pairs.assign(id=names.tolist(), subject_a=people[a], subject_b=people[b])
    return named[["id", "same", "subject_a", "subject_b", "fold", "a", "b"]]
