"""Average blankets over the graphs that fit a group of nodes best."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from .. import _kernels
from .._scores import Score
from .._stats.ties import signatures_from
from .._typing import Ints
from .nodes import Node, Nodes
from .parent_sets import Extension, Families, subsets_less_one
from .steps import Found

_CHAINS = 8
_SAMPLES = 10  # from each chain
_SWEEPS = 20  # of cooling, before each sample
_REFINEMENTS = 2


class Votes:
    """How often sampled graphs join each two columns: by an edge, or as parents of one child."""

    def __init__(self) -> None:
        self.adjacent: dict[Node, Counter[Node]] = defaultdict(Counter)
        self.joined: dict[Node, Counter[Node]] = defaultdict(Counter)

    def add(
        self,
        edges: Iterable[tuple[Node, Node]],
        moral_edges: Iterable[tuple[Node, Node]],
        votes: int,
    ) -> None:
        """Count one graph."""
        for counters, pairs in ((self.adjacent, edges), (self.joined, moral_edges)):
            for a, b in pairs:
                counters[a][b] += votes
                counters[b][a] += votes

    def share(self, a: Node, b: Node) -> float:
        """Return the share of graphs in which two columns are in each other's blankets."""
        return self.joined[a][b] / (_CHAINS * _SAMPLES)

    def blanket(self, target: Node, least_share: float = 0.5) -> Found:
        """Return the columns that more than a given share of graphs put in the blanket."""
        members = [
            x for x, _ in self.joined[target].most_common() if self.share(target, x) > least_share
        ]
        direct = [x for x in members if 2 * self.adjacent[target][x] >= self.joined[target][x]]
        return Found(direct, [x for x in members if x not in direct])


def average_graphs(score: Score, columns: Iterable[Node], penalty: float) -> Votes:
    """Sample graphs over `columns`, each parent costing `penalty` in log probability."""
    votes = Votes()
    nodes, copies = _distinct_in_order(score, np.array(sorted(columns), np.int64))
    votes.add(copies, copies, _CHAINS * _SAMPLES)
    if len(nodes) < 2:
        return votes
    families = Families(score, nodes, penalty)
    families.search()

    random = np.random.RandomState(0)  # the legacy generator's stream is frozen for good
    places = [random.permutation(len(nodes)).astype(np.int64) for _ in range(_CHAINS)]
    for _ in range(_REFINEMENTS):
        # A node's best sets overall are mostly its children; the graphs show which it can have.
        graphs = _sample(families, places[: _CHAINS // 2], _SWEEPS, 2, score.n_rows, random)
        _explore_around(families, graphs)
    for graph in _sample(families, places, 2 * _SWEEPS, _SAMPLES, score.n_rows, random):
        edges = sorted((parent, child) for child, parents in enumerate(graph) for parent in parents)
        married = {
            pair
            for child, parents in enumerate(graph)
            for pair in combinations(sorted((*parents, child)), 2)
        }
        votes.add(
            nodes[edges].tolist() if edges else [],
            nodes[sorted(married)].tolist() if edges else [],
            1,
        )
    return votes


def _sample(
    families: Families,
    places: list[Ints],
    n_sweeps: int,
    n_samples: int,
    n_rows: float,
    random: np.random.RandomState,
) -> list[list[Nodes]]:
    """Cool each chain from a heat that melts any order, then draw each node's parents."""
    packed, listed = families.pack()
    temperatures = np.append(np.geomspace(max(n_rows / 100, 2), 1, n_sweeps), np.ones(n_samples))
    graphs = []
    for place in places:
        drawn = np.empty((n_samples, len(place)), np.int64)
        uniforms = random.random_sample((len(temperatures), len(place), 2))
        _kernels.sample_graphs(*packed, temperatures, uniforms, place, drawn)
        graphs += [[listed[family] for family in graph] for graph in drawn.tolist()]
    return graphs


def _explore_around(families: Families, graphs: list[list[Nodes]]) -> None:
    """Score the sets that differ by a parent from each node's most often drawn."""
    extensions, smaller = [], []
    for node, drawn in enumerate(zip(*graphs, strict=True)):
        for rank, (parents, _) in enumerate(Counter(drawn).most_common(4)):
            extensions.append(Extension(node, parents, with_any=rank < 2))
            smaller += [(node, subset) for subset in subsets_less_one(parents)]
    families.include(smaller)
    families.extend(extensions + [Extension(node, subset, False) for node, subset in smaller])


def _distinct_in_order(score: Score, columns: Ints) -> tuple[Ints, list[tuple[Node, Node]]]:
    """Order columns by content, and pair each exact copy or recoding with the first of its kind.

    Copies would split every vote between them.
    """
    information = score.information(columns)
    entropy = information.diagonal()
    originals = (information >= np.maximum.outer(entropy, entropy) * (1 - 1e-10)).argmax(axis=0)
    is_original = originals == np.arange(len(columns))
    order = np.argsort(signatures_from(information), kind="stable")
    copies = zip(
        columns[originals[~is_original]].tolist(), columns[~is_original].tolist(), strict=True
    )
    return columns[order[is_original[order]]], list(copies)


def parent_penalty(alpha: float, n_columns: int) -> float:
    """Return minus the log prior odds of an edge: at alpha 0.01, two parents a column."""
    return max(math.log(n_columns / (200 * alpha)), 1.0)
