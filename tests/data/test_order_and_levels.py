"""Whole numbers are tried by their order and by their levels, and dates by their cycles too."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from mbselect import JMISelector, MarkovBlanketSelector, STMBSelector, find_all_blankets
from mbselect._data.coding.lack_of_fit import excess_lack_of_fit, standardised
from mbselect._regression.coding import CYCLES, Factor
from mbselect.ci import MixedTest

pytestmark = pytest.mark.filterwarnings("error::mbselect.exceptions.DataWarning")
SEEDS = range(3)


def blanket(X, y, selector=MarkovBlanketSelector, **given):
    return set(selector().fit(X, y, **given).blanket_.members)


def beside_noise(random, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(**{f"noise{k}": random.normal(size=len(frame)) for k in range(3)})


def draw_labels(seed, n_levels=200, n_rows=5000, effect=0.5):
    random = np.random.default_rng(seed)
    level = random.permutation(n_rows) % n_levels
    code = 10_000 + random.choice(90_000, n_levels, replace=False)
    y = effect * random.normal(size=n_levels)[level] + random.normal(size=n_rows)
    return beside_noise(random, code=code[level]), pd.Series(y)


COLUMNS = [
    lambda random, n: random.integers(0, 2, n),
    lambda random, n: random.integers(1, 6, n),
    lambda random, n: random.integers(0, 14, n),
    lambda random, n: random.negative_binomial(2, 0.15, n),
    lambda random, n: random.integers(0, 100, n),
    lambda random, n: random.normal(size=n),
    lambda random, n: random.choice([*"abc"], n),
]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    kinds=st.lists(st.sampled_from(COLUMNS), min_size=2, max_size=6),
    shift=st.sampled_from([1, 2, -50, 1000, 0.5]),
    seed=st.integers(0, 99),
)
def test_adding_removing_or_shifting_a_column_changes_no_others_type(kinds, shift, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({at: draw(random, 900) for at, draw in enumerate(kinds)})
    y = X[0].factorize()[0] % 3 + random.integers(0, 2, 900)

    def types(frame):
        schema = MixedTest().fit(frame, y=y).table_.schema
        fields = schema.continuous, schema.levels, schema.n_ordinal_levels()
        own = zip(*fields, (at in schema.whole for at in range(len(schema.labels))), strict=True)
        return dict(zip(schema.labels, own, strict=True))

    whole, rest = types(X), types(X.drop(columns=0))
    shifted = types(X.assign(first=X[0].factorize()[0] + shift).drop(columns=0))
    assert rest.items() <= whole.items()
    assert rest.items() <= shifted.items()


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_postcodes_are_found(seed, is_binary, selector):
    X, y = draw_labels(seed)
    fitted = selector().fit(X, y > 0 if is_binary else y)
    assert fitted.blanket_.members == fitted.blanket_.parents_children == ("code",)
    assert "it acts by its value as a label" in fitted.explain()[0]["reason"]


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
    assert (
        MarkovBlanketSelector().fit(X.assign(code=recode(X["code"])), y).explain()[0]["p_value"]
        < 1e-50
    )


def test_labels_on_dask_and_without_a_target():
    X, y = draw_labels(0)
    with dask.config.set(scheduler="synchronous"):
        assert (
            MarkovBlanketSelector()
            .fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3))
            .explain()[0]["p_value"]
            < 1e-50
        )
    assert find_all_blankets(X.assign(y=y))["y"].members == ("code",)


def test_the_test_of_levels_is_the_analysis_of_variance():
    X, y = draw_labels(0, n_levels=60, effect=0.2)
    fit = smf.ols("y ~ C(code)", X.assign(y=y)).fit()
    result = MixedTest().fit(X, y=y).test("code", "y")
    assert result.statistic / result.dof == pytest.approx(fit.fvalue, rel=0.1)


def test_what_is_declared_continuous_has_no_levels():
    X, y = draw_labels(0)
    assert MixedTest().fit(X, y=y, categorical_features=[]).test("code", "y").dof < 10


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.EmptyBlanketWarning")
@pytest.mark.parametrize("weights", [None, "balanced"])
def test_the_levels_of_noise_are_not_kept_beside_a_rare_class(weights):
    n_false = 0
    for random in map(np.random.default_rng, range(4)):
        X, y = 200 + random.negative_binomial(1, 0.03, (2000, 200)), random.random(2000) < 0.02
        n_false += len(blanket(X, y, sample_weight=weights and np.where(y, 24.5, 0.5)))
    assert n_false <= 1


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
@pytest.mark.parametrize("dispersion", [2, 1000])
@pytest.mark.parametrize("seed", SEEDS)
def test_counts_beside_flags(seed, dispersion, selector):
    random = np.random.default_rng(seed)
    counts = random.negative_binomial(dispersion, dispersion / (dispersion + 7), (1500, 5))
    X = np.column_stack([counts, random.integers(0, 2, (1500, 10))])
    y = (counts[:, :3] - 7).sum(1) / counts.std() / 2 + X[:, 5] + random.logistic(size=1500) > 0.5
    assert blanket(X, y, selector) == {0, 1, 2, 5}


@pytest.mark.parametrize("n_values", [12, 100])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_quantile_as_target(seed, n_values):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2000, 20))
    y = (0.25 * X[:, :6].sum(1) + random.normal(size=2000)).argsort().argsort() * n_values // 2000
    fitted = MarkovBlanketSelector().fit(X, y)
    assert (fitted.target_type_, fitted.blanket_.members) == ("continuous", tuple(range(6)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_count_as_target_among_ratings(seed):
    random = np.random.default_rng(seed)
    X = random.integers(1, 6, (800, 20))
    y = random.negative_binomial(8, 8 / (8 + np.exp(2.5 + 0.1 * (X[:, :6] - 3).sum(1))))
    assert blanket(X, y) == set(range(6))


@pytest.mark.parametrize("n_classes", [15, 130])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_numbered_classes(n_classes, is_lazy):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(5000, 12)), random.integers(0, n_classes, 5000)
    X[:, :8] += 0.3 * random.normal(size=(n_classes, 8))[y]
    X, y = pd.DataFrame(X), pd.Series(500 + 3 * y)
    with dask.config.set(scheduler="synchronous"):
        X, y = (dd.from_pandas(own, 2) if is_lazy else own for own in (X, y))
        fitted = MarkovBlanketSelector().fit(X, y)
        assert (fitted.target_type_, fitted.blanket_.members) == ("multiclass", tuple(range(8)))
        assert JMISelector(8).fit(X, y).support_[:8].all()


def test_a_count_that_is_constant_within_groups_is_no_class():
    random = np.random.default_rng(0)
    groups = np.arange(3000) // 30
    X, y = random.normal(size=(100, 6))[groups], random.integers(0, 40, 100)[groups]
    selector = MarkovBlanketSelector(min_features_to_select=0)
    assert selector.fit(X, y + 3 * X[:, 0].round(), groups=groups).target_type_ == "continuous"


def test_the_lack_of_fit_is_that_of_an_analysis_of_variance():
    random = np.random.default_rng(0)
    level = np.arange(6000) % 12
    x = standardised(
        (level / 9 + random.normal(0, 0.5, 12)[level] + random.normal(size=6000))[:, None]
    )
    frame = pd.DataFrame({"x": x[:, 0], "level": level})
    total, trend = (
        smf.ols(f"x ~ {terms}", frame).fit().ess for terms in ("C(level)", "level + I(level**2)")
    )
    assert excess_lack_of_fit(level, x) == pytest.approx(total - 2 * trend, abs=15)


SIZES = ["small", "medium", "large", "huge", "extreme", "boundless", "absurd", "vast"]
ORDERED = {
    "pandas": lambda codes: pd.Series(pd.Categorical.from_codes(codes, SIZES, ordered=True)),
    "polars": lambda codes: pl.Series(np.array(SIZES)[codes], dtype=pl.Enum(SIZES)),
    "arrow": lambda codes: pa.chunked_array(
        [pa.DictionaryArray.from_arrays(codes, SIZES, ordered=True)]
    ),
}


@pytest.mark.parametrize("library", ORDERED)
def test_an_ordered_categorical_is_its_ranks_as_a_column_and_as_a_target(library):
    random = np.random.default_rng(0)
    codes = random.integers(0, 8, 600)
    x, column = 0.1 * codes + random.normal(size=600), ORDERED[library](codes)
    frame = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}[library]
    for ours, ranks in (
        ((frame({"size": column}), x), (codes[:, None], x)),
        ((x[:, None], column), (x[:, None], codes)),
    ):
        own, expected = (MarkovBlanketSelector().fit(*data).explain()[0] for data in (ours, ranks))
        assert own["p_value"] == pytest.approx(expected["p_value"])
        assert any(size in own["reason"] for size in SIZES)


def draw_times(random, n_rows=2000):
    seconds = random.integers(0, 4 * 365 * 86_400, n_rows)
    return pd.Series(pd.Timestamp("1968-01-01") + pd.to_timedelta(seconds, unit="s"))


def test_the_cycles_are_those_of_the_calendar():
    times = draw_times(np.random.default_rng(0))
    microseconds = times.to_numpy("M8[us]").astype(np.float64)
    expected = times.dt.hour, (times.dt.weekday - 3) % 7, times.dt.month - 1
    for level, ((name, size), own) in enumerate(zip(CYCLES.items(), expected, strict=True), 5):
        assert Factor(0, level, name, np.arange(size)).codes(microseconds).tolist() == own.tolist()


EFFECTS = {
    "the hour of the day": lambda times: np.cos(2 * np.pi * times.dt.hour / 24),
    "the day of the week": lambda times: 1.0 * (times.dt.weekday > 4),
    "the month of the year": lambda times: np.sin(2 * np.pi * times.dt.dayofyear / 365),
}
SPELLINGS = {
    "typed": lambda frame: frame,
    "text": lambda frame: frame.assign(at=frame["at"].dt.strftime("%m/%d/%Y %I:%M %p")),
    "objects": lambda frame: frame.astype({"at": object}),
    "polars": pl.from_pandas,
}


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("cycle", EFFECTS)
def test_a_dates_reason_names_its_cycle(cycle, spelling, selector):
    random = np.random.default_rng(0)
    X = beside_noise(random, at=draw_times(random))
    y = 0.7 * EFFECTS[cycle](X["at"]) + 0.5 * X["noise0"] + random.normal(size=len(X))
    fitted = selector().fit(SPELLINGS[spelling](X), y.to_numpy())
    assert fitted.blanket_.members == ("at", "noise0")
    assert [own for own in EFFECTS if own in fitted.explain()[0]["reason"]] == [cycle]


def test_a_cycle_on_dask():
    random = np.random.default_rng(0)
    X = beside_noise(random, at=draw_times(random))
    y = EFFECTS["the hour of the day"](X["at"]) + random.normal(size=len(X))
    with dask.config.set(scheduler="synchronous"):
        assert blanket(dd.from_pandas(X, 2), dd.from_pandas(y, 2)) == {"at"}
