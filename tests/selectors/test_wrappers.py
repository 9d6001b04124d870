"""The wrappers treat scorers, splits, weights and metadata as scikit-learn's own do."""

from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.linear_model import Lasso, Ridge, RidgeCV
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mbselect import MarkovBlanketSelectorCV, StabilitySelector, STMBSelector
from mbselect._comparison import compare

N_ROWS = 90  # too few for the default model to stop early
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(N_ROWS, 2))
Y = X @ [2, 1] + RANDOM.normal(size=N_ROWS)
WEIGHTS, OTHER_WEIGHTS = RANDOM.uniform(0.1, 3, size=(2, N_ROWS))
GROUPS = RANDOM.permutation(N_ROWS) // 2
FOLDS = list(KFold(2, shuffle=True, random_state=0).split(X))


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def wrapper(estimator=None, **options):
    return MarkovBlanketSelectorCV(estimator, **{"selector": STMBSelector(), "cv": FOLDS} | options)


def on_all_columns(fitted):
    return [scores[-1] for name, scores in fitted.cv_results_.items() if name.endswith("_score")][
        2:
    ]


def by_hand(fitting=None, scoring=None):
    """Return the R² of a ridge regression on each fold, with weights for either step."""
    fitting, scoring = (np.ones(N_ROWS) if each is None else each for each in (fitting, scoring))
    return [
        Ridge().fit(X[train], Y[train], fitting[train]).score(X[test], Y[test], scoring[test])
        for train, test in FOLDS
    ]


def ordinal(*labels):
    return np.array(labels)[np.argsort(np.argsort(Y + X[:, 1])) * len(labels) // N_ROWS]


@pytest.mark.parametrize(
    ("labels", "scoring", "container"),
    [
        ((1, 2), "recall", np.array),
        ((1, -1), "average_precision", lambda y: pd.Series(y, dtype="Int64")),
        (("no", "yes"), make_scorer(recall_score, pos_label="yes"), pl.Series),
        (("yes", "no"), "roc_auc", lambda y: pd.Series(pd.Categorical(y, ["yes", "no"]))),
        ((1, 2, 10), "neg_mean_absolute_error", pd.DataFrame),
        (("low", "mid", "high"), "neg_log_loss", list),
    ],
)
def test_a_scorer_sees_the_users_labels(labels, scoring, container):
    y, model = ordinal(*labels), HistGradientBoostingClassifier(l2_regularization=1)
    expected = cross_val_score(model, X[:, :1], y, cv=FOLDS[:1], scoring=scoring)
    fitted = wrapper(scoring=scoring, cv=FOLDS[:1]).fit(X[:, :1], container(y))
    assert on_all_columns(fitted) == pytest.approx(expected)


def test_a_scorer_that_takes_only_numbers_is_said_to_get_them():
    y, named = ordinal("yes", "no", "no"), make_scorer(recall_score, pos_label="yes")
    with pytest.warns(UserWarning, match="'no' as 0, 'yes' as 1"):
        numbered = wrapper(scoring="recall").fit(X, y)
    assert on_all_columns(numbered) == on_all_columns(wrapper(scoring=named).fit(X, y))


def test_a_scorer_whose_positive_class_is_absent_is_an_error():
    with pytest.raises(ValueError, match=r"pos_label=maybe is not a valid label.*'no'"):
        wrapper(scoring=make_scorer(recall_score, pos_label="maybe")).fit(X, ordinal("no", "yes"))


def test_fractional_weights_may_come_from_arrow():
    given, plain = (STMBSelector().fit(X, Y, spell(WEIGHTS)) for spell in (pa.array, np.array))
    np.testing.assert_array_equal(given.scores_, plain.scores_)


@pytest.mark.parametrize("labels", [(1, 2, 10), (30, 30, 10)])
def test_a_comparison_measures_grades_by_their_labels(labels):
    y, scoring = ordinal(*labels), "neg_mean_absolute_error"
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    (score,) = compare(X, y, FOLDS, {"all": None}, scoring=scoring, target_type="multiclass")
    assert score.errors == pytest.approx(cross_val_score(model, X, y, cv=FOLDS, scoring=scoring))
    with pytest.raises(ValueError, match="classes are text"):
        compare(X, ordinal("a", "b", "c"), FOLDS, {"all": None}, scoring=scoring)


def test_a_comparison_measures_two_words_as_0_and_1():
    (error,), (distance,) = (
        compare(X, ordinal("a", "b"), FOLDS, {"all": None}, scoring=scoring)
        for scoring in (None, "neg_mean_absolute_error")
    )
    assert distance.errors == pytest.approx(-error.errors)


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.DataWarning")
@pytest.mark.parametrize("weights", [None, np.arange(1000) % 2])
def test_columns_with_hardly_a_value_change_no_score(weights):
    random = np.random.default_rng(1)
    x, e = random.normal(size=(2, 1000))
    rare = np.full((1000, 12), np.nan)
    rare[random.integers(1000, size=(2, 12)), np.arange(12)] = random.normal(size=(2, 12))
    selector = STMBSelector(always_include=[0], max_features=1)
    fitted = wrapper(selector=selector, cv=[(np.arange(600), np.arange(600, 1000))])
    fitted.fit(np.column_stack([x, rare]), x + e, weights)
    alone, with_rare = fitted.cv_results_["mean_test_score"]
    assert with_rare == pytest.approx(alone)
    assert alone > 0.3


@pytest.mark.parametrize(
    "spell",
    [
        np.ndarray.tolist,
        pd.Series,
        lambda rows: np.isin(np.arange(N_ROWS), rows),
        lambda rows: np.isin(np.arange(N_ROWS), rows).tolist(),
    ],
)
def test_splits_as_lists_and_masks(spell, make_frame):
    table, splits = make_frame({"a": X[:, 0], "b": X[:, 1]}), [tuple(map(spell, f)) for f in FOLDS]
    fitted = wrapper(Ridge(), cv=iter(splits)).fit(table, Y, WEIGHTS)
    assert on_all_columns(fitted) == pytest.approx(by_hand(WEIGHTS, WEIGHTS))


def test_masks_with_the_default_model():
    masks = [[np.isin(np.arange(N_ROWS), rows).tolist() for rows in FOLDS[0]]]
    one, other = (wrapper(cv=cv).fit(X[:, :1], Y) for cv in (masks, FOLDS[:1]))
    assert on_all_columns(one) == on_all_columns(other)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([0, 1] * 45, "PredefinedSplit"),
        ([([0, 1], [N_ROWS])], "whole positions"),
        ([([0.5, 1.5], [2])], "whole positions"),
        ([([True, False], [False, True])], "a boolean for each row"),
        ([(range(N_ROWS), [])], "some of the 90 rows"),
    ],
)
def test_bad_splits_name_their_fault(cv, message):
    with pytest.raises(ValueError, match=message):
        wrapper(Ridge(), cv=cv).fit(X, Y)


