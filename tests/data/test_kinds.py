"""The rules of docs/data.md for types, targets, weights and missing values."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mbselect import JMISelector, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect.ci import GTest
from tests.reference import CLINIC_BLANKET, draw_clinic, draw_codes

rows = np.arange(1200)
real, noise, other = np.random.default_rng(0).normal(size=(3, 1200))


@pytest.mark.parametrize(
    ("column", "continuous", "levels"),
    [
        (rows % 10, False, 10),
        (rows % 10 * 0.37 - 1, False, 10),
        (rows % 11, True, 11),
        (rows % 40, True, 5),
        (np.where(rows % 7, real, np.nan), True, 6),
        (np.char.add("no. ", (rows % 40).astype(str)), False, 40),
        ((rows % 40).astype(str), True, 5),
        (pd.Categorical(rows % 4, [3, 1, 2, 0], ordered=True), False, 4),
        (pd.Categorical(rows % 40), False, 40),
    ],
)
def test_inferred_types(column, continuous, levels):
    table = GTest().fit(pd.DataFrame({"x": column, "real": real})).table_
    assert (table.is_continuous(0), table.levels[0]) == (continuous, levels)


@pytest.mark.parametrize(
    "listed", [["many"], "many", [1], 1, np.int64(1), np.array([False, True, False]), {"many"}]
)
def test_categorical_features_overrides_all_but_text(listed):
    X = pd.DataFrame({"few": rows % 4, "many": rows % 30 * 1.5, "text": (rows % 3).astype(str)})
    selector = JMISelector(categorical_features=listed).fit(X, real)
    assert selector.is_categorical_.tolist() == [False, True, True]


def test_bins_are_quantiles_and_a_heavy_tie_has_its_own():
    table = GTest(n_bins=4).fit(np.column_stack([np.exp(real), np.maximum(real, 0.5)])).table_
    assert_array_equal(table.codes(0), real.argsort().argsort() // 300)
    assert_array_equal(table.codes(1) == 0, real <= 0.5)


def test_beyond_a_thousand_levels_the_rarest_share_one():
    column = np.r_[np.arange(900).repeat(5), np.arange(900, 1500)]
    table = GTest().fit(column[:, None], categorical_features=[0]).table_
    assert sorted(np.bincount(table.codes(0))) == [5] * 900 + [600]


@pytest.mark.parametrize(
    ("target", "declared", "expected"),
    [
        (real > 0, "auto", "binary"),
        (np.digitize(real, [-1, 0, 1]), "auto", "multiclass"),
        (real.argsort().argsort() // 60, "auto", "continuous"),
        (real, "auto", "continuous"),
        (np.exp(1 + real).round(), "auto", "continuous"),
        (np.digitize(real, [-1, 0, 1]), "continuous", "continuous"),
        (real.argsort().argsort(), "continuous", "continuous"),
        (real.round(1), "multiclass", "multiclass"),
    ],
)
def test_target_types(target, declared, expected):
    X = np.column_stack([other, real + noise])
    selector = STMBSelector(target_type=declared).fit(X, target)
    assert (selector.target_type_, selector.blanket_.members) == (expected, (1,))


@pytest.mark.filterwarnings("error::mbselect.exceptions.DataWarning")
@pytest.mark.parametrize("kind", ["declared", "text", "shuffled"])
def test_classes_are_not_taken_for_a_count(kind):
    X, _ = draw_codes(2000, 6, seed=0)
    random = np.random.default_rng(0)
    counts = random.poisson(1 + 4 * X[:, 5])
    y = {
        "declared": counts,
        "text": np.array([f"class {count:02}" for count in counts]),
        "shuffled": random.permutation(counts.max() + 1)[counts],
    }[kind]
    selector = STMBSelector(target_type="multiclass" if kind == "declared" else "auto")
    assert selector.fit(X, y).target_type_ == "multiclass"


@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_whole_weights_are_repeated_rows(clinic, selector):
    X, y = clinic
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    repeated = X.index.repeat(weights)
    weighted = selector().fit(X, y, sample_weight=weights).explain().to_dict()
    expected = selector().fit(X.loc[repeated], y[repeated]).explain().to_dict()
    assert (weighted["role"], weighted["given"]) == (expected["role"], expected["given"])
    assert_allclose(weighted["effect_size"], expected["effect_size"], rtol=1e-3, atol=1e-7)


def test_a_frequency_table_has_no_identifier():
    counted = pd.DataFrame({"town": (rows[:50] % 30).astype(str), "y": rows[:50] < 30})
    weights = 10 + rows[:50]
    expected = GTest().fit(counted.loc[counted.index.repeat(weights)]).test("town", "y")
    assert GTest().fit(counted, sample_weight=weights).test("town", "y") == pytest.approx(expected)


def test_the_scale_of_fractional_weights_does_not_matter(clinic):
    X, y = clinic
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    results = [GTest().fit(X, sample_weight=weights * k).test("age", "shoe") for k in (1e-9, 1e4)]
    assert results[0] == pytest.approx(results[1])
    assert STMBSelector().fit(X, y, sample_weight=weights).blanket_.members == CLINIC_BLANKET


@pytest.mark.parametrize("weight", [0.7, 5], ids=["fractional", "whole"])
@pytest.mark.parametrize("identifier", [rows, rows.astype(str)], ids=["numbers", "text"])
def test_class_weights_do_not_disguise_an_identifier(identifier, weight):
    y = rows >= 600
    X = pd.DataFrame({"id": identifier, "real": y + real})
    selector = STMBSelector().fit(X, y, sample_weight=np.where(y, weight, 1))
    assert selector.blanket_.members == ("real",)
    assert "identifier" in selector.explain()[0]["reason"]


@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
@pytest.mark.parametrize("present", [real, np.where(real > 0, "a", "b"), np.ones(1200)])
def test_a_column_whose_absence_tells_is_found_unless_holes_are_omitted(selector, present):
    y = other + noise > 0
    X = pd.DataFrame({"x": pd.Series(present).mask(other > 0), "z": y ^ (rows % 4 == 0)})
    assert selector().fit(X, y).blanket_.members == ("x", "z")
    assert selector(missing="omit").fit(X, y).blanket_.members == ("z",)


@pytest.mark.parametrize("missing", ["level", "omit"])
def test_no_row_is_lost_to_a_hole_in_another_column(clinic, missing):
    X, y = clinic
    X["shoe"] = X["shoe"].mask(X.index % 3 > 0)
    selector = STMBSelector(missing=missing).fit(X, y)
    used = {row["feature"]: row["n_rows"] for row in selector.explain()}
    assert selector.blanket_.members == CLINIC_BLANKET
    assert (used["dose"], used["shoe"]) == (3000, 3000 if missing == "level" else 1000)


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
@pytest.mark.parametrize("seed", range(5))
def test_the_answer_ignores_order_labels_and_units(algorithm, seed):
    # On few rows many verdicts are close, so any dependence on presentation would show.
    X, y = draw_clinic(100 + 100 * seed, seed)
    frame, random = X.assign(outcome=y), np.random.default_rng(seed)
    frame["shoe"] = frame["shoe"].mask(random.random(len(y)) < 0.1)
    relabelled = frame.assign(
        site=frame["site"].map({"north": "z", "south": "a", "west": "m"}),
        batch=frame["batch"].map({0: 10**9, 1: 7, 2: -3}),  # their order counts, as a trend
        outcome=frame["outcome"].map({0: "well", 1: "ill"}),
    )
    variants = [
        frame.sample(frac=1, random_state=seed),
        frame.sample(frac=1, random_state=seed, axis=1),
        relabelled,
        frame.assign(age=12 * frame.age, dose=32 - 1.8 * frame.dose),
        frame.assign(marker=1e-20 * frame.marker, shoe=1e6 + frame.shoe),
    ]
    expected = find_blanket(frame, "outcome", algorithm=algorithm, alpha=0.1)
    for number, variant in enumerate(variants):
        found = find_blanket(variant, "outcome", algorithm=algorithm, alpha=0.1)
        assert set(found.parents_children) == set(expected.parents_children), number
        assert set(found.spouses) == set(expected.spouses), number


@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector, JMISelector])
def test_ties_in_a_tiny_table_are_not_broken_by_position(selector):
    for seed in range(10):
        X, y = draw_codes(40, 14, seed)
        X = pd.DataFrame(X % 2).add_prefix("x")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            kept = [set(selector().fit_transform(part, y)) for part in (X, X.iloc[:, ::-1])]
        assert kept[0] == kept[1]


@pytest.mark.parametrize(
    ("column", "target"),
    [
        (np.where(real > 0, "paid", "open"), real > 0),
        (np.digitize(real, [-1, 0, 1]), real > 0),
        (real, real > 0.3),
        (np.exp(-real), real),
        (np.where(real > 0, noise, np.nan), real > 0),
        (np.where(real > 0, noise, np.inf), real > 0),
    ],
    ids=["recoded", "finer", "threshold", "monotone", "absence", "infinity"],
)
def test_a_leak_is_kept_with_a_warning(column, target):
    with pytest.warns(UserWarning, match="'leak' determines the target") as caught:
        selector = STMBSelector().fit(pd.DataFrame({"other": other, "leak": column}), target)
    assert (selector.blanket_.members, len(caught)) == (("leak",), 1)


def test_holes_in_a_table_sorted_by_the_target_do_not_pass_for_its_order():
    y = rows >= 600
    column = np.where(rows < 500, real, np.nan)
    with pytest.warns(UserWarning, match="is filled for 83% of one class") as caught:
        assert STMBSelector().fit(column[:, None], y).blanket_.members == (0,)
    assert len(caught) == 1
