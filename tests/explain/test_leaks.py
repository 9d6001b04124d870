"""A column that gives the target away is named, and an honest one seldom."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression

from benchmarks.data.mixed_tables import SOURCES, load
from benchmarks.prediction.decisions import planted_leaks
from mbselect import (
    FitCache,
    IPCMBSelector,
    MarkovBlanketSelector,
    MarkovBlanketSelectorCV,
    STMBSelector,
    find_blanket,
)
from mbselect.exceptions import LeakageWarning
from tests.reference import CLINIC_BLANKET, draw_clinic

KINDS = ["flipped", "noisy", "filled"]
X, y = draw_clinic(1500, seed=0)
LEAKS = planted_leaks(y.to_numpy() == 1, seed=0)


def fit(selector, *data, **metadata):
    """Return the fitted selector, and what it said of leaks."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        selector.fit(*data, **metadata)
    return selector, [str(own.message) for own in caught if own.category is LeakageWarning]


def names(selector):
    return tuple(selector.get_feature_names_out())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector, IPCMBSelector])
def test_a_leak_is_named_with_the_answer_without_it(selector, kind):
    fitted, (message,) = fit(selector(), X.assign(leak=LEAKS[kind]), y)
    reason = pickle.loads(pickle.dumps(fitted)).explain()[-1]["reason"]
    assert "leak" in names(fitted)
    assert message.startswith("Column 'leak' ")
    for words in (message, reason):
        assert "heck this" in words
        assert all(name in words.partition("the selection is")[2] for name in CLINIC_BLANKET)


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.DependentRowsWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["attrition", "churn", "juice"])
def test_dropping_it_gives_the_clean_tables_answer(name, kind):
    table, classes = load(SOURCES[name])
    leak = planted_leaks((classes == classes.iloc[0]).to_numpy(), seed=1)[kind]
    dirty = pd.concat([pd.Series(leak, table.index, name="leak"), table], axis=1)
    fitted, (message,) = fit(MarkovBlanketSelector(leaks="drop"), dirty, classes)
    clean = MarkovBlanketSelector().fit(table, classes)
    assert names(fitted) == names(clean)
    assert fitted.probabilities_[1:] == pytest.approx(clean.probabilities_, abs=1e-6)
    assert "It is set aside" in message
    assert fitted.explain()[0]["reason"].startswith("set aside as a possible leak: it ")
    assert fitted.ranking_[0] == dirty.shape[1]


def test_the_figures_are_those_of_the_rows():
    _, (flipped,) = fit(STMBSelector(), X.assign(leak=LEAKS["flipped"]), y)
    _, (filled,) = fit(STMBSelector(), X.assign(leak=LEAKS["filled"]), y)
    share = (~np.isnan(LEAKS["filled"])).sum() / y.value_counts().min()
    assert f"is filled for {share:.0%} of one class of outcome, and for no other row" in filled
    assert "gives outcome in 99% of the rows" in flipped
    dummies = pd.get_dummies(X[list(CLINIC_BLANKET)])
    accuracy = LogisticRegression().fit(dummies, y).score(dummies, y)
    said = float(flipped.partition("together in ")[2].partition("%")[0])
    assert said == pytest.approx(100 * accuracy, abs=1.5)


def test_leaks_that_hide_each_other_are_all_found():
    dirty = X.assign(copy=y.map({0: "no", 1: "yes"}), **LEAKS)
    fitted, messages = fit(MarkovBlanketSelector(leaks="drop"), dirty, y)
    assert len(messages) == 4
    assert names(fitted) == CLINIC_BLANKET


def test_other_signs_and_targets():
    rng = np.random.default_rng(5)
    number = X["dose"] + rng.lognormal(size=len(y))
    time, event = rng.exponential(np.exp(-X["dose"])), rng.random(len(y)) < 0.7
    records = np.rec.fromarrays([event, time], names="event,time")
    classes = np.digitize(number, [0.5, 1.5, 3])
    cases = [
        (np.nan_to_num(LEAKS["filled"]), y, "is not zero for"),
        (np.where(np.isnan(LEAKS["filled"]), X["shoe"], np.nan), y, "is blank for"),
        (-3 * number + 0.2 * rng.normal(size=len(y)), number, "by itself accounts for 99"),
        (rng.permutation(4)[classes] + 0.2 * rng.normal(size=len(y)), classes, "by itself gives"),
        (np.log(time), records, "determines the time"),
        (event ^ (rng.random(len(y)) < 0.01), records, "gives the event"),
    ]
    for leak, target, words in cases:
        fitted, (message,) = fit(STMBSelector(leaks="drop"), X.assign(leak=leak), target)
        assert words in message
        assert names(fitted) == names(STMBSelector().fit(X, target))


