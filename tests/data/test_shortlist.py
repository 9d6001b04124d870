import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import kstest

from benchmarks.systems import make_system
from mbselect import FitCache, IPCMBSelector, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect._data.coding import rough, screen
from mbselect._data.coding.binned import Binned
from mbselect._data.coding.rough import RoughRegression, unit_rows
from mbselect._data.reading import frames
from mbselect._data.reading.source import open_source

N_COLUMNS = 1100


def wide(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n_rows, N_COLUMNS)), random.normal(size=n_rows)


def screened(selector):
    return np.array(["a screen of all" in row["reason"] for row in selector.explain()])


def awkward_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 7))
    X[:, 1], X[:, 2] = np.exp(4 * X[:, 1]), np.where(X[:, 2] > 1.7, X[:, 2], 0)
    X[::5, 3], X[:, 4], X[:, 5], X[:3, 6] = np.nan, X[:, 4].round(), np.nan, np.inf
    return X


def test_the_curves_are_orthonormal_and_their_products_those_of_their_rows():
    table, rows = (
        Binned(open_source(awkward_columns()).raw),
        np.random.default_rng(1).normal(size=(11, 600)),
    )
    curves = table.curves(np.arange(7))
    products = curves @ curves.swapaxes(1, 2)
    np.testing.assert_allclose(products, products.round() * np.eye(5), atol=1e-5)
    assert products[:, 0, 0].round().tolist() == [1, 1, 1, 1, 1, 0, 1]
    assert products[:, 4, 4].round().tolist() == [0, 0, 0, 1, 0, 0, 0]
    np.testing.assert_allclose(table.products(rows), curves @ rows.T, atol=1e-4)
    np.testing.assert_array_equal(table.lines(0)[1], curves[:, 0])
    assert np.corrcoef(curves[0, 0], awkward_columns()[:, 0])[0, 1] > 0.99
    assert table.is_measured.tolist() == [True, True, True, True, False, False, True]


def test_the_rough_regression_leaves_what_least_squares_does():
    X, e = wide()
    y = unit_rows((X[:, 3] + X[:, 8] ** 2 + e)[None]).astype(np.float32)
    table = Binned(open_source(np.column_stack([X, y[0]])).raw)
    regression = RoughRegression(table, y, N_COLUMNS)
    assert regression.grow()
    assert sorted(regression.columns) == [3, 8]
    terms = table.curves(np.array([3, 8]))[[0, 1], [0, 1]]
    left = y - np.linalg.lstsq(terms.T, y.T)[0].T @ terms
    np.testing.assert_allclose(regression.residuals(), unit_rows(left), atol=1e-3)
    # The least of two tests is at most twice too small.
    assert (
        kstest(np.exp(regression.log_p()[9:-1]) * 2, "uniform", alternative="greater").pvalue > 0.01
    )


SIGNALS = {
    "curves": (lambda x: x[0] + np.abs(x[1]) + np.sin(2 * x[2]), 3),
    "a pure product": (lambda x: x[0] * x[1], 2),
    "a product with a member": (lambda x: x[0] * (1 + np.abs(x[1])), 2),
    "a product with two": (lambda x: x[0] + x[1] + x[0] * x[1] * x[2], 3),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_the_columns_that_matter_survive(name):
    (X, e), (signal, size) = wide(600), SIGNALS[name]
    selector = MarkovBlanketSelector().fit(X, signal(X.T[-size:]) + e / 2)
    assert selector.blanket_.members == tuple(range(N_COLUMNS - size, N_COLUMNS))
    assert screened(selector).mean() > 0.8


def test_so_do_a_change_between_two_readings_and_a_driver_of_the_spread():
    X, e = wide(1000)
    change, X[:, 6] = X[:, 6].copy(), X[:, 5] + X[:, 6] / 10
    assert MarkovBlanketSelector().fit(X, change + e).blanket_.members == (5, 6)
    assert MarkovBlanketSelector().fit(X, X[:, 0] + e * np.exp(X[:, 1] / 2)).blanket_.members == (
        0,
        1,
    )


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector, IPCMBSelector])
def test_no_member_is_lost_that_a_search_of_all_columns_finds(selector, monkeypatch):
    system = make_system("curved", N_COLUMNS, seed=0, n_rows=700)
    found = selector().fit(system.X, system.y)
    monkeypatch.setattr(screen, "FEWEST_SCREENED", 10 * N_COLUMNS)
    whole = selector().fit(system.X, system.y)
    assert (screened(found).any(), screened(whole).any()) == (True, False)
    assert system.members & set(whole.blanket_.members) <= set(found.blanket_.members)


@pytest.mark.parametrize("kind", ["rare", "text", "survival"])
def test_other_targets(kind):
    X, e = wide(600)
    signal = X[:, 700] - X[:, 800] + e / 2
    y = {
        "rare": signal > 2.3,
        "text": np.array([*"bca"])[np.digitize(signal, [-1, 1])],
        "survival": np.rec.fromarrays([X[:, 0] < 1, np.exp(signal)], names="event,time"),
    }[kind]
    assert {700, 800} <= set(MarkovBlanketSelector().fit(X, y).blanket_.members) <= {0, 700, 800}


