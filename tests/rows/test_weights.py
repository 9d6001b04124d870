"""Sampling weights: any that are not all whole."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from benchmarks.error_rates.weights import EFFECTS, draw, our_p_value, peer_p_value
from mbselect import MarkovBlanketSelector, STMBSelector
from mbselect._data.reading.source import open_targets
from mbselect._engine.plan import Settings
from mbselect._engine.steps import encoded
from mbselect.ci import Queries


def case_control(seed):
    """All of the cases and a twentieth of the controls."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(30_000, 8))
    y = random.random(30_000) < expit(-4.3 + X[:, :3] @ [0.8, 0.5, 0.3])
    is_drawn = y | (random.random(30_000) < 0.05)
    weights = np.where(y, 1, 20)[is_drawn]
    return X[is_drawn], y[is_drawn], weights / weights.sum()


@pytest.mark.parametrize("make", [MarkovBlanketSelector, STMBSelector])
def test_a_case_control_sample(make):
    found = [make(alpha=0.01).fit(*case_control(seed)).blanket_.members for seed in range(5)]
    assert found.count((0, 1, 2)) >= 4


def test_only_the_ratios_count():
    X, y, weights = case_control(0)
    first, second = (MarkovBlanketSelector().fit(X, y, weights * unit) for unit in (1, 1e4 / 3))
    np.testing.assert_allclose(first.probabilities_, second.probabilities_, atol=1e-4)


@pytest.mark.parametrize("weights", ["two", "continuous", "by target"])
@pytest.mark.parametrize("target", EFFECTS)
def test_unrelated_columns_keep_the_level(target, weights):
    random, p_values = np.random.default_rng(0), []
    for _ in range(4):
        _, y, by_row = draw(target, weights, 0, 0, random)
        (source,) = open_targets(random.normal(size=(len(y), 150)), y, "auto", by_row, None)
        with encoded(Settings(), source, source.target) as memo:
            p_values.append(np.exp(memo.test.compute_many(Queries.of(range(150), 150))[:, 0]))
    assert 0.015 < (np.array(p_values) <= 0.05).mean() <= 0.07


def robust_cox(X, y, weights):
    """Lin and Wei's Wald test of one column, by the definition, on times without ties."""
    x, at_risk = X[:, 0], y["time"][None] >= y["time"][y["event"], None]
    counts, slope = weights[y["event"]], 0.0
    for _ in range(8):
        shares = at_risk * weights * np.exp(slope * x)
        shares /= shares.sum(axis=1, keepdims=True)
        deviations = x - (shares @ x)[:, None]
        parts = -counts @ (shares * deviations)
        parts[y["event"]] += counts * (x[y["event"]] - shares @ x)
        information = counts @ (shares * deviations**2).sum(axis=1)
        slope += parts.sum() / information
    return 2 * norm.sf(abs(slope) * information / np.linalg.norm(parts))


@pytest.mark.parametrize("weights", ["continuous", "by target"])
@pytest.mark.parametrize("target", EFFECTS)
def test_the_evidence_is_that_of_a_robust_wald_test(target, weights):
    random, peer = np.random.default_rng(0), robust_cox if target == "survival" else peer_p_value
    draws = [draw(target, weights, 0, EFFECTS[target], random) for _ in range(12)]
    ours, theirs = (norm.isf([test(*rows) / 2 for rows in draws]) for test in (our_p_value, peer))
    assert np.median(ours / theirs) == pytest.approx(1, abs=0.12)
