import pickle
from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare, kruskal, spearmanr
from scipy.stats.contingency import crosstab

from mbselect.datasets import make_discrete_network, make_regression_network
from mbselect.datasets._discrete import forward_sample

GENERATORS = [
    make_discrete_network,
    *(
        partial(make_regression_network, n_features=12, kind=kind)
        for kind in ("linear", "nonlinear", "mixed")
    ),
]


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.sampled_from(GENERATORS), st.integers(0, 10**6))
def test_blankets_are_the_neighbours_in_the_moral_graph(generate, seed):
    sample = generate(5, random_state=seed)
    graph = nx.DiGraph(sample.edges)
    graph.add_nodes_from(range(sample.data.shape[1]))
    assert nx.is_directed_acyclic_graph(graph)
    moral = nx.moral_graph(graph)
    for node in graph:
        blanket = sample.blanket(node)
        assert blanket.members == tuple(sorted(moral[node]))
        assert set(blanket.parents_children) == set(nx.all_neighbors(graph, node))
        assert sorted(blanket.parents_children + blanket.spouses) == list(blanket.members)


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_seed_fixes_the_rows_and_their_number_leaves_the_graph_alone(generate):
    first, again, other = (generate(50, random_state=seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.data, again.data)
    assert first.edges == generate(1, random_state=0).edges != other.edges
    assert b"._sample" not in pickle.dumps(first)


def test_forward_sampling_follows_the_exact_joint_distribution():
    rng = np.random.default_rng(0)
    child, first, second = (
        rng.dirichlet([3] * k, shape) for k, shape in [(2, (4, 3)), (3, ()), (4, 3)]
    )
    data = forward_sample([[2, 1], [], [1]], [child, first, second], 50_000, rng)
    expected = 50_000 * np.einsum("cba,b,bc->abc", child, first, second)
    assert chisquare(crosstab(*data.T).count.ravel(), expected.ravel()).pvalue > 0.001


def test_discrete_rows_follow_the_given_edges():
    data = make_discrete_network(5000, 4, edges=[(0, 1), (2, 1)], n_levels=4, random_state=0).data

    def p_value(x, y, rows=slice(None)):
        return chi2_contingency(crosstab(data[rows, x], data[rows, y]).count).pvalue

    assert np.unique(data).tolist() == [0, 1, 2, 3]
    assert max(p_value(0, 1), p_value(2, 1), p_value(0, 2, data[:, 1] == 0)) < 1e-4
    assert min(p_value(0, 2), p_value(1, 3)) > 0.001


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_target_regresses_on_its_blanket_alone(seed):
    sample = make_regression_network(100_000, 20, random_state=seed)
    precision = np.linalg.inv(np.cov(sample.data.T))
    partial_correlations = precision[-1, :-1] / np.sqrt(precision[-1, -1] * np.diag(precision)[:-1])
    found = np.flatnonzero(np.abs(partial_correlations) > 0.015)
    assert tuple(found) == sample.blanket(-1).members


def test_a_nonlinear_target_has_parents_that_correlation_misses():
    correlations = []
    for seed in range(5):
        sample = make_regression_network(5000, 40, kind="nonlinear", random_state=seed)
        y = sample.data[:, -1]
        for x in (sample.data[:, parent] for parent, child in sample.edges if child == 40):
            assert kruskal(*np.array_split(y[np.argsort(x)], 10)).pvalue < 1e-10
            correlations.append(abs(spearmanr(x, y).statistic))
    assert min(correlations) < 0.05


def test_a_mixed_network_has_categories_and_a_continuous_target():
    data = make_regression_network(500, kind="mixed", random_state=0).data
    levels = [len(np.unique(column)) for column in data.T]
    assert set(levels) == {2, 3, 4, 5, 500}
    assert levels[-1] == 500


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_discrete_network(0), "n_samples"),
        (lambda: make_discrete_network(edges=[(0, 1), (1, 0)]), "cycle"),
        (lambda: make_discrete_network(edges=[(1, 1)]), "cycle"),
        (lambda: make_discrete_network(edges=[("a", "b")]), "end of an edge"),
        (lambda: make_discrete_network(edges=[(0, -1)]), "end of an edge"),
        (lambda: make_discrete_network(edges=(0, 1)), "pair"),
        (lambda: make_discrete_network(9, 2, edges=[(0, 2)]), "need 3 columns"),
        (lambda: make_discrete_network(9, 40, edge_probability=1), "39 parents"),
        (lambda: make_discrete_network(edge_probability=2), "edge_probability"),
        (lambda: make_discrete_network(9).blanket(10), "no column 10"),
        (lambda: make_regression_network(n_features=5), "n_features"),
        (lambda: make_regression_network(kind="curved"), "kind must be one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
