"""Nodes: what a search keeps or drops as one. Most are a single column."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from .._stats.tails import log_chi2_tail
from .._table.queries import NO_COLUMN, Queries
from .._typing import Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, N_ROWS

Node: TypeAlias = int
Nodes: TypeAlias = tuple[Node, ...]


class Spans:
    """The nodes that span several columns. Each goes by the position of its first column.

    Any test can answer for them, by the chain rule: a node is independent of another exactly when
    each of its columns is, given the columns before it.
    """

    def __init__(self, spans: Iterable[Sequence[int]] = ()) -> None:
        self._columns = {span[0]: tuple(span) for span in spans if len(span) > 1}

    def __bool__(self) -> bool:
        return bool(self._columns)

    def columns(self, nodes: Iterable[Node]) -> list[int]:
        """Return the columns that some nodes span."""
        return [column for node in nodes for column in self._columns.get(node, (node,))]

    def absorbed(self) -> list[int]:
        """Return the columns that are no node of their own."""
        return [column for span in self._columns.values() for column in span[1:]]

    def split(self, queries: Queries) -> tuple[Queries, Callable[[Floats], Floats]]:
        """Restate queries in single columns; also return how to combine the results of those."""
        parts: list[tuple[int, int, list[int]]] = []
        starts = []
        for x, y, given in queries:
            xs, ys = self.columns([x]), self.columns([y])
            starts.append(len(parts))
            parts += [
                (xs[i], ys[j], [*self.columns(given), *xs[:i], *ys[:j]])
                for i, j in np.ndindex(len(xs), len(ys))
            ]
        first, second, sets = zip(*parts, strict=True)
        batch = Queries.of(first, second, pad(sets))
        return batch, lambda results: _combine(results, np.array(starts))


def _combine(results: Floats, starts: Ints) -> Floats:
    """Join the links of each chain, which are independent under the null, by Fisher's method."""
    combined = np.add.reduceat(results, starts)  # statistics, degrees of freedom and bits add up
    lengths = np.diff(starts, append=len(results))
    joined = (lengths > 1) & np.isfinite(combined[:, LOG_P])
    combined[joined, LOG_P] = log_chi2_tail(-2 * combined[joined, LOG_P], 2.0 * lengths[joined])
    combined[:, [HAS_POWER, N_ROWS]] = np.minimum.reduceat(results[:, [HAS_POWER, N_ROWS]], starts)
    return combined


def pad(sets: Sequence[Sequence[Node]]) -> Ints:
    """Stack sets of different sizes."""
    width = max(map(len, sets))
    return np.array([(*nodes, *(NO_COLUMN,) * (width - len(nodes))) for nodes in sets], np.int64)


def without(nodes: Iterable[Node], *dropped: Node) -> list[Node]:
    """Return `nodes` less some, in order."""
    return [node for node in nodes if node not in dropped]


def union(*groups: Iterable[Node]) -> list[Node]:
    """Return each node once, in order of first appearance."""
    return list(dict.fromkeys(node for group in groups for node in group))