@pytest.mark.parametrize(("n_classes", "is_screened"), [(12, True), (20, False)])
def test_a_marker_of_the_rarest_of_many_classes_is_found(n_classes, is_screened):
    X, _ = wide(299)
    classes = np.arange(299) % n_classes
    X[:, 500] += 4 * (classes == n_classes - 1)
    selector = MarkovBlanketSelector(0.01, interactions=False).fit(X, classes.astype(str))
    assert (selector.blanket_.members, screened(selector).any()) == ((500,), is_screened)


@pytest.mark.filterwarnings("ignore:The blanket has")
def test_surviving_is_no_evidence():
    fits = [MarkovBlanketSelector(fdr=0.1).fit(*wide(100, seed)) for seed in range(10)]
    fits += [MarkovBlanketSelector().fit(*wide(100, seed)) for seed in range(10)]
    assert sum(bool(fit.blanket_.members) for fit in fits) <= 1


def test_every_column_still_has_its_type_place_and_probability():
    X, e = wide()
    X = pd.DataFrame(X).add_prefix("x")
    X = X.assign(
        copy=3 * X["x9"], colour=np.resize([*"rgb"], len(X)), count=np.arange(len(X)) % 40 * 7
    )
    given = {"always_include": ["x1"], "feature_groups": {"pair": ["x2", "x3"]}}
    selector = pickle.loads(pickle.dumps(MarkovBlanketSelector(**given).fit(X, X["x9"] + e)))
    gone = screened(selector)
    assert selector.get_feature_names_out().tolist() == ["x1", "x9"]
    assert selector.equivalents_["x9"] == ("copy",)
    assert not gone[[1, 2, 3, -1, -2, -3]].any()
    assert X.columns[selector.is_categorical_].tolist() == ["colour"]
    assert 0 < selector.probabilities_[gone].min() < selector.probabilities_[gone].max() < 0.01
    assert selector.ranking_[gone].max() < selector.ranking_[-3]
    strengths = X.loc[:, gone].corrwith(X["x9"] + e).abs()
    assert np.corrcoef(strengths, selector.ranking_[gone])[0, 1] < -0.4
    assert "a screen left" in selector.explain().plan
    assert not np.isnan(selector.confirm(X, X["x9"] + e).to_dict()["p_value"]).any()


def test_order_containers_threads_and_a_cache_change_nothing():
    (X, e), random = wide(), np.random.default_rng(1)
    y, rows, columns = X[:, :6] @ np.geomspace(1, 0.15, 6) + e, *map(random.permutation, X.shape)
    selector = MarkovBlanketSelector(cache=FitCache())
    first = selector.fit(X, y).probabilities_
    np.testing.assert_array_equal(selector.fit(X, y).probabilities_, first)
    np.testing.assert_array_equal(MarkovBlanketSelector(n_jobs=2).fit(X, y).probabilities_, first)
    other = selector.fit(pl.DataFrame(X[rows][:, columns]), y[rows]).probabilities_
    np.testing.assert_allclose(other, first[columns], atol=1e-4)
    found = find_blanket(np.column_stack([X, y]), N_COLUMNS)
    assert found.members == selector.fit(X, y).blanket_.members


@pytest.mark.parametrize(
    ("given", "metadata"),
    [
        ({"algorithm": "iamb"}, {}),
        ({"ci_test": "fisher-z"}, {}),
        ({}, {"sample_weight": np.arange(60) % 2 + 1}),
        ({}, {"groups": np.arange(60) // 2}),
    ],
)
def test_what_the_screen_cannot_speak_for_is_not_screened(given, metadata):
    X, e = wide(60)
    assert not screened(
        MarkovBlanketSelector(0.01, **given).fit(X, X[:, 0] + e / 4, **metadata)
    ).any()


def test_nor_is_a_target_that_needs_very_many_columns(monkeypatch):
    X, e = wide(300)
    monkeypatch.setattr(rough, "_MOST_TERMS", 2)
    assert screened(MarkovBlanketSelector().fit(X, X[:, :2].sum(axis=1) + e)).any()
    assert not screened(MarkovBlanketSelector().fit(X, X[:, :3].sum(axis=1) + e)).any()


def test_a_column_that_single_precision_cannot_resolve_is_never_screened_out():
    X, e = wide()
    y, X[:, 0], X[:, 1] = X[:, 0] + X[:, 1] + e, 1e12 + X[:, 0], 1e200 * X[:, 1]
    selector = MarkovBlanketSelector().fit(X, y)
    assert (selector.blanket_.members, screened(selector).any()) == ((0, 1), True)


def test_the_survivors_of_a_large_sparse_matrix_are_screened_like_dense_columns(monkeypatch):
    monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)
    X, e = wide(600)
    X *= np.random.default_rng(1).random(X.shape) < 0.1
    y = 3 * (X[:, 7] - X[:, 900]) + e
    dense, kept_sparse = (MarkovBlanketSelector().fit(own, y) for own in (X, sparse.csr_array(X)))
    assert kept_sparse.blanket_.members == dense.blanket_.members == (7, 900)
    assert screened(kept_sparse).mean() > 0.8
    assert screened(kept_sparse).tolist() == screened(dense).tolist()
