import math
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import beta
from sklearn.model_selection import GridSearchCV

from mbselect.ci import DSeparationTest
from mbselect.datasets import make_context_specific
from mbselect.networks import DTSL, GSMN, GSSL, IBMAPHC
from mbselect.networks._bayesian_test import BayesianTest
from mbselect.networks._cliques import maximal_cliques

quick = settings(max_examples=25, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def large():
    return make_context_specific(100_000, random_state=0)


@quick
@given(st.sampled_from([1, 2, 7, 12, 64]), st.floats(0, 1), st.integers(0, 1000))
def test_cliques_match_networkx(n_nodes, density, seed):
    graph = nx.gnp_random_graph(n_nodes, min(density, 12 / n_nodes), seed)
    found = maximal_cliques(nx.to_numpy_array(graph, dtype=bool))
    cliques = sorted(np.flatnonzero(clique).tolist() for clique in found)
    assert cliques == sorted(map(sorted, nx.find_cliques(graph)))


@pytest.mark.parametrize("learner", [GSMN, IBMAPHC])
def test_one_graph_must_be_complete(learner, large):
    model = learner().fit(large)
    assert model.edges_ == [*combinations(range(6), 2)]
    assert sorted(tuple(f.values()) for f in model.features_) == [*product([0, 1], repeat=6)]


@quick
@given(st.integers(0, 1000))
def test_gsmn_finds_the_moral_graph_under_an_oracle(seed):
    graph = nx.DiGraph(list(nx.gnp_random_graph(6, 0.4, seed).edges))
    model = GSMN(ci_test=DSeparationTest(list(graph.edges))).fit([[0] * 6, [1] * 6])
    assert model.edges_ == sorted(tuple(sorted(edge)) for edge in nx.moral_graph(graph).edges)


@pytest.mark.parametrize("model", [GSMN(), IBMAPHC(), IBMAPHC(0.01, ci_test="g")])
def test_a_chain_of_three_level_columns(model):
    random = np.random.default_rng(0)
    steps = random.choice(3, (5000, 4), p=[0.7, 0.2, 0.1])
    model.fit(np.column_stack([steps.cumsum(axis=1) % 3, np.ones(5000)]))
    assert model.edges_ == [(0, 1), (1, 2), (2, 3)]
    assert len(model.features_) == 3 * 9 + 1


def test_the_bayesian_posterior_by_hand():
    tables = [[5, 1, 2, 6], [3, 3, 4, 2]]
    rows = [
        [*divmod(cell, 2), stratum]
        for stratum, counts in enumerate(tables)
        for cell in np.repeat(range(4), counts)
    ]
    posterior, prior = 1.0, 0.5**0.5
    for a, b, c, d in tables:
        apart = beta(a + b + 1, c + d + 1) * beta(a + c + 1, b + d + 1)
        joint = 6 * math.prod(map(math.factorial, (a, b, c, d))) / math.factorial(a + b + c + d + 3)
        posterior *= prior * apart / (prior * apart + (1 - prior) * joint)
    assert BayesianTest().fit(rows).test(0, 1, [2]).p_value == pytest.approx(posterior)


def test_too_many_assignments_are_refused():
    star = DSeparationTest([(parent, 0) for parent in range(1, 20)])
    with pytest.raises(ValueError, match=r"1,048,576 features.*Lower alpha"):
        GSMN(ci_test=star).fit([[0] * 20, [1] * 20])


def test_gssl_levels_off_at_every_positive_feature_but_the_longest(large):
    features = GSSL(random_state=0).fit(large).features_
    subsets = [subset for size in range(1, 6) for subset in combinations(range(6), size)]
    assert sorted(tuple(f) for f in features) == sorted(subsets)
    assert {value for f in features for value in f.values()} == {1}
    assert np.mean([len(f) for f in features if 0 in f]) == pytest.approx(3.419, abs=5e-4)


def test_gssl_generalises_rows_and_discards_the_rare():
    table = np.random.default_rng(0).integers(0, 3, (30, 7))
    loose, strict, again = (
        GSSL(2000, threshold=threshold, random_state=0).fit(table).features_
        for threshold in (1, 5, 5)
    )
    assert all((table[:, list(f)] == list(f.values())).all(axis=1).any() for f in loose)
    assert 14 < len(strict) < len(loose)
    assert all(feature in loose for feature in strict)
    assert strict == again


def test_gssl_keeps_pairs_where_no_row_is_longer():
    assert {0: 1, 1: 1} in GSSL().fit([[0, 0], [1, 1]] * 10).features_


def test_dtsl_features_lengthen_with_the_rows(large):
    fits = [DTSL().fit(large[:rows]).features_ for rows in (50, 1000, 100_000)]
    few, some, many = (np.mean([len(f) for f in features if 0 in f]) for features in fits)
    assert few < 2 < some < many
    assert many == pytest.approx(3.313, abs=0.2)


def test_dtsl_splits_when_the_gain_pays_for_the_parameter():
    rows = [[0, 0]] * 8 + [[0, 1]] * 2 + [[1, 0]] * 2 + [[1, 1]] * 8
    break_even = beta(11, 11) / beta(9, 3) ** 2
    assert {0: 1, 1: 1} in DTSL(break_even * 1.01).fit(rows).features_
    assert {0: 1, 1: 1} not in DTSL(break_even * 0.99).fit(rows).features_


def test_dtsl_conversions(large):
    def features(conversion):
        return {frozenset(f.items()) for f in DTSL(conversion=conversion).fit(large).features_}

    default, prune = features("default"), features("prune")
    assert default < prune == features("prune-10")
    assert features("prune-5") == {f for f in prune if len(f) <= 5} != prune
    for name, full in ("nonzero", default), ("prune-nonzero", prune):
        positive = {frozenset(item for item in f if item[1]) for f in full}
        assert features(name) == positive - {frozenset()}


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (GSSL(2000, random_state=0), {"threshold": [1, 10]}),
        (DTSL(), {"kappa": [1.0, 1e-4], "conversion": ["nonzero", "prune-5-nonzero"]}),
    ],
)
def test_grid_search_rejects_heavy_priors(model, grid, large):
    priors = {"prior_std": [0.1, 1], "l1_penalty": [1, 10]}
    search = GridSearchCV(model, grid | priors, cv=2, error_score="raise").fit(large[:1000])
    assert (search.best_params_["prior_std"], search.best_params_["l1_penalty"]) == (1, 1)
