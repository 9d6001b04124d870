import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from mbselect import IPCMBSelector, JMISelector, MarkovBlanketSelector, STMBSelector
from mbselect.exceptions import DataWarning, EmptyBlanketWarning
from tests.reference import CLINIC_BLANKET, draw_codes

SELECTORS = [MarkovBlanketSelector, STMBSelector, IPCMBSelector]


def with_copies(seed, n_rows=3000):
    """Three causes of falling strength, each with two near-copies, and four columns of noise."""
    random = np.random.default_rng(seed)
    causes = random.normal(size=(n_rows, 3))
    copies = np.tile(causes, 2) + 0.3 * random.normal(size=(n_rows, 6))
    X = np.hstack([causes, copies, random.normal(size=(n_rows, 4))])
    return X, causes @ [3, 2, 1] + random.normal(size=n_rows)


@pytest.mark.parametrize("selector", SELECTORS)
def test_scores_are_the_bits_that_each_column_adds(selector):
    fitted = selector().fit(*with_copies(0))
    assert sorted(fitted.ranking_) == list(range(1, 14))
    assert fitted.ranking_[:3].tolist() == [1, 2, 3]
    left = np.array([15, 6, 2, 1])  # the variance that 0 to 3 causes leave
    assert fitted.scores_[:3] == pytest.approx(np.log2(left[:-1] / left[1:]) / 2, abs=0.04)
    assert 0 <= fitted.scores_[3:].min() <= fitted.scores_[3:].max() < 0.003


def test_on_categories_the_scores_add_up_to_the_joint_information():
    X, y = draw_codes(20_000, 8, seed=0)
    fitted = STMBSelector().fit(X, y)
    joint = mutual_info_score(X[:, :4] @ 3 ** np.arange(4), y) / np.log(2)
    assert fitted.scores_.sum() == pytest.approx(joint, abs=0.02)


@pytest.mark.parametrize("as_codes", [False, True])
def test_past_the_blanket_a_copy_waits_for_the_other_signals(as_codes):
    random = np.random.default_rng(0)
    causes = random.integers(2, size=(4000, 3)) + (0 if as_codes else random.normal(size=(4000, 3)))
    y = causes @ [2, 0.35, 0.3] + random.normal(size=4000) * (1 if as_codes else 3) > 1.3
    X = np.hstack([causes, causes[:, [0, 1, 1]]])
    order = np.argsort(STMBSelector(1e-40).fit(X, y).ranking_)
    assert sorted(np.array([0, 1, 2, 0, 1, 1])[order[:3]]) == [0, 1, 2]


@pytest.mark.parametrize("selector", [MarkovBlanketSelector(), JMISelector(3)])
def test_many_levels_do_not_look_large(selector):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=3000), "key": random.integers(500, size=3000)})
    fitted = selector.fit(X.astype({"key": "category"}), X["x"] / 3 + random.normal(size=3000) > 0)
    assert fitted.scores_[1] < 0.02 < fitted.scores_[0]


def test_jmi_scores_its_first_column_by_mutual_information():
    X, y = draw_codes(20_000, 6, seed=0)
    fitted = JMISelector(3).fit(X, y)
    first = fitted.ranking_.argmin()
    assert fitted.scores_[first] == pytest.approx(
        mutual_info_score(X[:, first], y) / np.log(2), abs=1e-3
    )
    assert ((fitted.scores_ > 0) == fitted.support_).all()


@pytest.mark.parametrize("most", [1, 2, 4, 50])
def test_max_features_keeps_a_prefix_and_leaves_the_blanket(clinic, most):
    fitted = MarkovBlanketSelector(max_features=most).fit(*clinic)
    assert fitted.blanket_.members == CLINIC_BLANKET
    assert fitted.support_.tolist() == (fitted.ranking_ <= min(most, 4)).tolist()
    assert list(fitted.equivalents_) == fitted.get_feature_names_out().tolist()
    for row in fitted.explain():
        assert row["selected"] == (row["role"] is not None)
        is_cut = row["feature"] in CLINIC_BLANKET and not row["selected"]
        assert row["reason"].startswith("is in the blanket, but ranks") == is_cut


