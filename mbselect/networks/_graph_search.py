"""Searches for one undirected graph that holds in every context."""

import math
import sys
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy.special import log_expit, logit

from .._data.tables.queries import Queries
from .._search.grow_shrink import grow_shrink
from .._search.questions import Budget, Memo, Questions
from .._search.tester import CITester, Rules
from .._typing import Bools, Floats
from ..ci import CITest
from ..ci._base import HAS_POWER, LOG_P

Pair: TypeAlias = tuple[int, int]
Blankets: TypeAlias = list[frozenset[int]]

# A p-value of exactly 0 or 1 must not make a graph's score infinite.
_LOG_P_RANGE = (-1e9, -1e-12)


def gsmn(test: CITest, alpha: float) -> tuple[Bools, int]:
    """GSMN: join each node to the blanket that Grow-Shrink finds. Also count the tests."""
    tester = CITester(
        Questions(Memo(test), Budget(sys.maxsize)),
        Rules(alpha, max_conditioning_size=0, correction=None),
    )
    graph = np.zeros((len(test.table_.labels),) * 2, bool)
    for node in test.table_.schema.usable().tolist():
        found = grow_shrink(tester, node)
        graph[node, found.direct + found.spouses] = True
    return graph | graph.T, tester.questions.n_asked


def ibmap_hc(test: CITest, alpha: float) -> tuple[Bools, int]:
    """IBMAP-HC: flip edges, least supported first, while that raises the score. Count the tests."""
    n_nodes, nodes = len(test.table_.labels), test.table_.schema.usable().tolist()

    @cache
    def log_odds_of_independence(a: int, b: int, given: frozenset[int]) -> float:
        result = test.compute_many(Queries.of(a, b, sorted(given)))[0]
        log_p = np.clip(result[LOG_P], *_LOG_P_RANGE)
        return float(log_p - np.log(-np.expm1(log_p)) - logit(alpha)) if result[HAS_POWER] else 0.0

    @cache
    def support(a: int, blanket: frozenset[int]) -> Floats:
        """Return the log posterior of what the blanket asserts about a and each other node."""
        log_posteriors = np.zeros(n_nodes)
        for b in set(nodes) - {a}:
            log_odds = log_odds_of_independence(min(a, b), max(a, b), blanket - {b})
            log_posteriors[b] = log_expit(-log_odds if b in blanket else log_odds)
        return log_posteriors

    def pair_support(pair: Pair) -> float:
        return float(sum(support(a, blankets[a])[b] for a, b in (pair, pair[::-1])))

    def moves() -> Iterator[list[Pair]]:
        pairs = sorted(combinations(nodes, 2), key=pair_support)
        yield from ([pair] for pair in pairs)
        # One missing edge can expose others, so that only several flips together are a gain.
        doubted = [pair for pair in pairs if pair_support(pair) < 2 * math.log(0.5)]
        yield from (doubted[:count] for count in range(2, len(doubted) + 1))

    def score(graph: Blankets) -> float:
        return math.fsum(support(a, graph[a]).sum() for a in nodes)

    blankets = [frozenset[int]()] * n_nodes
    while True:
        to_beat = score(blankets) + 1e-6
        neighbours = (_flipped(blankets, pairs) for pairs in moves())
        if (better := next((new for new in neighbours if score(new) > to_beat), None)) is None:
            break
        blankets = better
    graph = np.array([[b in blanket for b in range(n_nodes)] for blanket in blankets])
    return graph, log_odds_of_independence.cache_info().currsize


def _flipped(blankets: Blankets, pairs: list[Pair]) -> Blankets:
    flipped = list(blankets)
    for a, b in pairs:
        flipped[a] ^= {b}
        flipped[b] ^= {a}
    return flipped
