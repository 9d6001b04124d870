"""Nothing is set aside unexamined."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from mbselect import FitCache, JMISelector, MarkovBlanketSelector, find_all_blankets, find_blanket
from mbselect._data.coding import identifiers
from mbselect._data.coding.association import association_p_value
from mbselect.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error::mbselect.exceptions.DataWarning")
SEEDS = range(5)


@pytest.fixture(params=["memory", "dask"])
def place(request):
    """Leave a frame or a series as it is, or cut it into partitions."""
    with dask.config.set(scheduler="synchronous"):
        yield lambda data: data if request.param == "memory" else dd.from_pandas(data, 3)


def beside_noise(random, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(**{f"noise{k}": random.normal(size=len(frame)) for k in range(3)})


@pytest.mark.parametrize(
    ("sizes", "shares", "is_ordered"),
    [
        ([25] * 200, [0.5, 0.5], False),
        ([400 // rank**2 + 1 for rank in range(1, 60)], [0.98, 0.02], False),
        ([10] * 11, [0.1] * 10, False),
        ([5] * 60, [1 / 16] * 16, True),
        ([10, 990], [0.9, 0.1], False),
    ],
)
def test_the_p_value_holds_its_level(sizes, shares, is_ordered):
    tables = np.random.default_rng(0).multinomial(sizes, shares, (3000, len(sizes)))
    chances = np.array([association_p_value(table * 1.0, is_ordered) for table in tables])
    assert 0.002 < (chances < 0.01).mean() < 0.017
    assert (chances < 0.001).mean() < 0.003


def test_on_large_even_counts_it_is_pearsons_test():
    table = np.random.default_rng(0).multinomial(100_000, [1 / 3] * 3, 12)
    expected = chi2_contingency(table).pvalue
    assert association_p_value(table * 1.0, False) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_counter_with_a_shared_trend_is_named(seed, place):
    random, row = np.random.default_rng(seed), np.arange(3000)
    X = pd.DataFrame(row[:, None] / 1000 + random.normal(size=(3000, 9))).add_prefix("x")
    X, y = X.drop(columns="x8").assign(row=row), X["x8"]
    with pytest.warns(DataWarning, match="'row' is set aside.*order.*categorical_features"):
        MarkovBlanketSelector().fit(place(X), place(y))
    remedied = MarkovBlanketSelector(categorical_features=[]).fit(place(X), place(y))
    assert "row" in remedied.blanket_.members


ROWS = np.arange(6000)
TELLING = {
    "seasons": (ROWS, np.sin(ROWS / 60), "order"),
    "padded": ([f"INV-{row:05}" for row in ROWS], ROWS / 3000, "order"),
    "not padded": ([f"row {row}" for row in ROWS], ROWS < 1000, "order"),
    "prefix": ([f"{'ABC'[row % 3]}{row}" for row in ROWS], ROWS % 3 == 1, "order"),
    "pairs": (
        [f"c{row}" for row in ROWS % 4000],
        np.random.default_rng(9).normal(size=4000)[ROWS % 4000],
        "share a value",
    ),
    "equally rare": (
        [f"c{row}" for row in ROWS % 1500],
        np.random.default_rng(9).normal(size=1500)[ROWS % 1500],
        "share a value",
    ),
}


@pytest.mark.parametrize("kind", TELLING)
def test_a_set_aside_column_that_tells_is_named_and_one_that_does_not_is_not(kind, place):
    column, effect, finding = TELLING[kind]
    for random in map(np.random.default_rng, range(3)):
        X = beside_noise(random, key=column)
        quiet = X["noise0"] + random.normal(size=len(X))
        JMISelector(1).fit(place(X), place(quiet))
        with pytest.warns(DataWarning, match=f"'key' is set aside.*{finding}"):
            JMISelector(1).fit(place(X), place(quiet + effect > 0))


def test_one_common_value_among_very_many_keys_is_seen(monkeypatch, place):
    monkeypatch.setattr(identifiers, "_MOST_VALUES", 50)
    is_guest = ROWS % 10 == 0
    X = beside_noise(np.random.default_rng(0), key=np.where(is_guest, "guest", ROWS.astype(str)))
    X["key"] = "k" + X["key"]
    with pytest.warns(DataWarning, match="'key' is set aside.*share a value"):
        JMISelector(1).fit(place(X), place(X["noise0"] + 2 * is_guest))


@pytest.mark.parametrize("weight", [1, 30, 7.5])
def test_ordinary_identifiers_stay_quiet(weight):
    for random in map(np.random.default_rng, range(10)):
        keys = [f"{key:x}" for key in random.integers(2**60, size=1000)]
        X = beside_noise(random, row=np.arange(1000), key=keys)
        y = X["noise0"] + random.normal(size=1000) > 2.5
        assert JMISelector(1).fit(X, y, np.where(y, weight, 1)).support_[2]


@pytest.mark.parametrize("n_rows", [1000, 45_000])
def test_the_absence_of_an_identifier_is_used(n_rows, place):
    random = np.random.default_rng(0)
    is_absent = random.random(n_rows) < 0.3
    ticket = pd.Series([f"T{row}" for row in range(n_rows)]).mask(is_absent)
    frame = beside_noise(random, ticket=ticket, y=is_absent + random.normal(size=n_rows))
    assert find_blanket(place(frame), "y").members == ("ticket",)
    assert find_all_blankets(place(frame))["y"].members == ("ticket",)


def test_absence_that_is_omitted_and_values_beside_absence_are_warned_of():
    random = np.random.default_rng(0)
    is_absent = random.random(len(ROWS)) < 0.3
    X = beside_noise(random, ticket=pd.Series([f"T{row}" for row in ROWS]).mask(is_absent))
    y = X["noise0"] + is_absent + random.normal(size=len(X))
    with pytest.warns(DataWarning, match="'ticket' is set aside.*missing='level'"):
        assert MarkovBlanketSelector(missing="omit").fit(X, y).blanket_.members == ("noise0",)
    with pytest.warns(DataWarning, match="'ticket' is set aside.*ci_test='auto'"):
        assert MarkovBlanketSelector(ci_test="fisher-z").fit(X, y).blanket_.members == ("noise0",)
    with pytest.warns(DataWarning, match="'ticket'.*only its absence.*order"):
        assert MarkovBlanketSelector().fit(X, y + ROWS / 3000).support_[0]


def test_a_fit_from_the_cache_warns_too():
    X = beside_noise(np.random.default_rng(0), row=ROWS)
    y, cache = X["noise0"] + X["noise1"] + ROWS / 1000, FitCache()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        for alpha in (0.01, 0.05):
            MarkovBlanketSelector(alpha=alpha, cache=cache).fit(X, y)
    caught = [one for one in caught if one.category is DataWarning]  # the drift is warned of too
    assert (len(cache), ["'row'" in str(one.message) for one in caught]) == (1, [True, True])
    assert caught[0].filename == __file__


def test_a_saved_index_gets_one_warning():
    X = beside_noise(np.random.default_rng(0), **{"Unnamed: 0": ROWS})
    with pytest.warns(DataWarning, match="row index") as caught:
        JMISelector(1).fit(X, ROWS > 3000)
    assert len(caught) == 1
