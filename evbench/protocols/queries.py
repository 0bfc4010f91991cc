"""Retrieval: which of a fold's scored samples are queries, and what each is compared with."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evbench.core.files import digest
from evbench.protocols.groups import sample_groups
from evbench.protocols.splits import Rows

QUERIES_PER_CLASS = 20


@dataclass(frozen=True, eq=False)
class Search:
    """Positions among the scored samples. A query is not compared with the gallery items of its own take."""

    queries: Rows
    gallery: Rows  # in the order that breaks ties
    takes: NDArray[np.intp]


def shuffled(ids: "pd.Series[str]") -> Rows:
    """An order that depends on the ids alone, and that tells nothing about labels in them."""
    return np.argsort([digest(name) for name in ids.tolist()])


def fixed_search(table: pd.DataFrame, rows: Rows, trained: Rows) -> Search:
    """The same for every model. Samples that are also among the `trained` rows are the last to be queries."""
    scored = table.iloc[rows]
    unseen = ~scored["key"].isin(table["key"].iloc[trained]).to_numpy()
    queries, gallery = _dealt(scored, unseen)
    if "session" in scored:
        takes = (
            scored.groupby([name for name in ("subject", "session") if name in scored]).ngroup().to_numpy()
        )
    else:
        takes = pd.factorize(sample_groups(scored))[0]
    is_item = np.isin(np.arange(len(rows)), gallery)
    others = pd.DataFrame({"label": scored["label"].to_numpy(), "take": takes, "item": is_item})
    in_class, in_take = (others.groupby(by)["item"].transform("sum") for by in ("label", ["label", "take"]))
    return Search(queries[(in_class > in_take).to_numpy()[queries]], gallery, takes.astype(np.intp))


def papers_search(table: pd.DataFrame, rows: Rows, correct: NDArray[np.bool_]) -> Search:
    """Queries that the model classifies correctly, while there are any. Each sees the whole gallery."""
    return Search(*_dealt(table.iloc[rows], correct), np.arange(len(rows)))


def _dealt(scored: pd.DataFrame, preferred: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    """Queries and gallery. At least half of each class stays in the gallery."""
    order = shuffled(scored["id"])
    candidates = order[np.argsort(~preferred[order], kind="stable")]
    labels = pd.Series(scored["label"].to_numpy()[candidates])
    classes = labels.groupby(labels)
    chosen = classes.cumcount() < (classes.transform("size") // 2).clip(upper=QUERIES_PER_CLASS)
    queries = candidates[chosen.to_numpy()]
    return queries, order[~np.isin(order, queries)]