@pytest.mark.parametrize("load_table", [load_breast_cancer, load_digits, load_iris, load_wine])
def test_strong_honest_columns_raise_no_alarm(load_table):
    assert fit(MarkovBlanketSelector(), *load_table(return_X_y=True))[1] == []


def test_a_column_is_no_leak_where_the_others_do_as_well():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(1000, 3))
    total = parts.sum(axis=1) + 0.1 * rng.normal(size=1000)
    table = np.column_stack([parts, total + 0.2 * rng.normal(size=1000)])
    assert fit(MarkovBlanketSelector(), table, total)[1] == []
    assert len(fit(MarkovBlanketSelector(), table[:, 2:], total)[1]) == 1


def test_many_columns_that_each_part_the_classes_are_no_leaks():
    rng = np.random.default_rng(0)
    kind = rng.random(300) < 0.3
    table = rng.normal(size=(300, 12)) + kind[:, None] * np.geomspace(3, 30, 12)
    assert fit(STMBSelector(), table, kind)[1] == []


def test_noise_is_no_leak_of_a_rare_class():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(3000, 5))).mask(rng.random((3000, 5)) < 0.3)
    rare = rng.random(3000) < 0.005
    assert fit(STMBSelector(always_include=list(range(5))), noise, rare)[1] == []


def test_a_forced_column_is_named_and_stays():
    selector = MarkovBlanketSelector(leaks="drop", always_include=["noisy"])
    fitted, messages = fit(selector, X.assign(**LEAKS), y)
    assert {*LEAKS} & {*names(fitted)} == {"noisy"}
    assert "It is kept, as was asked" in messages[0]


def test_nothing_brings_a_dropped_leak_back():
    dirty, two = X.assign(leak=LEAKS["noisy"]), pd.DataFrame({"y": y, "z": X["shoe"] + y})
    for selector, target in [
        (STMBSelector(leaks="drop", min_features_to_select=20), y),
        (STMBSelector(leaks="drop", feature_groups={"both": ["dose", "leak"]}), y),
        (STMBSelector(leaks="drop", cache=FitCache()), y),
        (STMBSelector(leaks="drop"), two),
        (MarkovBlanketSelectorCV(selector=STMBSelector(leaks="drop"), cv=2, tolerance=0), y),
    ]:
        kept = names(fit(selector, dirty, target)[0])
        assert "dose" in kept
        assert "leak" not in kept


@pytest.mark.parametrize("shape", [(20_000, 6), (300, 1500), "sparse"])
def test_long_wide_and_sparse_tables(shape):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(3000, 4) if shape == "sparse" else shape)
    target = table[:, 1] + table[:, 2] + rng.normal(size=len(table)) > 0
    table[:, 0] = target + 0.1 * table[:, 0]
    if shape == "sparse":
        table = sparse.hstack([table, sparse.random(3000, 3000, 0.001, random_state=0)])
    fitted, (message,) = fit(STMBSelector(leaks="drop"), table, target)
    assert message.startswith("Column 0 ")
    assert (fitted.blanket_.members, fitted.support_[0]) == ((1, 2), False)


def test_whole_weights_are_repeated_rows():
    dirty, weights = X.assign(leak=LEAKS["flipped"]), np.arange(len(y)) % 3
    rows = np.arange(len(y)).repeat(weights)
    weighted = fit(STMBSelector(), dirty, y, sample_weight=weights)[1]
    assert weighted == fit(STMBSelector(), dirty.iloc[rows], y.iloc[rows])[1] != []


def test_dask_and_networks_name_only_exact_copies():
    table = X[["ward", "site"]].assign(copy=1 - y, y=y)
    lazy = dd.from_pandas(table, npartitions=2)
    with pytest.warns(LeakageWarning, match="'copy' determines the target"):
        STMBSelector().fit(lazy.drop(columns="y"), lazy["y"])
    with pytest.warns(LeakageWarning, match="'copy' determines the target"):
        find_blanket(table, "y")
    with pytest.raises(ValueError, match="Fit on a sample in memory"):
        STMBSelector(leaks="drop").fit(lazy.drop(columns="y"), lazy["y"])


def test_an_unknown_policy_is_refused():
    with pytest.raises(ValueError, match="leaks must be one of 'warn', 'drop'"):
        STMBSelector(leaks="ignore").fit(X, y)
