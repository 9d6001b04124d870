"""The scoring half of the default search, against every graph on four nodes."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp

from mbselect import find_all_blankets, find_blanket
from mbselect._graphs import Blocks, Score
from mbselect._graphs.dirichlet import DirichletScore
from mbselect._graphs.orders import Chain
from mbselect._search.graphs import Graphs, _sample
from mbselect.ci import DSeparationTest, GTest
from mbselect.ci._base import Shortcuts
from mbselect.datasets import make_discrete_network
from tests.reference import draw_dag, true_blanket


def family_score(frame, child, parents):
    """The documented score: Dirichlet marginal likelihoods, summed over four strengths."""
    counts = pd.crosstab([np.zeros(len(frame)), *(frame[x] for x in parents)], frame[child]).values
    centre = (counts.sum(axis=0) / len(frame) + 1 / counts.shape[1]) / 2
    return logsumexp(
        [
            (gammaln(counts + strength * centre) - gammaln(strength * centre)).sum()
            + (gammaln(strength) - gammaln(strength + counts.sum(axis=1))).sum()
            for strength in (0.25, 1, 4, 16)
        ]
    )


def subsets_of(nodes):
    return [part for size in range(len(nodes) + 1) for part in combinations(sorted(nodes), size)]


def exact_shares(frame, penalty):
    """Weigh each graph, once for each order that allows it, and sum over its moral edges."""
    nodes = set(frame)
    scores = {
        (child, parents): family_score(frame, child, parents) - penalty * len(parents)
        for child in nodes
        for parents in subsets_of(nodes - {child})
    }
    graphs = [
        list(zip(order, families, strict=True))
        for order in permutations(nodes)
        for families in product(*(subsets_of(order[:at]) for at in range(len(order))))
    ]
    totals = np.array([sum(scores[family] for family in graph) for graph in graphs])
    shares = Counter()
    for graph, weight in zip(graphs, np.exp(totals - logsumexp(totals)), strict=True):
        married = {pair for x, own in graph for pair in combinations(sorted((x, *own)), 2)}
        shares.update(dict.fromkeys(married, weight))
    return shares


@pytest.mark.parametrize("n_rows", [60, 400])
@pytest.mark.parametrize("seed", range(5))
def test_shares_and_blankets_follow_the_exact_posterior(n_rows, seed):
    frame = pd.DataFrame(make_discrete_network(n_rows, 4, random_state=seed).data)
    penalty = 1.0  # the documented prior for so few columns
    exact = exact_shares(frame, penalty)
    score = DirichletScore(GTest().fit(frame).table_)
    chain = Chain(score, score.blocks(np.arange(4)), np.arange(4), penalty, seed=0)
    chain.climb()
    graphs = Graphs.of(chain, _sample(chain))
    blankets = find_all_blankets(frame)
    errors = [graphs.probabilities(a).get(b, 0) - exact[a, b] for a, b in combinations(range(4), 2)]
    assert np.abs(errors).mean() < 0.15  # an order is weighed by its best graph, not by all
    for a, b in combinations(range(4), 2):
        if abs(exact[a, b] - 0.5) > 0.3:
            assert (a in blankets[b].members) == (exact[a, b] > 0.5)


class Arbitrary(Score):
    """Likes and dislikes families for no reason."""

    name, n_rows = "arbitrary", 100.0

    def __init__(self, is_additive):
        self.is_additive = is_additive

    def supports(self, nodes):
        return np.ones(len(nodes), bool)

    def relatedness(self, nodes, others):
        return 20 * np.sin(np.add.outer(nodes, others) ** 2.0)

    def blocks(self, nodes):
        return Blocks(nodes, {}, np.arange(len(nodes)))

    def families(self, blocks, children, is_in):
        tokens = (blocks.nodes + 1) ** 3
        totals = 7.0 * children + is_in @ tokens
        scores = 8 * np.sin(totals)
        return scores, 8 * np.sin(totals[:, None] + np.where(is_in, -1, 1) * tokens) - scores[
            :, None
        ]


@pytest.mark.parametrize("is_additive", [False, True])
def test_under_the_oracle_the_members_are_exact_whatever_the_score(is_additive):
    class Scoring(DSeparationTest):
        def _shortcuts(self):
            return Shortcuts(score=lambda: Arbitrary(is_additive))

    for seed in range(60):
        n_nodes, edges = draw_dag(seed)
        found = find_blanket(np.zeros((1, n_nodes)), 0, ci_test=Scoring(edges))
        assert set(found.members) == set().union(*true_blanket(edges, 0))
