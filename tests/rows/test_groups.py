import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline

from benchmarks.error_rates.dependent_rows import GROUPED, run
from mbselect import (
    FitCache,
    IPCMBSelector,
    MarkovBlanketSelector,
    STMBSelector,
    find_all_blankets,
    find_blanket,
)
from mbselect._comparison import compare
from mbselect.ci import GTest, MixedTest
from mbselect.plot import AlphaPathDisplay
from tests.reference import CLINIC_BLANKET
from tests.rows.samples import customers

pytestmark = pytest.mark.filterwarnings("error::mbselect.exceptions.DependentRowsWarning")


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector, IPCMBSelector])
@pytest.mark.parametrize("n_groups", [20, 100])
def test_noise_that_is_constant_within_customers_is_dropped(selector, n_groups):
    for seed in range(3):
        X, y, groups = customers(seed, n_groups)
        assert selector().fit(X, y, groups=groups).blanket_.members == ("a",)


def test_the_functions_take_groups():
    n_false = 0
    for seed in range(4):
        X, y, groups = customers(seed)
        assert find_blanket(X.join(y), "spend", groups=groups).members == ("a",)
        graph = find_all_blankets(X.join(y), groups=groups).skeleton()
        assert list(graph["spend"]) == ["a"]
        n_false += len(graph.edges) - 1
    assert n_false <= 2  # among 260 pairs


def test_columns_of_every_type_are_found_and_their_look_alikes_are_not():
    random = np.random.default_rng(0)
    groups = np.arange(300).repeat(random.integers(1, 20, 300))
    X = pd.DataFrame(index=range(len(groups)))
    for name in ("real", "idle"):
        X[f"{name} region"] = random.choice(list("abcd"), 300)[groups]
        X[f"{name} age"] = random.integers(18, 90, 300)[groups]
        X[f"{name} dose"] = random.normal(size=300)[groups] + random.normal(size=len(groups))
        X[f"{name} shift"] = random.choice(["day", "night"], len(groups))
    X["idle key"] = groups.astype(str)
    y = 1.5 * (X["real region"] == "a") + X["real age"] / 30 + X["real dose"] ** 2 / 4
    y += (X["real shift"] == "day") + random.normal(size=300)[groups] + random.normal(size=len(y))
    for target in (y, y > y.median()):
        members = MarkovBlanketSelector().fit(X, target, groups=groups).blanket_.members
        assert members == tuple(X.columns[:4])


def test_a_table_of_categories_alone():
    random = np.random.default_rng(0)
    groups = np.arange(150).repeat(15)
    X = np.column_stack(
        [random.integers(3, size=len(groups)), random.integers(3, size=(150, 20))[groups]]
    )
    y = X[:, 0] + X[:, 1] + random.normal(size=150)[groups] + random.normal(size=len(groups)) > 2
    assert MarkovBlanketSelector().fit(X, y, groups=groups).blanket_.members == (0, 1)


