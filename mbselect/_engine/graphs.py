"""All the blankets of a table, and the graphs that they make."""

from collections.abc import Hashable
from typing import Any

from .._runtime.optional import require
from .blanket import Blanket


class Blankets(dict[Hashable, Blanket]):
    """A dictionary from each column to its `Blanket`, as `find_all_blankets` returns it.

    Examples
    --------
    >>> from mbselect import find_all_blankets
    >>> from mbselect.ci import DSeparationTest
    >>> blankets = find_all_blankets([[0, 0, 0]], ci_test=DSeparationTest([(0, 2), (1, 2)]))
    >>> sorted(blankets.skeleton().edges), sorted(blankets.moral_graph().edges)
    ([(0, 2), (1, 2)], [(0, 1), (0, 2), (1, 2)])
    """

    def moral_graph(self) -> Any:
        """Return the undirected networkx graph that joins each column to its whole blanket."""
        return require("networkx", "graph").Graph(
            {x: blanket.members for x, blanket in self.items()}
        )

    def skeleton(self) -> Any:
        """Return the undirected networkx graph that joins each column to its neighbours."""
        return require("networkx", "graph").Graph(
            {x: blanket.parents_children for x, blanket in self.items()}
        )
