"""Inputs that break other selectors, each on pandas and on polars."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from mbselect import IPCMBSelector, MarkovBlanketSelector, STMBSelector
from mbselect.ci import GTest

random, n = np.random.default_rng(0), 1000
a, b, c = random.integers(0, 2, (3, n))
y = a ^ (random.random(n) < 0.1)
x, z, e = random.normal(size=(3, n))
flips = random.random((3, n)) < 0.1


@pytest.fixture(params=[STMBSelector, IPCMBSelector, MarkovBlanketSelector])
def selector(request):
    return request.param()


@pytest.fixture
def g_given(make_frame):
    def run(given, column=a):
        given = {f"z{k}": values for k, values in enumerate(given)}
        return GTest().fit(make_frame({"a": column, "y": y, **given})).test("a", "y", list(given))

    return run


def reason(selector, feature):
    return next(row["reason"] for row in selector.explain() if row["feature"] == feature)


@pytest.mark.parametrize(
    ("given", "statistic", "dof"),
    [([], 652.868, 1), ([b], 653.791, 2), ([b] * 70, 653.791, 2), ([b, b * c], 650.932, 3)],
    ids=["nothing", "b", "70 copies", "an empty stratum"],
)
def test_g(g_given, given, statistic, dof):
    result = g_given(given)
    assert (round(result.statistic, 3), result.dof, result.has_power) == (statistic, dof, True)


def test_g_given_a_copy(g_given):
    assert (g_given([a]).statistic, g_given([a]).p_value) == (0, 1)


@pytest.mark.parametrize(
    "labels", [(10**9, -3), (2**62, 2**62 + 1), (1e-300, 2e-300), (np.inf, -np.inf), ("", " ")]
)
def test_g_after_recoding(g_given, labels):
    assert round(g_given([], np.array(labels)[a]).statistic, 3) == 652.868


def test_seven_wide_conditioning_columns_cost_little_and_have_no_power(g_given):
    given = np.random.default_rng(1).integers(0, 20, (7, n))
    g_given(given)
    tracemalloc.start()
    result = g_given(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not result.has_power
    assert peak < 2000 * n


def test_collinear_columns(selector, make_frame):
    selector.fit(make_frame({"x": x, "z": z, "sum": x + z}), x + 2 * z + e)
    assert len(selector.blanket_.members) == 2
    assert np.isfinite(selector.explain().to_dict()["p_value"]).all()


@pytest.mark.parametrize("copy", [x, 1.8 * x + 32, -1e-9 * x, x.astype(np.float32)])
def test_one_of_two_copies_is_kept_and_the_other_named(selector, make_frame, copy):
    selector.fit(make_frame({"x": x, "copy": copy, "z": z}), x + e)
    assert selector.equivalents_ in ({"x": ("copy",)}, {"copy": ("x",)})


def test_noisy_copies_in_twenty_orders(selector, make_frame):
    columns = {"a": a} | {f"copy{k}": a ^ flip for k, flip in enumerate(flips)}
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(list(columns)).tolist()
        frame = make_frame({name: columns[name] for name in order})
        assert selector.fit(frame, y).blanket_.members == ("a",)


def test_nothing_relevant(selector, make_frame):
    frame = make_frame({"b": b, "c": c})
    with pytest.warns(UserWarning, match="no columns.*min_features_to_select"):
        pipeline = make_pipeline(selector, LogisticRegression()).fit(frame, y)
    assert (selector.blanket_.members, selector.support_.sum()) == ((), 1)
    assert pipeline.predict(frame).shape == (n,)
    with pytest.warns(UserWarning, match="blanket is empty"):
        reduced = selector.set_params(min_features_to_select=0).fit_transform(frame, y)
    assert reduced.shape == (n, 0)


def test_a_constant_column_beside_a_rare_class(selector, make_frame):
    rare = np.arange(100_000) < 20
    with pytest.warns(UserWarning, match="blanket is empty"):
        selector.set_params(min_features_to_select=0).fit(make_frame({"one": rare * 0 + 1}), rare)
    assert reason(selector, "one") == "set aside: it is constant"


@pytest.mark.parametrize(
    "identifier",
    [
        [f"patient {row}" for row in range(n)],
        [f"{7 * row:06}" for row in range(n)],
        [None if row % 10 == 0 else f"p{row}" for row in range(n)],
        np.argsort(np.argsort(y)) + 1,
    ],
    ids=["text", "digits", "with holes", "row numbers of a table sorted by the target"],
)
def test_an_identifier_goes_and_a_measurement_stays(selector, make_frame, identifier):
    selector.fit(make_frame({"id": identifier, "real": y + e / 2}), y)
    assert selector.blanket_.members == ("real",)
    assert "identifier" in reason(selector, "id")


def test_a_target_of_distinct_strings(selector, make_frame):
    with pytest.raises(ValueError, match=r"target.*looks like an identifier"):
        selector.fit(make_frame({"a": a}), [f"row {row}" for row in range(n)])


def test_a_class_with_one_row(selector, make_frame):
    selector.fit(make_frame({"a": a, "b": b, "c": c}), np.r_[2, y[1:]])
    assert selector.blanket_.members == ("a",)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_nullable_types(selector, library):
    frame = pd.DataFrame({"b": b, "a": pd.Series(a, dtype="Int64").mask(np.arange(n) % 20 == 0)})
    target, expected = pd.Series(y, dtype="boolean"), frame[["a"]]
    if library == "polars":
        frame, target, expected = map(pl.from_pandas, (frame, target, expected))
    reduced = selector.fit_transform(frame, target)
    assert reduced.equals(expected)
    assert list(reduced.dtypes) == list(expected.dtypes)


def test_p_values_that_underflow_still_rank(selector, make_frame):
    random = np.random.default_rng(0)
    cause = random.integers(0, 2, 20_000)
    target, proxy = cause ^ (random.random((2, 20_000)) < 0.1)
    selector.fit(make_frame({"proxy": proxy, "a": cause}), target)
    assert selector.equivalents_ == {"a": ()}


def test_reordered_columns_at_transform(selector, make_frame):
    selector.fit(make_frame({"a": a, "b": b}), y)
    with pytest.raises(ValueError, match="Found 'b' where 'a' was"):
        selector.transform(make_frame({"b": b, "a": a}))


AWKWARD = {
    "empty": np.full(n, np.nan),
    "nulls": [None] * n,
    "one word": ["same"] * n,
    "one value among holes": np.r_[1.0, np.full(n - 1, np.nan)],
    "one row differs": np.r_[1, np.zeros(n - 1, int)],
    "mostly zero": np.where(z > 2, z, 0),
    "skewed": np.exp(5 * z),
    "infinite": np.where(abs(z) > 2, z * np.inf, z),
    "huge": np.r_[1.7e308, -1.7e308, z[2:]],
    "tiny": z * 1e-310,
    "rare levels": [f"level {int(value)}" for value in np.exp(2 * z)],
    "many levels": [f"level {row % 300}" for row in range(n)],
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_bystander_displaces_nothing_and_raises_no_warning(selector, make_frame, kind):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        selector.fit(make_frame({"odd": AWKWARD[kind], "a": a, "x": x}), 2 * a + x + e)
    assert selector.blanket_.members == ("a", "x")


@pytest.mark.parametrize(
    "column",
    [
        np.exp(5 * x),
        np.maximum(x - 1, 0),
        np.where(flips[0], -9999, x),
        np.where(flips[0], np.nan, x),
        np.r_[np.inf, 1e300, x[2:]],
        1.7e9 + x / 100,
        [f"{value:.4f}" for value in x],
    ],
    ids=["skewed", "tied", "sentinel", "holes", "extreme", "offset", "text"],
)
def test_an_awkward_cause_is_found(selector, make_frame, column):
    selector.fit(make_frame({"z": z, "odd": column, "a": a}), 2 * a + x + e)
    assert selector.blanket_.members == ("odd", "a")
