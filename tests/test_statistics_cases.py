"""Tables of numbers on which a selector is easily misled. Each must hold on four seeds of five."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

from benchmarks.data.networks import load_case
from benchmarks.prediction.wide import MADELON_RELEVANT
from mbselect import JMISelector, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect._regression.subsets import Subsets
from mbselect.datasets import make_regression_network
from mbselect.exceptions import BudgetWarning


def holds(case):
    return sum(bool(case(np.random.default_rng(seed))) for seed in range(5)) >= 4


def blanket(X, y, selector=MarkovBlanketSelector, **settings):
    return selector(0.01, **settings).fit(X, y).blanket_.members


def test_two_causes_are_preferred_to_five_noisy_sums_of_them():
    def case(random):
        X = random.normal(size=(1000, 10))
        X[:, 2:7] += X[:, :2].sum(axis=1, keepdims=True)
        return blanket(X, random.random(1000) < expit(X[:, 0] + X[:, 1])) == (0, 1)

    assert holds(case)


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_ratings_keep_their_order(selector):
    def case(random):
        X = random.integers(1, 8, (600, 20))
        score = 0.15 * X[:, :4].sum(axis=1) + random.normal(size=600)
        y = 1 + np.digitize(score, np.quantile(score, np.arange(1, 7) / 7))
        return blanket(X, y, selector) == (0, 1, 2, 3)

    assert holds(case)


@pytest.mark.skipif(not os.environ.get("MBSELECT_DATA"), reason="MBSELECT_DATA is unset")
def test_states_of_severity_that_are_mostly_normal_are_not_taken_for_ratings():
    data, truth = load_case("munin1", 1000)
    for target in ("R_NMT_APB_DENERV", "R_MED_DCV_WA"):
        assert len(set(find_blanket(data, target).members) - set(truth[target])) <= 1


@pytest.mark.skipif(not os.environ.get("MBSELECT_DATA"), reason="MBSELECT_DATA is unset")
def test_categories_that_nearly_determine_each_other_get_a_blanket():
    data, truth = load_case("munin1", 1000)
    members = find_blanket(data, "R_MEDD2_DISP_EW").members
    assert set(members) & set(truth["R_MEDD2_DISP_EW"])


def test_codes_with_no_order_are_still_seen_among_ratings():
    def case(random):
        X = random.integers(1, 8, (1500, 12))
        effect = np.array([0, 1, -1, 0, 0, 0, -1, 1])[X[:, 3]]
        score = 0.3 * X[:, :3].sum(axis=1) + 0.5 * effect + random.normal(size=1500)
        return blanket(X, np.digitize(score, [2.5, 3.2, 4, 4.7])) == (0, 1, 2, 3)

    assert holds(case)


@pytest.mark.parametrize("fills", [[np.nan], [-999], [9999], [-999, -998]], ids=str)
def test_a_frequent_far_off_value_does_not_flatten_its_column(fills):
    def case(random):
        X = random.normal(size=(2000, 6))
        y = X[:, 0] + X[:, 1] + random.normal(size=2000)
        X[:, 2] += X[:, 0]
        X[:800, 0] = random.choice(fills, 800)
        return {0, 1} <= set(blanket(X, y)) <= {0, 1, 2}

    assert holds(case)


def test_of_a_factors_dummies_only_those_that_differ_are_kept():
    def case(random):
        first, second = random.integers(20, size=(2, 4000))
        X = np.hstack([np.eye(20, dtype=int)[first], np.eye(20, dtype=int)[second]])
        y = random.random(4000) < np.where(first < 8, 0.7, 0.3)
        return blanket(X, y) in (tuple(range(8)), tuple(range(8, 20)))

    assert holds(case)


@pytest.mark.parametrize(("correct_bias", "chosen"), [(True, {0, 1}), (False, {2, 3, 4})])
def test_jmi_favours_many_levels_only_as_the_textbook_has_it(correct_bias, chosen):
    def case(random):
        X = pd.DataFrame(random.normal(size=(2000, 2)))
        y = random.random(2000) < expit(X[0] + X[1])
        for column in (2, 3, 4):
            X[column] = pd.Categorical(random.integers(300, size=2000))
        return set(JMISelector(2, correct_bias=correct_bias).fit(X, y).get_support(True)) <= chosen

    assert holds(case)


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
@pytest.mark.parametrize("n_levels", [200, 500])
def test_a_category_of_hundreds_of_levels_screens_off_its_proxy(selector, n_levels):
    def case(random):
        level = random.permutation(np.arange(20 * n_levels) % n_levels)
        effect, (e, f, noise) = (
            random.normal(size=n_levels)[level],
            random.normal(size=(3, len(level))),
        )
        X = pd.DataFrame({"town": [f"town {at}" for at in level], "proxy": effect + e, "x": noise})
        return blanket(X, effect + f, selector) == ("town",)

    assert holds(case)


@pytest.mark.parametrize("density", [0, 0.01])
def test_large_sparse_input_gets_the_dense_answer(density):
    sample = make_regression_network(1000, 20, random_state=0)
    X, y = sample.data[:, :-1], sample.data[:, -1]
    rest = sparse.random(1000, 9000, density, random_state=np.random.default_rng(0))
    wide = sparse.hstack([sparse.csr_array(X), rest], format="csr")
    assert blanket(wide, y) == blanket(X, y) == sample.blanket(-1).members
    forced = MarkovBlanketSelector(0.01, always_include=[5000]).fit(wide, y).explain()
    assert forced[5000]["role"] == "forced"
    assert (5000 in forced[sample.blanket(-1).members[0]]["given"]) == (density > 0)


def test_a_weak_spouse_is_found_through_its_child():
    def case(random):
        X = random.normal(size=(2000, 30))
        y = X[:, 0] + random.normal(size=2000)
        X[:, 1] += 0.3 * y + X[:, 2] + 0.15 * X[:, 3]
        return blanket(X, y) == (0, 1, 2, 3)

    assert holds(case)


def test_near_copies_do_not_split_the_vote():
    def case(random):
        X = random.normal(size=(2000, 6))
        X[:, 1] = (0.17 * X[:, 0]).round(4)
        found = blanket(X, 0.12 * X[:, 0] + X[:, 2] + random.normal(size=2000))
        return found in ((0, 2), (1, 2))

    assert holds(case)


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_many_rows_keep_a_slight_column_unless_a_least_effect_is_asked_for(selector):
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    X, y = X[:, :3], X @ [1, 0.2, 0.025, 1]
    assert selector().fit(X, y).blanket_.members == (0, 1, 2)
    assert find_blanket(np.column_stack([X, y]), 3).members == (0, 1, 2)
    fitted = selector(min_effect=0.001).fit(X, y)
    assert fitted.blanket_.members == (0, 1)
    assert fitted.explain()[2]["reason"].startswith("tells less than min_effect")
    assert selector(0.01, min_effect=0.1).fit(X, y).blanket_.members == (0,)


@pytest.mark.parametrize("min_effect", [-1, "none", None, np.nan])
def test_a_bad_min_effect_is_named(min_effect, clinic):
    with pytest.raises(ValueError, match="min_effect must be"):
        STMBSelector(min_effect=min_effect).fit(*clinic)


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
def test_the_budget_bounds_the_whole_fit(algorithm, monkeypatch):
    random, computed = np.random.default_rng(0), []
    factors = random.normal(size=(300, 5))
    X = factors @ random.normal(size=(5, 600)) + random.normal(size=(300, 600))
    original = Subsets.parts
    monkeypatch.setattr(Subsets, "parts", lambda *a: computed.append(len(a[1])) or original(*a))
    with pytest.warns(BudgetWarning):
        MarkovBlanketSelector(algorithm=algorithm, max_tests=1000).fit(X, factors.sum(axis=1))
    assert sum(computed) < 1000 + 20_000  # one round may have been computed ahead


@pytest.mark.parametrize("weight", [1e15, 1e17])
def test_cost_follows_the_stored_rows_and_not_their_weight(weight):
    X = np.array(list(np.ndindex(*[2] * 6)))
    weights = weight * (1 + 2 * (X[:, 0] == X[:, 5]))
    MarkovBlanketSelector().fit(X[:, :5], X[:, 5], sample_weight=weights / weight)
    tracemalloc.start()
    fitted = MarkovBlanketSelector().fit(X[:, :5], X[:, 5], sample_weight=weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fitted.blanket_.members, peak < 10**7) == ((0,), True)


def test_madelons_five_dimensions_are_found_and_its_probes_are_not(data_folder):
    madelon = pd.read_csv(data_folder / "wide/madelon.csv.gz")
    fitted = MarkovBlanketSelector().fit(madelon.drop(columns="class"), madelon["class"])
    members = list(fitted.blanket_.members)
    assert np.linalg.matrix_rank(madelon[members].corr(), 0.05) == 5
    assert len({*fitted.get_support(indices=True)} - {*MADELON_RELEVANT}) <= 1
    assert set(madelon.columns.get_indexer(members)) <= set(MADELON_RELEVANT)