@pytest.mark.parametrize(
    "column", [lambda x: pa.chunked_array([x[:9], x[9:]]), pa.array, pl.Series]
)
def test_metadata_from_arrow_and_polars(column):
    groups = np.char.add("site ", GROUPS.astype(str))
    fitted = wrapper(Ridge(), cv=GroupKFold(2)).fit(X[:, :1], column(Y), groups=column(groups))
    expected = cross_val_score(Ridge(), X[:, :1], Y, cv=GroupKFold(2), groups=groups)
    assert on_all_columns(fitted) == pytest.approx(expected)

    stable = StabilitySelector(RFE(Ridge()), n_resamples=2, random_state=0)
    plain = clone(stable).fit(X, Y, groups=groups, sample_weight=GROUPS % 3)
    stable.fit(X, Y, groups=column(groups), sample_weight=column(GROUPS % 3))
    assert stable.frequencies_.tolist() == plain.frequencies_.tolist()


@pytest.mark.parametrize(
    "selector",
    [
        RFE(Ridge()),
        SelectFromModel(Lasso(0.1), threshold="mean"),
        RFE(make_pipeline(StandardScaler(), Ridge()), importance_getter="named_steps.ridge.coef_"),
    ],
)
def test_weights_reach_a_selector_through_its_keywords(selector):
    is_heeded = np.arange(N_ROWS) % 2 == 0
    y = np.where(is_heeded, X[:, 0], 9 * X[:, 1])
    stable = StabilitySelector(selector, n_resamples=4, random_state=0)
    assert stable.fit(X, y).frequencies_.tolist() == [0, 1]
    assert stable.fit(X, y, sample_weight=1.0 * is_heeded).frequencies_.tolist() == [1, 0]


def test_groups_reach_the_folds_within_a_selector_or_an_estimator():
    stable = StabilitySelector(RFECV(Ridge(), cv=GroupKFold(2)), n_resamples=2, random_state=0)
    assert stable.fit(X, Y, groups=GROUPS).support_[0]
    fitted = wrapper(GridSearchCV(Ridge(), {}, cv=GroupKFold(2))).fit(X, Y, groups=GROUPS)
    assert on_all_columns(fitted) == pytest.approx(by_hand())


def piped(estimator):
    return make_pipeline(StandardScaler(with_mean=False, with_std=False), estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(Ridge(), {}, cv=2),
        GridSearchCV(Ridge(), {}, cv=2, scoring=["r2"], refit="r2"),
        GridSearchCV(piped(Ridge()), {}, cv=2),
        piped(GridSearchCV(Ridge(), {}, cv=2)),
        TransformedTargetRegressor(piped(Ridge())),
        RidgeCV([1.0]),
    ],
)
def test_weights_reach_the_fit_and_the_score_within_a_wrapper(estimator):
    fitted = wrapper(estimator).fit(X, Y, WEIGHTS)
    assert on_all_columns(fitted) == pytest.approx(by_hand(WEIGHTS, WEIGHTS))


