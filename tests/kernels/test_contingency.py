"""The pooled statistic, the trend and the null mean of G, against their definitions."""

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import hypergeom

from mbselect import _kernels
from mbselect._kernels.records import SUMMARY, Request
from mbselect._stats import contingency
from mbselect._stats.contingency import Summary, Wanted
from mbselect.ci import GTest, Queries
from tests.reference import stratum_tables


def summarise(data):
    queries = Queries.of(0, 1, range(2, data.shape[1]))
    return contingency.summarise(GTest().fit(data).table_, queries, Wanted.POOLED)


def mantel_haenszel(tables):
    deviation = covariance = 0
    for table in tables:
        if (n := table.sum()) > 1:
            rows, columns = table.sum(axis=1), table.sum(axis=0)
            deviation += (table - np.outer(rows, columns) / n).ravel()
            spreads = [n * np.diag(sums) - np.outer(sums, sums) for sums in (rows, columns)]
            covariance += np.kron(*spreads) / (n * n * (n - 1))
    inverse = np.linalg.pinv(covariance, 1e-10, hermitian=True)
    return deviation @ inverse @ deviation, np.linalg.matrix_rank(covariance, 1e-8)


@pytest.mark.parametrize(
    "levels", [[2, 2, 4], [3, 4, 5], [5, 2, 3, 6], [6, 6, 2], [3, 3, 9, 9, 9, 9]], ids=str
)
def test_pooled_statistic(levels):
    data = np.random.default_rng(0).integers(0, levels, (600, len(levels)))
    statistic, rank = mantel_haenszel(stratum_tables(data[:, 0], data[:, 1], data[:, 2:]))
    summary = summarise(data)
    assert summary.pooled[0] == pytest.approx(statistic)
    assert summary.pooled_dof[0] == rank
    assert summary.n_strata[0] == len(np.unique(data[:, 2:], axis=0))


def test_pooled_statistic_when_levels_never_meet():
    data = np.random.default_rng(0).integers(0, 2, (300, 3))
    data[:, 0] += 2 * data[:, 2]
    statistic, rank = mantel_haenszel(stratum_tables(data[:, 0], data[:, 1], data[:, 2:]))
    summary = summarise(data)
    assert (summary.pooled[0], summary.pooled_dof[0], rank) == pytest.approx((statistic, 2, 2))


def mantel(data):
    """Return the covariance of x and y within strata, and its variance, where both are present."""
    data = data[~np.isnan(data[:, :2]).any(axis=1)]
    covariance = variance = 0
    for stratum in np.unique(data[:, 2:], axis=0):
        pairs = data[(data[:, 2:] == stratum).all(axis=1), :2]
        if len(pairs) > 1:
            x, y = (pairs - pairs.mean(axis=0)).T
            covariance += x @ y
            variance += (x @ x) * (y @ y) / (len(pairs) - 1)
    return covariance, variance


@pytest.mark.parametrize("missing", [[], [0], [1], [0, 1]], ids=str)
@pytest.mark.parametrize(
    ("levels", "is_dense"),
    [([5, 4], True), ([5, 2, 3], True), ([4, 5, 6, 7], True), ([5, 4, 8, 8, 8, 8], False)],
    ids=str,
)
def test_trend_statistic(levels, is_dense, missing):
    rng = np.random.default_rng(0)
    data = rng.integers(0, levels, (1500, len(levels))).astype(float)
    data[:, 1] = np.where(rng.random(1500) < 0.2, data[:, 0] * levels[1] // levels[0], data[:, 1])
    for column in missing:
        data[rng.random(1500) < 0.15, column] = np.nan
    table, queries = GTest().fit(data).table_, Queries.of(0, 1, range(2, len(levels)))
    assert contingency.is_countable(contingency.table_sizes(table, queries), 1500)[0] == is_dense
    summary = contingency.summarise(table, queries, Wanted.POOLED, table.schema.n_ordinal_levels())
    covariance, variance = mantel(data)
    assert (summary.trend[0], summary.trend_variance[0]) == pytest.approx((covariance, variance))
    assert summary.trend_statistic[0] == pytest.approx(covariance**2 / variance)


@pytest.mark.parametrize("n_ordinal_levels", [None, [5, 0, 3], [0, 5, 3], [2, 2, 3]], ids=str)
def test_no_trend_without_two_ordered_columns_of_which_one_is_graded(n_ordinal_levels):
    table = GTest().fit(np.random.default_rng(0).integers(0, [5, 5, 3], (300, 3))).table_
    n_ordinal_levels = n_ordinal_levels and np.array(n_ordinal_levels)
    summary = contingency.summarise(table, Queries.of(0, 1, [2]), Wanted.POOLED, n_ordinal_levels)
    assert summary.trend_statistic[0] == summary.trend_variance[0] == 0


def test_null_mean_of_g_in_thin_strata():
    data = np.random.default_rng(0).integers(0, [3, 4, 8], (90, 3))
    mean = 0
    for table in stratum_tables(data[:, 0], data[:, 1], data[:, 2:]):
        n, table = int(table.sum()), table.astype(int)
        observed = np.arange(n + 1)
        for row in filter(None, table.sum(axis=1)):
            for column in filter(None, table.sum(axis=0)):
                chances = hypergeom.pmf(observed, n, row, column)
                mean += 2 * chances @ xlogy(observed, observed * n / (row * column))
    assert summarise(data).expected[0] == pytest.approx(mean, rel=1e-3)


def test_null_mean_of_g_tends_to_the_degrees_of_freedom():
    summary = summarise(np.random.default_rng(0).integers(0, 3, (20_000, 3)))
    assert summary.expected[0] == pytest.approx(12, rel=0.01)


def test_the_kernels_answer_in_the_order_of_the_summary():
    assert SUMMARY.names == Summary._fields


@pytest.mark.parametrize("source", ["tables", "cells"])
def test_the_limits_are_the_callers(source):
    tables = np.random.default_rng(0).integers(1, 4, (2, 3, 4)).astype(float)  # stratum, y, x
    strata, y, x = np.indices(tables.shape).reshape(3, -1)
    shapes = np.array([0, tables.size]), np.array([4]), np.array([3]), np.array([[0, 0]])

    def summary(most_pooled_dof, large_mean):
        request = Request(False, True, most_pooled_dof, large_mean)
        if source == "cells":
            return _kernels.summarise_cells(strata, x, y, tables.ravel(), *shapes, request)[0]
        untabulated = np.empty((0, 0, 0), np.float32)
        return _kernels.summarise_tables(tables.ravel(), *shapes, request, untabulated)[0]

    assert summary(6, 5.0)["pooled"] == pytest.approx(mantel_haenszel(tables)[0])
    assert summary(5, 5.0)["pooled_dof"] == 0
    totals = tables.sum(axis=(1, 2))
    asymptotic = (6 * totals / (totals - 1)).sum()
    assert summary(6, 0.0)["expected"] == pytest.approx(asymptotic)
    assert summary(6, 5.0)["expected"] > 1.1 * asymptotic