def test_forced_columns_come_first_and_those_set_aside_last(clinic):
    X, y = clinic
    fitted = STMBSelector(always_include=["shoe"], max_features=2).fit(X.assign(same=1), y)
    assert (fitted.ranking_[2], fitted.ranking_[-1], fitted.support_.sum()) == (1, 9, 2)


def test_padding_follows_the_ranking_and_shuns_equivalents(clinic):
    X, y = clinic
    with pytest.warns(EmptyBlanketWarning):
        fitted = STMBSelector(min_features_to_select=8).fit(X.assign(grains=15 * X["dose"]), y)
    assert fitted.support_.tolist() == (fitted.ranking_ <= 8).tolist()
    assert fitted.support_[[1, 8]].sum() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_features": 0}, "max_features must be"),
        ({"max_features": 2, "min_features_to_select": 3}, "more than max_features=2"),
        ({"max_features": 1, "always_include": ["age", "shoe"]}, "always_include names 2"),
        ({"feature_groups": [["age", "shoe"]]}, "must map"),
        ({"feature_groups": {"g": []}}, "has no columns"),
        ({"feature_groups": {"g": ["agee"]}}, "Did you mean 'age'"),
        ({"feature_groups": {"g": ["age"], "h": ["age", "shoe"]}}, "'g' and 'h'"),
    ],
)
def test_bad_parameters_name_their_cause(clinic, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        STMBSelector(**options).fit(*clinic)


@pytest.fixture
def dummies(clinic):
    X, y = clinic
    X = pd.get_dummies(X, columns=["site", "ward"]).assign(site_east=False)
    return X, y, {name: [at for at in X if at.startswith(name)] for name in ("site", "ward")}


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_feature_group_is_kept_ranked_and_explained_as_one(selector, dummies):
    X, y, groups = dummies
    fitted = selector(feature_groups=groups).fit(X, y)
    assert set(fitted.blanket_.members) == {"dose", "marker", "batch", *groups["site"]}
    rows = fitted.explain().to_pandas().set_index("feature")
    for name, columns in groups.items():
        assert len(rows.loc[columns].astype(str).drop_duplicates()) == 1
        assert f"group, {name}:" in rows["reason"][columns[0]]
    confirmed = fitted.confirm(X, y).to_pandas().set_index("feature")["p_value"] < 0.01
    assert confirmed.tolist() == fitted.support_.tolist()


def test_weak_readings_of_one_instrument_are_tested_together():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 30))
    y = 0.07 * X[:, :12].sum(axis=1) + random.normal(size=1500)
    assert (
        len(
            STMBSelector(0.001, min_features_to_select=0, always_include=[29])
            .fit(X, y)
            .blanket_.members
        )
        < 6
    )
    assert STMBSelector(0.001, feature_groups={"probe": range(12)}).fit(
        X, y
    ).blanket_.members == tuple(range(12))


def test_no_size_and_no_forcing_splits_a_feature_group(dummies):
    X, y, groups = dummies
    for most in range(4, 8):
        kept = STMBSelector(feature_groups=groups, max_features=most).fit(X, y).transform(X)
        assert kept.shape[1] <= most
        assert len(set(kept) & set(groups["site"])) in (0, 4)
    forcing = STMBSelector(feature_groups=groups, always_include=["ward_1"], max_features=2)
    with pytest.warns(DataWarning, match="kept whole"):
        assert list(forcing.fit(X, y).transform(X)) == groups["ward"]


@pytest.mark.parametrize("as_codes", [False, True])
def test_padding_takes_no_copy_of_other_padding(as_codes):
    random = np.random.default_rng(0)
    noise = random.integers(3, size=(500, 4)) if as_codes else random.normal(size=(500, 4))
    y = noise[:, 0] / 4 + random.normal(size=500) > 0
    with pytest.warns(EmptyBlanketWarning):
        fitted = STMBSelector(1e-12, min_features_to_select=3).fit(noise[:, [0, 0, 0, 1, 2, 3]], y)
    assert fitted.support_[:3].sum() == 1
