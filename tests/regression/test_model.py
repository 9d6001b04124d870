"""The families' fits and the sandwich variance, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import log_expit

from mbselect._data.reading import frames
from mbselect._regression import level_sums
from mbselect._regression.basis import Block
from mbselect._regression.design import Design
from mbselect._regression.families import Binomial, family_of
from mbselect._regression.model import Gram, Model
from mbselect.ci import MixedTest
from tests.rows.samples import follow_up

N_ROWS = 3000


def fitted(X, y, columns, **metadata):
    design = Design(MixedTest().fit(X, y=y, **metadata).table_)
    blocks = {own: design.basis.factors(own) for own in (Block((x,), 0) for x in range(X.shape[1]))}
    own = {block: factors for block, factors in blocks.items() if block.columns[0] in columns}
    others = {block: factors for block, factors in blocks.items() if block not in own}
    return design, Model.fit(design, family_of(design, X.shape[1]), own), others


def wald_statistics(design, model):
    gram = Gram(design, model, {})
    return (gram.matrix.sums_by_response()[0] / gram.design_effects)[1:]


@pytest.fixture(params=range(2))
def sample(request):
    random = np.random.default_rng(request.param)
    X = random.normal(size=(N_ROWS, 3)) + random.normal(size=(N_ROWS, 1))
    return random, (X - X.mean(axis=0)) / X.std(axis=0)


def test_logistic_regression(sample):
    random, X = sample
    y = 1 * (random.logistic(X @ [1, -0.5, 0.2]) > 1)
    _, model, _ = fitted(X, y, range(3))
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0).params
    np.testing.assert_allclose(model.slopes[0] * np.sign(model.slopes[0, 1]), expected, atol=0.01)


def test_cox_regression(sample):
    random, X = sample
    y = follow_up(X @ [0.6, -0.3, 0.1], np.zeros(N_ROWS), random)
    expected = sm.PHReg(y["months"], X, y["event"], ties="efron").fit().params
    np.testing.assert_allclose(fitted(X, y, range(3))[1].slopes[0, 1:], expected, atol=0.01)


def test_the_sandwich_under_uneven_noise_is_whites(sample):
    random, X = sample
    y = random.normal(X @ [0.2, 0.1, 0.3], np.sqrt((X**2).sum(axis=1)))
    expected = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC1").tvalues[1:] ** 2
    np.testing.assert_allclose(wald_statistics(*fitted(X, y, range(3))[:2]), expected, rtol=0.01)


def test_under_sampling_weights(sample):
    random, X = sample
    y, weights = random.normal(X @ [0.2, 0.1, 0.3]), random.lognormal(size=N_ROWS)
    design, model, _ = fitted(X, y, range(3), sample_weight=weights)
    expected = sm.WLS(y, sm.add_constant(X), weights).fit(cov_type="HC1").tvalues[1:] ** 2
    np.testing.assert_allclose(wald_statistics(design, model), expected, rtol=0.02)


def test_among_groups(sample):
    random, X = sample
    groups = random.integers(200, size=N_ROWS)
    X[:, 0] += random.normal(size=200)[groups]
    y = random.normal(X @ [0.2, 0.1, 0.3] + random.normal(size=200)[groups])
    peer = sm.OLS(y, sm.add_constant(X)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    found = wald_statistics(*fitted(X, y, range(3), groups=groups)[:2])
    np.testing.assert_allclose(found, peer.tvalues[1:] ** 2, rtol=0.02)


def test_a_block_outside_the_model_gets_raos_score_statistic(sample):
    random, X = sample
    y = 1 * (random.logistic(X @ [1, -0.5, 0.2]) > 1)
    peer = sm.GLM(y, sm.add_constant(X[:, :2]), sm.families.Binomial()).fit()
    found = Gram(*fitted(X, y, range(2))).matrix.sums_by_response()[0, -1]
    assert found == pytest.approx(peer.score_test(exog_extra=X[:, 2:])[0][0], rel=0.02)


@pytest.mark.filterwarnings("ignore:.*(separation|converge)")
def test_a_block_that_separates_some_rows_keeps_its_likelihood_ratio(sample):
    random, X = sample
    X[:, 2] = random.random(N_ROWS) < 0.1
    y = 1 * ((random.logistic(X[:, 0]) > 2) | (X[:, 2] > 0))
    design, model, _ = fitted(X, y, range(3))
    fits = [sm.Logit(y, sm.add_constant(own)).fit(disp=0).llf for own in (X, X[:, :2])]
    plain, stiffened = (
        Gram(design, model, {}, may_drop).matrix.sums_by_response()[0, -1]
        for may_drop in (False, True)
    )
    assert plain < 0.1 * 2 * (fits[0] - fits[1]) < 0.15 * stiffened < 0.3 * 2 * (fits[0] - fits[1])


def test_the_logistic_loss_is_exact_however_wrong_the_prediction(sample):
    random, X = sample
    part = fitted(X, X[:, 0] > 0, ())[0].sample
    signs, predictor = np.sign(X[:, 0]), random.normal(0, 200, (1, N_ROWS))
    point = Binomial(lambda _: signs[None]).at(part, predictor)
    assert point.log_likelihood == pytest.approx(log_expit(signs * predictor).sum(), rel=1e-4)


@pytest.mark.parametrize("weights", ["none", "whole", "sampling"])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_sums_by_level_are_the_dense_products(monkeypatch, weights, n_classes, is_sparse):
    monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)
    random = np.random.default_rng(n_classes)
    X = random.integers(0, [90, 50, 60], (N_ROWS, 3)) * 1.0
    y = random.normal(random.normal(size=90)[X[:, 0].astype(int)] + X[:, 1] / 20)
    y = np.digitize(y, np.arange(1, n_classes)) if n_classes else y
    w = {"none": None, "whole": random.integers(1, 3, N_ROWS), "sampling": random.random(N_ROWS)}
    test = MixedTest().fit(
        sparse.csc_array(X) if is_sparse else X,
        y=y,
        sample_weight=w[weights],
        categorical_features=[0, 2] if is_sparse else "auto",
    )
    design = Design(test.table_)
    blocks = [Block((x,), level) for x in range(3) for level in range(6)] + [Block((0, 1), 1)]
    blocks = {own: terms for own in blocks if len(terms := design.basis.factors(own))}
    inside = {own: terms for own, terms in blocks.items() if own.columns in ((0,), (1,))}

    def gram():
        model = Model.fit(design, family_of(design, 3), inside)
        return Gram(design, model, {own: blocks[own] for own in blocks if own not in inside})

    summed = gram()
    assert level_sums.LevelSums.of(design.basis, summed.model.factors, 1)
    monkeypatch.setattr(level_sums, "_FEWEST_TERMS", 10**6)
    dense = gram()
    np.testing.assert_allclose(summed.information, dense.information, atol=1e-3)
    np.testing.assert_allclose(summed.meat, dense.meat, atol=1e-3)
    np.testing.assert_allclose(summed.design_effects, dense.design_effects, rtol=1e-3)
    predictors = (own.model.predictor(design.sample) for own in (summed, dense))
    np.testing.assert_allclose(*predictors, atol=1e-4)
