import numpy as np
import pandas as pd

from evbench.protocols.queries import fixed_search, papers_search

NONE = np.arange(0)


def samples(**sizes):
    labels = [label for label, size in sizes.items() for _ in range(size)]
    ids = [f"{label}/{number}" for number, label in enumerate(labels)]
    return pd.DataFrame({"id": ids, "label": labels, "key": ids, "content": ids})


def test_twenty_queries_a_class_or_half_of_it_whatever_the_row_order():
    table = samples(a=100, b=40, c=7, d=1)
    rows = np.arange(len(table))
    search, backwards = fixed_search(table, rows, NONE), fixed_search(table, rows[::-1], NONE)
    assert table["label"][search.queries].value_counts().to_dict() == {"a": 20, "b": 20, "c": 3}
    assert sorted([*search.queries, *search.gallery]) == rows.tolist()
    assert np.array_equal(rows[::-1][backwards.queries], search.queries)
    assert np.array_equal(rows[::-1][backwards.gallery], search.gallery)


def test_the_order_of_ties_does_not_follow_the_classes():
    table = samples(a=500, b=500)
    first = fixed_search(table, np.arange(1000), NONE).gallery[:200]
    assert 0.4 < (table["label"][first] == "a").mean() < 0.6


def test_copies_of_training_samples_are_no_queries():
    table = samples(a=60)
    table.loc[40:, "key"] = table["key"][:20].tolist()
    assert sorted(fixed_search(table, np.arange(40), np.arange(40, 60)).queries) == list(range(20, 40))


def test_a_query_with_nothing_relevant_outside_its_take_is_dropped():
    table = samples(a=6, b=6).assign(subject=list("pppppp" + "ppqqrr"), session="monday")
    search = fixed_search(table, np.arange(12), NONE)
    assert table["label"][search.queries].tolist() == ["b"] * 3
    assert pd.factorize(search.takes)[0].tolist() == [0] * 8 + [1, 1, 2, 2]


def test_the_papers_queries_are_correct_ones_while_there_are_any():
    table, rows = samples(a=60, b=60), np.arange(120)
    correct = rows % 2 * (rows < 70) > 0
    queries = papers_search(table, rows, correct).queries
    assert (len(queries), correct[queries[queries < 60]].sum(), correct[queries[queries >= 60]].sum()) == (
        40,
        20,
        5,
    )
