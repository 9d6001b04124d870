"""Text on Dask is typed once, as the whole column would be in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mbselect import STMBSelector
from mbselect._data.reading import partitioned_text
from mbselect.exceptions import DataWarning

x, z, e = np.random.default_rng(0).normal(size=(3, 1005))
y = pd.Series(x + e, name="y")
NUMBERS = [f"{value:.3f}" for value in x]
WHOLE = [f"{value:.0f}" for value in 10 * x]
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta((100 * x).round(), "D")
COLUMNS = {
    "numbers": NUMBERS,
    "whole in one partition": WHOLE[:500] + NUMBERS[500:],
    "absent from one partition": [None] * 500 + NUMBERS[500:],
    "codes": WHOLE,
    "words": np.where(x > 0, "high", "low").tolist(),
    "amounts": [f"${1000 + 100 * value:,.2f}" for value in x],
    "dates": DAYS.strftime("%Y-%m-%d").tolist(),
    "either day or month first in one partition": [
        *DAYS[:1000].strftime("%d/%m/%Y"),
        *[f"0{day}/02/2021" for day in range(1, 6)],
    ],
}


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def lazy(data):
    """The last partition has five rows."""
    return dd.from_pandas(data, 1).repartition(divisions=[0, 500, 1000, 1004])


def assert_alike(fitted, expected):
    assert (fitted.blanket_, fitted.target_type_) == (expected.blanket_, expected.target_type_)
    assert_array_equal(fitted.is_categorical_, expected.is_categorical_)
    sizes = [np.array(one.explain().to_dict()["effect_size"], float) for one in (fitted, expected)]
    assert_allclose(*sizes)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("convert_string", [True, False], ids=["strings", "objects"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_read_as_in_memory(kind, convert_string):
    X = pd.DataFrame({"z": z, "text": pd.Series(COLUMNS[kind], dtype=object)})
    with dask.config.set({"dataframe.convert-string": convert_string}):
        fitted = STMBSelector(ci_test="g").fit(lazy(X), lazy(y))
    assert_alike(fitted, STMBSelector(ci_test="g").fit(X, y))


@pytest.mark.parametrize("dtype", [object, str])
def test_arrays_and_a_target_of_text(dtype):
    X, target = np.array([NUMBERS, z.round(3).astype(str)], dtype).T, y.round(3).to_numpy(str)
    fitted = STMBSelector(ci_test="g").fit(da.from_array(X, (500, 1)), da.from_array(target, 300))
    assert_alike(fitted, STMBSelector(ci_test="g").fit(X, target))
    assert (fitted.blanket_.members, fitted.target_type_) == ((0,), "continuous")


def test_a_word_in_one_partition_is_warned_of_once():
    X = pd.DataFrame({"text": [f"{value:.1f}" for value in x[:-1]] + ["broken"]})
    with pytest.warns(DataWarning, match="'text'.*'broken'") as caught:
        STMBSelector().fit(lazy(X), lazy(y))
    assert len(caught) == 1


def test_values_beyond_the_witnesses_are_read_in_their_format(monkeypatch):
    monkeypatch.setattr(partitioned_text, "_MOST_SAMPLED", 30)
    X = pd.DataFrame({"text": COLUMNS["whole in one partition"], "z": z})
    assert_alike(*(STMBSelector(ci_test="g").fit(*data) for data in [(lazy(X), lazy(y)), (X, y)]))
    X.loc[1004, "text"] = "broken"
    with pytest.warns(DataWarning), pytest.raises(ValueError, match=r"'text'.*to_numeric"):
        STMBSelector().fit(lazy(X), lazy(y))


def test_a_categorical_dtype_stays_categorical():
    X = pd.DataFrame({"text": pd.Categorical([f"{value:.1f}" for value in x])})
    assert STMBSelector().fit(lazy(X), lazy(y)).is_categorical_.all()


def test_long_codes_with_missing_values_mean_the_same_in_every_partition():
    level = np.sort(np.arange(1005) % 40)
    code = pd.Series(2**60 + level, dtype="Int64").mask(np.arange(1005) % 4 == 0)
    X, target = code.to_frame("code"), pd.Series(level >= 20)
    sizes = [
        STMBSelector(ci_test="g").fit(*data).explain()[0]["effect_size"]
        for data in [(dd.from_pandas(X, 2), dd.from_pandas(target, 2)), (X, target)]
    ]
    assert sizes[0] == pytest.approx(sizes[1], abs=0.15)


def test_repeated_labels_are_refused():
    X = lazy(pd.DataFrame({"text": NUMBERS}))
    with pytest.raises(ValueError, match="More than one column is named 'text'"):
        STMBSelector().fit(X[["text", "text"]], lazy(y))
