"""What every test that reads data must do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression

from mbselect import ci, find_blanket

ALL = pytest.mark.parametrize(
    "test",
    [
        ci.GTest(),
        ci.ChiSquareTest(),
        ci.CMIThresholdTest(),
        ci.PooledTest(),
        ci.FisherZTest(),
        ci.RegressionTest(),
        ci.MixedTest(),
        ci.PermutationTest(199),
        ci.EstimatorTest(LinearRegression()),
    ],
    ids=lambda test: type(test).__name__,
)


@pytest.fixture
def fork():
    random = np.random.default_rng(0)
    z = random.integers(0, 2, 2000)
    x, y = z ^ (random.random((2, 2000)) < 0.2)
    return pd.DataFrame({"x": x, "y": y, "z": z, "sum": x + y + random.integers(0, 2, 2000)})


@ALL
def test_a_common_cause_separates_and_a_common_effect_joins(test, fork):
    test = clone(test).fit(fork)
    assert test.test("x", "y").p_value < 1e-6
    assert test.test("x", "y", ["z"]).p_value > 0.01
    assert test.test("x", "y", ["z", "sum"]).p_value < 1e-6


@ALL
@pytest.mark.parametrize("continuous", [False, True])
def test_symmetric_and_blind_to_the_order_of_rows_and_sets(test, fork, continuous):
    frame = fork + continuous * np.random.default_rng(1).normal(size=fork.shape)
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    result = clone(test).fit(frame).test("x", "y", ["z", "sum"])
    pair = (
        "xy" if isinstance(test, ci.MixedTest) and continuous else "yx"
    )  # it regresses the second
    other = clone(test).fit(shuffled).test(*pair, ["sum", "z"])
    assert (other.log_p, other.statistic) == pytest.approx(result[:2], rel=1e-3, abs=1e-6)


@ALL
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e7), (3, 1e9)])
def test_blind_to_units(test, fork, continuous, factor, shift):
    frame = fork + continuous * np.random.default_rng(1).normal(size=fork.shape)
    result = clone(test).fit(frame).test("sum", "y", ["z"])
    other = clone(test).fit(frame * factor + shift).test("sum", "y", ["z"])
    assert other.statistic == pytest.approx(result.statistic, rel=1e-3)


@ALL
def test_a_constant_or_determined_column_is_independent(test, fork):
    test = clone(test).fit(fork.assign(one=1, copy=fork.x))
    assert test.test("one", "y").p_value == 1
    assert test.test("x", "y", ["copy"]).p_value == 1
    assert test.test("x", "y", ["one"]).statistic == pytest.approx(
        test.test("x", "y").statistic, rel=0.02
    )


def test_one_conditioning_column_needs_no_list(fork):
    expected = ci.GTest().fit(fork).test("x", "y", ["z"])
    assert ci.GTest().fit(fork).test("x", "y", "z") == expected
    assert ci.GTest().fit(fork.to_numpy()).test(0, 1, 2) == expected


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (("x", "x"), "must not share"),
        (("x", "y", ["y"]), "must not share"),
        (("x", "summ"), "Did you mean 'sum'"),
        (("id", "y"), "'id' cannot be tested: it looks like an identifier"),
        (("x", "y", ["id"]), "'id' cannot be tested: it looks like an identifier"),
    ],
)
def test_bad_questions(fork, question, message):
    test = ci.GTest().fit(fork.assign(id=[f"row {row}" for row in range(len(fork))]))
    with pytest.raises(ValueError, match=message):
        test.test(*question)


def test_unfitted():
    with pytest.raises(NotFittedError):
        ci.GTest().test(0, 1)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (ci.GTest(n_bins=1), "n_bins"),
        (ci.ChiSquareTest(min_rows_per_dof=-1), "min_rows_per_dof"),
        (ci.CMIThresholdTest(-0.1), "bits"),
        (ci.PermutationTest(3), "n_permutations"),
        (ci.EstimatorTest(LinearRegression(), n_folds=1), "n_folds"),
        (ci.EstimatorTest(LogisticRegression()), "regressor"),
        (ci.CITest(), "must implement compute"),
    ],
)
def test_bad_parameters(test, fork, message):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        find_blanket(fork, "y", ci_test=test)


@pytest.mark.parametrize(
    ("test", "extra", "weight", "message"),
    [
        (ci.FisherZTest(), ["a", "b", "c", "d"], None, "'extra', which holds categories"),
        (ci.FisherZTest(), [0.5, 1.5, 2.5, np.nan], None, "'extra', which has missing"),
        (ci.PermutationTest(), [0, 1, 0, 1], [0.3, 1, 1, 1] * 500, "Fractional weights"),
        (ci.EstimatorTest(LinearRegression()), [0, 1, 0, 1], 2, "cannot use sample_weight"),
    ],
)
def test_data_that_a_test_cannot_use(test, fork, extra, weight, message):
    with pytest.raises(ValueError, match=message):
        test.fit(fork.assign(extra=extra * 500), sample_weight=weight)


@pytest.mark.parametrize("answer", [ci.CIResult(0.3), ci.CIResult(np.nan), 0.3, None])
def test_a_users_test_that_returns_no_log_p_value_is_named(fork, answer):
    class Careless(ci.CITest):
        def compute(self, x, y, given):
            return answer

    with pytest.raises(ValueError, match="Careless must give a CIResult"):
        find_blanket(fork, "y", ci_test=Careless())
