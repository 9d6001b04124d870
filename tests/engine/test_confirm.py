import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from mbselect import MarkovBlanketSelector, STMBSelector
from mbselect._engine.confirmation import holm
from mbselect.ci import MixedTest
from mbselect.exceptions import DependentRowsWarning
from tests.reference import draw_clinic
from tests.rows.samples import customers


def test_holm_is_that_of_statsmodels():
    p_values = np.random.default_rng(0).random(30) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_p_values_are_the_tests_own_once_corrected(clinic):
    fitted = MarkovBlanketSelector(max_features=3, always_include=["shoe"]).fit(*clinic)
    X, y = draw_clinic(400, seed=1)
    rows, test = list(fitted.confirm(X, y)), MixedTest().fit(X.join(y))
    selected = set(fitted.get_feature_names_out())
    for side in (True, False):
        own = [row for row in rows if row["selected"] == side]
        assert all(set(row["given"]) == selected - {row["feature"]} for row in own)
        raw = [test.test(row["feature"], "outcome", row["given"]).p_value for row in own]
        expected = np.minimum(2 * multipletests(raw, method="holm")[1], 1)
        assert [row["p_value"] for row in own] == pytest.approx(expected, rel=1e-4, abs=0)
    verdicts = {row["feature"]: row["reason"].partition(":")[0] for row in rows}
    assert (verdicts["shoe"], verdicts["marker"]) == ("not confirmed", "confirmed")
    assert "missed" in verdicts.values()


def test_a_true_null_is_seldom_rejected():
    def draw(random):
        X = random.normal(size=(200, 12))
        X[:, 1:6] += X[:, :1]
        return X, X[:, 0] + random.normal(size=200)

    random = np.random.default_rng(0)
    lenient = STMBSelector(0.01, always_include=[0, 1, 2, 7]).fit(*draw(random))
    p_values = np.array([lenient.confirm(*draw(random)).to_dict()["p_value"] for _ in range(120)])
    assert (p_values[:, 1:] <= 0.05).any(axis=1).mean() <= 0.075
    assert (p_values[:, 0] <= 0.05).mean() > 0.9


def test_groups_undo_a_false_selection():
    rows = np.random.default_rng(0).permutation(2000)  # in order, they would be cut into blocks
    with pytest.warns(UserWarning, match="Pass groups"):
        fitted = MarkovBlanketSelector().fit(*(own.iloc[rows] for own in customers(0)[:2]))
    X, y, groups = customers(1)
    confirmed = [
        row["feature"] for row in fitted.confirm(X, y, groups=groups) if row["p_value"] < 0.01
    ]
    assert (fitted.support_.sum() > 3, confirmed) == (True, ["a"])


def test_other_columns_are_refused_and_an_idle_one_is_not_tested(clinic):
    X, y = clinic
    fitted = STMBSelector().fit(X, y)
    with pytest.raises(ValueError, match="same order"):
        fitted.confirm(X.iloc[:, ::-1], y)
    row = fitted.confirm(X.assign(dose=1), y)[1]
    assert np.isnan(row["p_value"])
    assert "set aside on the new rows" in row["reason"]


@pytest.mark.parametrize("as_codes", [False, True])
def test_rows_that_were_fitted_are_recognised(as_codes, make_frame):
    X, y = draw_clinic(1600, seed=0)
    X = X[["site", "ward"]] if as_codes else X

    def part(rows):
        return make_frame({name: X[name].to_numpy()[rows] for name in X}), y.to_numpy()[rows]

    fitted = STMBSelector().fit(*part(slice(800)))
    # Among few categories, rows can be told only by their places.
    shuffled = [] if as_codes else [np.random.default_rng(0).permutation(1600)[:600]]
    for rows in (slice(800), slice(None), *shuffled):
        with pytest.warns(DependentRowsWarning, match="of the rows that the selector was fitted"):
            fitted.confirm(*part(rows))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted.confirm(*part(slice(800, None)))


def test_a_near_copy_outside_the_blanket_does_not_hide_a_member():
    rng = np.random.default_rng(0)
    x, e, f = rng.normal(size=(3, 600))
    X, y = pd.DataFrame({"tau": x, "p_tau": x + 0.08 * e}), x + f
    fitted = MarkovBlanketSelector(0.01, min_features_to_select=2)
    with pytest.warns(UserWarning, match="min_features_to_select"):
        member, other = fitted.fit(X[:300], y[:300]).confirm(X[300:], y[300:])
    member, other = (member, other) if member["role"] == "direct" else (other, member)
    assert (member["given"], other["given"]) == ((), (member["feature"],))
    assert member["reason"].startswith("confirmed")
    assert other["reason"].startswith("not confirmed")
    assert f"much like {other['feature']}, so report them together" in member["reason"]
