"""Columns that act together, and those derived from them. Each must hold on four seeds of five."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mbselect import IPCMBSelector, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect.ci import MixedTest

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.EmptyBlanketWarning")


def holds(case, seeds=4):
    return sum(bool(case(np.random.default_rng(seed))) for seed in range(5)) >= seeds


def blanket(X, y, selector=MarkovBlanketSelector, alpha=0.01, **settings):
    return selector(alpha, **settings).fit(X, y).blanket_.members


def classes(random, log_odds):
    return random.random(len(log_odds)) < expit(log_odds)


def lifetimes(random, log_hazard):
    death, leaving = random.exponential(np.exp(-log_hazard)), random.exponential(3, len(log_hazard))
    return np.rec.fromarrays([death < leaving, np.minimum(death, leaving)], names="event,time")


FAMILIES = {
    "number": lambda random, signal: signal + random.normal(size=len(signal)),
    "two classes": lambda random, signal: classes(random, 1.5 * signal),
    "four classes": lambda random, signal: np.array(list("bdac"))[
        np.digitize(signal + random.normal(size=len(signal)), [-1, 0, 1])
    ],
    "survival": lambda random, signal: lifetimes(random, 0.7 * signal),
    "two targets": lambda random, signal: np.column_stack(
        [random.normal(size=len(signal)), signal + random.normal(size=len(signal))]
    ),
}


@pytest.mark.parametrize("family", ["number", "two classes"])
def test_a_change_between_two_near_copies(family):
    def case(random):
        X, change = random.normal(size=(2000, 12)), random.normal(size=2000)
        X[:, 1] = X[:, 0] + 0.05 * change
        return blanket(X, FAMILIES[family](random, change + 0.5 * X[:, 2])) == (0, 1, 2)

    assert holds(case)


def test_two_genotypes_that_act_by_their_parity():
    def case(random):
        X = random.binomial(2, 0.5, (1600, 20))
        y = classes(random, 2 * ((X[:, 3] + X[:, 11]) % 2) - 1 + 0.7 * (X[:, 7] - 1))
        return blanket(X, y) == (3, 7, 11)

    assert holds(case)


def test_a_ratio_of_amounts_that_share_a_factor():
    def case(random):
        amounts = np.exp(10 + random.normal(size=(3000, 1)) + 0.5 * random.normal(size=(3000, 4)))
        X = pd.DataFrame(amounts, columns=["debt", "income", "rent", "savings"])
        X[["a", "b", "c"]] = random.normal(size=(3000, 3))
        y = classes(random, -1 + 2 * np.log(X["debt"] / X["income"]))
        return blanket(X, y) == ("debt", "income")

    assert holds(case)


def test_narrow_bumps_on_a_map_beside_wider_ones():
    def case(random):
        place, others = random.uniform(-1, 1, (3000, 2)), random.normal(size=(3000, 4))

        def bump(width):
            return np.exp(-((place - random.uniform(-0.6, 0.6, 2)) ** 2).sum(axis=1) / 2 / width**2)

        y = 4 * bump(0.15) + 4 * bump(0.15) + 0.5 * others[:, 0] + random.normal(size=3000)
        wider = [bump(0.5) + 0.15 * random.normal(size=3000) for _ in range(5)]
        return blanket(np.column_stack([place, others, *wider]), y) == (0, 1, 2)

    assert holds(case)


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_a_float_of_noise_does_not_change_how_ratings_are_read(selector):
    def case(random):
        items = random.integers(1, 8, (600, 20))
        score = 0.15 * items[:, :4].sum(axis=1) + random.normal(size=600)
        y = 1 + np.digitize(score, np.quantile(score, np.arange(1, 7) / 7))
        X = pd.DataFrame(items).assign(noise=random.normal(size=600))
        beside, alone = (MixedTest().fit(own, y=y).test(0, "y", [1]) for own in (X, items))
        assert beside == alone
        return blanket(X, y, selector) == (0, 1, 2, 3)

    assert holds(case)


def test_an_exact_sum_leaves_nothing_to_a_proxy():
    def case(random):
        X = random.normal(size=(2000, 6))
        X[:, 2] = X[:, 0] + 0.5 * X[:, 2]
        return blanket(X, X[:, 0] + X[:, 1]) == (0, 1)

    assert holds(case, seeds=5)


def test_noisy_sums_do_not_push_out_the_causes_of_a_rare_class():
    def case(random):
        X = random.normal(size=(20_000, 10))
        X[:, 2:7] += X[:, :2].sum(axis=1, keepdims=True)
        return blanket(X, classes(random, -5.5 + X[:, 0] + X[:, 1])) == (0, 1)

    assert holds(case)


@pytest.mark.parametrize("kind", ["pair", "triple", "grouped", "survival"])
def test_the_test_is_calibrated_given_columns_that_interact(kind):
    random, p_values = np.random.default_rng(0), []
    for _ in range(20):
        given = random.normal(size=(1000, 3 if kind == "triple" else 2))
        product = given.prod(axis=1)
        X = np.column_stack([product[:, None] + random.normal(size=(1000, 10)), given])
        y = FAMILIES["survival" if kind == "survival" else "number"](random, product)
        test = MixedTest().fit(X, y=y, groups=np.arange(1000) // 5 if kind == "grouped" else None)
        target, known = test.table_.labels[-1], range(10, X.shape[1])
        p_values += [test.test(x, target, known).p_value for x in range(10)]
    assert np.sum(np.array(p_values) < 0.05) <= 17  # of 200; a true 5% passes that once in 80
    assert min(p_values) > 1e-4


def product_with_a_copy(random, n_rows=2000):
    X = random.normal(size=(n_rows, 6))
    X[:, 2] += X[:, 0] * X[:, 1]
    return X, X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + random.normal(size=n_rows)


def test_a_noisy_copy_of_a_product_is_not_confirmed():
    def case(random):
        selector = MarkovBlanketSelector(0.01, always_include=[2]).fit(*product_with_a_copy(random))
        rows = selector.confirm(*product_with_a_copy(random))
        return [row["feature"] for row in rows if row["reason"].startswith("confirmed")] == [0, 1]

    assert holds(case)


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector, IPCMBSelector])
def test_every_selector_drops_a_noisy_copy_of_a_product(selector):
    assert holds(lambda random: blanket(*product_with_a_copy(random), selector) == (0, 1))


def test_it_is_dropped_from_a_long_table_with_a_large_blanket_too():
    def case(random):
        X, y = product_with_a_copy(random, 40_000)
        others = random.normal(size=(40_000, 9))
        found = blanket(np.hstack([X, others]), y + 0.3 * others.sum(axis=1))
        return found == (0, 1, *range(6, 15))

    assert holds(case)


def test_a_weak_pair_is_found_on_many_rows():
    def case(random):
        X = random.normal(size=(40_000, 8))
        return blanket(X, X[:, 0] + 0.05 * X[:, 3] * X[:, 5] + random.normal(size=40_000)) == (
            0,
            3,
            5,
        )

    assert holds(case)


def test_a_sample_does_not_follow_the_pattern_of_a_factorial_design():
    X = np.indices([2] * 14).reshape(14, -1).T
    assert blanket(X, X[:, 12] ^ X[:, 13], alpha="auto") == (12, 13)


def test_a_rare_flag_with_a_large_effect_is_kept():
    def case(random):
        X = random.normal(size=(100_000, 4))
        X[:, 1] = random.permutation(100_000) < 50
        y = random.random(100_000) < np.where(X[:, 1], 0.95, expit(X[:, 0]))
        return blanket(X, y, alpha="auto") == (0, 1)

    assert holds(case)


def as_levels(values):
    return np.array(["low", "middle", "high"])[np.digitize(values, [-0.43, 0.43])]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kinds", ["numbers", "categories", "one of each"])
def test_a_pair_with_no_effect_apart_is_found_for_every_kind_of_target(family, kinds):
    def case(random):
        X = pd.DataFrame(random.normal(size=(1500, 12)))
        acting = X[[4, 9]].to_numpy().T.copy()
        for column in {"numbers": [], "categories": range(12), "one of each": range(6)}[kinds]:
            X[column] = as_levels(X[column])
            if column in (4, 9):
                acting[int(column == 9)] = X[column].map({"low": 0, "middle": 1.2, "high": -1.2})
        return blanket(X, FAMILIES[family](random, acting[0] * acting[1])) == (4, 9)

    assert holds(case)


@pytest.mark.parametrize("as_bits", [False, True])
def test_three_columns_that_act_only_all_together(as_bits):
    def case(random):
        X = random.normal(size=(2000, 30))
        y = classes(random, 2 * np.sign(X[:, [2, 11, 20]].prod(axis=1)))
        return blanket(X > 0 if as_bits else X, y) == (2, 11, 20)

    assert holds(case)


@pytest.mark.parametrize("rows", ["weights", "groups", "forced", "feature groups", "holes"])
def test_a_pair_is_found_with_other_settings(rows):
    def case(random):
        X, groups = random.normal(size=(1500, 10)), np.arange(1500) // 10
        y = X[:, 1] * X[:, 6] + random.normal(size=150)[groups] + random.normal(size=1500)
        if rows == "holes":
            X[random.random(X.shape) < 0.05] = np.nan
        settings = {
            "forced": {"always_include": [1]},
            "feature groups": {"feature_groups": {"both": [0, 1]}},
            "holes": {"missing": "omit"},
        }
        data = {
            "weights": {"sample_weight": random.uniform(0.5, 2, 1500)},
            "groups": {"groups": groups},
        }
        selector = MarkovBlanketSelector(0.01, **settings.get(rows, {})).fit(
            X, y, **data.get(rows, {})
        )
        return selector.get_support(indices=True).tolist() == [0] * (rows == "feature groups") + [
            1,
            6,
        ]

    assert holds(case)


def test_columns_that_are_alike_within_groups_make_no_pairs():
    def case(random):
        groups = np.arange(2000) // 50
        X = random.normal(size=(40, 12))[groups]
        y = random.normal(size=40)[groups] + random.normal(size=2000)
        return not find_blanket(np.column_stack([X, y]), 12, groups=groups).members

    assert holds(case, seeds=5)


def test_false_makes_no_search_for_pairs_and_nor_does_auto_with_another_search():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 8))
    data = np.column_stack([X, classes(random, 2 * X[:, 0] * X[:, 1] + X[:, 2])])
    assert find_blanket(data, 8).parents_children == (0, 1, 2)
    assert find_blanket(data, 8, interactions=False).members == (2,)
    assert find_blanket(data, 8, algorithm="stmb").members == (2,)
    assert find_blanket(data, 8, algorithm="stmb", interactions=True).members == (0, 1, 2)


@pytest.mark.parametrize("family", ["number", "two classes", "four classes", "survival"])
def test_noise_gives_no_member(family):
    n_found = 0
    for seed in range(25):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.standard_t(4, (300, 24)))
        X[[0, 1, 2, 3]] = X[[0, 1, 2, 3]].apply(as_levels)
        X[[4, 5, 6, 7]] = X[[4, 5, 6, 7]] > 2
        n_found += bool(blanket(X, FAMILIES[family](random, np.zeros(300))))
    assert n_found <= 1


def test_reasons_name_partners_and_the_ranking_keeps_a_pair_together():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(3000, 9)), columns=[*"abcdefgh", "derived"])
    X["derived"] += X["a"] * X["b"]
    y = X["a"] * X["b"] + 0.3 * X[[*"cdef"]].sum(axis=1) + random.normal(size=3000)
    selector = MarkovBlanketSelector(alpha=0.01).fit(X, y)
    rows = {row["feature"]: row for row in selector.explain()}
    assert selector.get_feature_names_out().tolist() == [*"abcdef"]
    assert rows["derived"]["reason"].startswith("tells nothing more about y once ")
    assert {"a", "b"} <= {*rows["derived"]["given"]}
    assert "; it acts together with b; " in rows["a"]["reason"]
    assert rows["a"]["role"] == rows["b"]["role"] == "direct"
    assert rows["a"]["adds"] == pytest.approx(0.5, abs=0.05)  # it halves the variance
    assert {rows["a"]["rank"], rows["b"]["rank"]} == {1, 2}
    assert selector.scores_[:6].sum() == pytest.approx(np.log2(1 + 1 + 4 * 0.09) / 2, abs=0.05)


def test_the_explanation_says_what_a_wide_table_left_unsearched(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 200))
    y = X[:, 17] * X[:, 160] + random.normal(size=1000) / 2
    assert "searched" not in MarkovBlanketSelector().fit(X[:, 140:], y + X[:, 150]).explain().plan
    assert (
        "triples of columns were searched only" in MarkovBlanketSelector().fit(X, y).explain().plan
    )
    monkeypatch.setattr("mbselect._regression.screens._WORK", 1.5e6)
    selector = MarkovBlanketSelector().fit(X, y + X[:, 17] / 2)
    assert selector.blanket_.members == (17, 160)
    assert "among the 31 likeliest" in selector.explain().plan
    assert "among the 31 likeliest" in repr(selector.explain())


@pytest.mark.parametrize("n_rows", [800, 6000], ids=["all rows", "a sample"])
@pytest.mark.parametrize("seed", range(2))
def test_orders_names_and_units_do_not_matter(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 10))).add_prefix("x")
    signal = 14 * n_rows**-0.5 * (X["x0"] * X["x1"] + np.sign(X["x2"]) * X["x3"]) + X["x4"]
    X["x2"], X["x5"] = as_levels(X["x2"]), X["x5"] + X["x0"] * X["x1"]
    y = signal + random.normal(size=n_rows)
    rows = random.permutation(n_rows)
    other = X.iloc[rows, random.permutation(10)].replace({"low": "z", "high": "a"})
    other["x0"] = 7 - 1000 * other["x0"]
    first, second = (
        MarkovBlanketSelector().fit(*data).explain().to_pandas().set_index("feature").sort_index()
        for data in ((X, y), (other, y.iloc[rows]))
    )
    assert first["selected"].sum() >= 5
    assert first["role"].tolist() == second["role"].tolist()
    np.testing.assert_allclose(first["adds"], second["adds"], rtol=1e-3, atol=1e-5)


def test_of_a_factors_exact_copies_the_first_is_kept():
    random = np.random.default_rng(0)
    a, b, noise, e = random.normal(size=(4, 2000))
    assert blanket(np.column_stack([noise, a, b, -2 * a, b]), a * b + e) == (1, 2)
