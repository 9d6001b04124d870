import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, ncx2
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import mixed_tables
from benchmarks.data.systems import make_system
from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV, StabilitySelector, STMBSelector
from mbselect._search import ALGORITHMS
from mbselect._stats.significance import largest_share
from mbselect.ci import GTest, MixedTest, Queries, RegressionTest
from mbselect.ci._mixed import Additive
from mbselect.datasets import make_discrete_network
from tests.reference import draw_clinic, draw_codes


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("forced", [None, [4]])
def test_each_p_value_is_that_of_the_test_run_by_itself(algorithm, forced):
    by_regression, by_counts = draw_clinic(1000, 1), draw_codes(1000, 8, 1)
    for (X, y), test in ((by_regression, RegressionTest()), (by_counts, GTest())):
        X = pd.DataFrame(X)
        selector = MarkovBlanketSelector(algorithm=algorithm, ci_test=test, always_include=forced)
        explanation = selector.fit(X, y).explain()
        test.fit(X.assign(target=y))
        assert explanation.to_dict()["selected"] == selector.support_.tolist()
        for row in explanation:
            if row["role"] != "forced":
                result = test.test(row["feature"], "target", row["given"])
                reported = row["p_value"], row["effect_size"], row["n_rows"]
                assert reported == pytest.approx((result.p_value, *result[4:]), rel=1e-3, abs=0)


def test_reasons(clinic):
    rows = STMBSelector().fit(*clinic).explain().to_pandas().set_index("feature")
    assert rows["reason"]["age"] == "tells nothing more about outcome once dose is known"
    assert rows["reason"]["shoe"] == "appears independent of outcome"
    assert "nothing by itself, but does once marker is known; " in rows["reason"]["batch"]
    assert "marker" in rows["given"]["batch"]
    assert rows["role"][["age", "dose", "batch"]].tolist() == [None, "direct", "spouse"]


