"""Measurements that are typed in bulk, against the same ones typed singly and against SciPy."""

import numpy as np
import pytest
from scipy import stats

from mbselect._data.coding.measurements import rounded_tally
from mbselect.ci import GTest, MixedTest

LONG = 40_000


def columns(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 10))
    X[:, 1], X[:, 2], X[:, 3] = np.exp(3 * X[:, 1]), 1e9 + X[:, 2], 1e-200 * X[:, 3]
    X[::7, 4], X[::20, 5], X[0, 6], X[:, 7] = np.nan, -999, np.inf, X[:, 7].round(1)
    X[:, 8] = random.permutation(n_rows)
    return X


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_rows", [300, 5000])
def test_bulk_typing_is_that_of_single_columns(n_rows, order):
    X = np.asarray(columns(n_rows, n_rows), order=order)
    # Weights send every column the slow way, and these change none of their shares.
    bulk = GTest(n_bins=4).fit(X).table_
    singly = GTest(n_bins=4).fit(X, sample_weight=np.full(n_rows, 2)).table_
    assert bulk.schema.set_aside == singly.schema.set_aside
    assert bulk.schema.infinite == singly.schema.infinite == {6}
    for at in range(4):
        np.testing.assert_array_equal(bulk.codes(at), singly.codes(at))
        own, expected = (table.schema.codings[at].scale for table in (bulk, singly))
        np.testing.assert_allclose(own.standardise(X[:, at]), expected.standardise(X[:, at]))
        np.testing.assert_allclose(own.grid, expected.grid)
    kurtosis = stats.kurtosis(X[:, 0], fisher=False)
    assert bulk.schema.codings[0].scale.kurtosis == pytest.approx(kurtosis)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_column_is_rounded_only_where_that_hides_nothing(seed):
    X = columns(LONG, seed)
    tallies = [rounded_tally(column) for column in X.T]
    assert [at for at, tally in enumerate(tallies) if tally] == [0, 2, 3, 4, 9]
    assert tallies[4].missing == np.isnan(X[:, 4]).sum()
    schema = MixedTest().fit(X).table_.schema
    assert schema.codings[5].scale.sentinels == (-999,)
    for at in (0, 2, 3, 4):
        values, scale = X[~np.isnan(X[:, at]), at], schema.codings[at].scale
        scores = scale.standardise(values)
        np.testing.assert_allclose([scores.mean(), scores.std()], [0, 1], atol=1e-4)
        ranks = scale.interpolate(scores, scale.ranks)
        np.testing.assert_allclose(ranks, stats.rankdata(values) / len(values), atol=5e-3)


def test_rounding_follows_neither_the_order_of_the_rows_nor_the_units():
    random = np.random.default_rng(0)
    X = random.gamma(3, size=(LONG, 3))
    X[:, 1] += X[:, 2] + X[:, 0] / 50
    expected = MixedTest().fit(X).test(0, 1, [2]).log_p
    other = 5 - 1e3 * X[random.permutation(LONG)]
    assert MixedTest().fit(other).test(0, 1, [2]).log_p == pytest.approx(expected, rel=1e-6)


def test_counting_keeps_exact_quantiles_on_a_long_table():
    table = GTest(n_bins=5).fit(columns(LONG, 0)[:, :2]).table_
    assert np.bincount(table.codes(0)).tolist() == [LONG // 5] * 5
