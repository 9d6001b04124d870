"""Scores of how well a set of parents explains a node, which weigh whole graphs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from .._data.tables.queries import Queries
from .._typing import Floats, Ints


class Score(ABC):
    """Log marginal likelihoods of families, up to a constant for each child.

    Attributes
    ----------
    name : str
        What a plan calls it.
    n_rows : float
        The amount of evidence behind it.
    is_additive : bool
        Whether each parent costs only its own terms, so that large sets keep their power.
    fewest_rivals : int
        The prior on edges is that of a table with at least so many columns.
    """

    name: str
    n_rows: float
    is_additive = False
    fewest_rivals = 1

    @abstractmethod
    def supports(self, nodes: Sequence[int]) -> bool:
        """Tell whether families among these nodes can be scored."""

    @abstractmethod
    def without_parents(self, nodes: Ints) -> Floats:
        """Score each node by itself."""

    @abstractmethod
    def with_parents(self, families: Queries) -> Floats:
        """Score each y with x and the set as its parents; -inf if that dwarfs the rows."""

    @abstractmethod
    def information(self, nodes: Ints) -> Floats:
        """Return what each two nodes share, as a G statistic; a copy shares all that a node has."""

    def forms(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the ways in which nodes can be parents, and each one's place among the nodes.

        `with_parents` takes these in place of nodes. A family has at most one for each node.
        """
        return nodes, np.arange(len(nodes))

    def widths(self, forms: Ints) -> Ints:
        """Return how many degrees of freedom each form has."""
        return np.ones_like(forms)

    def suited_to(self, nodes: Sequence[int]) -> "Score":
        """Return the score that is to weigh the graphs over these nodes."""
        return self

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        """Tell whether the score reads these nodes otherwise than the test, which then rules."""
        return False
