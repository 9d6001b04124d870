"""Labels among whole numbers are recognised, and nothing is set aside unexamined."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.datasets import load_digits

from mbselect import FitCache, JMISelector, MarkovBlanketSelector, find_all_blankets, find_blanket
from mbselect._data.coding import dense, identifiers
from mbselect._data.coding.association import Association
from mbselect.ci import GTest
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


def draw_labels(seed, n_levels=40, n_rows=2000, effect=0.7):
    random = np.random.default_rng(seed)
    level = random.permutation(n_rows) % n_levels
    code = 10_000 + random.choice(90_000, n_levels, replace=False)
    y = effect * random.normal(size=n_levels)[level] + random.normal(size=n_rows)
    return beside_noise(random, code=code[level]), pd.Series(y)


def is_label(X, y, sample_weight=None, **settings):
    return JMISelector(1, **settings).fit(X, y, sample_weight).is_categorical_[0]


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
    chances = np.array([Association(table * 1.0, is_ordered).chance() for table in tables])
    assert 0.002 < (chances < 0.01).mean() < 0.017
    assert (chances < 0.001).mean() < 0.003


def test_on_large_even_counts_it_is_pearsons_test():
    table = np.random.default_rng(0).multinomial(100_000, [1 / 3] * 3, 12)
    expected = chi2_contingency(table).pvalue
    assert Association(table * 1.0, False).chance() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("binary", [False, True])
def test_postcodes_are_found(seed, binary):
    X, y = draw_labels(seed, n_levels=200, n_rows=5000, effect=0.5)
    selector = MarkovBlanketSelector().fit(X, y > 0 if binary else y)
    assert "code" in selector.blanket_.members
    assert selector.is_categorical_.tolist() == [True, False, False, False]


@pytest.mark.parametrize("n_levels", [11, 20, 127, 1000])
def test_labels_of_any_number_of_levels(n_levels, place):
    drawn = (draw_labels(seed, n_levels, 6000) for seed in SEEDS)
    assert sum(is_label(place(X), place(y)) for X, y in drawn) >= 4


@pytest.mark.parametrize(
    "recode",
    [
        lambda code: code + 2**62,
        lambda code: -code.astype(np.float32),
        lambda code: code.astype("Int64").mask(code.index % 9 == 0),
        lambda code: code.rank(method="dense").astype(np.uint8),
    ],
    ids=["long", "negative floats", "missing values", "from 1"],
)
def test_labels_of_any_size(recode):
    X, y = draw_labels(0)
    assert is_label(X.assign(code=recode(X["code"])), y)


def test_what_is_declared_or_has_fractions_stays_a_number():
    X, y = draw_labels(0)
    assert not is_label(X, y, categorical_features=[])
    assert not is_label(X.assign(code=X["code"] + 0.5), y)
    assert MarkovBlanketSelector().fit(y.to_frame(), X["code"]).target_type_ == "continuous"


def ages(random, n):
    return random.integers(18, 90, n)


MEASUREMENTS = {
    "noise": (ages, np.zeros_like),
    "line": (ages, lambda x: x / 20),
    "threshold": (ages, lambda x: 2 * (x > 65)),
    "band": (ages, lambda x: 2 * (abs(x - 40) < 4)),
    "waves": (ages, lambda x: np.sin(x / 3)),
    "rush hours": (
        lambda random, n: random.integers(0, 24, n),
        lambda x: 2 * np.exp(-((x - 8) ** 2) / 2) + 2 * np.exp(-((x - 17.5) ** 2) / 3),
    ),
    "skewed count": (lambda random, n: random.negative_binomial(1, 0.05, n), lambda x: x / 20),
    "special zero": (
        lambda random, n: random.poisson(9, n) * (random.random(n) < 0.95),
        lambda x: 3 * (x == 0) + x / 10,
    ),
    "sentinel": (
        lambda random, n: np.where(random.random(n) < 0.02, 999, ages(random, n)),
        lambda x: np.where(x == 999, -7, x / 60),
    ),
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
@pytest.mark.parametrize("n_rows", [500, 20_000])
def test_measurements_stay_numbers(kind, n_rows):
    (draw, effect), beside_a_rare_class = MEASUREMENTS[kind], 0
    for random in map(np.random.default_rng, SEEDS):
        x = draw(random, n_rows)
        X, y = beside_noise(random, x=x), effect(x) + random.normal(size=n_rows)
        assert not is_label(X, y)
        beside_a_rare_class += is_label(X, y > np.quantile(y, 0.9))
    # Fifty rows of a class show waves or a band too faintly in about one draw in 400.
    assert beside_a_rare_class <= (kind in ("waves", "band") and n_rows == 500)


def test_pixel_intensities_stay_numbers():
    X, y = load_digits(return_X_y=True)
    has_many = np.array([len(np.unique(column)) > 10 for column in X.T])
    assert not JMISelector(1).fit(X, y).is_categorical_[has_many].any()


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_many_noise_columns_beside_a_rare_class_stay_numbers(weights):
    random = np.random.default_rng(0)
    X, y = 200 + random.negative_binomial(1, 0.03, (2000, 500)), random.random(2000) < 0.02
    weights = weights and np.where(y, 24.5, 0.5)
    assert not JMISelector(1).fit(X, y, weights).is_categorical_.any()


@pytest.mark.parametrize("seed", SEEDS)
def test_copies_of_rows_make_no_labels(seed):
    X, y = draw_labels(seed, n_levels=200, n_rows=600, effect=0)
    weights = np.random.default_rng(seed).integers(1, 9, len(y))
    repeated = X.index.repeat(weights)
    assert not is_label(X, y, weights)
    assert not is_label(X.loc[repeated], y[repeated])


def test_a_frequency_table_has_labels():
    X, y = draw_labels(0)
    counted = X[["code"]].assign(y=y > 0).value_counts().reset_index()
    assert is_label(counted[["code"]], counted["y"], counted["count"])
    assert not is_label(counted[["code"]], counted["y"])


def test_a_close_verdict_ignores_order_and_takes_weights_as_rows():
    verdicts = set()
    for seed in range(12):
        X, y = draw_labels(seed, n_rows=1000, effect=0.28)
        weights = np.random.default_rng(seed).integers(0, 4, len(y))
        rows = np.random.default_rng(seed).permutation(X.index.repeat(weights))
        reordered = JMISelector(1).fit(X.iloc[rows, ::-1], y[rows])
        verdicts.add((is_label(X, y, weights), reordered.is_categorical_[-1]))
    assert verdicts == {(True, True), (False, False)}


def test_without_a_target_the_other_columns_judge(place):
    X, y = draw_labels(0)
    frame = X.assign(
        y=y, count=(20 + 4 * y + np.random.default_rng(1).normal(0, 4, len(y))).round()
    )
    table = GTest().fit(place(frame)).table_
    assert [table.is_continuous(column) for column in (0, 5)] == [False, True]
    assert "code" in find_all_blankets(place(frame))["y"].members


def test_columns_that_they_cannot_concern_are_not_examined(clinic, monkeypatch):
    monkeypatch.setattr(dense.RowsInMemory, "count", None)
    monkeypatch.setattr(identifiers, "_Sample", None)
    X, y = clinic
    MarkovBlanketSelector().fit(X.assign(one=1, empty=np.nan), y)
    with pytest.raises(TypeError, match="not callable"):
        MarkovBlanketSelector().fit(X.round(), y)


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
