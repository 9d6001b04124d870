"""The cheapest set that is good enough."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.prediction.decisions import cost_ratio
from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV, STMBSelector
from mbselect._decide.frontier import frontier
from mbselect.plot import SizeDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 5)), columns=["a", "b", "weak", "noise", "e"])
X["dear"] = X["a"] + X["b"] + 0.05 * X.pop("e")
y = X["dear"] + 0.5 * X["weak"] + rng.normal(size=600)
COSTS = {"a": 1, "b": 1, "weak": 5, "noise": 0, "dear": 50}


def chosen(costs, table=X, target=y, tolerance=0.01, **parameters):
    selector = STMBSelector(**parameters)
    return MarkovBlanketSelectorCV(
        LinearRegression(), selector=selector, cv=3, tolerance=tolerance, costs=costs
    ).fit(table, target)


def names(selector):
    return selector.get_feature_names_out().tolist()


@pytest.mark.parametrize("costs", [COSTS, pd.Series(COSTS), list(COSTS.values())])
def test_two_cheap_columns_replace_a_dear_one(costs):
    selector = chosen(costs)
    assert "dear" in selector.selector_.blanket_.members
    assert names(selector) == ["a", "b", "weak"]


def test_the_default_model_and_tolerance_also_choose_them():
    assert names(MarkovBlanketSelectorCV(costs=COSTS).fit(X, y)) == ["a", "b", "weak"]


def test_the_results_reasons_and_picture_speak_of_costs():
    selector = chosen(COSTS)
    results, rows = selector.cv_results_, list(selector.explain())
    assert results["cost"].tolist() == sorted(results["cost"])
    assert (results["cost"][-1], results["n_features"][-1]) == (57, 5)
    assert "kept because it is in the cheapest set" in rows[0]["reason"]
    assert rows[0]["effect"] == pytest.approx(1.35, rel=0.15)
    assert rows[4]["reason"].endswith("but a cheaper set of columns scores about as well")
    ax = SizeDisplay.from_estimator(selector, ax=Figure().subplots()).ax_
    assert ax.get_xlabel() == "cost"
    assert ax.lines[0].get_xdata().tolist() == results["cost"].tolist()
    assert "chosen (3, for 7)" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_prices_and_the_tolerance_decide():
    assert names(chosen(COSTS | {"dear": 1.5})) == ["weak", "dear"]
    assert names(chosen(COSTS, tolerance=0.15)) == ["a", "b"]
    assert names(chosen(dict.fromkeys(COSTS, 1))) == ["weak", "dear"]


def test_the_selectors_bounds_hold():
    assert names(chosen(COSTS, max_features=2)) == ["weak", "dear"]
    assert names(chosen(COSTS, always_include=["dear"])) == ["weak", "dear"]
    assert len(names(chosen(COSTS, min_features_to_select=4))) == 4


def test_a_group_is_paid_for_once():
    costs, groups = {"weak": 5, "noise": 0, "dear": 50}, {"panel": ["a", "b"]}
    selector = chosen(costs | {"panel": 30}, feature_groups=groups)
    assert names(selector) == ["a", "b", "weak"]
    assert selector.cv_results_["cost"][-1] == 85
    assert names(chosen(costs | {"a": 30, "b": 30}, feature_groups=groups)) == ["weak", "dear"]


def test_cheap_columns_are_found_in_a_wide_table_and_in_a_product_if_the_model_can_use_it():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(800, 51))).add_prefix("x")
    table["dear"] = table["x7"] * table["x50"] + 0.02 * rng.normal(size=800)
    target = table["dear"] + 0.5 * rng.normal(size=800)
    costs = dict.fromkeys(table, 1) | {"dear": 50}
    for degree, expected in ((2, ["x7", "x50"]), (1, ["dear"])):
        model = make_pipeline(PolynomialFeatures(degree), Ridge())
        selector = MarkovBlanketSelectorCV(model, cv=2, tolerance=0.02, costs=costs)
        assert names(selector.fit(table, target)) == expected


@pytest.mark.parametrize("target", ["classes", "survival", "two"])
def test_other_targets(target):
    target = {
        "classes": y > 0,
        "survival": np.rec.fromarrays([np.arange(600) % 4 > 0, np.exp(y)], names="event,time"),
        "two": pd.DataFrame({"y": y, "z": y + X["a"]}),
    }[target]
    selector = MarkovBlanketSelectorCV(selector=STMBSelector(), cv=2, tolerance=0.05, costs=COSTS)
    assert {"a", "b"} <= set(kept := names(selector.fit(X, target)))
    assert "dear" not in kept


def test_the_cost_is_near_the_optimum_by_enumeration():
    assert np.mean([cost_ratio(seed) for seed in range(3)]) <= 1.1


@pytest.mark.parametrize("seed", range(5))
def test_the_frontier_is_that_of_all_sets(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 9)) + 0.5 * rng.normal(size=(200, 9))
    costs = dict(enumerate(rng.uniform(1, 10, 8)))

    def loss(items):
        return np.linalg.lstsq(table[:, sorted(items)], table[:, -1], rcond=None)[1][0]

    found = frontier(loss, costs, frozenset([0]), lambda _: True)
    sets = [{0, *rest} for size in range(8) for rest in combinations(range(1, 8), size)]
    for items in sets:
        affordable = [
            own for own in found if sum(map(costs.get, own)) <= sum(map(costs.get, items)) + 1e-9
        ]
        assert loss(affordable[-1]) <= loss(items) + 1e-9


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (COSTS | {"b": -1}, "The cost of 'b' is -1"),
        (COSTS | {"b": np.nan}, "The cost of 'b' is nan"),
        (COSTS | {"b": None}, "The cost of 'b' is None"),
        (COSTS | {"b": "3"}, "The cost of 'b' is '3'"),
        (COSTS | {"deer": 1}, "no column 'deer'. Did you mean 'dear'"),
        ({"a": 1, "b": 1, "noise": 1, "dear": 1}, "no entry for column 'weak'"),
        (COSTS | {"panel": 1}, "both the feature group 'panel' and its column 'a'"),
        ([1, 2], "one for each of the 5"),
        (pd.Series([1, 2], ["a", "a"]), "names 'a' twice"),
    ],
)
def test_a_bad_cost_is_refused_by_name(costs, message):
    ranker = MarkovBlanketSelector(feature_groups={"panel": ["a", "b"]})
    with pytest.raises(ValueError, match=message):
        MarkovBlanketSelectorCV(selector=ranker, costs=costs).fit(X, y)


def test_a_fold_in_which_every_column_is_a_leak_is_refused_by_name():
    y = np.arange(400) % 2
    x = np.where(np.arange(400) < 200, y, np.random.default_rng(0).integers(2, size=400))
    selector = MarkovBlanketSelectorCV(
        selector=STMBSelector(leaks="drop"), cv=[(range(200), range(200, 400))], costs={0: 1}
    )
    with pytest.raises(ValueError, match="Every column was set aside as a leak"):
        selector.fit(x[:, None], y)
