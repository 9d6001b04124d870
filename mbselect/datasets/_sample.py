"""Rows together with the graph that they were drawn from."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from .._data.reading.labels import find_label
from .._engine.blanket import Blanket
from .._typing import Array


@dataclass(frozen=True, eq=False)
class NetworkSample:
    """Rows drawn from a Bayesian network whose graph is known.

    Attributes
    ----------
    data : ndarray of shape (n_samples, n_columns)
        One column for each node.
    edges : tuple of (parent, child)
        The graph, by column position, as `mbselect.ci.DSeparationTest` takes it.

    Examples
    --------
    >>> from mbselect.datasets import make_discrete_network
    >>> sample = make_discrete_network(100, edges=[(0, 1), (2, 1), (1, 3)], random_state=0)
    >>> sample.blanket(0)
    Blanket(members=(1, 2), parents_children=(1,), spouses=(2,), n_tests=0)
    """

    data: Array
    edges: tuple[tuple[int, int], ...]

    def blanket(self, column: int) -> Blanket:
        """Read a column's true Markov blanket off the graph.

        Parameters
        ----------
        column : int
            Its position. A negative one counts from the end.

        Returns
        -------
        Blanket
        """
        columns: list[Hashable] = list(range(self.data.shape[1]))
        if -len(columns) <= column < 0:
            column += len(columns)
        return true_blanket(self.edges, columns, find_label(columns, column))


def true_blanket(
    edges: Collection[tuple[Hashable, Hashable]], columns: Sequence[Hashable], target: Hashable
) -> Blanket:
    """Return the target's parents, its children and their other parents."""
    children = {child for parent, child in edges if parent == target}
    direct = children | {parent for parent, child in edges if child == target}
    spouses = {parent for parent, child in edges if child in children} - direct - {target}
    members, neighbours, others = (
        tuple(column for column in columns if column in group)
        for group in (direct | spouses, direct, spouses)
    )
    return Blanket(members, neighbours, others, 0)
