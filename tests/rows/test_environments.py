"""Columns that hold in a new environment, and those that do not."""

import json
import pickle

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from mbselect import MarkovBlanketSelector, STMBSelector
from mbselect._cli import main
from mbselect._regression.invariance import Environments
from mbselect.exceptions import DependentRowsWarning
from mbselect.plot import EffectDisplay
from tests.rows.samples import patients

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.DependentRowsWarning")
SITES = np.array([*"ABCDEF"]).repeat(400)


def by_site(*values):
    return np.array(values, float).repeat(400)


def draw(seed, slope=1.0, offset=0.0, effect=1.0):
    """Return shifting causes `a` and `b`, a stable child, and an echo with the given link."""
    random = np.random.default_rng(seed)
    cells = random.normal(size=(2400, 6)) + 0.5 * random.normal(size=(6, 6)).repeat(400, axis=0)
    X = pd.DataFrame(cells, columns=[*"abcdef"])
    y = (effect * X["a"] - 0.7 * X["b"] + random.normal(size=2400)).rename("y")
    X["child"] = 0.5 * y + random.normal(size=2400)
    X["echo"] = slope * y + offset + random.normal(size=2400)
    return X, y


def fit(X, y, selector=MarkovBlanketSelector, **params):
    fitted = selector().fit(X, y, **{"environments": SITES} | params)
    return fitted, {row["feature"]: row for row in fitted.explain()}


SHIFTS = {
    "slope": {"slope": by_site(0.3, 0.6, 0.9, 1.2, 1.5, 1.8)},
    "offset": {"offset": by_site(-1, -0.6, -0.2, 0.2, 0.6, 1)},
}


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("seed", range(3))
def test_an_echo_whose_link_shifts_is_left_out(shift, seed):
    fitted, rows = fit(*draw(seed, **SHIFTS[shift]))
    assert {*fitted.blanket_.members} >= {"a", "b", "child"}
    assert "echo" not in fitted.get_feature_names_out()
    assert (rows["echo"]["role"], rows["echo"]["selected"]) == ("unstable", False)
    assert rows["echo"]["varies"] < 1e-4 < rows["child"]["varies"]
    assert pickle.loads(pickle.dumps(fitted)).explain().to_dict()["role"][-1] == "unstable"


@pytest.mark.parametrize("seed", range(3))
def test_where_only_the_causes_shift_the_blanket_is_that_of_a_plain_fit(seed):
    X, y = draw(seed)
    plain = MarkovBlanketSelector().fit(X, y)
    assert fit(X, y)[0].blanket_.members == plain.blanket_.members
    assert "varies" not in plain.explain().to_dict()


def test_a_cause_may_vary_a_little_but_not_change_its_sign():
    assert fit(*draw(0, effect=by_site(0.8, 1.2, 0.9, 1.1, 1, 1)))[1]["a"]["selected"]
    X, y = draw(0, effect=by_site(1, 1, -1, 1, -1, 1))
    row = fit(X.drop(columns=["child", "echo"]), y)[1]["a"]
    assert row["reason"].endswith("it raises y in 4 environments and lowers it in 2")


def test_classes_text_groups_and_weights_are_taken():
    X, y = draw(0, **SHIFTS["offset"])
    X["b"], random = np.where(X["b"] > 0, "high", "low"), np.random.default_rng(0)
    weights = random.uniform(0.5, 1.5, 2400) * (np.arange(2400) % 50 > 0)
    params = {"sample_weight": weights, "groups": np.arange(2400) // 4}
    for target, selector in (
        (y, STMBSelector),
        (np.where(y > 0, "yes", "no"), MarkovBlanketSelector),
    ):
        fitted, rows = fit(X, target, selector, **params)
        assert rows["echo"]["role"] == "unstable"
        assert {"a", "b"} <= {*fitted.get_feature_names_out()}


@pytest.mark.parametrize("kind", ["clock", "code", "name"])
def test_a_column_that_only_tells_the_environment_is_left_out(kind):
    X, y = draw(0)
    values = {"clock": np.arange(2400) / 7, "code": by_site(5, 3, 1, 4, 2, 6), "name": SITES}
    X, y = X[[*"abc"]].assign(which=values[kind]), y + by_site(-2, -1, 0, 1, 2, 3)
    fitted, rows = fit(X, y)
    assert fitted.blanket_.members == ("a", "b")
    assert rows["which"]["reason"].endswith("only tells which environment a row is from")


def test_a_tiny_environment_decides_nothing():
    X, y = draw(0)
    sites = np.where(np.arange(2400) < 12, "tiny", SITES)
    X.loc[:11, "echo"] += 6
    assert fit(X, y, environments=sites)[1]["echo"]["selected"]


def test_a_series_without_environments_names_its_clock():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=2000), "day": np.arange(2000) / 24})
    drift = np.convolve(random.normal(size=2009), np.ones(10) / 3, "valid")
    with pytest.warns(DependentRowsWarning, match="'day' only counts time"):
        MarkovBlanketSelector().fit(X, X["a"] + X["day"] / 10 + drift)


