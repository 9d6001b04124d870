"""Bayesian model averaging over networks, for one target's blanket or for a whole table's.

A chain over orders of the nodes first climbs, and is then sampled in a few runs, with a reheating
before each. An edge counts with its probability given the rest of each sampled graph, which is
Rao-Blackwellisation.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from .._graphs import Score
from .._graphs.orders import Chain
from .._runtime.progress import announce
from .._stats.empirical_bayes import break_even
from .._typing import Floats
from .nodes import Node, union, without
from .steps import Found
from .tester import CITester

_RUNS, _SAMPLES = 4, 5  # with half as many, the seed would often change a blanket
_REHEATING = (10.0, 5.0, 2.0, 1.0)  # the temperatures of the sweeps before a run
_WORK_OF_A_RUN = 1e7  # for each sweep, in multiplications; dearer graphs get fewer runs
_LEAST_PENALTY = 1.0  # so that an edge is never as likely as not beforehand
# Each node of a blanket brings its nearest relatives into a region: enough to show that it is a
# child, and then enough to hold all its parents.
_FEW_RELATIVES, _RELATIVES = 3, 16
# A weak child shows only beside its own parents, so further relatives fill the region. A sweep's
# time goes with the square of this over (1 + parents) squared, and is then some milliseconds.
_ROOM = 2000
_RELATED = 6.63  # the chi-square of p = 0.01
# Where the network misses something, the gain from children varies with the root of its misfit. It
# must pass so many times that, and the log odds of 20 to 1 that a single member needs.
_MARGIN, _LEAST_EVIDENCE = 5.0, 3.0
_LIKELY = 0.2  # a probability well under half, since a region may still lack a relative


@dataclass
class Graphs:
    """The posterior probabilities of edges among some nodes.

    Attributes
    ----------
    nodes : list of int
    adjacent, joined : ndarray of shape (n_nodes, n_nodes)
        That two nodes have an edge; and that they have an edge or a child in common.
    original_of : dict
        For each copy of a node. It took no part, and is joined to that node alone.
    """

    nodes: list[Node] = field(default_factory=list)
    adjacent: Floats = field(default_factory=lambda: np.empty((0, 0)))
    joined: Floats = field(default_factory=lambda: np.empty((0, 0)))
    original_of: dict[Node, Node] = field(default_factory=dict)

    @classmethod
    def of(cls, chain: Chain, samples: Iterable[Floats]) -> "Graphs":
        """Average some samples of `Chain.edges`. Ways of being joined add up, to at most 1."""
        sums, count = np.zeros((2, len(chain.order), len(chain.order))), 0
        for edges in samples:
            adjacent, count = edges + edges.T, count + 1
            sums += adjacent, np.minimum(adjacent + edges.T @ edges, 1)
        np.fill_diagonal(sums[1], 0)
        adjacent, joined = (sums / count).round(4)
        return cls(chain.blocks.nodes.tolist(), adjacent, joined, chain.blocks.original_of)

    def probabilities(self, target: Node, of_edges: bool = False) -> dict[Node, float]:
        """Return each node's probability of being in the target's blanket, the likeliest first."""
        if target in self.original_of:
            return {self.original_of[target]: 1.0}
        found = {x: 1.0 for x, original in self.original_of.items() if original == target}
        if target in self.nodes:
            row = (self.adjacent if of_edges else self.joined)[self.nodes.index(target)]
            order = np.argsort(-row, kind="stable")[: np.count_nonzero(row)].tolist()
            found |= {self.nodes[at]: float(row[at]) for at in order}
        return found

    def blanket(self, target: Node, least: float = 0.5) -> Found:
        """Return the nodes whose probability of being in the blanket is over `least`."""
        joined, adjacent = self.probabilities(target), self.probabilities(target, of_edges=True)
        members = [x for x in joined if joined[x] > least]
        direct = [x for x in members if 2 * adjacent.get(x, 0.0) >= joined[x]]
        return Found(direct, without(members, *direct))


def graphs_of(tester: CITester, score: Score, columns: Sequence[Node]) -> Graphs:
    """Average the graphs over a whole table, whose pairs also tell how common weak edges are."""
    n_pairs = math.comb(len(columns), 2)  # so noise gets graphs no more often than alpha
    is_related = any(tester.dependent(tester.outside(x), x, (), n_pairs, True) for x in columns)
    if not is_related or (chain := _start(tester, score, columns)) is None:
        return Graphs()
    chain.climb()
    if score.is_additive:
        (z, cost), usual = chain.z_statistics(), max(len(chain.order), score.fewest_nodes) / 2
        learnt = break_even(z, 1 / usual, math.exp(cost)) ** 2 / 2 - cost
        chain.penalty = max(chain.penalty + learnt - math.log(usual), _LEAST_PENALTY)
    return Graphs.of(chain, _sample(chain))


def graphs_around(
    tester: CITester,
    score: Score,
    target: Node,
    members: Sequence[Node],
    bonus: float | None = None,
) -> Graphs:
    """Average the graphs over a region, which grows for as long as the target's blanket does.

    With a `bonus`, the `members` come from a regression, which is all that a target without
    children needs. That hypothesis then competes first, on a small region and with the bonus added
    to its score. Children must win by a margin that grows with the network's misfit, or there are
    no graphs.
    """
    relatives, centre = _Relatives(tester, score, target), union([target], members)
    region, chain, evidence, room = list[Node](), None, math.inf, 0
    if not score.supports([target])[0] or tester.exhausted:
        return Graphs()
    if bonus is not None:
        chain = _start(tester, score, region := relatives.around(centre, _FEW_RELATIVES))
        evidence = chain.gain_from_children(target) - bonus if chain else 0.0
        # What a small region leaves out adds to its misfit.
        if chain is None or not _is_clear(evidence, chain, _MARGIN / 2):
            return Graphs()
        room = max(int(_ROOM / (1 + chain.n_terms().mean()) ** 2), 2 * len(region))
    while not tester.exhausted:
        if chain:
            likely = Graphs.of(chain, [chain.edges()]).blanket(target, _LIKELY)
            centre = union(centre, likely.members)
        wider, room = union(region, relatives.around(centre, _RELATIVES, room)), 0
        if len(wider) == len(region):
            break
        region, chain = wider, _start(tester, score, wider, chain)
        if chain is None:
            break
        chain.climb()
        if bonus is not None and not _is_clear(evidence, chain):
            return Graphs()
    return Graphs.of(chain, _sample(chain)) if chain else Graphs()


class _Relatives:
    """The candidates that each node depends on most, looked up once."""

    def __init__(self, tester: CITester, score: Score, target: Node) -> None:
        outside = tester.outside(target)
        self._score, self._candidates = score, outside[score.supports(outside)]
        self._nearest: dict[Node, list[Node]] = {}
        self._n_related: dict[Node, int] = {}

    def around(self, centre: list[Node], count: int, room: int = 0) -> list[Node]:
        """Return some nodes, so many relatives of each, and further ones while there is room."""
        centre = list(compress(centre, self._score.supports(centre)))
        if not len(self._candidates):
            return centre
        if new := without(centre, *self._nearest):
            relatedness = self._score.relatedness(np.array(new), self._candidates)
            order = np.argsort(-relatedness, axis=1, kind="stable")[:, :_ROOM]
            self._nearest.update(zip(new, self._candidates[order].tolist(), strict=True))
            self._n_related.update(zip(new, (relatedness > _RELATED).sum(axis=1), strict=True))
        # A candidate is its own nearest.
        near = (self._nearest[x][: min(count + 1, self._n_related[x])] for x in centre)
        by_rank = zip(*(self._nearest[x][:room] for x in centre), strict=True)
        return union(centre, *near, union(centre, *by_rank)[:room])


def _is_clear(evidence: float, chain: Chain, margin: float = _MARGIN) -> bool:
    if evidence <= _LEAST_EVIDENCE:
        return False
    return evidence > _LEAST_EVIDENCE + margin * math.sqrt(max(chain.misfit(), 0))


def _start(
    tester: CITester, score: Score, columns: Sequence[Node], earlier: Chain | None = None
) -> Chain | None:
    """Start a chain over the columns that can be scored, if any two can."""
    columns = sorted(without(union(columns, tester.forced), *tester.questions.spans.nodes()))
    if len(nodes := np.compress(score.supports(columns), columns)) < 2:
        return None
    n_nodes = max(len(tester.questions.nodes) if tester.rules.correction else 0, score.fewest_nodes)
    # Minus the log prior odds of an edge: at alpha 0.01, a node expects two parents.
    penalty = max(math.log(n_nodes / (200 * tester.rules.alpha)), _LEAST_PENALTY)
    blocks = score.blocks(nodes)
    places = {x: at for at, x in enumerate(blocks.nodes.tolist())}
    first = earlier.blocks.nodes[earlier.order].tolist() if earlier else []
    order = np.array([places[x] for x in union(first, places) if x in places])
    return Chain(score, blocks, order, penalty, tester.rules.seed)


def _sample(chain: Chain) -> Iterator[Floats]:
    n_runs = min(1 + int(_WORK_OF_A_RUN / (chain.work() + 1)), _RUNS)
    for run in range(n_runs):
        announce(f"sampling graphs over {len(chain.order)} columns, run {run + 1} of {n_runs}")
        for temperature in _REHEATING if run else _REHEATING[-1:]:
            chain.sweep(temperature)
        for _ in range(_SAMPLES):
            chain.sweep(1.0)
            yield chain.edges()
