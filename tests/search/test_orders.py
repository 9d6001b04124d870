"""The search over orders, against least squares, enumeration and known networks."""

import _thread
import threading
from itertools import combinations, permutations

import numpy as np
import pytest

from benchmarks.blankets.graphs import make_graph_table
from mbselect import MarkovBlanketSelector, find_all_blankets
from mbselect._graphs import orders
from mbselect._graphs.dirichlet import DirichletScore
from mbselect._graphs.orders import Chain
from mbselect._graphs.regression import RegressionScore
from mbselect._regression.design import Design
from mbselect.ci import GTest, MixedTest, Queries
from mbselect.datasets import make_discrete_network
from tests.search.test_whole_table import linear_network

PENALTY = 2.0


def chain_on(data):
    score = RegressionScore(Design(MixedTest().fit(data).table_))
    blocks = score.blocks(np.arange(data.shape[1]))
    return Chain(score, blocks, np.arange(len(blocks.nodes)), PENALTY, seed=0)


def least_squares_score(data, child, parents):
    design = np.column_stack([np.ones(len(data)), data[:, list(parents)]])
    left = np.linalg.lstsq(design, data[:, child], rcond=None)[1][0] / len(data)
    cost = PENALTY + np.log(np.e**2 + len(data) / 10) / 2
    return -len(data) / 2 * np.log(left / data[:, child].var()) - cost * len(parents)


def families(chain):
    nodes, owners = chain.blocks.nodes, chain.blocks.owners
    return {child: nodes[owners[row]] for child, row in zip(nodes, chain.is_in, strict=True)}


@pytest.mark.parametrize("seed", range(5))
def test_every_state_is_a_graph_in_its_order_with_the_score_of_least_squares(seed):
    data = linear_network(400, 12, 0.4, seed)[0]
    chain = chain_on(data)
    for temperature in (100, 10, 1):
        chain.sweep(temperature)
        order = chain.blocks.nodes[chain.order].tolist()
        assert sorted(order) == list(range(12))
        for child, parents in families(chain).items():
            assert set(parents) <= set(order[: order.index(child)])
        expected = sum(least_squares_score(data, *family) for family in families(chain).items())
        assert chain.score == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_chain_reaches_the_best_of_all_graphs(seed):
    data = linear_network(400, 5, 0.6, seed)[0]
    scores = {
        (child, parents): least_squares_score(data, child, parents)
        for child in range(5)
        for size in range(5)
        for parents in combinations(sorted({*range(5)} - {child}), size)
    }

    def best(child, earlier):
        return max(own for (v, given), own in scores.items() if v == child and {*given} <= earlier)

    totals = [
        sum(best(v, {*own[:at]}) for at, v in enumerate(own)) for own in permutations(range(5))
    ]
    chain = chain_on(data)
    reached = []
    for _ in range(5):
        chain.sweep(10.0)
        chain.climb()
        reached.append(chain.score)
    assert max(reached) == pytest.approx(max(totals), abs=0.02)


def test_z_statistics_are_those_of_partial_correlations():
    data = linear_network(300, 6, 0.3, 1)[0]
    chain, expected = chain_on(data), []
    order = chain.blocks.nodes[chain.order].tolist()
    for child, parents in families(chain).items():
        for parent in (x for x in chain.blocks.nodes if order.index(x) < order.index(child)):
            inverse = np.linalg.inv(np.cov(data[:, [child, parent, *{*parents} - {parent}]].T))
            left = 1 - inverse[0, 1] ** 2 / (inverse[0, 0] * inverse[1, 1])
            expected.append(np.sqrt(-(297.5 - len(parents)) * np.log(left)))
    np.testing.assert_allclose(chain.z_statistics()[0], expected, rtol=0.03, atol=0.01)


def test_gains_from_counts_are_differences_of_scores():
    score = DirichletScore(GTest().fit(make_discrete_network(500, 5, random_state=0).data).table_)
    blocks, is_in = score.blocks(np.arange(5)), np.array([[False, True, True, False, False]])
    child, a, b, c, d = blocks.nodes

    def own(first, *others):
        return score.score(Queries.of(first, child, others))[0]

    scores, gains = score.families(blocks, np.array([0]), is_in)
    assert scores[0] == own(a, b)
    changed = [own(b), own(a), own(c, a, b), own(d, a, b)]
    np.testing.assert_allclose(gains[0, 1:], np.array(changed) - own(a, b))


def test_a_memo_that_keeps_filling_up_gives_the_same_blankets(monkeypatch):
    data = linear_network(3000, 20, 0.25, 0)[0]
    expected = find_all_blankets(data)
    monkeypatch.setattr(orders, "_MEMO_CELLS", 1)
    found = find_all_blankets(data)
    assert [own.members for own in found.values()] == [own.members for own in expected.values()]


@pytest.mark.parametrize("seed", range(3))
def test_a_blanket_of_dozens_is_found_in_a_dense_network(seed):
    X, y, true = make_graph_table("dense", 50, seed, n_rows=3000)
    found = set(MarkovBlanketSelector().fit(X, y).blanket_.members)
    assert len(true) > 24
    assert len(found ^ true) <= 0.15 * len(true)


@pytest.mark.parametrize("seed", range(4))
def test_products_of_a_sums_parts_are_not_taken_for_its_children(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2000, 16))
    X[:, 4:8] = X[:, [0, 1, 2, 3]] * X[:, [1, 2, 3, 0]] + 0.7 * X[:, 4:8]
    y = X[:, :4].sum(axis=1) + random.normal(size=2000)
    assert MarkovBlanketSelector().fit(X, y).blanket_.members == (0, 1, 2, 3)


def test_shared_factors_seldom_bring_spouses():
    n_false = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = random.normal(size=(1000, 40)) + 1.5 * random.normal(size=(1000, 4)).repeat(10, axis=1)
        y = X[:, ::10].sum(axis=1) / 2 + random.normal(size=1000)
        n_false += len({*MarkovBlanketSelector().fit(X, y).blanket_.members} - {0, 10, 20, 30})
    assert n_false <= 2


def test_a_long_search_shows_its_progress_and_hears_an_interrupt(monkeypatch):
    X, y, _ = make_graph_table("dense", 100, 0)
    steps = []

    def announce(step):
        steps.append(step)
        if len(steps) == 1:
            threading.Timer(0.01, _thread.interrupt_main).start()

    monkeypatch.setattr(orders, "announce", announce)
    with pytest.raises(KeyboardInterrupt):
        MarkovBlanketSelector().fit(X, y)
    assert steps[0].startswith("searching graphs over")
