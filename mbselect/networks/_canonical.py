"""Searches for canonical graphs: one graph for each distinct row, true of that row's context.

All rows take each step together, so that those which agree on a context share its test. The
graphs are a boolean array of shape (rows, columns, columns).
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from .._stats.contingency import Wanted, summarise
from .._stats.ties import rounded
from .._typing import Bools, Ints
from ._cliques import maximal_cliques
from ._conjunctions import (
    FREE,
    MOST_FEATURES,
    Conjunctions,
    check_feature_count,
    distinct,
    keys_of,
    singles,
)
from ._context_tests import ContextTests
from ._rows import Rows


def csgs(tests: ContextTests, order: Sequence[int]) -> Bools:
    """CSGS: grow, then shrink, each node's blanket in turn, on each row's one set of edges."""
    graphs = np.zeros((len(tests.rows.codes), len(order), len(order)), bool)

    def test_edge(a: int, b: int, rows: Ints) -> None:
        rest_of_blanket = graphs[rows, a] & (np.arange(len(order)) != b)
        graphs[rows, a, b] = graphs[rows, b, a] = tests.dependent(a, b, rows, rest_of_blanket)

    for a in order:
        others = [b for b in order if b != a]
        for b in others:  # grow
            test_edge(a, b, np.flatnonzero(~graphs[:, a, b]))
        for b in others:  # shrink
            test_edge(a, b, np.flatnonzero(graphs[:, a, b]))
    return graphs


def cspc(tests: ContextTests) -> Bools:
    """CSPC: from complete graphs, remove each edge that some neighbours' values explain away."""
    n_rows, n_nodes = tests.rows.codes.shape
    graphs = np.tile(~np.eye(n_nodes, dtype=bool), (n_rows, 1, 1))
    for size in range(n_nodes - 1):
        before = graphs.copy()  # so that the order of the pairs cannot matter
        for a, b in combinations(range(n_nodes), 2):
            rows = np.flatnonzero(graphs[:, a, b])
            near_a, near_b = before[rows, a], before[rows, b]
            for subset in combinations(sorted(set(range(n_nodes)) - {a, b}), size):
                given = np.array([node in subset for node in range(n_nodes)])
                near = near_a[:, given].all(axis=1) | near_b[:, given].all(axis=1)
                if len(asked := rows[near & graphs[rows, a, b]]):
                    graphs[asked, a, b] = graphs[asked, b, a] = tests.dependent(a, b, asked, given)
    return graphs


def switches_first(tests: ContextTests) -> list[int]:
    """Order the columns by how much the dependence among the others varies with their value."""
    levels = tests.rows.levels
    if len(levels) < 3:
        return list(range(len(levels)))
    conditions, spreads = singles(levels), []
    for node, n_levels in enumerate(levels):
        x, y = np.array([*combinations(np.delete(np.arange(len(levels)), node), 2)]).T
        contexts = conditions[conditions[:, node] != FREE].repeat(len(x), axis=0)
        queries = tests.table.queries(np.tile(x, n_levels), np.tile(y, n_levels), contexts)
        summary = summarise(tests.table, queries, Wanted.G)
        sizes = summary.n_rows.reshape(n_levels, -1)
        # Like a correlation, this root has about the same noise whatever its size.
        strengths = np.sqrt(summary.statistic.reshape(n_levels, -1) / sizes)
        spreads.append((sizes * (strengths - np.average(strengths, 0, sizes)) ** 2).sum())
    order: list[int] = np.argsort(-rounded(np.array(spreads)), kind="stable").tolist()
    return order


def number_graphs(graphs: Bools) -> tuple[Ints, Ints]:
    """Return the first row that has each distinct graph, and each row's graph by that number."""
    packed = np.packbits(graphs.reshape(len(graphs), -1), axis=1)
    return np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, True)[1:]


def clique_features(graphs: Bools, rows: Rows) -> Conjunctions:
    """Return each graph's maximal cliques at its row's values, and all single conditions."""
    first, numbers = number_graphs(graphs)
    groups = np.split(np.argsort(numbers), np.cumsum(np.bincount(numbers))[:-1])
    found, n_unmerged = [singles(rows.levels)], 0
    for row, group in zip(first, groups, strict=True):
        features = np.where(maximal_cliques(graphs[row]), rows.codes[group, None], np.int8(FREE))
        found.append(features.reshape(-1, len(rows.levels)))
        n_unmerged += len(found[-1])
        if n_unmerged > MOST_FEATURES or row == first[-1]:
            found, n_unmerged = [distinct(np.vstack(found), rows.levels)], 0
            check_feature_count(len(found[0]), "Lower alpha, or keep fewer columns.")
    return found[0]


def merge_contexts(graphs: Bools, rows: Rows, order: Sequence[int]) -> tuple[Conjunctions, Ints]:
    """Cut each row down to the fewest leading columns of `order` that settle its graph.

    Returns the distinct contexts that are left, and one row of each.
    """
    numbers, contexts = number_graphs(graphs)[1], np.full_like(rows.codes, FREE)
    for node in order:
        _, first, groups = np.unique(keys_of(contexts, rows.levels), True, True)
        is_mixed = np.bincount(groups, numbers != numbers[first][groups])[groups] > 0
        contexts[is_mixed, node] = rows.codes[is_mixed, node]
    first = np.unique(keys_of(contexts[:, order], rows.levels[order]), True)[1]
    return contexts[first], first
