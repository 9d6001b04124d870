"""The regression kernel, against least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import orth
from scipy.stats import norm

from mbselect._stats import terms
from mbselect.ci import FisherZTest, MixedTest, Queries, RegressionTest


def residuals(block, given):
    design = np.column_stack([np.ones(len(block)), given])
    return block - design @ np.linalg.lstsq(design, block, rcond=None)[0]


def correlated(n_rows, n_columns):
    random = np.random.default_rng(0)
    return random.normal(size=(n_rows, n_columns)) + 0.5 * random.normal(size=(n_rows, 1))


@pytest.mark.parametrize("size", [0, 1, 3, 10])
def test_fisher_z(size):
    data, given = correlated(200, 12), list(range(2, 2 + size))
    r = np.corrcoef(residuals(data[:, :2], data[:, given]).T)[0, 1]
    z = abs(np.arctanh(r)) * np.sqrt(200 - size - 3)
    result = FisherZTest().fit(data).test(0, 1, given)
    assert result.statistic == pytest.approx(z, abs=1e-5)
    assert result.p_value == pytest.approx(2 * norm.sf(z), rel=1e-4)


def test_a_redundant_conditioning_column_changes_nothing():
    data = correlated(200, 5)
    data[:, 4] = data[:, 2] - 3 * data[:, 3]
    test = FisherZTest().fit(data)
    assert test.test(0, 1, [2, 3, 4]).log_p == pytest.approx(test.test(0, 1, [2, 3]).log_p, 1e-4)
    assert test.test(4, 1, [2, 3]).p_value == 1


@pytest.mark.parametrize("use_rows", [False, True])
def test_overlap_of_indicator_blocks_is_pillais_trace(use_rows):
    data = np.random.default_rng(0).integers(0, [3, 4, 2, 5], (400, 4))
    x, y, *given = (np.eye(5)[column] for column in data.T)
    u, v = (orth(residuals(block, np.hstack(given)), 1e-8) for block in (x, y))
    regressions = terms.Regressions(RegressionTest().fit(data).table_)
    fit = regressions.fit(Queries.of(0, 1, [2, 3]), use_rows=use_rows)
    assert fit.overlap[0, 0] == pytest.approx(((u.T @ v) ** 2).sum())
    assert (fit.x_terms[0, 0], fit.y_terms[0, 0], fit.residual_dof[0]) == (2, 3, 400 - 6)


@pytest.mark.parametrize("test", [FisherZTest, RegressionTest, MixedTest])
def test_whole_weights_are_repeated_rows(test):
    data, weights = correlated(300, 4), np.random.default_rng(1).integers(0, 4, 300)
    weighted = test().fit(data, sample_weight=weights).test(0, 1, [2, 3])
    assert_allclose(weighted, test().fit(data.repeat(weights, 0)).test(0, 1, [2, 3]), rtol=1e-3)


@pytest.mark.parametrize("test", [FisherZTest, RegressionTest, MixedTest])
def test_a_batch_that_overflows_the_pool_of_terms_equals_single_tests(test, monkeypatch):
    data = correlated(300, 30)
    data[:, ::4] = data[:, ::4] > 0
    queries = Queries.join([Queries.of(range(3, 30), 1, given) for given in ([], [0], [0, 2])])
    single = test().fit(data)
    expected = [single.compute(*query) for query in queries]
    monkeypatch.setattr(terms, "_POOL_TERMS", 24)
    assert_allclose(test().fit(data).compute_many(queries), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("test", [RegressionTest, MixedTest])
@pytest.mark.parametrize("seed", range(4))
def test_nearly_collinear_curves_of_sparse_counts_neither_hide_nor_invent_a_link(test, seed):
    random = np.random.default_rng(seed)
    counts = np.floor(np.exp(1.6 * random.normal(size=(2000, 30)) - 2))
    x, unrelated, noise = random.normal(size=(3, 2000))
    fitted = test().fit(
        np.column_stack([counts, x, unrelated, 0.4 * x + noise]), categorical_features=[]
    )
    sets = np.arange(30).reshape(15, 2)
    linked, apart = (fitted.compute_many(Queries.of(column, 32, sets))[:, 0] for column in (30, 31))
    assert_allclose(linked, fitted.test(30, 32).log_p, rtol=0.1)
    assert apart.min() > np.log(1e-3)
