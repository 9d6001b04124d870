"""The result of a search: one blanket, or all those of a table with the graphs that they make."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._runtime.optional import require


@dataclass(frozen=True)
class Blanket:
    """A target's Markov blanket. Columns go by label, or by position in an array, in table order.

    Attributes
    ----------
    members : tuple
        Every column in the blanket.
    parents_children : tuple
        The members that are adjacent to the target: by the graphs or the tests that ran, no others
        separate them from it. Those that act on it together count too.
    spouses : tuple
        The other members, which matter only once another member is known.
    n_tests : int
        How many distinct tests of independence the search used. The default's regression counts
        one for each column in each of its screens.

    Examples
    --------
    >>> from mbselect import find_blanket
    >>> from mbselect.ci import DSeparationTest
    >>> oracle = DSeparationTest([(0, 1), (2, 1), (1, 3)])
    >>> find_blanket([[0, 0, 0, 0]], 0, ci_test=oracle)
    Blanket(members=(1, 2), parents_children=(1,), spouses=(2,), n_tests=...)
    """

    members: tuple[Hashable, ...]
    parents_children: tuple[Hashable, ...]
    spouses: tuple[Hashable, ...]
    n_tests: int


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