@pytest.mark.parametrize(
    ("environments", "words"),
    [
        (np.arange(2400) % 2, "at least 3 are needed"),
        (np.arange(2400), "at least 3 are needed"),
        (SITES[1:], "environments has 2399"),
        ([None, *SITES[1:]], "missing value at position 0"),
    ],
)
def test_bad_labels_are_refused(environments, words):
    with pytest.raises(ValueError, match=words):
        fit(*draw(0), environments=environments)


def test_inputs_that_cannot_be_compared_are_refused():
    with pytest.raises(ValueError, match="came by a fixed time"):
        fit(*patients(0, 2400))
    X, y = (da.from_array(own.to_numpy()) for own in draw(0))
    with pytest.raises(ValueError, match=r"Call compute\(\)"):
        fit(X, y)


def test_a_pipeline_routes_them():
    X, y = draw(0, **SHIFTS["slope"])
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(MarkovBlanketSelector(), Ridge()).fit(X, y, environments=SITES)
    assert "echo" not in pipeline[0].get_feature_names_out()


def test_a_slopes_own_variation_is_that_of_least_squares_with_interactions():
    X, y = draw(0, effect=by_site(0.5, 1, 1.5, 1, 1, 1))
    terms, labels = sm.add_constant(X[["a", "b"]]).to_numpy(), np.arange(6).repeat(400)
    needs = np.eye(3, 2, -1, bool)
    compared = Environments(terms.T, y.to_numpy()[None], needs, labels, np.ones(2400), 1.0)
    each = (np.eye(6)[labels][:, :, None] * terms[:, None]).transpose(2, 0, 1)
    free = sm.OLS(y, np.hstack([*each])).fit()
    alike = sm.OLS(y, np.hstack([each[0], terms[:, [1]], each[2]])).fit()
    own = compared.variations([0, 1], [0])[0][0].own
    assert own == pytest.approx(alike.ssr - free.ssr - 5 * free.mse_resid, rel=0.02)


def test_the_picture_has_each_environments_means():
    X, y = draw(0, **SHIFTS["offset"])
    display = EffectDisplay.from_estimator(fit(X, y)[0], X, y, environments=SITES)
    plt.close(display.figure_)
    label, _, _, means, _ = display.profiles[0]
    assert (label, display.curves) == ("echo (left out)", [*"ABCDEF"])
    is_top = X["echo"] >= X["echo"].quantile(0.9)
    expected = y[is_top].groupby(SITES[is_top]).agg(["mean", "size"]).query("size >= 20")["mean"]
    shown = pd.Series(means[:, -1], display.curves)[expected.index]
    np.testing.assert_allclose(shown, expected, atol=0.05)


def test_the_command_line_takes_a_column_of_environments(tmp_path, capsys):
    X, y = draw(0, **SHIFTS["slope"])
    X.assign(y=y, site=SITES).to_csv(tmp_path / "t.csv", index=False)
    flags = "--target", "y", "--environment", "site", "--json", "--report", str(tmp_path / "p.html")
    main(["select", str(tmp_path / "t.csv"), *flags])
    rows = {row["feature"]: row for row in json.loads(capsys.readouterr().out)["explanation"]}
    assert (rows["echo"]["role"], "site" in rows) == ("unstable", False)
    assert "Does it hold for a new site?" in (tmp_path / "p.html").read_text("utf-8")
