"""What sets each test apart."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsRegressor

from mbselect import STMBSelector, ci
from mbselect.ci._complete_rows import CompleteRows
from tests.reference import draw_dag


def test_oracle_agrees_with_networkx():
    for seed in range(100):
        n_nodes, edges = draw_dag(seed)
        graph, random = nx.DiGraph(edges), np.random.default_rng(seed)
        graph.add_nodes_from(range(n_nodes))
        oracle = ci.DSeparationTest(graph.edges).fit(np.zeros((1, n_nodes)))
        for x, y in combinations(range(n_nodes), 2):
            given = {z for z in range(n_nodes) if z not in (x, y) and random.random() < 0.4}
            assert oracle.test(x, y, given).p_value == nx.is_d_separator(graph, x, y, given)


def test_oracle_finds_a_selectors_target_and_leaves_other_nodes_hidden():
    X, edges = pd.DataFrame(np.zeros((2, 3)), columns=list("abc")), [("a", "t"), ("b", "a")]
    assert STMBSelector(ci_test=ci.DSeparationTest(edges)).fit(X, [0, 0]).blanket_.members == ("a",)
    hidden = STMBSelector(ci_test=ci.DSeparationTest([*edges, ("h", "t"), ("h", "c")]))
    assert hidden.fit(X, pd.Series([0, 0], name="t")).blanket_.members == ("a", "c")
    with pytest.raises(ValueError, match="Several nodes could be the target"):
        hidden.fit(X, [0, 0])


@pytest.mark.parametrize(
    ("edges", "message"),
    [([(0, 1), (1, 0)], "cycle"), ([("a", "b")], "No edge"), (iter([(0, 1)]), "list")],
)
def test_bad_graphs(edges, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ci.DSeparationTest(edges).fit([[0, 0]])


def test_permutation_p_value_is_fishers_exact_one():
    rows = [[0, 0]] * 6 + [[0, 1]] * 2 + [[1, 0]] * 2 + [[1, 1]] * 6
    result = ci.PermutationTest(19_999).fit(rows).test(0, 1)
    assert result.p_value == pytest.approx(fisher_exact([[6, 2], [2, 6]]).pvalue, abs=0.01)
    assert result.statistic == pytest.approx(ci.GTest().fit(rows).test(0, 1).statistic)


def test_permutation_takes_whole_weights_as_repeated_rows():
    rows, weights = (
        np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]),
        [6, 2, 1, 5, 3],
    )
    weighted = ci.PermutationTest().fit(rows, sample_weight=weights).test(0, 1, [2])
    assert weighted == ci.PermutationTest().fit(rows.repeat(weights, 0)).test(0, 1, [2])


def test_threshold_is_on_mutual_information_in_bits():
    data = np.random.default_rng(0).integers(0, 3, (200, 2))
    bits = mutual_info_score(*data.T) / np.log(2)
    assert ci.CMIThresholdTest(0.99 * bits).fit(data).test(0, 1).p_value == 0
    assert ci.CMIThresholdTest(1.01 * bits).fit(data).test(0, 1).p_value == 1


@pytest.mark.parametrize("test", [ci.MixedTest, ci.RegressionTest, ci.GTest])
def test_a_u_shape_is_seen_where_fisher_z_is_blind(test):
    x, e = np.random.default_rng(0).normal(size=(2, 250))
    data = np.column_stack([[*x, *-x], np.tile(x**2 + e, 2)])
    assert test().fit(data).test(0, 1).p_value < 1e-6
    assert ci.FisherZTest().fit(data).test(0, 1).p_value > 0.99


def test_an_estimator_removes_an_interaction_of_the_conditioning_columns():
    a, b, e, f = np.random.default_rng(0).uniform(-1, 1, (4, 800))
    data = np.column_stack([2 * a * b + e, 2 * a * b + f, a, b])
    assert ci.RegressionTest().fit(data).test(0, 1, [2, 3]).p_value < 1e-6
    assert ci.EstimatorTest(KNeighborsRegressor(25)).fit(data).test(0, 1, [2, 3]).p_value > 0.001


def test_pooling_has_power_in_strata_too_thin_for_g():
    random = np.random.default_rng(0)
    data = random.integers(0, [4, 4, 8, 8], (600, 4))
    data[:, 1] = np.where(random.random(600) < 0.3, data[:, 0], data[:, 1])
    pooled = ci.PooledTest().fit(data).test(0, 1, [2, 3])
    assert (pooled.has_power, pooled.dof) == (True, 9)
    assert pooled.p_value < 1e-9
    assert not ci.GTest().fit(data).test(0, 1, [2, 3]).has_power


@pytest.mark.parametrize("test", [ci.GTest, ci.MixedTest, ci.FisherZTest])
def test_omitting_holes_equals_dropping_the_rows_that_the_question_touches(test):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(500, 4)) + random.normal(size=(500, 1)))
    frame[2] = np.where(frame[2] > 0, "high", "low")
    frame = frame.mask(random.random(frame.shape) < 0.1)
    complete = frame[[0, 1, 2]].dropna()
    result = CompleteRows(test()).fit(frame).test(0, 1, [2])
    assert result == pytest.approx(test().fit(complete).test(0, 1, [2]), rel=1e-4)
    assert result.n_rows == len(complete)


@pytest.mark.parametrize("n_complete", [0, 30])
def test_too_few_complete_rows_prove_nothing(n_complete):
    x = np.arange(1200) % 40
    frame = pd.DataFrame({"x": pd.Categorical(x), "y": x % 2, "z": np.nan})
    frame.loc[: n_complete - 1, "z"] = 1.0
    assert not CompleteRows(ci.GTest()).fit(frame).test("x", "y", ["z"]).has_power


def test_an_estimators_bias_is_not_mistaken_for_a_link_with_the_others_spread():
    z, e, f = np.random.default_rng(0).normal(size=(3, 1000))
    data = np.column_stack([np.abs(z) * e, z**2 + 0.3 * f, z])
    test = ci.EstimatorTest(KNeighborsRegressor(100)).fit(data)
    assert test.test(0, 1, given=[2]).p_value > 0.01


def test_a_marker_of_one_class_in_the_set_gives_noise_no_heavy_tail():
    X, classes = np.random.default_rng(0).normal(size=(300, 600)), np.arange(300) % 20
    X[:, 0] += 4 * (classes == 0)
    test = ci.MixedTest().fit(np.column_stack([X, classes]), categorical_features=[600])
    log_p = test.compute_many(ci.Queries.of(np.arange(1, 600), 600, [0]))[:, 0]
    assert log_p.min() > np.log(0.05 / 600)