def test_blocks_of_time_serve_a_series():
    series = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(22, 4000))).T
    X, y = series[:, :21], series[:, 0] + series[:, 21]
    assert MarkovBlanketSelector().fit(X, y, groups=np.arange(4000) // 100).blanket_.members == (0,)


@pytest.mark.parametrize("kind", GROUPED)
def test_the_error_rate_holds_with_twenty_unequal_groups(kind):
    cell = run(kind, (20, False, 1), repeats=200, seed=0, with_peer=False)
    assert cell["false positives"] <= 5 + 3 * 1.54  # three standard errors of 200 repeats
    assert cell["power"] >= 25


def test_with_many_groups_the_statistic_is_that_of_estimating_equations():
    random = np.random.default_rng(0)
    groups = np.arange(400).repeat(5)
    x, z, e = random.normal(size=(3, 400))[:, groups] + random.normal(size=(3, 2000))
    y = 0.15 * x + z + e
    wald = sm.GEE(y, sm.add_constant(np.column_stack([x, z])), groups).fit().tvalues[1] ** 2
    result = MixedTest().fit(np.column_stack([x, y, z]), groups=groups).test(0, 1, [2])
    assert (result.statistic, result.dof) == (pytest.approx(wald, rel=0.15), 1)


def test_groups_of_one_row_change_nothing(clinic):
    X, y = clinic
    fitted = MarkovBlanketSelector().fit(X, y, groups=np.arange(len(y))[::-1])
    assert (
        fitted.explain().to_dict()["reason"]
        == MarkovBlanketSelector().fit(X, y).explain().to_dict()["reason"]
    )
    assert (
        MarkovBlanketSelector().fit(X, y, groups=np.arange(len(y)) // 2).blanket_.members
        == CLINIC_BLANKET
    )


def test_the_labels_and_the_order_of_rows_do_not_matter():
    X, y, groups = customers(1, n_groups=40)
    expected = STMBSelector().fit(X, y, groups=groups).explain().to_dict()["p_value"]
    rows = np.random.default_rng(0).permutation(len(y))
    for labels in (pd.Series(groups).astype(str), pl.Series(groups + 2**60), list(-1.5 * groups)):
        labels = np.array(labels)[rows] if isinstance(labels, list) else labels[rows]
        fitted = STMBSelector().fit(X.iloc[rows], y.iloc[rows], groups=labels)
        assert fitted.explain().to_dict()["p_value"] == pytest.approx(expected, rel=1e-6)


def test_whole_weights_are_repeated_rows_within_their_group():
    X, y, groups = customers(2, n_groups=40, size=6)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    table = X.join(y)
    weighted = MixedTest().fit(table, sample_weight=counts, groups=groups)
    repeated = MixedTest().fit(table.loc[table.index.repeat(counts)], groups=groups.repeat(counts))
    assert weighted.test("a", "spend").log_p == pytest.approx(repeated.test("a", "spend").log_p)


def test_missing_values_may_be_omitted():
    X, y, groups = customers(0, n_groups=50, size=10)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    assert STMBSelector(missing="omit").fit(X, y, groups=groups).blanket_.members == ("a",)


def test_a_cache_tells_groups_apart():
    X, y, groups = customers(0, n_groups=30)
    cache = FitCache()
    for labels in (groups, groups // 2, groups):
        STMBSelector(cache=cache).fit(X, y, groups=labels)
    assert len(cache) == 2


@pytest.mark.parametrize("routed", [True, False])
def test_a_grid_search_with_folds_of_groups(routed):
    X, y, groups = customers(0, n_groups=60)
    pipeline = Pipeline([("select", STMBSelector()), ("model", Ridge())])
    search = GridSearchCV(pipeline, {"select__alpha": [0.001, 0.01]}, cv=GroupKFold(3))
    with config_context(enable_metadata_routing=routed):
        search.fit(X, y, groups=groups, **({} if routed else {"select__groups": groups}))
    assert search.best_estimator_["select"].blanket_.members == ("a",)


def test_routing_does_not_force_groups_on_a_test_that_refuses_them(clinic):
    pipeline = Pipeline([("select", STMBSelector(ci_test="g")), ("model", "passthrough")])
    search = GridSearchCV(pipeline, {}, cv=GroupKFold(2), scoring=lambda *_: 0)
    with config_context(enable_metadata_routing=True), pytest.warns(UserWarning, match="groups"):
        search.fit(*clinic, groups=np.arange(3000) // 3)
    assert "dose" in search.best_estimator_["select"].blanket_.members


def test_the_displays_and_the_comparison_pass_groups_on():
    X, y, groups = customers(0, n_groups=60)
    path = AlphaPathDisplay.from_estimator(STMBSelector(), X, y, groups=groups, alphas=[0.01])
    assert path.supports.sum() == 1
    (score,) = compare(X, y, 2, {"STMB": STMBSelector(0.001)}, groups=groups)
    assert score.n_columns == 1


class Rewritten(GTest):
    def compute_many(self, queries):
        return super().compute_many(queries)


@pytest.mark.parametrize("test", ["g", "fisher-z", "regression", GTest(), Rewritten()])
def test_a_test_that_cannot_allow_for_groups_refuses_them(test):
    X, y, groups = customers(0, n_groups=20)
    with pytest.raises(ValueError, match=r"cannot allow for groups.*ci_test='auto'"):
        STMBSelector(ci_test=test).fit(X, y, groups=groups)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0] * 40, "one group"),
        ([0, 1] * 19, "X has 40 rows but groups has 38"),
        ([0, 1] * 19 + [np.nan, 1], "missing value at position 38"),
        (["a", "b"] * 19 + ["a", None], "missing value at position 39"),
        ("customer", "one column"),
        (np.zeros((40, 2)), "one column"),
    ],
)
def test_bad_groups_name_their_cause(groups, message):
    X, y, _ = customers(0, n_groups=2)
    with pytest.raises((TypeError, ValueError), match=message):
        STMBSelector().fit(X, y, groups=groups)


def test_dask_is_refused_at_once():
    X, y, groups = customers(0, n_groups=20)
    with pytest.raises(ValueError, match="groups cannot be used with Dask"):
        STMBSelector().fit(dd.from_pandas(X, 2), dd.from_pandas(y, 2), groups=groups)


def test_a_target_that_is_constant_within_groups():
    X, _, groups = customers(0, n_groups=30, size=8)
    noise = np.random.default_rng(0).normal(size=30)[groups]
    assert MarkovBlanketSelector().fit(
        X, X["noise0"] + noise / 5 > 0, groups=groups
    ).blanket_.members == ("noise0",)
