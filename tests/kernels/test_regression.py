"""The regression kernel, against least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth
from scipy.stats import norm

from mbselect import _kernels
from mbselect._model.additive import regression
from mbselect._model.additive.regression import Regressions
from mbselect._runtime.workers import using_threads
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


@pytest.mark.parametrize("levels", [[3, 4, 2, 5], [60, 3, 2, 5], [3, 50, 40, 2], [45, 40, 3, 50]])
def test_what_is_left_of_indicator_blocks_is_wilks_lambda(levels):
    data = np.random.default_rng(0).integers(0, levels, (2000, 4))
    x, y, *given = (np.eye(max(levels))[column] for column in data.T)
    u, v = (orth(residuals(block, np.hstack(given)), 1e-8) for block in (x, y))
    table = RegressionTest().fit(data, categorical_features=range(4)).table_
    n_terms = np.array([levels]) - 1
    left = Regressions(table).unexplained(
        Queries.of(0, 1, [2, 3]), n_terms[:, :1] * [0, 1], n_terms[:, 2:], n_terms[:, 1]
    )[0]
    wilks = np.linalg.slogdet(np.eye(v.shape[1]) - v.T @ u @ u.T @ v)[1]
    assert np.diff(left["leading_log"])[0] == pytest.approx(wilks)
    assert left["regressors"].tolist() == [n_terms[0, 2:].sum(), n_terms.sum() - v.shape[1]]


@pytest.mark.parametrize("seed", range(5))
def test_the_kernel_equals_plain_numpy_whatever_it_keeps_from_the_regression_before(seed):
    random = np.random.default_rng(seed)
    blocks = [orth(random.normal(size=(60, 3)) + random.normal(size=(60, 1))) for _ in range(5)]
    terms = np.hstack(blocks)
    responses = np.array([(3 * random.integers(2), 1, random.integers(2, 4)) for _ in range(40)])
    starts = 3 * np.array([np.roll([2, 3, 4], random.random() < 0.2) for _ in responses])
    lengths = random.choice([0, 2, 3], starts.shape, p=[0.1, 0.1, 0.8])
    found = _kernels.regress(terms.T @ terms, np.full(15, 1e-9), responses, starts, lengths)
    for result, (first, _, n_terms), *runs in zip(found, responses, starts, lengths, strict=True):
        design = np.hstack([terms[:, at : at + n] for at, n in zip(*runs, strict=True)])
        left = terms[:, first : first + n_terms]
        left = left - design @ np.linalg.pinv(design) @ left
        expected = np.log(left[:, 0] @ left[:, 0]), np.linalg.slogdet(left.T @ left)[1]
        assert_allclose((result["leading_log"], result["total_log"]), expected, atol=1e-9)


@pytest.mark.parametrize("test", [FisherZTest, RegressionTest, MixedTest])
def test_whole_weights_are_repeated_rows(test):
    data, weights = correlated(300, 4), np.random.default_rng(1).integers(0, 4, 300)
    weighted = test().fit(data, sample_weight=weights).test(0, 1, [2, 3])
    assert_allclose(weighted, test().fit(data.repeat(weights, 0)).test(0, 1, [2, 3]), rtol=1e-3)


@pytest.mark.parametrize("test", [FisherZTest, RegressionTest, MixedTest])
@pytest.mark.parametrize(
    "limits",
    [
        {"gram._FEW_TERMS": 16, "gram._TILE_TERMS": 20},
        {"gram._FEW_TERMS": 16, "gram._TILE_TERMS": 20, "gram._TILE_BYTES": 0},
        {"gram._MOST_HELD": 24},
        {"bases._KEPT_BYTES": 0, "bases._CHUNK_CELLS": 1000},
    ],
    ids=["tiles", "tiles that are not kept", "a small working set", "chunks of rows"],
)
def test_a_batch_that_overflows_memory_equals_single_tests(test, limits, monkeypatch):
    data = correlated(300, 30)
    data[:, ::4] = data[:, ::4] > 0
    queries = Queries.join([Queries.of(range(3, 30), 1, given) for given in ([], [0], [0, 2])])
    single = test().fit(data)
    expected = [single.compute(*query) for query in queries]
    for name, limit in limits.items():
        monkeypatch.setattr(f"mbselect._model.additive.{name}", limit)
    assert_allclose(test().fit(data).compute_many(queries), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("few_terms", [16, 1024], ids=["tiles", "one matrix"])
@pytest.mark.parametrize("weights", [None, np.arange(300) % 4], ids=["plain", "weighted"])
def test_strips_of_rows_add_up_to_the_whole_on_any_threads(few_terms, weights, monkeypatch):
    data, queries = correlated(300, 30), Queries.of(range(3, 30), 1, [0, 2])

    def compute(threads):
        with using_threads(threads):
            return RegressionTest().fit(data, sample_weight=weights).compute_many(queries)

    monkeypatch.setattr("mbselect._model.additive.gram._FEW_TERMS", few_terms)
    whole = compute(1)
    monkeypatch.setattr("mbselect._model.additive.gram._STRIP_ROWS", 70)
    monkeypatch.setattr("mbselect._model.additive.bases.CACHED_CELLS", 1)
    assert_allclose(compute(1), whole, rtol=1e-7, atol=1e-9)
    assert_array_equal(compute(3), compute(1))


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


def many_levels(seed):
    """Return numbers, then wide columns: three crossed, one nested in the first, and a chain."""
    random = np.random.default_rng(seed)
    crossed, order = random.integers(0, [70, 50, 40], (900, 3)), np.arange(900)
    effects = random.normal(size=(70, 2))[crossed[:, 0]]
    numbers = random.normal(size=(900, 3)) + effects[:, :1] + order[:, None] / 400
    wide = [*crossed.T, crossed[:, 0] // 2, order // 20, (order + 10) // 20]
    return np.column_stack([numbers, effects[:, 1], crossed[:, 0] // 10, *wide])


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("given", [[], [2], [5], [2, 5, 6], [4, 6, 7], [5, 8], [9, 1]])
def test_absorbing_many_levels_equals_factorising_them(given, has_weights, monkeypatch):
    weights = np.random.default_rng(0).integers(1, 4, 900) if has_weights else None
    queries, results = Queries.of(np.setdiff1d(np.arange(1, 11), given), 0, given), []
    for work in (np.inf, 0):
        monkeypatch.setattr(regression, "_ABSORBING_WORK", work)
        test = RegressionTest()
        test.fit(many_levels(0), sample_weight=weights, categorical_features=range(4, 11))
        results.append(test.compute_many(queries))
        assert ("_absorber" in vars(test._regressions)) == (work == 0)
    assert_allclose(*results, rtol=1e-6, atol=1e-6)
