"""Average blankets over the graphs that fit a group of nodes best."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._scores import Score
from .._stats.ties import signatures_from
from .._typing import Ints
from .nodes import Node
from .parent_sets import Families, Packed
from .steps import Found


class Effort(NamedTuple):
    """How long the sampler runs."""

    chains: int
    sweeps: int  # of cooling before a refinement; twice as many come before the samples
    samples: int  # from each chain
    refinements: int


# With half of this, the seed changes the blanket of one real table in five.
_EFFORT = Effort(chains=8, sweeps=20, samples=10, refinements=2)


# Where nodes average more parents than this, hidden causes or exact ties have left no sparse graph
# to find. The neighbourhoods of the published networks stay within it.
MOST_MEAN_PARENTS = 4.0
LEAST_PENALTY = 1.0  # for each parent, so that an edge is never as likely as not beforehand


class Votes:
    """How often sampled graphs join each two nodes: by an edge, or as parents of one child."""

    def __init__(self) -> None:
        self.adjacent: dict[Node, dict[Node, float]] = defaultdict(dict)
        self.joined: dict[Node, dict[Node, float]] = defaultdict(dict)
        self.overruled: set[tuple[Node, Node]] = set()  # pairs decided against their majority
        self.original_of: dict[Node, Node] = {}  # for each copy that took no part in the graphs
        self._n_parents: dict[Node, float] = {}

    def share(self, a: Node, b: Node) -> float:
        """Return the share of graphs in which two nodes are in each other's blankets."""
        return self.joined[a].get(b, 0.0)

    def neighbours(self, node: Node) -> list[Node]:
        """Return the nodes that most graphs join to this one by an edge."""
        return [x for x, share in self.adjacent[node].items() if share > 0.5]

    def mean_parents(self, nodes: list[Node]) -> float:
        """Return how many parents these nodes have on average."""
        return sum(self._n_parents.get(node, 0.0) for node in nodes) / len(nodes)

    def blanket(self, target: Node, least_share: float = 0.5) -> Found:
        """Return the nodes in the blanket in over a given share of graphs, unless overruled."""
        joined, adjacent = self.joined[target], self.adjacent[target]
        members = [x for x in joined if (joined[x] > least_share) ^ ((target, x) in self.overruled)]
        members.sort(key=lambda x: -joined[x])
        direct = [x for x in members if 2 * adjacent.get(x, 0.0) >= joined[x]]
        return Found(direct, [x for x in members if x not in direct])

    def count(self, nodes: Ints, graphs: Ints) -> None:
        """Count graphs, each of which has a padded row of parents for every node."""
        n_parents = (graphs >= 0).sum(axis=2).mean(axis=0)
        self._n_parents.update(zip(nodes.tolist(), n_parents.tolist(), strict=True))
        for shares, with_spouses in ((self.adjacent, False), (self.joined, True)):
            codes, counts = np.unique(pairs_in(graphs, with_spouses)[1], return_counts=True)
            ends = (nodes[end].tolist() for end in np.divmod(codes, len(nodes)))
            for x, z, share in zip(*ends, (counts / len(graphs)).tolist(), strict=True):
                shares[x][z] = shares[z][x] = share


def pairs_in(graphs: Ints, with_spouses: bool) -> tuple[Ints, Ints]:
    """Return the graph and the code of each joined pair: lower node times nodes, plus higher."""
    n_graphs, n_nodes, width = graphs.shape
    own = np.broadcast_to(np.arange(n_nodes)[:, None], (n_graphs, n_nodes, 1))
    families = np.concatenate([own, graphs], axis=2)
    first, second = np.triu_indices(1 + width, 1)
    a, b = (families[:, :, end[(first == 0) | with_spouses]] for end in (first, second))
    codes = np.minimum(a, b) * n_nodes + np.maximum(a, b)
    codes += np.arange(n_graphs)[:, None, None] * n_nodes**2
    return np.divmod(np.unique(codes[b >= 0]), n_nodes**2)


def merge_copies(score: Score, columns: Iterable[Node]) -> tuple[Votes, Ints]:
    """Return votes that join each copy to its original, and the nodes that are left for graphs."""
    votes, region = Votes(), np.array(sorted(columns), np.int64)
    if len(region) < 2:
        return votes, region
    nodes, copies = _distinct_in_order(score, region)
    for original, copy in copies:
        votes.original_of[copy] = original
        votes.count(np.array([original, copy]), np.array([[[-1], [0]]]))
    return votes, nodes


def average_graphs(score: Score, columns: Iterable[Node], penalty: float, seed: int = 0) -> Votes:
    """Sample graphs over `columns`, each parent costing `penalty` in log probability."""
    votes, nodes = merge_copies(score, columns)
    if len(nodes) < 2:
        return votes
    families = Families(score, nodes, penalty)
    families.search()

    random = np.random.RandomState(seed)  # the legacy generator's stream is frozen for good
    n_chains = _EFFORT.chains // (1 + score.is_additive)  # there, graphs only add to a regression
    places = np.array([random.permutation(len(nodes)) for _ in range(n_chains)], np.int64)
    for _ in range(_EFFORT.refinements):
        # A node's best sets overall are mostly its children; the graphs show which it can have.
        packed, numbers = families.pack()
        drawn = sample(packed, places[: len(places) // 2], _EFFORT.sweeps, 2, score.n_rows, random)
        if (packed.parents[drawn] >= 0).sum(axis=2).mean() > MOST_MEAN_PARENTS:
            return Votes()
        families.explore_around(numbers[drawn])
    packed, _ = families.pack()
    drawn = sample(packed, places, 2 * _EFFORT.sweeps, _EFFORT.samples, score.n_rows, random)
    votes.count(nodes, packed.parents[drawn])
    return votes


def sample(
    packed: Packed,
    places: Ints,
    n_sweeps: int,
    n_samples: int,
    n_rows: float,
    random: np.random.RandomState,
) -> Ints:
    """Cool each chain from a heat that melts any order, then draw a family for each node."""
    temperatures = np.append(np.geomspace(max(n_rows / 100, 2), 1, n_sweeps), np.ones(n_samples))
    drawn = np.empty((len(places), n_samples, len(places[0])), np.int64)
    uniforms = random.random_sample((len(places), len(temperatures), places.shape[1], 2))
    _kernels.sample_graphs(*packed, temperatures, uniforms, places, drawn)
    return drawn.reshape(-1, len(places[0]))


def _distinct_in_order(score: Score, columns: Ints) -> tuple[Ints, list[tuple[Node, Node]]]:
    """Order columns by content, and pair each exact copy or recoding with the first of its kind.

    Copies would split every vote between them.
    """
    information = score.information(columns)
    entropy = information.diagonal()
    are_copies = information >= np.maximum.outer(entropy, entropy) * (1 - 1e-10)
    order = np.argsort(signatures_from(information), kind="stable")
    originals = order[are_copies[order].argmax(axis=0)]
    is_original = originals == np.arange(len(columns))
    copies = zip(
        columns[originals[~is_original]].tolist(), columns[~is_original].tolist(), strict=True
    )
    return columns[order[is_original[order]]], list(copies)
