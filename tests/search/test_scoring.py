"""The scoring half of the default search, against every graph on four nodes."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp

from mbselect import find_all_blankets
from mbselect._scores.dirichlet import DirichletScore
from mbselect._search.averaging import average_graphs, parent_penalty
from mbselect.ci import GTest
from mbselect.datasets import make_discrete_network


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
    penalty = parent_penalty(0.01, 4)
    exact = exact_shares(frame, penalty)
    votes = average_graphs(DirichletScore(GTest().fit(frame).table_), range(4), penalty)
    blankets = find_all_blankets(frame)
    for a, b in combinations(range(4), 2):
        assert votes.share(a, b) == pytest.approx(exact[a, b], abs=0.2)  # 80 draws: 3.5 errors
        if abs(exact[a, b] - 0.5) > 0.3:
            assert (a in blankets[b].members) == (exact[a, b] > 0.5)
