from itertools import product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from mbselect.networks import MarkovNetwork

STATES = np.array([*product(range(2), range(3), range(2))])
FEATURES = [{0: 1}, {1: 1}, {1: 2}, {2: 1}, {0: 1, 1: 2}, {1: 0, 2: 1}, {0: 0, 1: 1, 2: 1}]
WEIGHTS = np.array([0.5, -0.4, 0.3, -0.8, 1.2, 0.9, -1.5])


def energies(features, weights, rows):
    return weights @ [(rows[:, list(f)] == list(f.values())).all(axis=1) for f in features]


def enumerated_scores(features, weights, rows):
    log_joint, scores = energies(features, weights, STATES).reshape(2, 3, 2), 0
    for column in range(3):
        scores += (log_joint - logsumexp(log_joint, column, keepdims=True))[tuple(rows.T)]
    return scores


def sample(n_rows, seed):
    chances = softmax(energies(FEATURES, WEIGHTS, STATES))
    return STATES[np.random.default_rng(seed).choice(len(STATES), n_rows, p=chances)]


def test_exact_frequencies_give_back_the_weights():
    chances = softmax(energies(FEATURES, WEIGHTS, STATES))
    model = MarkovNetwork(FEATURES, prior_std=np.inf)
    model.fit(STATES, sample_weight=np.rint(1e8 * chances))
    np.testing.assert_allclose(model.weights_, WEIGHTS, atol=1e-4)


def test_samples_give_back_the_distribution():
    fits = [MarkovNetwork(FEATURES).fit(sample(100_000, seed)).weights_ for seed in range(6)]
    true, *learnt = (softmax(energies(FEATURES, weights, STATES)) for weights in [WEIGHTS, *fits])
    assert np.abs(learnt - true).sum(axis=1).mean() / 2 < 0.005  # the total variation distance


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 5, 10]), st.sampled_from([0.1, 0.5, 1]))
@example(58, 1, 1)
def test_weights_maximise_the_enumerated_objective(seed, l1_penalty, prior_std):
    rows = sample(300, seed)
    model = MarkovNetwork(FEATURES, l1_penalty=l1_penalty, prior_std=prior_std).fit(rows)

    def objective(weights):
        prior = l1_penalty * np.abs(weights).sum() + (weights**2).sum() / (2 * prior_std**2)
        return enumerated_scores(FEATURES, weights, rows).sum() - prior

    scores = enumerated_scores(FEATURES, model.weights_, rows)
    np.testing.assert_allclose(model.score_samples(rows), scores)
    assert model.score(rows) == pytest.approx(scores.mean())
    for step in np.vstack([np.eye(7), -np.eye(7)]) * 0.02:
        assert objective(model.weights_ + step) < objective(model.weights_)


def test_l1_leaves_at_exactly_zero_the_weights_whose_slope_cannot_pay_for_it():
    rows = sample(300, 0)
    weights = MarkovNetwork(FEATURES, l1_penalty=10, prior_std=np.inf).fit(rows).weights_
    gains = [enumerated_scores(FEATURES, weights + step, rows).sum() for step in np.eye(7) * 1e-6]
    slopes = (np.array(gains) - enumerated_scores(FEATURES, weights, rows).sum()) / 1e-6
    idle = weights == 0
    assert 0 < idle.sum() < 7
    assert (np.abs(slopes[idle]) < 10).all()
    np.testing.assert_allclose(slopes[~idle], 10 * np.sign(weights[~idle]), rtol=0.02)


def test_no_features_is_the_uniform_distribution():
    assert MarkovNetwork([]).fit(STATES).score(STATES) == pytest.approx(-np.log(12))


def test_many_distinct_rows_are_scored_in_pieces():
    table = np.random.default_rng(0).integers(0, 2, (20_000, 18))
    model = MarkovNetwork().fit(table[:500])
    log_chances = np.log(softmax(model.weights_.reshape(18, 2), axis=1))
    np.testing.assert_allclose(model.score_samples(table), log_chances[range(18), table].sum(1))
