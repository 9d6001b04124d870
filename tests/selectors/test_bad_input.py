"""Each error names its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from mbselect import JMISelector, MarkovBlanketSelector, STMBSelector, find_blanket

X = pd.DataFrame({"dose": np.arange(40) % 4, "age": np.linspace(0, 1, 40)})
y = np.arange(40) % 2
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both = pytest.mark.parametrize("selector", [STMBSelector, JMISelector])


def refuses(message):
    return pytest.raises((ValueError, TypeError), match=message)


@both
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[:0], "no rows"),
        (X.to_numpy()[:0], "0 sample"),
        (pl.from_pandas(X[:0]), "no rows"),
        (X[[]], "no columns"),
        (X[1:], "X has 39 rows but y has 40"),
        (X["age"], "2D array"),
        (np.zeros((40, 2, 2)), "dim 3"),
        (X[["age", "age"]], "More than one column is named 'age'"),
        (pa.table([y, y], names=["age", "age"]), "'age'"),
        (X.assign(wave=1j * y), "Complex.*'wave'"),
        ([[1, 2]] * 39 + [[1]], "rows differ in length"),
        (pl.from_pandas(X).lazy(), "collect"),
        ("table.csv", "array or a data frame, but got a str"),
        ({"dose": y}, "array or a data frame, but got a dict"),
        (None, "array or a data frame, but got"),
    ],
)
def test_tables(selector, table, message):
    with refuses(message):
        selector().fit(table, y)


@both
@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        (None, {}, "requires y"),
        ("dose", {}, "values, not the name"),
        (y * 0, {}, "only one class"),
        (np.r_[np.nan, y[1:]], {}, "missing values"),
        (np.full(40, np.nan), {}, "missing values"),
        ([None, *"abc" * 13], {}, "missing values"),
        (pd.Series([pd.NA, *y[1:]], dtype="Int8", name="died"), {}, "'died' has missing"),
        (np.r_[np.inf, X["age"][1:]], {}, "infinite"),
        (np.r_[np.inf, y[1:]], {}, "infinite"),
        (np.dstack([X, X]), {}, "one column"),
        (sparse.csr_array(y[:, None]), {}, "target is sparse"),
        (np.arange(40), {}, "identifier.*target_type='continuous'"),
        (X["dose"], {"target_type": "binary"}, "4 classes"),
        (y.astype(str), {"target_type": "continuous"}, "holds categories"),
    ],
)
def test_targets(selector, target, settings, message):
    with refuses(message):
        selector(**settings).fit(X, target)


@both
@pytest.mark.parametrize(
    "weights",
    [y[1:], -y, y * 0, y * np.nan, np.ones((40, 2)), "balanced", {0: 1, 1: 2}],
    ids=range(7),
)
def test_weights(selector, weights):
    with refuses("sample_weight"):
        selector().fit(X, y, sample_weight=weights)


@pytest.mark.parametrize(
    ("selector", "name", "values"),
    [
        (MarkovBlanketSelector, "alpha", [0, 1, -0.1, np.nan, "0.05", None, True]),
        (MarkovBlanketSelector, "ci_test", ["G", None, len]),
        (MarkovBlanketSelector, "max_conditioning_size", [-1, 1.5, "3"]),
        (MarkovBlanketSelector, "algorithm", ["STMB", None, ["stmb"]]),
        (MarkovBlanketSelector, "symmetry", ["xor"]),
        (MarkovBlanketSelector, "interactions", ["yes"]),
        (
            MarkovBlanketSelector,
            "categorical_features",
            ["all", [9], [True], 0.5, True, [["dose"]]],
        ),
        (MarkovBlanketSelector, "target_type", ["regression", None]),
        (MarkovBlanketSelector, "always_include", [["y"], [-1], [2], 0.5]),
        (MarkovBlanketSelector, "min_features_to_select", [-1, 0.5, None]),
        (MarkovBlanketSelector, "missing", ["drop"]),
        (MarkovBlanketSelector, "correction", ["fdr", False]),
        (MarkovBlanketSelector, "max_tests", [0, None]),
        (MarkovBlanketSelector, "cache", [True, "/tmp"]),
        (MarkovBlanketSelector, "n_jobs", [0, 1.5]),
        (MarkovBlanketSelector, "verbose", [-1, "yes"]),
        (STMBSelector, "variant", ["printed"]),
        (JMISelector, "n_features_to_select", [0, 0.5, None]),
        (JMISelector, "n_bins", [1, 10**6]),
    ],
)
def test_parameters(selector, name, values):
    for value in values:
        with refuses(name):
            selector(**{name: value}).fit(X, y)


@both
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[["dose"]], "now missing:\n- age"),
        (X.assign(extra=1), "unseen at fit time:\n- extra"),
        (X.to_numpy()[:, :1], "X has 1 features, but .* is expecting 2"),
        (X[["dose", "age", "age"]], "X has 3 features"),
        (pl.from_pandas(X).lazy(), "collect"),
    ],
)
def test_transform(selector, table, message):
    with refuses(message):
        selector().fit(X, y).transform(table)


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("Dose", {}, "Did you mean 'dose'"),
        (7, {}, "no column 7"),
        (y, {}, "use a selector"),
        ("dose", {"always_include": ["dose"]}, "names the target itself"),
    ],
)
def test_find_blanket(target, settings, message):
    with refuses(message):
        find_blanket(X, target, **settings)


@pytest.mark.parametrize("n_rows", [2, 3, 5])
@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_a_handful_of_rows_is_no_error(selector, n_rows):
    assert selector().fit_transform(X[:n_rows], y[:n_rows]).shape[0] == n_rows
