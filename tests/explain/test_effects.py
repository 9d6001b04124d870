"""Effects with the other kept columns held fixed, against the truth and against statsmodels."""

import gc
import pickle
import re
import weakref

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.linear_model import Ridge

from benchmarks.data.mixed_tables import SOURCES, load
from benchmarks.prediction.decisions import TARGETS, draw_effects
from mbselect import JMISelector, MarkovBlanketSelector, MarkovBlanketSelectorCV, STMBSelector
from mbselect.plot import EffectDisplay

N_ROWS = 3000
rng = np.random.default_rng(0)
a, b, c, noise = rng.normal(size=(4, N_ROWS))
IQR = 1.349


def rows_of(selector):
    return {row["feature"]: row for row in selector.explain()}


def drawn(selector, X, y, **options):
    display = EffectDisplay.from_estimator(selector, X, y, ax=Figure().subplots(), **options)
    return display, {label: rest for label, *rest in display.profiles}


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
@pytest.mark.parametrize("target", TARGETS)
def test_effects_are_near_the_truth_even_against_the_correlation(target, selector):
    X, y, truth = draw_effects(target, seed=0)
    found = (fitted := selector().fit(X, y)).explain().to_dict()["effect"]
    assert found[:4] == pytest.approx(truth[:4], rel=0.15)
    assert (np.isnan(found) == ~fitted.support_).all()
    alone = -y["time"] if target == "survival" else y
    assert np.corrcoef(X[:, 1], alone)[0, 1] > 0.1


@pytest.mark.parametrize("grouped", [False, True])
def test_a_line_and_its_band_are_those_of_least_squares(grouped):
    groups = np.arange(N_ROWS) // 20 if grouped else None
    shared = np.random.default_rng(1).normal(size=(2, 150)).repeat(20, axis=1) * grouped
    X = pd.DataFrame({"a": a + shared[0], "b": a + b})
    y = X["a"] - X["b"] + noise + shared[1]
    selector = STMBSelector().fit(X, y, groups=groups)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if grouped else {}
    fit = sm.OLS(y, sm.add_constant(X)).fit(**errors)
    quartiles = X["a"].quantile([0.25, 0.75])
    assert selector.explain()[0]["effect"] == pytest.approx(
        fit.params["a"] * np.ptp(quartiles), 0.01
    )
    levels, _, means, errors = drawn(selector, X, y, groups=groups)[1]["a"]
    expected = fit.t_test([[1, float(level), X["b"].mean()] for level in levels])
    assert means[0] == pytest.approx(expected.effect, abs=0.01)
    assert errors[0] == pytest.approx(expected.sd, rel=0.1)


def test_a_category_goes_from_its_commonest_level_to_the_one_that_differs_most(make_frame):
    site = np.array(["north", "south", "west"])[np.digitize(b, [0.3, 1])]
    y = a + 1.0 * (site == "south") - 2.0 * (site == "west") + 0.5 * (c > 1) + noise
    X = make_frame({"a": a, "site": site, "flag": c > 1})
    rows = rows_of(MarkovBlanketSelector().fit(X, y))
    assert [rows[name]["effect"] for name in rows] == pytest.approx([IQR, -2, 0.5], abs=0.12)
    assert re.search(
        r"held fixed, y is [12]\.\d+ lower at west than at north$", rows["site"]["reason"]
    )
    assert rows["flag"]["reason"].endswith("higher at True than at False")


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), (False, True)])
@pytest.mark.parametrize("shift", [-2, 2])
def test_of_two_classes_the_later_counts_however_rare(labels, shift):
    is_later = np.random.default_rng(1).random(N_ROWS) < expit(a + shift)
    row = STMBSelector().fit(a[:, None], np.array(labels)[1 * is_later]).explain()[0]
    truth = expit(shift + IQR / 2) - expit(shift - IQR / 2)
    assert row["effect"] == pytest.approx(truth, rel=0.15)
    assert (
        f"the chance of y being {labels[1]} is {100 * row['effect']:.0f} percentage"
        in row["reason"]
    )


def test_of_several_classes_the_one_that_changes_most_is_named():
    y = np.where(a + noise > 0, "big", np.where(b > 0, "red", "blue"))
    row = STMBSelector().fit(np.column_stack([a, b]), y).explain()[0]
    assert row["effect"] == pytest.approx(0.5, abs=0.06)
    assert "the chance of y being big is" in row["reason"]


