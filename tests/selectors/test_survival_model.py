"""The cross-validated selector's default model and score for a survival target."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from mbselect import MarkovBlanketSelectorCV, STMBSelector
from mbselect._evaluation.survival_model import SurvivalModel
from mbselect._stats.concordance import concordance
from tests.rows.samples import follow_up, patients

HALVES = np.arange(300), np.arange(300, 600)


def over_pairs(risks, event, time, entry=0, weights=1):
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = (weights * event)[:, None] * weights * outlasts * (entry < time[:, None])
    return np.average((1 + np.sign(risks[:, None] - risks)) / 2, weights=pairs)


@pytest.mark.parametrize("is_delayed", [False, True])
@pytest.mark.parametrize("n_risks", [1, 2, 8, 1000])
def test_the_concordance_is_that_of_every_pair(n_risks, is_delayed):
    random = np.random.default_rng(n_risks)
    risks, event, weights = random.integers(n_risks, size=200), *random.random((2, 200))
    event, entry = event < 0.6, random.integers(10, size=200) * float(is_delayed)
    time = entry + random.integers(1, 9, size=200)
    found = concordance(risks, event, time, entry if is_delayed else None, weights)
    assert found == pytest.approx(over_pairs(risks, event, time, entry, weights))


def test_without_a_pair_there_is_no_concordance():
    time, weights = np.arange(1.0, 4), np.array([0.1, 0.2, 0.7])
    assert np.isnan(concordance(time, time < 0, time, None, weights))
    assert np.isnan(concordance(time, time > 0, time, time - 1, weights))


def test_the_default_scores_as_a_plain_cox_model_does():
    X, y = patients(0, 600)
    X, (train, test) = X.iloc[:, :3], HALVES

    def harrell(model, X, y):
        return over_pairs(model.predict(X), y["event"], y["months"])

    own, given = (
        MarkovBlanketSelectorCV(scoring=scoring, cv=[HALVES]).fit(X, y)
        for scoring in (None, harrell)
    )
    scores = own.cv_results_["mean_test_score"]
    assert scores == pytest.approx(given.cv_results_["mean_test_score"])
    slopes = PHReg(y["months"][train], X.iloc[train], y["event"][train], ties="efron").fit().params
    plain = over_pairs(X.to_numpy()[test] @ np.asarray(slopes), y["event"][test], y["months"][test])
    assert scores[-1] == pytest.approx(plain, abs=0.015)
    assert own.get_feature_names_out().tolist() == ["x0"]


def test_with_delayed_entry_only_rows_at_risk_are_compared():
    X, y = patients(0, 600)
    entry = y["months"] * np.random.default_rng(0).random(600)
    y = np.rec.fromarrays([y["event"], entry, y["months"]], names="event,entry,exit")

    def harrell(model, X, y):
        return over_pairs(model.predict(X), y["event"], y["exit"], y["entry"])

    own, given = (
        MarkovBlanketSelectorCV(scoring=scoring, cv=[HALVES]).fit(X.iloc[:, :2], y).cv_results_
        for scoring in (None, harrell)
    )
    assert own["mean_test_score"] == pytest.approx(given["mean_test_score"])


def test_curves_text_and_missing_cells_all_count():
    random = np.random.default_rng(0)
    bent, noise, gap, level = random.normal(size=(4, 600))
    X = pd.DataFrame({"noise": noise, "bent": bent, "ward": np.where(level > 0, "a", "b")})
    X = X.assign(lab=np.where(gap > 0, np.nan, random.normal(size=600)), empty=np.nan)
    y = follow_up(0.6 * bent**2 + (level > 0) + (gap > 0) - 1.5, 1, random)
    selector = MarkovBlanketSelectorCV(selector=STMBSelector(target_type="survival"), cv=2)
    assert selector.fit(X, pd.DataFrame(y)).get_feature_names_out().tolist() == [
        "bent",
        "ward",
        "lab",
    ]


def test_whole_weights_are_repeated_rows():
    X, y = patients(1, 600)
    weights, kept = np.arange(600) % 3, np.ones(8, bool)
    rows = np.arange(600).repeat(weights)
    repeated = SurvivalModel(X.iloc[rows], y[rows]).score(kept, *HALVES)
    assert SurvivalModel(X, y, weights).score(kept, *HALVES) == pytest.approx(repeated, abs=1e-4)


def test_the_folds_share_rare_events():
    X, y = patients(0, 120)
    rows = np.argsort(y["event"], kind="stable")[: (~y["event"]).sum() + 12]  # the events come last
    fitted = MarkovBlanketSelectorCV(cv=3).fit(X.iloc[rows, :1], y[rows])
    assert np.isfinite(fitted.cv_results_["mean_test_score"]).all()


def test_a_metric_for_other_targets_is_refused():
    with pytest.raises(ValueError, match="cannot score a survival target"):
        MarkovBlanketSelectorCV(scoring="r2").fit(*patients(0, 100))
