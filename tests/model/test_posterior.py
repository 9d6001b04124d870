import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import gammaln

from mbselect._model import posterior
from mbselect._model.blocks import Blocks, blocks_of
from mbselect._model.model import Model
from mbselect._model.posterior import Prior, average_sets
from mbselect.ci import MixedTest
from mbselect.ci._base import shortcuts_of


def problem(seed, n_responses, n_rows=60):
    """Four blocks of uneven shapes, of which the first two are much alike."""
    random = np.random.default_rng(seed)
    lengths, n_leading = np.array([2, 2, 1, 4]), np.array([1, 1, 1, 2])
    terms = random.normal(size=(lengths.sum(), n_rows))
    terms[2] = terms[0] + 0.4 * terms[2]
    responses = random.normal(0.45 * terms[0] + 0.3 * terms[7], size=(n_responses, n_rows))
    products = terms @ np.vstack([terms, responses]).T
    scatter = float((responses**2).sum())
    return Blocks(products, scatter, responses.size, n_rows, lengths, n_leading)


def enumerated(blocks, handicaps, prior):
    """Sum the marginal likelihoods of all sets in all forms."""
    ridges = posterior._ridges(blocks, max((blocks.scatter - blocks.dof) / 25, 16))
    starts, weights = blocks.lengths.cumsum() - blocks.lengths, posterior._FORM_WEIGHTS
    sets, logs = [], []
    for forms in itertools.product(range(-1, 4), repeat=len(starts)):
        held = [block for block, form in enumerate(forms) if form >= 0]
        pairs = [
            (forms[block] // 2, starts[block] + at)
            for block in held
            for at in range((blocks.lengths if forms[block] % 2 else blocks.n_leading)[block])
        ]
        scales, terms = np.array(pairs, int).reshape(-1, 2).T
        ridged = blocks.products[np.ix_(terms, terms)] + np.diag(ridges[scales, terms])
        shared = blocks.products[terms, len(blocks.products) :]
        left = blocks.scatter - (shared * np.linalg.solve(ridged, shared)).sum()
        narrowing = np.linalg.slogdet(ridged)[1] - np.log(ridges[scales, terms]).sum()
        counts = np.bincount([forms[block] for block in held], minlength=4)
        log_prior = (gammaln(weights + counts) - gammaln(weights)).sum()
        log_prior -= sum(math.log(prior.n_rivals - k) for k in range(len(held)))
        log_prior -= (posterior._CAUTION + handicaps[held]).sum()
        sets.append(np.array(forms) >= 0)
        logs.append(
            log_prior - blocks.dof / 2 * math.log(left) - blocks.n_responses / 2 * narrowing
        )
    shares = np.exp(np.array(logs) - max(logs))
    return shares @ np.array(sets) / shares.sum()


@pytest.mark.parametrize("n_responses", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_chances_are_those_of_exact_enumeration(seed, n_responses, monkeypatch):
    monkeypatch.setattr(posterior, "_FEWEST_BATCHES", 200)
    monkeypatch.setattr(posterior, "_SETTLED", 0)
    monkeypatch.setattr(posterior, "_UNLIKELY", 0)
    blocks, handicaps, prior = problem(seed, n_responses), np.array([0, 0, -3, 0.5]), Prior(0, 6)
    exact = enumerated(blocks, handicaps, prior)
    found = average_sets(blocks, np.array([2]), handicaps, prior, np.random.RandomState(0))
    assert ((exact > 0.1) & (exact < 0.9)).any()
    np.testing.assert_allclose(found.chances, exact, atol=0.02)
    np.testing.assert_allclose(found.draws.mean(axis=0), exact, atol=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_settling_the_sure_blocks_early_changes_little(seed):
    blocks, handicaps, prior = problem(seed, 1, n_rows=250), np.zeros(4), Prior(0, 6)
    found = average_sets(blocks, np.array([0]), handicaps, prior, np.random.RandomState(0))
    np.testing.assert_allclose(found.chances, enumerated(blocks, handicaps, prior), atol=0.05)


def blocks_for(X, y, kept, **metadata):
    columns = shortcuts_of(MixedTest().fit(X, y=y, **metadata)).columns()
    model = Model(columns, columns.family(X.shape[1]))
    model.include(kept)
    return blocks_of(model, [[column] for column in range(X.shape[1])])


def z_of_a_flag(blocks, block):
    term = blocks.terms(np.array([block]))[0]
    return abs(blocks.products[term, -1]) / math.sqrt(blocks.products[term, term])


def test_the_blocks_give_the_statistics_of_a_logistic_regression():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(3000, 2))
    y = random.logistic(1.5 * X[:, 0] + 0.25 * X[:, 1]) > 1
    log_p = blocks_for(X, y, [0]).log_p(np.array([1]), np.array([0]))[0]
    theirs = sm.Logit(y, sm.add_constant(X)).fit(disp=0).pvalues[2]
    assert log_p == pytest.approx(math.log(theirs), rel=0.03)


def test_the_blocks_of_a_strong_logistic_fit_explain_its_likelihood_ratio():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(600, 8))
    y = random.logistic(2.5 * X.sum(axis=1)) > 10
    fitted = sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert fitted.wald_test(np.eye(9)[1:], scalar=True).statistic < fitted.llr / 2

    products = blocks_for(X, y, list(range(8))).products
    explained = products[:, -1] @ np.linalg.solve(products[:, :-1], products[:, -1])
    assert explained == pytest.approx(fitted.llr, rel=0.05)


def test_groups_take_away_what_a_cluster_robust_variance_does():
    random, groups = np.random.default_rng(0), np.arange(4000) // 10
    X = np.column_stack([random.integers(2, size=400)[groups], random.integers(2, size=4000)])
    y = random.normal(random.normal(size=400)[groups] + 0.4 * X[:, 0] + 0.2 * X[:, 1])
    fitted = sm.OLS(y, sm.add_constant(X)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    blocks = blocks_for(X, y, [0, 1], groups=groups)
    ours = [z_of_a_flag(blocks, block) for block in (0, 1)]
    np.testing.assert_allclose(ours, fitted.tvalues[1:], rtol=0.1)
    assert z_of_a_flag(blocks_for(X, y, [0, 1]), 0) > 2 * ours[0]
