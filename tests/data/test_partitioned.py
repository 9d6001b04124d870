"""Dask input gives what the same rows give in memory."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mbselect import (
    FitCache,
    IPCMBSelector,
    JMISelector,
    MarkovBlanketSelector,
    STMBSelector,
    ci,
    find_all_blankets,
    find_blanket,
)
from tests.reference import CLINIC_BLANKET, draw_codes


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


class Passes(Callback):
    count = 0

    def _start(self, graph):
        self.count += 1


def lazy(frame, n_partitions=3):
    return dd.from_pandas(frame, npartitions=n_partitions, sort=False)


def categories():
    """Sorted, so that partitions differ in which levels and holes they hold."""
    X, y = draw_codes(3000, 8, seed=0)
    frame = pd.DataFrame(X, columns=[*"abcdef", "chunks", "name"]).assign(y=y)
    frame["a"] = frame["a"].map({0: None, 1: "low", 2: "high"})
    frame["b"] = frame["b"].map({0: 2**62, 1: 2**62 + 1, 2: 5})
    frame["c"] = frame["c"].map({0: np.nan, 1: 0.5, 2: 7.0})
    frame["d"] = frame["d"].astype("category")
    return frame.sort_values(["a", "c"], ignore_index=True)


@pytest.mark.parametrize("selector", [STMBSelector, IPCMBSelector, MarkovBlanketSelector])
def test_categories_give_exactly_the_answer_in_memory(selector):
    frame = categories()
    expected = selector().fit(frame.drop(columns="y"), frame["y"])
    fitted = selector(cache=FitCache()).fit(lazy(frame).drop(columns="y"), lazy(frame)["y"])
    assert fitted.blanket_ == expected.blanket_
    assert fitted.blanket_.members == tuple("abcd")
    assert_allclose(*(one.explain().to_dict()["p_value"] for one in (fitted, expected)))
    assert b"dask" not in pickle.dumps(fitted)


@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_a_mixed_table(clinic, selector):
    X, y = clinic
    assert selector().fit(lazy(X), lazy(y)).blanket_.members == CLINIC_BLANKET


@pytest.mark.parametrize("test", [ci.GTest, ci.PooledTest, ci.RegressionTest, ci.FisherZTest])
def test_real_columns_give_the_same_statistics(clinic, test):
    frame = clinic[0][:2000].drop(columns="site")
    if test is not ci.FisherZTest:
        frame = frame.assign(age=frame["age"].mask(frame.index < 700))
    expected, fitted = test().fit(frame), test().fit(lazy(frame))
    for question in [("age", "marker", ["dose"]), ("batch", "marker", ["ward", "insured"])]:
        assert fitted.test(*question) == pytest.approx(expected.test(*question), rel=1e-3)


def test_bins_of_many_distinct_values_are_close_to_quantiles():
    values = np.sort(np.random.default_rng(0).lognormal(size=100_000))
    data = da.from_array(np.column_stack([values, values]), chunks=(5000, 2))
    assert ci.GTest().fit(data).test(0, 1).effect_size == pytest.approx(np.log2(5), abs=1e-4)


def test_a_table_with_more_cells_than_rows():
    data = np.random.default_rng(0).integers(0, [3, 3, 8, 8, 8, 8, 8], (2000, 7))
    expected = ci.PooledTest().fit(data).test(0, 1, range(2, 7))
    result = ci.PooledTest().fit(da.from_array(data, chunks=700)).test(0, 1, range(2, 7))
    assert result == pytest.approx(expected)


def test_arrays_chunked_unlike_each_other():
    X, y = draw_codes(3000, 8, seed=0)
    lazy_X, lazy_y = da.from_array(X, chunks=(700, 3)), da.from_array(y, chunks=1100)
    reduced = STMBSelector().fit_transform(lazy_X, lazy_y)
    assert isinstance(reduced, da.Array)
    assert_array_equal(reduced.compute(), X[:, :4])
    assert_array_equal(JMISelector().fit(lazy_X, lazy_y).ranking_, JMISelector().fit(X, y).ranking_)


@pytest.mark.parametrize("form", ["series", "frame", "array", "arrays"])
def test_parquet_with_a_filter_that_empties_partitions(tmp_path, form):
    frame = categories().drop(columns="d").assign(d=categories()["d"].astype(int), row=range(3000))
    lazy(frame, 12).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    table = table[table["row"] >= 600]
    X, y = table[list("acdef")], table[["y"]] if form == "frame" else table["y"]
    X, y = X.to_dask_array() if form == "arrays" else X, y.values if "array" in form else y
    assert STMBSelector().fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]


def test_parquet_partitions_are_not_fused_when_few_columns_are_read(tmp_path):
    X, y = draw_codes(3000, 30, seed=0)
    lazy(pd.DataFrame(X).add_prefix("x").assign(y=y), 12).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    assert STMBSelector().fit(table.drop(columns="y"), table["y"]).support_.sum() == 4


def test_degenerate_columns_are_set_aside_as_in_memory():
    random = np.random.default_rng(0)
    X, y = draw_codes(30_000, 4, seed=0)
    frame = pd.DataFrame(X).add_prefix("x")
    frame = frame.assign(one=1, empty=np.nan, number=random.permutation(30_000))
    frame = frame.assign(text=[f"row {row}" for row in range(30_000)])
    reasons = STMBSelector().fit(lazy(frame), lazy(pd.Series(y))).explain().to_dict()["reason"]
    assert [reason.removeprefix("set aside: ") for reason in reasons[4:]] == [
        "it is constant",
        "it is empty",
        "it looks like an identifier",
        "it has over 20000 levels",
    ]


def test_transform_is_lazy_and_keeps_dtypes():
    frame = categories()
    X = lazy(frame.drop(columns="y"))
    selector = STMBSelector().fit(frame.drop(columns="y"), frame["y"])
    with Passes() as passes:
        reduced = selector.transform(X)
    assert passes.count == 0
    pd.testing.assert_frame_equal(reduced.compute(), X.compute()[list("abcd")])


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb"])
def test_passes_follow_the_rounds_and_not_the_columns(algorithm):
    X, y = draw_codes(3000, 100, seed=0)
    counts = []
    for width in (10, 100):
        data = da.from_array(np.column_stack([y, X[:, :width]]), chunks=(1500, -1))
        with Passes() as passes:
            assert find_blanket(data, 0, algorithm=algorithm).members == (1, 2, 3, 4)
        counts.append(passes.count)
    assert counts[1] <= counts[0] + 3
    assert counts[1] <= 30


def test_the_source_is_read_twice_however_long_the_search():
    X, y = draw_codes(3000, 8, seed=0)
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    data = da.from_array(np.column_stack([y, X]), chunks=(1000, -1))
    find_blanket(data.map_blocks(read, meta=X[:0]), 0, algorithm="stmb")
    assert sum(reads) == 2 * 3000


def test_all_blankets_and_the_oracle():
    frame = categories()
    assert find_all_blankets(lazy(frame)) == find_all_blankets(frame)
    oracle = ci.DSeparationTest([("e", "t")])
    fitted = STMBSelector(ci_test=oracle).fit(lazy(frame).drop(columns="y"), lazy(frame)["y"])
    assert fitted.blanket_.members == ("e",)


@pytest.mark.parametrize(
    "settings",
    [{"ci_test": "permutation"}, {"ci_test": ci.EstimatorTest(Ridge())}, {"missing": "omit"}],
    ids=str,
)
def test_a_test_that_needs_rows_says_so(settings):
    with pytest.raises(TypeError, match="cannot work from sums"):
        find_blanket(lazy(categories()), "y", **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda X, y: (lazy(X), y), "Only one of X and y"),
        (lambda X, y: (X, lazy(y)), "Only one of X and y"),
        (lambda X, y: (lazy(X), lazy(y, 2)), "Partition them alike"),
        (lambda X, y: (lazy(X), lazy(y[1:])), "Partition them alike"),
        (lambda X, y: (lazy(X), lazy(y), np.ones(len(y))), "sample_weight"),
        (lambda X, y: (lazy(y), lazy(y)), "two dimensions"),
        (lambda X, y: (lazy(X[:0]), lazy(y[:0])), "no rows"),
        (lambda X, y: (lazy(X), lazy(y.mask(y.index == 2999))), "missing values"),
        (lambda X, y: (lazy(X), lazy(y * 0)), "only one class"),
        (lambda X, y: (lazy(X), lazy(X["age"].mask(y.index == 5, np.inf))), "infinite"),
    ],
)
def test_bad_input(clinic, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        STMBSelector().fit(*arguments(*clinic))


def test_on_a_cluster_and_through_joblibs_backend():
    X, y = draw_codes(2000, 8, seed=0)
    grid = {"stmbselector__alpha": [0.001, 0.01]}
    search = GridSearchCV(
        make_pipeline(STMBSelector(cache=FitCache()), LogisticRegression()), grid, cv=2
    )
    expected = search.fit(X, y).cv_results_["mean_test_score"], find_all_blankets(X)
    cluster = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        Client(**cluster, protocol="tcp://", dashboard_address="127.0.0.1:0") as client,
        dask.config.set(scheduler=client),
    ):
        assert find_blanket(lazy(categories()), "y").members == tuple("abcd")
        with joblib.parallel_config(backend="dask"):
            scores = search.set_params(n_jobs=2).fit(X, y).cv_results_["mean_test_score"]
            blankets = find_all_blankets(X, n_jobs=2)
    assert_array_equal(scores, expected[0])
    assert blankets == expected[1]