def test_weights_reach_a_pipeline_in_a_comparison():
    options = {"models": {"ridge": piped(Ridge(1e-9))}, "scoring": "r2", "sample_weight": WEIGHTS}
    (piped_score,) = compare(X, Y, FOLDS, {"all": None}, **options)
    (score,) = compare(X, Y, FOLDS, {"all": None}, **options | {"models": {"ridge": Ridge(1e-9)}})
    assert piped_score.errors == pytest.approx(score.errors)


def test_what_takes_no_weights_is_named():
    with pytest.raises(ValueError, match="KNeighborsRegressor takes no sample_weight"):
        wrapper(GridSearchCV(piped(KNeighborsRegressor()), {})).fit(X, Y, WEIGHTS)
    with pytest.warns(UserWarning, match="score takes no sample_weight"):
        fitted = wrapper(Ridge(), scoring=lambda model, X, y: model.score(X, y)).fit(X, Y, WEIGHTS)
    assert on_all_columns(fitted) == pytest.approx(by_hand(WEIGHTS))


class Shifted(Ridge):
    def fit(self, X, y, sample_weight=None, offset=0):
        return super().fit(X, y - offset, sample_weight)


class ByEra(BaseEstimator):
    __metadata_request__split: ClassVar = {"era": True}

    def split(self, X, y=None, era=None):
        return [(np.flatnonzero(era != k), np.flatnonzero(era == k)) for k in range(2)]

    def get_n_splits(self, *_, **__):
        return 2


def cost(y_true, y_pred, prices, sample_weight=None):
    return np.average(prices * abs(y_true - y_pred), weights=sample_weight)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(("fitting", "scoring"), [(True, False), (False, True), (True, True)])
def test_routed_metadata_arrives_as_in_rfecv(fitting, scoring, is_nested):
    model = Shifted().set_fit_request(sample_weight=fitting, offset=True)
    scorer = make_scorer(cost, greater_is_better=False)
    options = {
        "cv": ByEra(),
        "scoring": scorer.set_score_request(prices=True, sample_weight=scoring),
    }
    params = {"sample_weight": WEIGHTS, "offset": X[:, 0] / 2, "prices": OTHER_WEIGHTS}
    params |= {"era": GROUPS % 2}
    ours, theirs = (
        wrapper(model, selector=None, **options),
        RFECV(model, **options).fit(X, Y, **params),
    )
    (make_pipeline(ours, "passthrough") if is_nested else ours).fit(X, Y, **params)
    assert on_all_columns(ours) == pytest.approx(on_all_columns(theirs))


@pytest.mark.usefixtures("routing")
def test_aliases_arrive_as_in_cross_val_score():
    model = Ridge().set_fit_request(sample_weight="trust").set_score_request(sample_weight="worth")
    cv = GroupKFold(2).set_split_request(groups="site")
    params = {"trust": OTHER_WEIGHTS, "worth": WEIGHTS, "site": GROUPS}
    expected = cross_val_score(model, X, Y, cv=cv, params=params)
    assert on_all_columns(wrapper(model, cv=cv).fit(X, Y, **params)) == pytest.approx(expected)


@pytest.mark.usefixtures("routing")
def test_metadata_is_routed_to_the_scorer_of_the_default_model():
    scorer = make_scorer(lambda y, _, prices: prices.sum()).set_score_request(prices=True)
    fitted = wrapper(scoring=scorer, cv=FOLDS[:1]).fit(X[:, :1], Y, prices=WEIGHTS)
    assert on_all_columns(fitted) == pytest.approx([WEIGHTS[FOLDS[0][1]].sum()])


@pytest.mark.usefixtures("routing")
def test_the_ranking_follows_its_own_request():
    is_heeded = np.arange(N_ROWS) % 2 == 0
    y = np.where(is_heeded, X[:, 0] + Y / 9, 9 * X[:, 1])
    for alias, first in ((True, 0), (False, 1)):
        selector = STMBSelector().set_fit_request(sample_weight=alias)
        assert wrapper(selector=selector).fit(X, y, 1 * is_heeded).ranking_[first] == 1


@pytest.mark.usefixtures("routing")
def test_weights_must_be_requested_or_declined_as_in_rfecv():
    for selector in (wrapper(Ridge(), selector=None), RFECV(Ridge())):
        with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
            selector.fit(X, Y, sample_weight=WEIGHTS)


def test_the_default_parts_get_the_weights_with_routing_or_without():
    expected = on_all_columns(wrapper(selector=None).fit(X, Y, WEIGHTS))
    with config_context(enable_metadata_routing=True):
        ours = wrapper(selector=None)
        make_pipeline(ours, "passthrough").fit(X, Y, sample_weight=WEIGHTS)
    assert on_all_columns(ours) == expected != on_all_columns(wrapper(selector=None).fit(X, Y))


def test_metadata_that_nothing_requests_is_an_error():
    with pytest.raises(ValueError, match="only with metadata routing"):
        wrapper(Shifted()).fit(X, Y, offset=Y)
    with config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError, match="offset"):
            wrapper(Shifted()).fit(X, Y, offset=Y)
        with pytest.raises(TypeError, match="not routed to any object"):
            wrapper(Ridge()).fit(X, Y, offset=Y)
