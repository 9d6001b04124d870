"""The scoring half of the default search, against every graph on four nodes."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp

from mbselect import find_all_blankets, find_blanket
from mbselect._regression.design import Design
from mbselect._regression.subsets import Subsets
from mbselect._scores import Score
from mbselect._scores.dirichlet import DirichletScore
from mbselect._scores.regression import RegressionScore
from mbselect._search.averaging import average_graphs
from mbselect.ci import DSeparationTest, GTest, Queries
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
def test_votes_and_blankets_follow_the_exact_posterior(n_rows, seed):
    frame = pd.DataFrame(make_discrete_network(n_rows, 4, random_state=seed).data)
    penalty = 1.0  # the documented prior for so few columns
    exact = exact_shares(frame, penalty)
    votes = average_graphs(DirichletScore(GTest().fit(frame).table_), range(4), penalty)
    blankets = find_all_blankets(frame)
    for a, b in combinations(range(4), 2):
        assert votes.share(a, b) == pytest.approx(exact[a, b], abs=0.2)  # 80 draws: 3.5 errors
        if abs(exact[a, b] - 0.5) > 0.3:
            assert (a in blankets[b].members) == (exact[a, b] > 0.5)


class Arbitrary(Score):
    """Likes and dislikes families for no reason."""

    name, n_rows = "arbitrary", 100.0

    def __init__(self, is_additive):
        self.is_additive = is_additive

    def supports(self, nodes):
        return True

    def without_parents(self, nodes):
        return np.zeros(len(nodes))

    def with_parents(self, families):
        parents = np.column_stack([families.x, families.given]) + 1
        return 8 * np.sin(7.0 * families.y + (parents**3).sum(axis=1))

    def information(self, nodes):
        return np.eye(len(nodes))


@pytest.mark.parametrize("is_additive", [False, True])
def test_under_the_oracle_the_members_are_exact_whatever_the_score(is_additive):
    class Scoring(DSeparationTest):
        def _shortcuts(self):
            return Shortcuts(score=lambda: Arbitrary(is_additive))

    for seed in range(60):
        n_nodes, edges = draw_dag(seed)
        found = find_blanket(np.zeros((1, n_nodes)), 0, ci_test=Scoring(edges))
        assert set(found.members) == set().union(*true_blanket(edges, 0))


@pytest.mark.parametrize("seed", range(3))
def test_regression_scores_are_penalised_least_squares(seed):
    random = np.random.default_rng(seed)
    data = random.normal(size=(400, 4)) @ random.normal(size=(4, 4))
    score = RegressionScore(Subsets(Design(GTest().fit(data).table_)))
    for parents in ([1], [1, 2], [3, 1, 2]):
        design = np.column_stack([np.ones(400), data[:, parents]])
        left = np.linalg.lstsq(design, data[:, 0], rcond=None)[1][0] / (400 * data[:, 0].var())
        expected = -200 * np.log(left) - len(parents) / 2 * np.log(np.e**2 + 40)
        found = score.with_parents(Queries.of(parents[0], 0, parents[1:]))[0]
        assert found == pytest.approx(expected, abs=1e-3)
