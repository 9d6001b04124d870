"""Conditioning sets of many close readings of one quantity, as in a spectrum."""

import numpy as np
import pytest

from mbselect.ci import MixedTest, RegressionTest


def spectra(seed):
    """Return readings that differ by a thousandth, and a target that follows those differences."""
    random, n_rows, n_columns = np.random.default_rng(seed), 300, 14
    level, shapes = random.normal(size=(n_rows, 1)), random.normal(size=(n_rows, 2))
    X = level + shapes @ random.normal(size=(2, n_columns)) / 1e3
    # Only the first ten are exact, so the others tell nothing once those are known.
    X += random.normal(size=X.shape) * np.where(np.arange(n_columns) < 10, 1e-7, 1e-4)
    return X, shapes.sum(axis=1) + random.normal(size=n_rows) / 2


def as_survival(y):
    records = np.ones(len(y), [("event", bool), ("time", float)])
    records["time"] = np.exp(y)
    return records


@pytest.mark.parametrize("kind", ["plain", "grouped", "survival"])
def test_what_parts_the_readings_is_conditioned_on(kind):
    p_values = []
    for seed in range(40):
        X, y = spectra(seed)
        groups = np.arange(len(y)) // 3 if kind == "grouped" else None
        test = MixedTest().fit(X, y=as_survival(y) if kind == "survival" else y, groups=groups)
        target = test.table_.labels[-1]
        p_values += [test.test(x, target, range(10)).p_value for x in range(10, 14)]
    assert np.mean(np.array(p_values) < 0.05) < 0.1
    assert min(p_values) > 1e-4


@pytest.mark.parametrize("test", [MixedTest(), RegressionTest()])
def test_neither_the_order_of_the_set_nor_that_of_the_table_counts(test):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 1)) + random.normal(size=(300, 14)).cumsum(axis=1) / 1e3
    data = np.column_stack([X, random.normal(size=300)])
    expected = test.fit(data).test(13, 14, range(13))
    for _ in range(3):
        order = np.append(random.permutation(13), [13, 14])
        assert test.fit(data[:, order]).test(13, 14, range(13)) == pytest.approx(expected, rel=1e-3)


def test_one_target_at_a_time():
    X, y = spectra(0)
    with pytest.raises(ValueError, match="one target"):
        MixedTest().fit(X, y=np.column_stack([y, -y]))
