import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from mbselect import STMBSelector
from mbselect._comparison import MOST_INDICATORS, compare, encode, half_splits
from mbselect._data.reading.frames import read_table
from mbselect.exceptions import BudgetWarning, EmptyBlanketWarning

FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    size, noise, luck = rng.normal(size=(3, 300))
    colour = rng.choice(["red", "green", "blue", None], 300)
    y = np.where(size + 2 * (colour == "red") + luck / 2 > 0.5, "yes", "no")
    size[::17] = np.nan
    return {"size": size, "colour": colour.tolist(), "noise": 100 * noise}, y


def test_errors_match_a_scikit_learn_pipeline(table):
    X, y = pd.DataFrame(table[0]), table[1]
    encoder = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer()), ["size", "noise"]),
        (OneHotEncoder(), ["colour"]),
    )
    expected = 1 - cross_val_score(make_pipeline(encoder, KNeighborsClassifier(3)), X, y, cv=FOLDS)
    (score,) = compare(X, y, FOLDS.split(X), {"all": None})
    np.testing.assert_allclose(score.errors, expected)
    assert score.standard_error == pytest.approx(expected.std(ddof=1) / 3**0.5)
    assert score.metric == "error rate"


def test_regression_matches_a_pipeline_that_selects_inside_each_fold():
    X, y = load_diabetes(return_X_y=True)
    pipeline = make_pipeline(STMBSelector(), StandardScaler(), KNeighborsRegressor(3))
    expected = -cross_val_score(pipeline, X, y, cv=FOLDS, scoring="neg_root_mean_squared_error")
    (score,) = compare(X, y, FOLDS.split(X), {"STMB": STMBSelector()})
    np.testing.assert_allclose(score.errors, expected)
    assert score.metric == "RMSE"


def test_a_transformer_is_fitted_on_the_training_rows():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(MinMaxScaler(), SelectKBest(k=4), KNeighborsClassifier(3))
    (score,) = compare(X, y, FOLDS.split(X), {"F": SelectKBest(k=4)}, transformer=MinMaxScaler())
    np.testing.assert_allclose(score.errors, 1 - cross_val_score(pipeline, X, y, cv=FOLDS))
    assert np.isnan(score.n_tests)


def test_jmi_keeps_as_many_columns_as_the_larger_blanket():
    jmi, ipcmb, stmb, everything = compare(*load_wine(return_X_y=True), 3)
    larger = np.maximum(ipcmb.supports.sum(axis=1), stmb.supports.sum(axis=1))
    np.testing.assert_array_equal(jmi.supports.sum(axis=1), larger)
    assert everything.n_columns == 13
    assert stmb.n_tests >= 13


def test_every_kind_of_table_gives_the_same_scores(table):
    columns, y = table
    frames = [compare(make(columns), y, 2) for make in (pd.DataFrame, pl.DataFrame)]
    X, y = load_wine(return_X_y=True)
    matrices = [compare(make(X), y, 2) for make in (np.ndarray.tolist, sparse.coo_matrix)]
    for first, second in (frames, matrices):
        assert [score.error for score in first] == [score.error for score in second]


def test_an_empty_blanket_is_counted_and_not_warned_of():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1)), np.repeat([0, 1, 1, 1], 20)
    selectors = {"padded": STMBSelector(), "bare": STMBSelector(min_features_to_select=0)}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        padded, bare = compare(X, y, [(np.arange(80), np.arange(80))], selectors)
    assert (padded.n_empty, padded.n_columns) == (1, 1)
    assert (bare.n_empty, bare.n_columns, bare.error) == (1, 0, 0.25)
    assert np.isnan(bare.standard_error)


def test_a_warning_is_raised_once_and_a_stopped_search_is_counted():
    with pytest.warns(ConvergenceWarning) as caught:
        (score,) = compare(*load_wine(return_X_y=True), 3, {"STMB": STMBSelector(max_tests=1)})
    assert (len(caught), score.n_stopped) == (1, 3)


def test_warnings_are_told_apart_by_class_and_not_by_text():
    class Warner(SelectKBest):
        def fit(self, X, y):
            warnings.warn("Nothing here.", EmptyBlanketWarning, stacklevel=1)
            warnings.warn("Out of tests.", BudgetWarning, stacklevel=1)
            return super().fit(X, y)

    with pytest.warns(BudgetWarning) as caught:
        (score,) = compare(*load_wine(return_X_y=True), 2, {"warner": Warner()})
    assert (len(caught), score.n_stopped) == (1, 2)


def test_selectors_see_the_training_rows_alone():
    seen = []

    class Spy(BaseEstimator):
        def fit(self, X, y):
            seen.append(X[:, 0].tolist())

        def get_support(self):
            return np.array([True])

    y = np.arange(20) % 2
    splits = half_splits(y, 2, stratify=True)
    compare(np.arange(20)[:, None], y, splits, {"spy": Spy()})
    assert seen == [train.tolist() for train, _ in splits]
    assert [y[train].sum() for train, _ in splits] == [5, 5]


@settings(deadline=None, derandomize=True, max_examples=50)
@given(
    arrays(float, (6, 2), elements=st.floats(width=32)),
    arrays(float, (3, 2), elements=st.floats(width=32)),
)
def test_encoding_is_finite_and_learns_nothing_from_test_rows(train, test):
    alone, _ = encode(read_table(train), np.arange(6), 2)
    together, _ = encode(read_table(np.vstack([train, test])), np.arange(6), 2)
    np.testing.assert_array_equal(together[:6], alone)
    assert np.isfinite(together).all()


def test_encoded_columns_keep_their_order_and_name_their_source():
    columns = {"colour": ["red", None, "red", "red"], "size": [1, 3, np.nan, np.inf]}
    columns |= {"same": [5, 5, 5, 9], "shape": ["round", "round", "round", "flat"]}
    numbers, owners = encode(read_table(pd.DataFrame(columns)), np.arange(3), 4)
    assert owners.tolist() == [0, 0, 1, 2, 3]
    expected = [[0, 1, -1, 0, 1], [1, 0, 1, 0, 1], [0, 1, 0, 0, 1], [0, 1, 0, 0, 0]]
    np.testing.assert_allclose(numbers, expected)


def test_an_identifier_gets_a_bounded_number_of_indicators():
    raw = read_table(np.array([[f"row {number}"] for number in range(500)]))
    assert encode(raw, np.arange(400), 1)[0].shape == (500, MOST_INDICATORS)


@pytest.mark.parametrize(
    ("y", "splits", "message"),
    [
        ([0] * 8, 2, "only one class"),
        ([0, 1] * 3, 2, "has 8 rows but y has 6"),
        ([0, 1, 1, np.nan] * 2, 2, "missing values"),
        ([0, 1] * 4, 0, "number of splits"),
        ([0, 1] * 4, [], "no splits"),
        (None, 2, "needs a target"),
    ],
)
def test_bad_input_is_named(y, splits, message):
    with pytest.raises(ValueError, match=message):
        compare(np.arange(16.0).reshape(8, 2), y, splits)
