import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mbselect import JMISelector, MarkovBlanketSelectorCV, STMBSelector
from tests.reference import CLINIC_BLANKET, draw_clinic
from tests.rows.samples import customers


def linear(seed=0, n_rows=600):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 12))
    return X, X[:, :3] @ [3, 2, 0.6] + random.normal(size=n_rows)


@pytest.mark.filterwarnings("ignore")
def test_follows_the_estimator_contract():
    check_estimator(MarkovBlanketSelectorCV(cv=2))


def test_the_default_model_takes_a_raw_table(make_frame):
    X, y = draw_clinic(1200, seed=0)
    X = X.assign(shoe=X["shoe"].mask(X["ward"] == 0), key=[f"k{row % 300}" for row in range(1200)])
    X = make_frame({name: column.to_numpy() for name, column in X.items()})
    fitted = pickle.loads(
        pickle.dumps(
            MarkovBlanketSelectorCV(cv=3, tolerance=0.02).fit(X, y.map({0: "no", 1: "yes"}))
        )
    )
    assert tuple(fitted.transform(X).columns) == CLINIC_BLANKET
    assert (fitted.n_features_, fitted.cv_results_["n_features"][-1]) == (4, 9)
    assert 0.4 < fitted.cv_results_["mean_test_score"].max() < 0.8


def test_each_score_is_that_of_a_pipeline_that_selects_inside_the_fold():
    X, y = linear()
    folds, scoring = KFold(3, shuffle=True, random_state=0), "neg_mean_absolute_error"
    results = (
        MarkovBlanketSelectorCV(Ridge(), selector=STMBSelector(), scoring=scoring, cv=folds)
        .fit(X, y)
        .cv_results_
    )
    for size in (1, 3, 12):
        pipeline = make_pipeline(
            STMBSelector(max_features=size) if size < 12 else "passthrough", Ridge()
        )
        scores = [
            results[f"split{k}_test_score"][results["n_features"] == size][0] for k in range(3)
        ]
        assert scores == pytest.approx(cross_val_score(pipeline, X, y, cv=folds, scoring=scoring))


def test_on_noise_no_size_looks_good():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 300)), random.integers(2, size=100)
    fitted = MarkovBlanketSelectorCV(LogisticRegression(), scoring="roc_auc").fit(X, y)
    assert fitted.cv_results_["mean_test_score"].mean() < 0.6


@pytest.mark.parametrize(("tolerance", "size"), [("auto", 3), (0.05, 2), (0.5, 1)])
def test_the_smallest_size_within_the_tolerance_is_kept(tolerance, size):
    fitted = MarkovBlanketSelectorCV(LinearRegression(), tolerance=tolerance).fit(*linear())
    assert fitted.get_support(indices=True).tolist() == list(range(size))
    assert fitted.explain().to_dict()["selected"] == fitted.support_.tolist()


def test_the_selectors_limits_bound_the_size():
    for options, size in (({"max_features": 2}, 2), ({"min_features_to_select": 5}, 5)):
        fitted = MarkovBlanketSelectorCV(Ridge(), selector=STMBSelector(**options)).fit(*linear())
        assert (fitted.n_features_, fitted.cv_results_["n_features"][-1]) == (size, 12)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_reach_the_folds_and_the_ranking(cv):
    X, y, groups = customers(0, n_groups=45)
    rows = np.random.default_rng(0).permutation(len(y))  # so that plain folds would leak
    selector = MarkovBlanketSelectorCV(KNeighborsRegressor(15), cv=cv)
    with config_context(enable_metadata_routing=True):
        make_pipeline(selector, Ridge()).fit(X.iloc[rows], y.iloc[rows], groups=groups[rows])
    assert selector.selector_.blanket_.members == ("a",)
    assert selector.cv_results_["mean_test_score"][-1] < 0.2


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), Ridge())])
def test_weights_reach_the_ranking_the_model_and_the_score(estimator):
    X, y = linear()
    is_heeded = np.arange(600) % 2 == 0
    y = np.where(is_heeded, y, 9 * X[:, 7])
    fitted = MarkovBlanketSelectorCV(estimator, cv=2, tolerance=0.1).fit(X, y, 1 * is_heeded)
    assert fitted.get_support(indices=True).tolist() == [0, 1]
    assert fitted.cv_results_["mean_test_score"].max() > 0.7


def test_several_targets_and_jobs():
    X, y = linear(n_rows=400)
    targets = pd.DataFrame({"y": y, "high": X[:, 5] > 0})
    one, two = (MarkovBlanketSelectorCV(cv=2, tolerance=0.05, n_jobs=n) for n in (1, 2))
    with pytest.warns(UserWarning, match="leakage"), parallel_config("threading"):
        one.fit(X[:, :6], targets), two.fit(X[:, :6], targets)
    assert one.get_support(indices=True).tolist() == [0, 1, 2, 5]
    assert (
        one.cv_results_["mean_test_score"].tolist() == two.cv_results_["mean_test_score"].tolist()
    )


def test_progress_only_when_asked(capsys):
    for verbose in (0, 1):
        MarkovBlanketSelectorCV(Ridge(), cv=2, verbose=verbose).fit(*linear(n_rows=200))
        assert ("2/2" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        ({"selector": JMISelector()}, {}, "blanket selector"),
        ({"estimator": "forest"}, {}, "model with fit"),
        ({"tolerance": -1}, {}, "tolerance"),
        ({"cv": 1}, {}, "cv must be"),
        ({"scoring": ["r2"]}, {}, "one metric"),
        ({"estimator": KNeighborsRegressor()}, {"sample_weight": 0.5}, "takes no sample_weight"),
    ],
)
def test_bad_input_names_its_cause(options, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        MarkovBlanketSelectorCV(**options).fit(*linear(n_rows=100), **params)


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.DependentRowsWarning")
@pytest.mark.parametrize("selector", [STMBSelector(ci_test="fisher-z"), STMBSelector()])
def test_groups_that_the_selector_does_not_request_still_make_the_folds(selector):
    rows = np.random.default_rng(0).permutation(900)  # in order, they would be cut into blocks
    X, y, groups = (own.take(rows, axis=0) for own in customers(0, n_groups=45))
    with config_context(enable_metadata_routing=True):
        selector = clone(selector).set_fit_request(groups=False)
        wrapper = MarkovBlanketSelectorCV(Ridge(), selector=selector, cv=GroupKFold(3))
        make_pipeline(wrapper, Ridge()).fit(X, y, groups=groups)
    assert wrapper.selector_.blanket_ == selector.fit(X, y).blanket_
    assert wrapper.selector_.blanket_.members != ("a",)  # as it would be with the groups


def test_weights_are_routed_through_a_pipeline_with_groups():
    X, y = linear()
    is_heeded = np.arange(600) % 2 == 0
    y = np.where(is_heeded, y, 9 * X[:, 7])
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        wrapper = MarkovBlanketSelectorCV(model, cv=2, tolerance=0.1)
        pipeline = make_pipeline(wrapper.set_fit_request(sample_weight=True), "passthrough")
        pipeline.fit(X, y, sample_weight=1 * is_heeded, groups=np.arange(600) // 2)
    assert wrapper.get_support(indices=True).tolist() == [0, 1]
