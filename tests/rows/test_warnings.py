import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.utils.class_weight import compute_sample_weight

from mbselect import MarkovBlanketSelector, STMBSelector, find_all_blankets
from mbselect._data.coding.copies import _row_keys
from mbselect._data.reading.source import MemorySource
from mbselect.datasets import make_discrete_network
from mbselect.exceptions import DependentRowsWarning
from tests.reference import draw_clinic, draw_codes
from tests.rows.samples import customers

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.EmptyBlanketWarning")


def warned(X, y, **params):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        STMBSelector(max_conditioning_size=1).fit(X, y, **params)
    return [str(each.message) for each in caught if each.category is DependentRowsWarning]


def rare_class(seed, share, n_columns=10):
    random = np.random.default_rng(seed)
    X = random.normal(size=(3000, n_columns))
    score = X[:, 0] + random.normal(size=3000)
    return X, score > np.quantile(score, 1 - share)


@pytest.mark.parametrize("rounded", [False, True])
def test_repeated_measurements_name_groups(rounded):
    X, y, _ = customers(0)
    rows = np.random.default_rng(0).permutation(len(y))
    (message,) = warned((X.round(1) if rounded else X).iloc[rows], y.iloc[rows])
    assert "same value of 'noise" in message
    assert "Pass groups" in message


@pytest.mark.parametrize("as_codes", [False, True])
def test_rows_copied_by_an_oversampler(as_codes):
    X, y = rare_class(0, 0.05, n_columns=30)
    X = np.digitize(X, [-0.5, 0.5]) if as_codes else X
    rows = np.append(np.arange(3000), np.random.default_rng(0).choice(np.flatnonzero(y), 2700))
    (message,) = warned(X[rows], y[rows])
    assert "exact copies" in message
    assert "before any oversampling" in message
    with pytest.warns(DependentRowsWarning, match="exact copies"):
        find_all_blankets(X[rows], algorithm="iamb", alpha=1e-300)


def test_copies_are_seen_in_a_long_table():
    X = np.random.default_rng(0).normal(size=(50_000, 3))
    assert "exact copies" in warned(*np.split(np.vstack([X, X]), [2], axis=1))[0]


def test_independent_random_walks():
    walks = np.random.default_rng(0).normal(size=(1000, 11)).cumsum(axis=0)
    (message,) = warned(walks[:, 1:], walks[:, 0])
    assert "serial correlation" in message
    assert "blocks of time" in message


def test_whole_class_weights_are_sampling_weights_among_measurements():
    X, y = rare_class(0, 0.03)
    assert warned(X, y, sample_weight=np.where(y, 30, 1)) == []
    assert MarkovBlanketSelector().fit(X, y, np.where(y, 30, 1)).blanket_.members == (0,)
    (message,) = warned(np.digitize(X[:, :4], [-0.5, 0.5]), y, sample_weight=np.where(y, 30, 1))
    assert "count as repeated rows" in message
    assert "divide them by their sum" in message


@pytest.mark.filterwarnings("error::mbselect.exceptions.DependentRowsWarning")
def test_balanced_weights_keep_the_error_rate():
    n_false = n_found = 0
    for seed in range(20):
        X, y = rare_class(seed, 0.01)
        weights = compute_sample_weight("balanced", y)
        members = MarkovBlanketSelector().fit(X, y, weights).blanket_.members
        n_false, n_found = n_false + bool(set(members) - {0}), n_found + (0 in members)
    assert n_false <= 1
    assert n_found == 20


@pytest.mark.parametrize(("n_groups", "is_few"), [(3, True), (9, True), (10, False)])
def test_few_groups(n_groups, is_few):
    X, y = rare_class(0, 0.5)
    messages = warned(X[:900], y[:900], groups=np.arange(900) % n_groups)
    assert [f"only {n_groups} groups" in message for message in messages] == [True] * is_few


def inactive_customers(seed, n_flags, n_amounts, share):
    random = np.random.default_rng(seed)
    amounts = random.lognormal(size=(2000, n_amounts)) * (random.random((2000, 1)) > share)
    X = np.hstack([random.integers(2, size=(2000, n_flags)), amounts])
    return X, X[:, 0] + random.normal(size=2000) > 0.5


@pytest.mark.parametrize("shape", [(4, 4, 0.4), (8, 2, 0.7), (2, 10, 0.2), (10, 10, 0.5)])
def test_rows_that_are_equal_for_want_of_amounts_are_no_copies(shape):
    for seed in range(5):
        assert warned(*inactive_customers(seed, *shape)) == []


def test_copies_are_seen_among_such_rows():
    X, y = inactive_customers(0, 4, 4, 0.4)
    assert "exact copies" in warned(np.tile(X, (2, 1)), np.tile(y, 2))[0]


def ordinary_tables():
    for load in (load_iris, load_wine, load_breast_cancer, load_diabetes):
        yield load(return_X_y=True)
    yield draw_codes(5000, 6, seed=0)  # every row has many equals
    yield draw_codes(8000, 40, seed=0)  # and here none has
    yield draw_clinic(1000, seed=0)
    data = make_discrete_network(5000, 20, random_state=0).data
    yield data[:, 1:], data[:, 0]
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2000, 4)).round(1))
    X[4], X[5] = 0.17 * X[0], np.log(random.integers(1, 60, 2000))
    yield X, X[0] ** 2 + 3 * X[5] + random.normal(size=2000) / 5


@pytest.mark.parametrize(("X", "y"), list(ordinary_tables()))
def test_ordinary_tables_are_quiet_in_any_order(X, y):
    X, y = pd.DataFrame(X), np.asarray(y)
    for rows in (
        np.arange(len(y)),
        np.argsort(y, kind="stable"),
        np.argsort(X.iloc[:, 0].to_numpy()),
    ):
        assert warned(X.iloc[rows], y[rows]) == []


def test_counts_of_distinct_rows_are_quiet():
    X, y = draw_codes(5000, 4, seed=0)
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    assert warned(rows[:, :-1], rows[:, -1], sample_weight=counts) == []


@pytest.mark.parametrize("n_levels", [2, 3, 5])
def test_distinct_rows_of_codes_have_distinct_hashes(n_levels):
    rows = np.unique(np.random.default_rng(0).integers(n_levels, size=(20_000, 32)), axis=0)
    assert len(np.unique(_row_keys(MemorySource(rows), list(range(32)))[0])) == len(rows)
