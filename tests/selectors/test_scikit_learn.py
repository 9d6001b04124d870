"""The selectors behave as scikit-learn's own do."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

from mbselect import IPCMBSelector, JMISelector, MarkovBlanketSelector, STMBSelector
from mbselect.ci import GTest
from tests.reference import CLINIC_BLANKET, draw_codes

SELECTORS = [STMBSelector(), IPCMBSelector(), MarkovBlanketSelector(), JMISelector(2)]
quiet = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=SELECTORS[:3], ids=lambda selector: type(selector).__name__)
def selector(request):
    return clone(request.param)


@quiet
@estimator_checks.parametrize_with_checks(SELECTORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@quiet
@pytest.mark.parametrize("estimator", [STMBSelector(), JMISelector(2)], ids=str)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_checks_of_names_and_output(estimator, check):
    check(type(estimator).__name__, clone(estimator))


def test_names_values_and_dtypes_pass_through(selector, clinic):
    X, y = clinic
    X = X.astype({"site": "category", "batch": "Int8", "dose": "float32"}).set_axis(X.index[::-1])
    assert tuple(selector.fit(X, y).get_feature_names_out()) == CLINIC_BLANKET
    for output in ("default", "pandas"):
        reduced = selector.set_output(transform=output).transform(X)
        pd.testing.assert_frame_equal(reduced, X[list(CLINIC_BLANKET)])
    frame = pl.from_pandas(X)
    assert selector.set_output(transform="polars").transform(frame).equals(frame[CLINIC_BLANKET])


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_set_output_across_libraries_keeps_numbers_as_numbers(clinic, make_frame, output):
    X, y = clinic
    selector = clone(STMBSelector().set_output(transform=output).set_output())
    reduced = selector.fit_transform(make_frame(X.to_dict("list")), y)
    assert type(reduced).__module__.startswith(output)
    assert tuple(reduced.columns) == CLINIC_BLANKET
    assert_array_equal(reduced["dose"].to_numpy(), X["dose"].to_numpy(), strict=True)


def test_inverse_transform(clinic):
    X, y = clinic
    selector = STMBSelector().fit(X, y)
    restored = selector.inverse_transform(selector.transform(X))
    assert_array_equal(restored, np.where(selector.support_, X, 0))
    with pytest.raises(ValueError, match="4 columns were selected"):
        selector.inverse_transform(X)


def test_an_array_after_a_named_frame_is_warned_of(clinic):
    X, y = clinic
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        STMBSelector().fit(X, y).transform(X.to_numpy())


def test_the_result_is_not_a_view_of_the_input():
    X, y = draw_codes(2000, 6, seed=0)
    assert not np.shares_memory(STMBSelector().fit_transform(X, y), X)


def test_refitting_forgets_the_first_table(selector, clinic):
    X, y = draw_codes(3000, 6, seed=0)
    selector.fit(*clinic).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["x0", "x1", "x2", "x3"]
    assert pickle.dumps(selector) == pickle.dumps(clone(selector).fit(X, y))


def test_a_raw_table_through_a_pipeline_and_a_column_transformer(selector, clinic):
    X, y = clinic
    X = X.astype({"site": "category"})
    model = make_pipeline(selector, HistGradientBoostingClassifier(max_iter=20))
    assert model.fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) > 0.8
    columns = make_column_transformer((selector, ["age", "dose", "shoe"])).fit(X, y)
    assert [name.split("__")[1] for name in columns.get_feature_names_out()] == ["dose"]


@quiet
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_grid_search_over_alpha_and_the_tests_parameters(n_jobs):
    X, y = draw_codes(1000, 6, seed=0)
    test = GTest()
    selector = STMBSelector(ci_test=test, n_jobs=n_jobs)
    grid = {"select__alpha": [1e-300, 0.01], "select__ci_test__n_bins": [2, 5]}
    pipeline = Pipeline([("select", selector), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise")
    search.fit(X, y)
    assert search.best_params_["select__alpha"] == 0.01
    assert search.best_estimator_["select"].blanket_.members == (0, 1, 2, 3)
    assert not hasattr(test, "table_")


def test_a_nested_parameter_reaches_the_test():
    x, e = np.random.default_rng(0).normal(size=(2, 500))
    X, y = np.r_[x, -x][:, None], np.tile(x**2 + e > 1, 2)
    selector = STMBSelector(ci_test=GTest())
    assert selector.set_params(ci_test__n_bins=3).fit(X, y).blanket_.members == (0,)
    with pytest.warns(UserWarning, match="no columns"):
        selector.set_params(ci_test__n_bins=2).fit(X, y)


@pytest.mark.parametrize("estimator", [*SELECTORS[:3], JMISelector(1)], ids=str)
def test_sample_weight_is_routed(estimator):
    random = np.random.default_rng(0)
    X, first_half = random.integers(0, 2, (2000, 2)), np.arange(2000) < 1000
    y = np.where(first_half, *X.T) ^ (random.random(2000) < 0.1)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            clone(estimator).set_fit_request(sample_weight=True),
            LogisticRegression().set_fit_request(sample_weight=False),
        )
        for weights, support in ((first_half, [True, False]), (~first_half, [False, True])):
            assert pipeline.fit(X, y, sample_weight=weights)[0].support_.tolist() == support
