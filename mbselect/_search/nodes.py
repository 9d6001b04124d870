"""Nodes, which a search keeps or drops as one: single columns, or feature groups.

A group (x1, ..., xk) is independent of y given S exactly when each xi is, given S and x1 to xi-1.
Under that null the k p-values are independent, so Fisher's method joins them: minus twice the sum
of their logarithms is a chi-square with 2k degrees of freedom.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries
from .._stats.significance import log_chi2_tail
from .._typing import Floats, Ints
from ..ci._base import DOF, HAS_POWER, LOG_P, N_ROWS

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

    def nodes(self) -> list[Node]:
        """Return the nodes that span several columns."""
        return list(self._columns)

    def nodes_of(self, columns: Iterable[int]) -> list[Node]:
        """Return the nodes that hold some columns, each once."""
        owners = {column: node for node, span in self._columns.items() for column in span}
        return union(owners.get(column, column) for column in columns)

    @property
    def by_node(self) -> Mapping[Node, Sequence[int]]:
        """The columns of each such node."""
        return self._columns

    def absorbed(self) -> list[int]:
        """Return the columns that are no node of their own."""
        return [column for span in self._columns.values() for column in span[1:]]

    def split(self, queries: Queries) -> tuple[Queries, Callable[[Floats], Floats]]:
        """Restate queries in single columns; also return how to combine the results of those."""
        parts, lengths = [], []
        for run, y, given in queries.runs(np.arange(len(queries))):
            nodes, known = queries.x[run].tolist(), self.columns(given.tolist())
            chains = [self._columns.get(x, (x,)) for x in nodes]
            ys = self.columns([y])
            links = [
                (xs[i], ys[j], (*xs[:i], *ys[:j]))
                for xs in chains
                for i in range(len(xs))
                for j in range(len(ys))
            ]
            first, second, earlier = zip(*links, strict=True)
            sets = np.hstack([np.tile(np.array(known, np.int64), (len(links), 1)), pad(earlier)])
            parts.append(Queries.of(first, second, sets))
            lengths += [len(xs) * len(ys) for xs in chains]
        return Queries.join(parts), lambda results: _combine(results, np.array(lengths))


def _combine(results: Floats, lengths: Ints) -> Floats:
    """Join the links of each chain, which are independent under the null, by Fisher's method."""
    starts = lengths.cumsum() - lengths
    combined = np.add.reduceat(results, starts)  # statistics, degrees of freedom and bits add up
    # A column that the earlier ones determine, as the last dummy is, was not tested.
    n_tested = np.add.reduceat(results[:, DOF] != 0, starts, dtype=np.float64)
    joined = (n_tested > 1) & np.isfinite(combined[:, LOG_P])
    combined[joined, LOG_P] = log_chi2_tail(-2 * combined[joined, LOG_P], 2 * n_tested[joined])
    combined[:, [HAS_POWER, N_ROWS]] = np.minimum.reduceat(results[:, [HAS_POWER, N_ROWS]], starts)
    return combined


def pad(sets: Sequence[Sequence[Node]]) -> Ints:
    """Stack sets of different sizes."""
    width = max(map(len, sets))
    return np.array([(*nodes, *(NO_COLUMN,) * (width - len(nodes))) for nodes in sets], np.int64)


def each_left_out(members: Sequence[Node], nodes: Iterable[Node] | None = None) -> Ints:
    """Stack, for each member or each of some nodes, the members besides it."""
    return pad([without(members, x) for x in (members if nodes is None else nodes)])


def without(nodes: Iterable[Node], *dropped: Node) -> list[Node]:
    """Return `nodes` less some, in order."""
    return [node for node in nodes if node not in dropped]


def union(*groups: Iterable[Node]) -> list[Node]:
    """Return each node once, in order of first appearance."""
    return list(dict.fromkeys(node for group in groups for node in group))
