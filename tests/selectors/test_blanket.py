"""The blanket selectors' parameters, on data whose blanket is plain."""

import copy
import io
import logging
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.exceptions import ConvergenceWarning

from mbselect import (
    FitCache,
    IPCMBSelector,
    JMISelector,
    MarkovBlanketSelector,
    STMBSelector,
    find_all_blankets,
    find_blanket,
)
from mbselect._search import ALGORITHMS
from mbselect.ci import GTest
from tests.reference import CLINIC_BLANKET, draw_clinic, draw_codes


@pytest.fixture(params=[STMBSelector, IPCMBSelector, MarkovBlanketSelector])
def selector(request):
    return request.param


def test_members_and_roles(selector, clinic):
    fitted = selector().fit(*clinic)
    assert fitted.blanket_.members == CLINIC_BLANKET
    assert fitted.blanket_.spouses == ("batch",)
    assert fitted.n_tests_ == fitted.blanket_.n_tests > 8


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_as_a_selector_and_as_a_function(algorithm):
    X, y = draw_codes(5000, 8, seed=0)
    fitted = MarkovBlanketSelector(0.001, algorithm=algorithm).fit(X, y)
    found = find_blanket(np.column_stack([X, y]), 8, alpha=0.001, algorithm=algorithm)
    assert (found.members, found.spouses) == (fitted.blanket_.members, fitted.blanket_.spouses)
    assert (found.members, found.spouses) == ((0, 1, 2, 3), (3,))


@pytest.mark.parametrize(
    "name", ["auto", "g", "chi2", "cmi", "pooled", "regression", "fisher-z", "permutation"]
)
def test_every_named_test(selector, name):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (1500, 4))
    y = X[:, 0] + X[:, 2] + random.normal(size=1500) / 2 > 1
    assert selector(0.001, ci_test=name).fit(X, y).blanket_.members == (0, 2)


def test_always_include_is_kept_and_conditioned_on(selector, clinic):
    X, y = clinic
    X = X.assign(prescribed=X["dose"], one=1)
    fitted = selector(always_include=["prescribed", "shoe", "one"]).fit(X, y)
    assert fitted.blanket_.members == ("site", "marker", "batch")
    for row in fitted.explain():
        forced = row["feature"] in ("prescribed", "shoe", "one")
        assert (row["role"] == "forced") == forced
        assert row["selected"] if forced else {"prescribed", "shoe"} <= set(row["given"])


def test_always_include_may_name_every_column(selector, clinic):
    X, y = clinic
    fitted = selector(always_include=X.columns).fit(X, y)
    assert (fitted.support_.all(), fitted.blanket_.members) == (True, ())


def test_padding_takes_the_strongest_and_leaves_the_blanket_alone(selector, clinic):
    X, y = clinic
    with pytest.warns(UserWarning, match="min_features_to_select"):
        fitted = selector(min_features_to_select=5).fit(X, y)
    assert fitted.blanket_.members == CLINIC_BLANKET
    assert fitted.explain()[0]["role"] == "padding"
    with pytest.warns(UserWarning, match="min_features_to_select"):
        assert selector(min_features_to_select=99).fit(X.assign(one=1), y).support_.all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_at_the_budget_candidates_are_kept_with_a_warning(algorithm):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 12))
    y = X.sum(axis=1) + random.normal(size=2000)
    with pytest.warns(ConvergenceWarning, match="max_tests=5,.*max_conditioning_size"):
        fitted = MarkovBlanketSelector(algorithm=algorithm, max_tests=5).fit(X, y)
    assert fitted.support_.all()
    assert "stopped at max_tests" in fitted.explain()[0]["reason"]


def test_the_budget_ends_an_exponential_search(selector):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (3000, 40))
    settings = {"ci_test": "fisher-z", "max_conditioning_size": None, "max_tests": 20_000}
    with pytest.warns(ConvergenceWarning):
        fitted = selector(**settings).fit(X, X.sum(axis=1) + random.normal(size=3000))
    assert fitted.support_.all()
    assert fitted.n_tests_ < 30_000


@pytest.mark.filterwarnings("ignore:The blanket has no")
def test_false_selections_do_not_grow_with_width_unless_correction_is_off():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 3, (1000, 2000)), random.integers(0, 2, 1000)
    settings = {"alpha": 0.01, "max_conditioning_size": 0}
    assert len(STMBSelector(**settings).fit(X, y).blanket_.members) <= 1
    assert len(STMBSelector(**settings, correction=None).fit(X, y).blanket_.members) >= 8


