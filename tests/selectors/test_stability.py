import itertools
import pickle
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest, SelectorMixin, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from mbselect import JMISelector, StabilitySelector, STMBSelector


class Scripted(BaseEstimator):
    """Chooses what it is told to, and keeps what it was shown."""

    script: ClassVar = []
    seen: ClassVar = []

    def fit(self, X, y):
        self.seen.append((X, y))
        return self

    def get_support(self):
        return self.script[(len(self.seen) - 1) % len(self.script)]


def run_scripted(script, X, y, **options):
    Scripted.script, Scripted.seen = script, []
    return StabilitySelector(Scripted(), n_resamples=len(script), random_state=0, **options).fit(
        X, y
    )


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    dose, noise, error = random.normal(size=(3, 600))
    site = random.choice(["north", "south"], 600)
    y = np.where(dose + 2 * (site == "north") + error / 2 > 1, "ill", "well")
    dose[:20] = np.nan
    return {"dose": dose, "site": site.tolist(), "noise": noise}, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("selector", [STMBSelector(), JMISelector(2), SelectKBest(k=1)], ids=repr)
def test_follows_the_estimator_contract(selector):
    check_estimator(StabilitySelector(selector, n_resamples=2, threshold=0.5))


def test_raw_frames_of_either_kind_give_the_same_answer(table):
    columns, y = table
    stable = StabilitySelector(STMBSelector(0.3), n_resamples=8, threshold=1, random_state=0)
    frame = pd.DataFrame(columns, index=np.arange(600)[::-1])
    frequencies = stable.fit(frame, pd.Series(y, frame.index)).frequencies_
    pd.testing.assert_frame_equal(stable.transform(frame), frame[["dose", "site"]])
    assert stable.fit(pl.DataFrame(columns), pl.Series(y)).frequencies_.tolist() == list(
        frequencies
    )
    stored = pickle.dumps(stable)
    assert len(stored) < 2000
    assert b"mbselect._" not in stored
    assert pickle.loads(stored).get_feature_names_out().tolist() == ["dose", "site"]


def test_sparse_input_matches_dense():
    X = np.random.default_rng(0).poisson(0.5, (200, 6))
    stable = StabilitySelector(SelectKBest(k=2), n_resamples=5, random_state=0)
    y = X[:, 0] > 0
    dense = stable.fit(X, y).frequencies_
    assert stable.fit(sparse.coo_array(X), y).frequencies_.tolist() == dense.tolist()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5), min_size=2, max_size=8))
def test_index_equals_its_pairwise_form(script):
    choices = np.array(script)
    stable = run_scripted(script, np.zeros((8, 5)), [0, 1] * 4, threshold=0)
    assert stable.frequencies_ == pytest.approx(choices.mean(axis=0))
    disagreement = np.mean([(a != b).mean() for a, b in itertools.combinations(choices, 2)])
    by_chance = 2 * choices.mean() * (1 - choices.mean())
    expected = 1 - disagreement / by_chance if by_chance else np.nan
    assert stable.stability_ == pytest.approx(expected, nan_ok=True, abs=1e-12)


def test_a_frequency_at_the_threshold_is_kept():
    script = [[True, at < 3, at < 2] for at in range(5)]
    assert run_scripted(script, np.zeros((8, 3)), [0, 1] * 4).support_.tolist() == [1, 1, 0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(2, 40), min_size=2, max_size=5))
def test_each_class_is_halved_without_replacement(sizes):
    y = np.repeat(list("abcde")[: len(sizes)], sizes)
    run_scripted([[True]] * 4, np.arange(len(y))[:, None], y)
    assert set(np.bincount(np.vstack([rows for rows, _ in Scripted.seen])[:, 0])) == {2}
    for rows, labels in Scripted.seen:
        assert len(np.unique(rows)) == len(rows)
        assert (y[rows[:, 0]] == labels).all()
        assert np.abs(np.unique(labels, return_counts=True)[1] - np.divide(sizes, 2)).max() <= 0.5


def test_a_continuous_target_gives_different_halves_with_its_quantiles():
    y = np.random.default_rng(0).lognormal(size=200)
    run_scripted([[True]] * 20, y[:, None], y)
    assert len({half.tobytes() for _, half in Scripted.seen}) == 20
    assert {(half > np.quantile(y, 0.9)).sum() for _, half in Scripted.seen} == {10}


