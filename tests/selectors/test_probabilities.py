import pickle
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from benchmarks.data import designs, mixed_tables
from benchmarks.data.systems import make_system
from benchmarks.error_rates.discoveries import errors
from mbselect import FitCache, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect._decide.thresholds import n_within
from mbselect._engine.plan import Plan
from mbselect.ci import MixedTest
from mbselect.datasets import make_discrete_network
from mbselect.exceptions import BudgetWarning
from mbselect.plot import AlphaPathDisplay

pytestmark = pytest.mark.filterwarnings("ignore:The blanket (has|is empty)")


def weak_effects(seed, n_rows=400, n_columns=30):
    """The first eight columns act, ever more weakly."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    return X, random.normal(X[:, :8] @ np.geomspace(0.6, 0.08, 8))


def near_copies(noise=0.02, n_rows=1000):
    random = np.random.default_rng(0)
    cause, other, idle = random.normal(size=(3, n_rows))
    copies = {name: random.normal(cause, noise) for name in "abc"}
    return pd.DataFrame(copies | {"other": other, "idle": idle}), random.normal(cause / 2 + other)


@pytest.fixture
def searches(monkeypatch):
    made, original = [], Plan.search
    monkeypatch.setattr(Plan, "search", lambda *given: made.append(0) or original(*given))
    return made


def test_the_probabilities_depend_on_neither_alpha_nor_fdr():
    X, y = weak_effects(0)
    first, *others = (
        MarkovBlanketSelector(**given).fit(X, y).probabilities_
        for given in ({}, {"alpha": 1e-6}, {"alpha": 0.3}, {"fdr": 0.2})
    )
    assert ((first > 0.1) & (first < 0.9)).any()
    assert all((first == other).all() for other in others)


@pytest.mark.parametrize("seed", range(3))
def test_many_clear_effects_on_two_classes_are_sure_in_a_wide_table(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(500, 4000))
    y = random.logistic(X[:, :8].sum(axis=1)) > 0
    selector = MarkovBlanketSelector(fdr=0.05).fit(X, y)
    assert np.median(selector.probabilities_[:8]) > 0.99
    assert selector.support_[:8].sum() >= 7


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.3])
def test_fdr_keeps_the_most_columns_that_hold_the_rate(rate):
    X, y = weak_effects(1)
    selector = MarkovBlanketSelector(fdr=rate).fit(X, y)
    kept, dropped = (
        selector.probabilities_[side] for side in (selector.support_, ~selector.support_)
    )
    assert kept.min() > dropped.max()
    assert (1 - kept).mean() <= rate
    assert rate < (1 - np.append(kept, dropped.max())).mean() or dropped.max() < 0.25
    assert selector.blanket_.members == tuple(selector.get_support(indices=True))
    assert find_blanket(np.column_stack([X, y]), X.shape[1], fdr=rate) == selector.blanket_
    assert selector.explain().to_dict()["probability"] == selector.probabilities_.tolist()


def test_the_size_for_a_rate():
    assert [n_within(np.array([1, 0.9, 0.5, 0.1]), rate) for rate in (0.01, 0.1, 0.21, 0.9)] == [
        1,
        2,
        3,
        4,
    ]
    assert n_within(np.array([0.8, 0.7]), 0.1) == 0


@pytest.mark.parametrize("design", ["genotypes", "survival", "groups", "weights", "houses"])
def test_the_rate_holds_and_most_of_the_truth_is_found(design):
    studies = [designs.make_study(design, seed) for seed in range(10)]
    selector = MarkovBlanketSelector(fdr=0.1)
    scores = pd.DataFrame(
        errors(selector.fit(X, y, **metadata).blanket_.members, true)
        for X, y, true, metadata in studies
    ).mean()
    assert scores["false"] <= 0.15
    assert scores["found"] > 0.6


def assert_nested(X, y):
    selector = MarkovBlanketSelector(cache=FitCache())
    grids = {"alpha": (1e-200, 1e-8, 1e-3, 0.01, 0.011, 0.1, 0.6), "fdr": (1e-9, 0.01, 0.1, 0.4)}
    for name, values in grids.items():
        fits = [clone(selector).set_params(**{name: value}).fit(X, y) for value in values]
        for smaller, larger in pairwise(fits):
            assert set(smaller.blanket_.members) <= set(larger.blanket_.members)
            assert (smaller.support_ <= larger.support_).all()
        assert fits[0].support_.sum() < fits[-1].support_.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_stricter_setting_never_keeps_more(seed):
    system, codes = (
        make_system("mixed", 30, seed, 300),
        make_discrete_network(300, 14, random_state=seed).data,
    )
    for X, y in (weak_effects(seed), (system.X, system.y), (codes[:, :-1], codes[:, -1])):
        assert_nested(X, y)


@pytest.mark.parametrize("name", ["ames", "cells", "attrition"])
def test_nor_does_it_on_real_tables(name):
    X, y = mixed_tables.load(mixed_tables.SOURCES[name])
    assert_nested(X[:800], y[:800])


def test_a_column_that_is_all_but_sure_joins_the_blanket_though_its_test_falls_short():
    X, y, true, _ = designs.make_study("chain", 0)
    selector = MarkovBlanketSelector(0.01).fit(X, y)
    sure = set(X.columns[selector.probabilities_ > 0.96])
    assert sure <= set(selector.blanket_.members) & true
    test, others = MixedTest().fit(X, y=y), set(selector.blanket_.members)
    assert max(test.test(x, "y", others - {x}).p_value for x in sure) > 0.01 / X.shape[1]


def test_two_members_that_are_alike_do_not_both_go_at_a_small_alpha():
    shared, a, b, e = np.random.default_rng(0).normal(size=(4, 1000))
    X = np.column_stack([shared + a / 8, shared + b / 8])
    y = X.sum(axis=1) + e
    assert len(MarkovBlanketSelector(0.01).fit(X, y).blanket_.members) == 2
    assert len(MarkovBlanketSelector(1e-30).fit(X, y).blanket_.members) == 1


@pytest.mark.parametrize("grid", [{"alpha": ["auto", 0.001, 0.1]}, {"fdr": [None, 0.05, 0.2]}])
def test_a_grid_searches_once_in_each_fold(grid, searches):
    pipeline = make_pipeline(MarkovBlanketSelector(cache=FitCache()), Ridge())
    grid = {f"markovblanketselector__{name}": values for name, values in grid.items()}
    GridSearchCV(pipeline, grid, cv=2, refit=False).fit(*weak_effects(0))
    assert len(searches) == 2


def test_the_path_of_alpha_searches_once(searches):
    AlphaPathDisplay.from_estimator(MarkovBlanketSelector(), *weak_effects(0))
    assert len(searches) == 1


def test_kept_evidence_gives_what_a_fresh_search_does():
    cache, (X, y) = FitCache(), weak_effects(2)
    for given in ({"fdr": 0.3}, {"alpha": 1e-9}, {}, {"random_state": 1}, {"always_include": [0]}):
        fresh, cached = (MarkovBlanketSelector(cache=c, **given).fit(X, y) for c in (None, cache))
        pd.testing.assert_frame_equal(
            fresh.explain().to_pandas(), cached.explain().to_pandas(), atol=0
        )


@pytest.mark.parametrize("given", [{}, {"fdr": 0.1}])
def test_near_copies_share_their_probability(given):
    selector = MarkovBlanketSelector(**given).fit(*near_copies())
    shares = selector.probabilities_[:3]
    assert shares.sum() == pytest.approx(1, abs=0.1)
    assert 0.1 < shares.min() <= shares.max() < 0.7
    for row in list(selector.explain())[:3]:
        assert "one of these three is in the blanket with probability over 0.99" in row["reason"]
        assert not given or {*re.findall(r"\b[abc]\b", row["reason"]), row["feature"]} == {*"abc"}
    assert given or selector.support_.sum() == 2


def test_near_copies_of_a_factor_share_theirs_too():
    X, y = near_copies(noise=0.01)
    y = np.random.default_rng(1).normal(X["a"] * X["other"])
    probabilities = MarkovBlanketSelector().fit(X, y).probabilities_
    assert probabilities[:3].sum() == pytest.approx(1, abs=0.15)
    assert probabilities[:3].max() < 0.9 < probabilities[3]


@pytest.mark.parametrize("effect", [0.1, 1])
def test_of_exact_copies_one_has_all_the_probability(effect):
    random = np.random.default_rng(4)
    x, z = random.normal(size=(2, 800))
    X, y = np.column_stack([x, 3 - 2 * x, z]), random.normal(effect * x + z)
    selector = MarkovBlanketSelector(fdr=0.3).fit(X, y)
    alone = MarkovBlanketSelector(fdr=0.3).fit(X[:, [0, 2]], y).probabilities_[0]
    assert selector.probabilities_[:2] == pytest.approx([alone, 0], abs=0.05)
    assert selector.equivalents_[0] == (1,)


def test_children_and_weak_spouses_are_likely():
    system = make_system("curved", 50, seed=1)
    probabilities = MarkovBlanketSelector().fit(system.X, system.y).probabilities_
    assert set(np.flatnonzero(probabilities > 0.5)) == system.members


def test_a_derived_column_is_unlikely_and_a_driver_of_the_spread_is_likely():
    probabilities = []
    for random in map(np.random.default_rng, range(15)):
        a, b, spread, e = random.normal(size=(4, 2000))
        X, y = (
            np.column_stack([a, b, spread, a * b + e / 2]),
            random.normal(a * b, np.exp(spread / 2)),
        )
        probabilities.append(MarkovBlanketSelector().fit(X, y).probabilities_)
    assert np.min(probabilities, axis=0)[:3].min() > 0.95
    assert np.median(probabilities, axis=0)[3] < 0.1


@pytest.mark.parametrize("kind", ["two", "many", "graded", "several", "sparse", "dask", "groups"])
def test_every_kind_of_input_has_probabilities(kind):
    X, y = weak_effects(0, n_rows=900, n_columns=12)
    given = {"feature_groups": {"pair": [0, 11]}} if kind == "groups" else {}
    targets = {"two": y > 0, "graded": np.digitize(y, [-1.5, -0.5, 0.5, 1.5])}
    targets |= {"many": np.array([*"cab"])[np.digitize(y, [-1, 1])]}
    y = (targets | {"several": np.column_stack([y, X[:, 9] + y / 2])}).get(kind, y)
    if kind == "dask":
        X, y = map(pytest.importorskip("dask.array").from_array, (X, y))
    selector = MarkovBlanketSelector(fdr=0.05, **given)
    probabilities = selector.fit(sparse.csr_array(X) if kind == "sparse" else X, y).probabilities_
    assert probabilities[:3].min() > 0.95
    assert probabilities[[8, 10]].max() < 0.5
    assert (probabilities[9] > 0.95) == (kind == "several")
    assert (probabilities[11] == probabilities[0]) == (kind == "groups")


def test_the_seed_repeats_a_fit_and_hardly_matters():
    system = make_system("linear", 50, seed=0)  # the graphs alone are sampled
    X, y = system.X, system.y
    states = 0, np.int64(0), np.random.RandomState(5), None
    first, again, *others = (
        MarkovBlanketSelector(random_state=s).fit(X, y).probabilities_ for s in states
    )
    assert (first == again).all()
    assert all(0 < np.abs(first - other).mean() < 0.02 for other in others)


def test_the_order_of_rows_and_columns_does_not_matter():
    (X, y), random = weak_effects(4), np.random.default_rng(0)
    rows, columns = map(random.permutation, X.shape)
    first = MarkovBlanketSelector().fit(X, y).probabilities_
    second = MarkovBlanketSelector().fit(X[rows][:, columns], y[rows]).probabilities_
    np.testing.assert_allclose(second, first[columns], atol=1e-6)


def test_forced_and_unusable_columns():
    X, y = near_copies()
    selector = MarkovBlanketSelector(fdr=0.1, always_include=["a"]).fit(X.assign(one=1), y)
    assert selector.get_feature_names_out().tolist() == ["a", "other"]
    assert np.isnan(selector.probabilities_[0])
    assert selector.probabilities_[1:3].max() < 0.1
    assert selector.probabilities_[-1] == 0


def test_at_the_budget_there_are_no_probabilities_and_nothing_is_lost():
    with pytest.warns(BudgetWarning):
        selector = MarkovBlanketSelector(fdr=0.1, max_tests=5).fit(*weak_effects(0))
    assert np.isnan(selector.probabilities_).all()
    assert selector.support_[:3].all()


def test_other_searches_and_tests_have_none():
    X, y = weak_effects(0)
    selector = pickle.loads(pickle.dumps(MarkovBlanketSelector().fit(X, y)))
    assert "probability" in repr(selector.explain()).splitlines()[0]
    for fitted in (selector.set_params(ci_test="fisher-z").fit(X, y), STMBSelector().fit(X, y)):
        assert not hasattr(fitted, "probabilities_")
        assert np.isnan(fitted.explain().to_dict()["probability"]).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *(({"fdr": rate}, "above 0 and below 1") for rate in (0, 1, -0.1, 10, "0.1", True, np.nan)),
        ({"fdr": 0.1, "alpha": 0.05}, "Leave alpha at its default"),
        ({"fdr": 0.1, "algorithm": "stmb"}, "Pass algorithm='auto'"),
        ({"fdr": 0.1, "ci_test": "g"}, "ci_test='auto'"),
        ({"random_state": "seed"}, "cannot be used to seed"),
    ],
)
def test_bad_settings_name_their_remedy(given, message):
    X, y = weak_effects(0, n_rows=50, n_columns=8)
    with pytest.raises(ValueError, match=message):
        MarkovBlanketSelector(**given).fit(X, y)
    with pytest.raises(ValueError, match=message):
        find_blanket(X, 0, **given)
