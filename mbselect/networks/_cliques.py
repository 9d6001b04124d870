"""From undirected graphs, as boolean matrices, to their edges and maximal cliques."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from .._typing import Bools

Edges: TypeAlias = list[tuple[Hashable, Hashable]]


def edges_of(graph: Bools, labels: Sequence[Hashable]) -> Edges:
    """List a graph's edges by label, in column order."""
    return [(labels[a], labels[b]) for a, b in np.argwhere(graph).tolist() if a < b]


def maximal_cliques(graph: Bools) -> Bools:
    """Return a row of members for each maximal clique, by Bron and Kerbosch's pivoting search."""
    bits = np.uint64(1) << np.arange(len(graph), dtype=np.uint64)
    neighbours: list[int] = (graph @ bits).tolist()

    def extend(clique: int, candidates: int, excluded: int) -> Iterator[int]:
        if not candidates:
            if not excluded:
                yield clique
            return
        pivot = (candidates | excluded).bit_length() - 1
        branches = candidates & ~neighbours[pivot]
        while branches:
            node = branches.bit_length() - 1
            bit, near = 1 << node, neighbours[node]
            yield from extend(clique | bit, candidates & near, excluded & near)
            branches, candidates, excluded = branches ^ bit, candidates ^ bit, excluded | bit

    cliques = np.fromiter(extend(0, (1 << len(graph)) - 1, 0), np.uint64)
    members: Bools = cliques[:, None] & bits > 0
    return members