@pytest.mark.parametrize(
    ("column", "term", "words"),
    [
        (a, a**2, r"does not clearly differ between -0\.6\d+ and 0\.6\d+, but is 2\.\d+ higher at"),
        (
            np.where(b > 1, np.nan, a),
            a * (b <= 1) - 3 * (b > 1),
            r"but is 2\.\d+ lower at a missing",
        ),
        (
            np.where(b > 1, np.exp(a), 0),
            2.0 * (b > 1),
            r"is [12](\.\d+)? higher at [\d.]+ than at 0",
        ),
        (1e6 + a / 100, a, r"higher at 1000000\.01 than at 999999\.99"),
        (
            pd.to_datetime(18_000 + (100 * a).round(), unit="D"),
            a,
            r"at 2019-06-\d\d than at 2019-02",
        ),
    ],
    ids=["turn", "missing", "mostly zero", "narrow", "date"],
)
def test_the_words_fit_the_shape_and_the_units(column, term, words):
    selector = MarkovBlanketSelector().fit(pd.DataFrame({"x": column}), term + noise)
    assert re.search(words, selector.explain()[0]["reason"])


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_a_joint_term_is_averaged_and_drawn_as_several_curves(selector):
    X = pd.DataFrame({"a": a, "b": 1 + b, "c": c})
    y = X["a"] * X["b"] + b + c + noise
    rows = rows_of(fitted := selector().fit(X, y))
    assert [row["acts_with"] for row in rows.values()] == [("b",), ("a",), ()]
    assert [row["effect"] for row in rows.values()] == pytest.approx([IQR] * 3, rel=0.1)
    display, profiles = drawn(fitted, X, y)
    partner, values, _, means, _ = display.joint[list(profiles).index("a")]
    slopes = np.polyfit(np.array(profiles["a"][0], float), means.T, 1)[0]
    assert partner == "b"
    assert slopes == pytest.approx(np.array(values, float), abs=0.1)
    assert len(display.joint) == 2


def test_weights_enter_and_rows_of_no_weight_do_not():
    X, y = pd.DataFrame({"a": a}), a * np.where(b > 0, 3, 1) + noise
    effects = [STMBSelector().fit(X, y, w).explain()[0]["effect"] for w in (b > 0, 0.1 + (b <= 0))]
    assert effects == pytest.approx([3 * IQR, 7 / 6 * IQR], rel=0.1)


def test_effects_are_those_of_the_columns_that_are_kept_in_the_end():
    X, y = np.column_stack([a, a + b]), 3 * a + 0.5 * b + noise
    for selector in (STMBSelector(max_features=1), MarkovBlanketSelectorCV(Ridge(), tolerance=0.1)):
        first, second = selector.fit(X, y).explain()
        assert first["effect"] == pytest.approx(3 * IQR, rel=0.05)
        assert np.isnan(second["effect"])
    assert STMBSelector().fit(X, y).explain()[0]["effect"] == pytest.approx(2.5 * IQR, rel=0.05)


def test_what_cannot_be_told_apart_has_no_effect():
    X = np.column_stack([a, b, a + b, c])
    effects = (
        STMBSelector(always_include=[0, 1, 2]).fit(X, a + c + noise).explain().to_dict()["effect"]
    )
    assert np.isnan(effects[:3]).all()
    assert effects[3] == pytest.approx(IQR, rel=0.1)


def test_with_too_few_rows_the_picture_is_unadjusted_and_says_so():
    X = np.random.default_rng(1).normal(size=(30, 20))
    display = EffectDisplay.from_estimator(JMISelector(18).fit(X, X[:, 0] > 0), X, X[:, 0] > 0)
    assert not display.adjusted
    assert "unadjusted" in display.figure_.get_suptitle()


def test_the_top_grade_of_a_house_raises_its_price_once_its_age_is_known():
    X, y = load(SOURCES["ames"])
    X = X[["Overall_Cond", "Year_Built", "Gr_Liv_Area", "Neighborhood"]]
    selector, changes = STMBSelector().fit(X, y), []
    for adjusted in (False, True):
        levels, _, means, _ = drawn(selector, X, y, adjusted=adjusted)[1]["Overall_Cond"]
        changes.append(means[0][levels.index("Excellent")] - means[0][levels.index("Average")])
    assert changes[0] < -0.03
    assert 0.2 < changes[1] < 0.35


def test_a_category_of_rare_levels_alone_is_drawn():
    X = pd.DataFrame({"a": a[:400], "key": [f"k{row % 50}" for row in range(400)]})
    selector = STMBSelector(always_include=["key"]).fit(X, (a + noise)[:400])
    assert len(drawn(selector, X, (a + noise)[:400])[1]["key"][0]) == 2


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_effects_outlive_the_table_and_are_pickled_without_its_rows(container):
    expected = STMBSelector().fit(container(np.column_stack([a, b])), a + noise).explain()
    X, y = container(np.column_stack([a, b])), a + noise
    selectors, gone = [STMBSelector().fit(X, y) for _ in range(2)], weakref.ref(X)
    X[:], y[:] = 0, 0
    del X
    gc.collect()
    assert gone() is None
    stored = pickle.dumps(selectors.pop())
    assert len(stored) < 4000
    for selector in (*selectors, pickle.loads(stored)):
        assert repr(selector.explain()) == repr(expected)


@pytest.mark.parametrize("weights", [(1, 1, 1), (3, 1, 2), (1, 3, 2), (0, 1, 1)])
def test_each_curve_is_that_of_the_class_that_names_it_whatever_the_weights(weights):
    x, e = np.random.default_rng(0).normal(size=(2, 900))
    codes = np.digitize(2 * x + e, [-1, 1])
    X, y = x[:, None], np.array(["low", "middle", "high"])[codes]
    display = EffectDisplay.from_estimator(
        MarkovBlanketSelector().fit(X, y),
        X,
        y,
        sample_weight=np.take(weights, codes),
        ax=Figure().subplots(),
    )
    shares = dict(zip(display.curves, display.profiles[0][3], strict=True))
    assert shares["high"][-1] > 0.7 > 0.2 > shares["high"][0]
    assert (shares["low"][0] > 0.7) == bool(weights[0])