@pytest.mark.filterwarnings("ignore:The blanket has no")
@pytest.mark.parametrize("algorithm", ["auto", "stmb"])
def test_xor_among_two_hundred_columns(algorithm):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (2000, 202))
    y = X[:, 17] ^ X[:, 150] ^ (random.random(2000) < 0.1)
    fitted = MarkovBlanketSelector(algorithm=algorithm, interactions=True).fit(X, y)
    assert fitted.blanket_.members == (17, 150)
    assert fitted.explain()[17]["given"] == (150,)
    assert STMBSelector().fit(X, y).blanket_.members == ()
    counted = MarkovBlanketSelector(algorithm=algorithm, ci_test="g", interactions=True)
    assert counted.fit(X, y).blanket_.members == (17, 150)


@pytest.mark.parametrize(
    "draw", [lambda: draw_codes(30_000, 60, 0), lambda: draw_clinic(30_000, 0)]
)
def test_threads_change_nothing(selector, draw):
    X, y = draw()
    one, three = (selector(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert one.blanket_ == three.blanket_
    assert_equal(one.explain().to_dict(), three.explain().to_dict())


def test_all_blankets_agree_with_each_other_and_across_threads(clinic):
    X, y = clinic
    frame = X.assign(outcome=y, one=1)
    blankets = find_all_blankets(frame)
    assert list(blankets) == list(frame)
    assert {frozenset(edge) for edge in blankets.skeleton().edges} == {
        frozenset(pair.split())
        for pair in ("age dose", "dose outcome", "site outcome", "outcome marker", "batch marker")
    }
    assert set(blankets.moral_graph()["batch"]) == {"marker", "outcome"}
    assert all(a in blankets[b].members for a in blankets for b in blankets[a].members)
    assert find_all_blankets(frame, n_jobs=2) == blankets == pickle.loads(pickle.dumps(blankets))


def test_all_blankets_of_a_table_with_nothing_usable():
    assert [blanket.members for blanket in find_all_blankets(np.ones((9, 2))).values()] == [(), ()]


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in ("mbselect", "mbselect.ci") or module.startswith("numpy"), module
        assert module.startswith("numpy") or not name.startswith("_")
        return super().find_class(module, name)


@pytest.mark.parametrize(
    "estimator",
    [
        STMBSelector(ci_test=GTest(), cache=FitCache()),
        IPCMBSelector(),
        MarkovBlanketSelector(),
        JMISelector(3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_pickle_is_small_public_and_free_of_training_data(estimator, clinic):
    X, y = clinic
    stored = pickle.dumps(estimator.fit(X, y))
    assert len(stored) < 6000
    assert b"north" not in stored
    restored = PublicOnly(io.BytesIO(stored)).load()
    pd.testing.assert_frame_equal(restored.transform(X), estimator.transform(X))
    if hasattr(estimator, "explain"):
        assert repr(restored.explain()) == repr(estimator.explain())


@pytest.mark.parametrize("missing", ["level", "omit"])
def test_the_callers_data_is_not_modified(selector, clinic, missing):
    X, y = clinic
    X = X.astype({"site": "category"}).mask(np.random.default_rng(0).random(X.shape) < 0.02)
    array = X[["age", "dose", "batch"]].to_numpy(copy=True)
    arguments = X, array, y, np.linspace(0, 2, len(y))
    before = copy.deepcopy(arguments)
    for table in (X, array):
        selector(missing=missing).fit_transform(table, y, sample_weight=arguments[3])
    pd.testing.assert_frame_equal(X, before[0])
    for argument, original in zip(arguments[1:], before[1:], strict=True):
        assert_array_equal(argument, original)


def test_silent_unless_verbose(clinic, capsys, caplog):
    with caplog.at_level(logging.INFO, "mbselect"):
        STMBSelector().fit(*clinic)
    assert capsys.readouterr() == ("", "")
    assert "4 columns kept" in caplog.text
    STMBSelector(verbose=1).fit(*clinic)
    assert "Blanket of 'outcome'" in capsys.readouterr().err


def test_the_log_names_each_step(clinic, caplog):
    with caplog.at_level("INFO", "mbselect"):
        MarkovBlanketSelector().fit(*clinic)
    for step in ("typing", "search auto", "regression", "searching graphs", "reason", "equivalent"):
        assert step in caplog.text
