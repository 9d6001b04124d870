"""Score-based learning of Bayesian networks: local scores, and a sampler over orders.

A graph's log posterior is the sum of its families' scores, less a penalty for each edge. A family
is a child with its parents. `dirichlet` scores categories, `regression` scores numbers, `mixed`
chooses between them, and `orders` searches under either.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._stats.ties import rounded, signatures_from
from .._typing import Array, Bools, Floats, Ints


@dataclass
class Blocks:
    """The ways in which some nodes can be parents. A node goes by its place in `nodes`.

    Attributes
    ----------
    nodes : ndarray of int
        The table's columns, in an order that follows from their content.
    original_of : dict
        For each column that was left out as a copy, the one that stands for it.
    owners : ndarray of int
        The node of each block, ascending. As a child, a node is its first block.
    products : ndarray of shape (n_terms, n_terms)
        The correlations of the blocks' terms. Empty where families are scored by counts.
    bounds : ndarray of shape (n_blocks + 1,)
        Where each block's terms start.
    costs : ndarray of shape (n_nodes, n_blocks)
        What each block's coefficients cost in each child's regression.
    is_near : ndarray of bool, of shape (n_nodes, n_nodes)
        Each node's nearest relatives, where families are scored by counts.
    """

    nodes: Ints
    original_of: dict[int, int]
    owners: Ints
    products: Floats = field(default_factory=lambda: np.empty((0, 0)))
    bounds: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    costs: Array = field(default_factory=lambda: np.empty((0, 0), np.float32))
    is_near: Bools = field(default_factory=lambda: np.empty((0, 0), bool))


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
    fewest_nodes : int
        The prior on edges is that of a table with at least so many columns.
    """

    name: str
    n_rows: float
    is_additive = False
    fewest_nodes = 1

    @abstractmethod
    def supports(self, nodes: Sequence[int] | Ints) -> Bools:
        """Tell which of some nodes can be scored."""

    @abstractmethod
    def relatedness(self, nodes: Ints, others: Ints) -> Floats:
        """Return the chi-square of each node with each other, less the price of its dof."""

    @abstractmethod
    def blocks(self, nodes: Ints) -> Blocks:
        """Prepare a search among some nodes."""

    def families(self, blocks: Blocks, children: Ints, is_in: Bools) -> tuple[Floats, Floats]:
        """Score families for which there is no Gram matrix, and the adding or dropping of a block.

        A family that dwarfs the rows scores -inf.
        """
        raise NotImplementedError

    def suited_to(self, nodes: Sequence[int]) -> "Score":
        """Return the score that is to weigh the graphs over these nodes."""
        return self

    def may_miss_product(self, child: int, parents: list[int], log_level: float) -> bool:
        """Tell whether a column may act on a node through its product with one of some parents."""
        return True

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        """Tell whether the score reads these nodes otherwise than the test, which then rules."""
        return False


def distinct_in_order(nodes: Ints, information: Floats) -> tuple[Ints, dict[int, int]]:
    """Return the places of the nodes that are no copies, and the original of each that is.

    `information` has what each two nodes share, and a copy shares all that a node has. Copies would
    split every edge between them. The order is that of Prim's algorithm for the maximum spanning
    tree, so a search that starts from it starts from Chow and Liu's (1968) tree, or better.
    """
    entropy = information.diagonal()
    are_copies = information >= np.maximum.outer(entropy, entropy) * (1 - 1e-10)
    by_content = np.argsort(-signatures_from(information), kind="stable")
    originals = by_content[are_copies[by_content].argmax(axis=0)]
    is_copy = originals != np.arange(len(nodes))
    places = by_content[~is_copy[by_content]]
    shared, links, order = rounded(information[np.ix_(places, places)]), np.zeros(len(places)), []
    for _ in places:
        order.append(at := int(links.argmax()))
        np.maximum(links, shared[at], out=links, where=links >= 0)
        links[at] = -1
    copies = zip(nodes[is_copy].tolist(), nodes[originals[is_copy]].tolist(), strict=True)
    return places[order], dict(copies)