def test_too_little_data_is_not_independence():
    rows = np.arange(120)
    X = pd.DataFrame({"wide": pd.Categorical(rows // 2 % 50), "x": rows % 2 + (rows % 7 == 0) / 2})
    with pytest.warns(UserWarning, match="leakage"):
        reason = STMBSelector(ci_test="g").fit(X, rows % 2).explain()[0]["reason"]
    assert reason.startswith("too little data")


def test_names_stay_text_and_long_tables_are_cut():
    X, y = draw_codes(2000, 100, seed=0)
    names = ["<script>alert(1)</script>", "\x1b[2J", *(f"x{k}" for k in range(98))]
    explanation = STMBSelector().fit(pd.DataFrame(X, columns=names), y).explain()
    assert "<script>" not in explanation._repr_html_()
    assert "&lt;script&gt;" in explanation._repr_html_()
    assert "\x1b" not in repr(explanation)
    assert repr(explanation).endswith("40 more dropped columns; to_pandas() has them all")
    assert len(explanation) == len(explanation.to_pandas()) == 100


def test_unfitted():
    with pytest.raises(NotFittedError):
        STMBSelector().explain()


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
def test_copies_and_recodings_are_equivalent_and_a_noisy_proxy_is_not(clinic, algorithm):
    X, y = clinic
    X = X.assign(
        grains=15.4 * X["dose"],
        region=X["site"].str.upper(),
        lot=X["batch"].map({0: "c", 1: "a", 2: "b"}),
        guess=X["dose"] + np.random.default_rng(1).normal(size=len(y)),
    )
    selector = MarkovBlanketSelector(algorithm=algorithm).fit(X, y)
    groups = {frozenset([kept, *others]) for kept, others in selector.equivalents_.items()}
    expected = ["dose grains", "site region", "batch lot", "marker"]
    assert groups == {frozenset(names.split()) for names in expected}
    assert sum("is equivalent to" in row["reason"] for row in selector.explain()) == 3


def test_columns_that_differ_only_in_what_the_target_ignores_are_equivalent():
    random = np.random.default_rng(0)
    shared, u, v = random.integers(0, 2, (3, 3000))
    y = shared ^ (random.random(3000) < 0.2)
    selector = STMBSelector(0.01).fit(np.column_stack([2 * shared + u, 2 * shared + v]), y)
    assert selector.equivalents_ in ({0: (1,)}, {1: (0,)})


@pytest.mark.parametrize("as_codes", [False, True])
def test_a_proxy_is_explained_by_the_one_column_that_it_follows(as_codes):
    random = np.random.default_rng(0)
    causes = random.integers(3, size=(3, 5000)) if as_codes else random.normal(size=(3, 5000))
    proxy = np.where(random.random(5000) < 0.7, causes[1], random.permutation(causes[1]))
    y = causes.sum(axis=0) + random.normal(size=5000) > causes.mean() * 3
    row = MarkovBlanketSelector().fit(np.column_stack([*causes, proxy]), y).explain()[3]
    assert (row["selected"], row["given"]) == (False, (1,))


def assert_true_reasons(selector, X, y):
    """Check each reason against its own figures, the selection, and a test run by itself."""
    rows, test = selector.fit(X, y).explain(), MixedTest().fit(X, y=y)
    kept = {row["feature"] for row in rows if row["selected"]}
    position = {label: at for at, label in enumerate(test.table_.labels)}
    for row in rows:
        reason, p_value = row["reason"], row["p_value"]
        unrivalled = re.sub("it is much like .+?, and one of", "", reason)
        assert set(re.findall(r"\w+", unrivalled)) & set(X) <= kept, reason
        assert set(row["given"]) <= kept
        # Given the whole blanket, the figures are those of the target's regression.
        is_modelled = {*row["given"]} == {*selector.blanket_.members} - {row["feature"]}
        if not np.isnan(p_value) and not (is_modelled and not selector.is_categorical_.all()):
            question = Queries.of(
                *(position[x] for x in (row["feature"], rows.target)),
                [position[x] for x in row["given"]],
            )
            either = [
                test.compute_many(own)[0, 0]
                for own in (question, Additive(question.x, question.y, question.given))
            ]
            assert np.isclose(p_value, np.exp(either), rtol=1e-3, atol=1e-300).any()
        if reason.startswith(("appears independent", "tells nothing more")):
            assert p_value >= 0.05
        if "is known, but the evidence is too weak" in reason:
            assert 1e-12 < p_value < 0.05
            assert not row["selected"]
        if re.match("tells about .* beyond", reason):
            assert p_value <= 0.05
        if row["role"] in ("direct", "spouse") and row["adds"] > 0:
            assert set(row["given"]) == set(selector.blanket_.members) - {row["feature"]}
            assert row["adds"] <= row["effect_size"] + 1e-6
        if "nothing by itself" in reason:
            assert test.test(row["feature"], rows.target).p_value >= 0.05
    printed = [line.split()[0] for line in repr(selector.explain()).splitlines()[1:21]]
    assert printed == X.columns[np.argsort(selector.ranking_)][:20].tolist()


@pytest.mark.parametrize("algorithm", ["auto", "stmb", "ipcmb", "iamb"])
def test_reasons_are_true_on_generated_tables(algorithm):
    system = make_system("mixed", 30, seed=0, n_rows=600)
    codes = make_discrete_network(1500, 16, random_state=1).data
    for X, y in ((system.X, system.y), (codes[:, :-1], codes[:, -1])):
        assert_true_reasons(
            MarkovBlanketSelector(algorithm=algorithm), pd.DataFrame(X).add_prefix("x"), y
        )


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_wine])
@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_reasons_are_true_on_real_tables(load, selector):
    X, y = load(return_X_y=True)
    assert_true_reasons(selector(), pd.DataFrame(X).add_prefix("x"), y)


def test_a_member_that_no_test_would_keep_cites_the_graphs():
    system = make_system("linear", 200, seed=1)
    rows = [
        row for row in MarkovBlanketSelector().fit(system.X, system.y).explain() if row["selected"]
    ]
    rows = [row for row in rows if row["role"] != "undecided"]
    weakest, strongest = (pick(rows, key=lambda row: row["p_value"]) for pick in (max, min))
    assert weakest["p_value"] > 0.05
    assert re.search(r"in the blanket in \d+% of the graphs", weakest["reason"])
    assert weakest["probability"] > 0.5
    assert "graphs" not in strongest["reason"]


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.DependentRowsWarning")
@pytest.mark.parametrize("name", ["alzheimer", "churn", "meats", "spam"])
def test_reasons_are_true_on_raw_tables(name):
    assert_true_reasons(MarkovBlanketSelector(), *mixed_tables.load(mixed_tables.SOURCES[name]))


@pytest.mark.parametrize("effect", [0.15, 1, 30])
@pytest.mark.parametrize("forced", [None, ["minutes"]])
def test_a_rounded_copy_is_equivalent_however_weak_or_strong_the_effect(effect, forced):
    for seed in range(3):
        x, z, e, f = np.random.default_rng(seed).normal(size=(4, 2000))
        X = pd.DataFrame({"minutes": 50 * x, "charge": (2.25 * x).round(1), "guess": x + f, "z": z})
        selector = MarkovBlanketSelector(always_include=forced).fit(X, effect * x + 2 * z + e)
        groups = [{kept, *others} for kept, others in selector.equivalents_.items() if others]
        assert groups == [{"minutes", "charge"}]
        assert not any("guess" in group for group in groups)


def test_a_close_column_whose_difference_is_signal_is_no_stand_in():
    level, slope, e = np.random.default_rng(0).normal(size=(3, 2000))
    X = (
        level[:, None]
        + np.outer(slope, [0, 0.02, 0.04])
        + np.random.default_rng(1).normal(size=(2000, 3)) / 500
    )
    selector = MarkovBlanketSelector(always_include=[0, 2]).fit(X, level + slope + e)
    assert selector.equivalents_ == {0: (), 2: ()}


def test_the_printed_form_needs_no_terms_of_art(clinic):
    explanation = MarkovBlanketSelector().fit(*clinic).explain()
    assert "spouse" in explanation.to_dict()["role"]
    for text in (repr(explanation), explanation._repr_html_()):
        assert not re.search("spouse|bits|separat", text)


@pytest.mark.filterwarnings("ignore::mbselect.exceptions.LeakageWarning")
@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_no_column_tells_more_than_the_targets_entropy(selector):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.2
    X = np.column_stack([y + 0.03 * rng.normal(size=2000), y + rng.normal(size=2000)])
    fitted, most = selector().fit(X[:1000], y[:1000]), entropy(np.bincount(y[:1000]), base=2)
    first = fitted.explain()[0]
    for bits in (first["adds"], first["effect_size"], fitted.scores_.sum()):
        assert 0.99 * most < bits < most + 1e-9
    assert fitted.confirm(X[1000:], y[1000:])[0]["adds"] <= entropy(np.bincount(y[1000:]), base=2)


def test_a_small_table_says_how_large_an_effect_it_rules_out():
    bounds = []
    for seed in range(40):
        strong, weak, e = np.random.default_rng(seed).normal(size=(3, 80))
        row = STMBSelector().fit(np.column_stack([strong, weak]), 2 * strong + 0.3 * weak + e)
        reason = row.explain()[1]["reason"]
        assert "independent" not in reason
        if bound := re.match(
            r"shows no link .* too few rows .* up to (\d+)% of the variance", reason
        ):
            bounds.append(int(bound[1]))
    assert len(bounds) >= 15
    assert min(bounds) > 100 * 0.09 / 5.09  # the true share
    assert np.median(bounds) <= 20
    strong, noise, e = np.random.default_rng(0).normal(size=(3, 3000))
    large = STMBSelector().fit(np.column_stack([strong, noise]), strong + e)
    assert large.explain()[1]["reason"] == "appears independent of y"


@pytest.mark.parametrize(("statistic", "dof"), [(2.5, 1), (9.0, 4), (30.0, 20)])
def test_the_bound_is_that_of_the_noncentral_chi_square(statistic, dof):
    per_bit = 2 * np.log(2) * 200
    share = largest_share(statistic / per_bit, (statistic - dof) / per_bit, 200, 200)
    assert ncx2.cdf(statistic, dof, -200 * np.log1p(-share)) == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize(
    "selector",
    [
        MarkovBlanketSelector(),
        MarkovBlanketSelectorCV(LinearRegression()),
        StabilitySelector(STMBSelector(), n_resamples=2, random_state=0),
    ],
)
def test_reasons_take_the_names_that_a_transformer_gives(selector):
    cause, e, f = np.random.default_rng(0).normal(size=(3, 500))
    X = pd.DataFrame({"cause": cause, "proxy": cause + e})
    prepare = ColumnTransformer([("scaled", StandardScaler(), ["cause", "proxy"])])
    pipeline = make_pipeline(prepare, selector).fit(X, cause + f)
    rows = selector.explain(names := pipeline[:-1].get_feature_names_out())
    assert rows.to_dict()["feature"] == ["scaled__cause", "scaled__proxy"]
    if not isinstance(selector, StabilitySelector):
        assert rows[1]["reason"].endswith("once scaled__cause is known")
        assert rows[1]["given"] == ("scaled__cause",)
    assert selector.explain()[0]["feature"] == 0
    with pytest.raises(ValueError, match="input_features should have length"):
        selector.explain(names[:1])
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        selector.fit(X, cause + f).explain(names)


def test_a_class_that_has_the_targets_name_is_named_once():
    x, e = np.random.default_rng(0).normal(size=(2, 500))
    y = pd.Series(np.where(x + e > 0, "dead", "alive"), name="dead")
    reason = MarkovBlanketSelector().fit(x[:, None], y).explain()[0]["reason"]
    assert "the chance of the outcome 'dead' is" in reason


def test_among_groups_the_rows_are_still_counted_as_rows():
    random, groups = np.random.default_rng(0), np.arange(30).repeat(20)
    X = np.column_stack([random.normal(size=(600, 2)), random.normal(size=30)[groups]])
    y = random.normal(X[:, 0] + random.normal(size=30)[groups])
    rows = MarkovBlanketSelector().fit(X, y, groups=groups).explain()
    assert rows.to_dict()["n_rows"] == [600] * 3


def test_independent_columns_are_never_called_alike():
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(400, 12))
        rows = MarkovBlanketSelector().fit(X, random.normal(X[:, :6].sum(axis=1) / 7)).explain()
        assert not [row["reason"] for row in rows if "much like" in row["reason"]]
