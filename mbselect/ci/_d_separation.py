"""An oracle that reads independence from a known graph."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from graphlib import CycleError, TopologicalSorter

from .._data.tables.table import StoredTable
from ._base import Abilities, CIResult, CITest


class DSeparationTest(CITest):
    """Answer from a directed acyclic graph, ignoring the values in the table.

    A column that no edge mentions stands alone; a node that is no column is hidden. A selector's
    target is matched by its name, or else to the one node that is not a column.

    Parameters
    ----------
    edges : collection of (parent, child)
        The graph, over column labels.

    Examples
    --------
    >>> from mbselect.ci import DSeparationTest
    >>> oracle = DSeparationTest([(0, 2), (1, 2)]).fit([[0, 0, 0]])
    >>> oracle.test(0, 1).p_value, oracle.test(0, 1, given=[2]).p_value
    (1.0, 0.0)
    """

    _abilities = Abilities(reads_data=False)

    def __init__(self, edges: Collection[tuple[Hashable, Hashable]]) -> None:
        self.edges = edges

    def prepare(self, table: StoredTable) -> None:
        if isinstance(self.edges, Iterator):
            raise TypeError("edges is an iterator, which one fit would use up. Pass a list.")
        self._parents: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._children: dict[Hashable, set[Hashable]] = defaultdict(set)
        for parent, child in self.edges:
            self._parents[child].add(parent)
            self._children[parent].add(child)
        try:
            nodes = set(TopologicalSorter(self._parents).static_order())
        except CycleError as error:
            raise ValueError(
                f"The edges form a cycle, {error.args[1]}. Remove one of its edges."
            ) from None
        self._nodes = list(table.labels)
        unmatched = nodes.difference(self._nodes)
        if nodes and unmatched == nodes:
            raise ValueError(
                f"No edge mentions a column. Write edges with labels such as {self._nodes[0]!r}."
            )
        target = table.schema.separate_target
        if target is not None and self._nodes[target] not in nodes and unmatched:
            if len(unmatched) > 1:
                raise ValueError(
                    "Several nodes could be the target. Pass y as a series named after one."
                )
            self._nodes[target] = unmatched.pop()

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        known = {self._nodes[column] for column in given}
        connected = self._reaches(self._nodes[x], self._nodes[y], known)
        return CIResult(-math.inf if connected else 0.0, float(connected))

    def _reaches(self, start: Hashable, end: Hashable, known: set[Hashable]) -> bool:
        """Follow active trails, remembering whether each node was entered from a child."""
        pending, seen = [(start, True)], set()
        while pending:
            step = node, from_child = pending.pop()
            if node == end:
                return True
            if step not in seen:
                seen.add(step)
                if node not in known:
                    pending += [(child, False) for child in self._children[node]]
                if from_child != (node in known):
                    pending += [(parent, True) for parent in self._parents[node]]
        return False