def test_padding_is_not_counted():
    X, y = np.ones((40, 2)), [0, 1] * 20
    with pytest.warns(UserWarning, match="No column reached") as caught:
        stable = StabilitySelector(STMBSelector(), n_resamples=3).fit(X, y)
    assert len(caught) == 1
    assert stable.frequencies_.tolist() == [0, 0]


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_the_seed_alone_settles_the_result(backend):
    X = np.random.default_rng(0).normal(size=(60, 12))
    unseeded = SelectFromModel(ExtraTreesClassifier(2))
    stable = StabilitySelector(unseeded, n_resamples=6, random_state=1)
    expected = stable.fit(X, X[:, 0] > 0).frequencies_.tolist()
    stable.set_params(n_jobs=2)
    if backend == "dask":
        distributed = pytest.importorskip("distributed")
        options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
        with distributed.Client(n_workers=1, **options) as client, joblib.parallel_config("dask"):
            stable.fit(X, X[:, 0] > 0)
            assert client.cluster.workers[0].state.executed_count > 0
    else:
        with joblib.parallel_config(backend):
            stable.fit(X, X[:, 0] > 0)
    assert stable.frequencies_.tolist() == expected
    assert (
        stable.set_params(random_state=2, n_jobs=1).fit(X, X[:, 0] > 0).frequencies_.tolist()
        != expected
    )


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_only_when_asked(verbose, capsys):
    run_scripted([[True]] * 3, np.zeros((8, 1)), [0, 1] * 4, verbose=verbose)
    assert ("3/3" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"selector": ExtraTreesClassifier()}, [0, 1] * 4, "get_support"),
        ({"selector": STMBSelector}, [0, 1] * 4, "get_support"),
        ({"n_resamples": 1}, [0, 1] * 4, "n_resamples"),
        ({"threshold": 60}, [0, 1] * 4, "threshold"),
        ({}, [0, 1] * 3, "8 rows but y has 6"),
        ({}, [None] + [0, 1] * 3 + [1], "missing values"),
        ({}, [1] * 8, "one class"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        StabilitySelector(**{"selector": STMBSelector()} | options).fit(np.eye(8), y)


def test_a_dask_collection_is_refused_with_the_remedy():
    array = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match="compute"):
        StabilitySelector(STMBSelector()).fit(array.ones((8, 2)), [0, 1] * 4)


class Spy(SelectorMixin, BaseEstimator):
    seen: ClassVar = []

    def fit(self, X, y, sample_weight=None, groups=None):
        self.seen.append((X[:, 0], sample_weight, groups))
        self.n_features_in_ = X.shape[1]
        return self

    def _get_support_mask(self):
        return np.ones(self.n_features_in_, bool)


@pytest.mark.parametrize("routed", [False, True])
def test_weights_and_whole_groups_reach_each_half(routed):
    X, y = np.arange(60.0)[:, None], np.arange(60) % 2
    metadata = {"sample_weight": X[:, 0] / 7, "groups": np.arange(60) // 5}
    Spy.seen.clear()
    with config_context(enable_metadata_routing=routed):
        spy = Spy().set_fit_request(sample_weight=True, groups=True) if routed else Spy()
        stable = StabilitySelector(spy, n_resamples=4, random_state=0)
        (make_pipeline(stable, "passthrough") if routed else stable).fit(X, y, **metadata)
    assert len(Spy.seen) == 4
    for rows, weights, groups in Spy.seen:
        assert (weights.tolist(), groups.tolist()) == ((rows / 7).tolist(), (rows // 5).tolist())
        assert np.unique(groups, return_counts=True)[1].tolist() == [5] * 6
    assert not set(Spy.seen[0][2]) & set(Spy.seen[1][2])


def test_weights_that_are_not_requested_are_an_error():
    stable = StabilitySelector(STMBSelector(), n_resamples=2)
    with (
        config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="sample_weight"),
    ):
        stable.fit(np.eye(8), np.arange(8) % 2, sample_weight=np.ones(8))


def test_equivalent_columns_are_counted_together():
    random = np.random.default_rng(0)
    x, e, noise = random.normal(size=(3, 1000))
    X = np.column_stack([x + random.normal(size=1000) / 300 for _ in range(4)] + [noise])
    stable = StabilitySelector(
        STMBSelector(0.01), n_resamples=12, threshold=0.9, random_state=0
    ).fit(X, x + e)
    assert sorted(stable.frequencies_) == [0, 0, 0, 0, 1]
    assert stable.stability_ == 1
    reasons = stable.explain().to_dict()["reason"]
    assert "counting those that chose the equivalent" in reasons[stable.frequencies_.argmax()]
    assert any("counted with it" in reason for reason in reasons)
    assert reasons[4] == "chosen on no half"


@pytest.mark.parametrize("threshold", [0.4, 0.6, 0.9])
def test_the_false_selections_stay_under_their_bound(threshold):
    false, bounds = [], []
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(100, 41))
        stable = StabilitySelector(
            SelectKBest(f_regression, k=6), n_resamples=20, threshold=threshold, random_state=seed
        )
        stable.fit(X[:, :40], X[:, 0] + X[:, 1] + X[:, 40])
        false.append(stable.support_[2:].sum())
        bounds.append(stable.expected_false_)
    expected = 6 / threshold if threshold < 0.5 else 6**2 / (2 * threshold - 1) / 40
    assert bounds == pytest.approx([expected] * 8)
    assert np.mean(false) < expected
