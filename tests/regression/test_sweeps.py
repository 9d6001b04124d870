"""The sweep operator and the regressions on subsets, against least squares on the rows."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.isotonic import isotonic_regression

from mbselect._regression.design import Design
from mbselect._regression.inference import decreasing_fit
from mbselect._regression.subsets import WHOLE, Subsets
from mbselect._regression.sweeps import SweptMatrix
from mbselect.ci import MixedTest

SEEDED = settings(max_examples=20, deadline=None, derandomize=True)
N_ROWS, BOUNDS = 80, np.array([0, 1, 3, 4, 7, 8])
OWNERS = np.array([[0, -1], [0, -1], [1, -1], [1, 2], [2, -1]])
COSTS, ENTRY = np.array([2.0, 4, 2, 6, 2]), np.array([1.0, 3, 2])


def problem(seed, n_responses):
    """Return terms, of which the last repeats the first, responses, and their matrix."""
    random = np.random.default_rng(seed)
    terms = random.normal(size=(8, N_ROWS)) + random.normal(size=N_ROWS)
    terms[-1] = 2 * terms[0]
    y = random.normal(random.normal(size=(n_responses, 8)) @ terms / 4)
    values = np.vstack([terms, y]) @ np.vstack([terms, y]).T
    values[8:, 8:] = 0
    matrix = SweptMatrix(values, BOUNDS, N_ROWS, N_ROWS, (y**2).sum())
    matrix.price(OWNERS, COSTS, ENTRY)
    return terms, y, matrix


def fit(terms, y, is_on):
    rows = terms[np.repeat(is_on, np.diff(BOUNDS))].T
    left = y.T - rows @ np.linalg.lstsq(rows, y.T, rcond=None)[0]
    return -N_ROWS * np.log((left**2).sum() / (y**2).sum())


def score(terms, y, is_on):
    return fit(terms, y, is_on) - COSTS @ is_on - ENTRY @ np.isin(range(3), OWNERS[is_on])


@SEEDED
@given(st.integers(0, 2**16), st.integers(1, 3))
def test_any_walk_through_the_models_keeps_their_fits(seed, n_responses):
    terms, y, matrix = problem(seed, n_responses)
    for is_on in np.random.default_rng(seed).permutation(list(product([False, True], repeat=5))):
        assert matrix.switch(is_on).fit == pytest.approx(fit(terms, y, is_on), abs=1e-6)


@SEEDED
@given(st.integers(0, 2**16))
def test_many_sweeps_at_once_give_the_inverse_and_the_slopes(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(61, 200)) + random.normal(size=200)
    rows[17] = rows[15] - rows[16]
    products = rows @ rows.T
    matrix = SweptMatrix(products.copy(), np.array([0, 14, 41, 44, 60]), 200, 200, 1.0)
    for is_on in [np.ones(4, bool), *(random.random((3, 4)) < 0.5)]:
        is_swept = np.repeat(is_on, np.diff(matrix.bounds)) & (np.arange(60) != 17)
        np.testing.assert_array_equal(matrix.switch(is_on).is_swept, is_swept)
        swept = np.flatnonzero(is_swept)
        inverse, found = np.linalg.inv(products[np.ix_(swept, swept)]), matrix.columns(swept)
        np.testing.assert_allclose(found[swept], -inverse, atol=1e-9)
        np.testing.assert_allclose(found[-1], products[-1, swept] @ inverse, atol=1e-9)


@SEEDED
@given(st.integers(0, 2**16))
def test_terms_that_are_collinear_only_all_together_do_not_spoil_the_matrix(seed):
    # In Kahan's matrix no pivot is small, but the inverse doubles with each term.
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(200, 61)))[0].T
    rows = 14 * (np.eye(61) - np.tri(61, k=-1)) @ axes
    products = rows @ rows.T
    matrix = SweptMatrix(products.copy(), np.array([0, 30, 60]), 200, 200, 1.0)
    matrix.switch(np.ones(2, bool)).switch(np.zeros(2, bool))
    np.testing.assert_allclose(matrix.columns(np.arange(61)), products, atol=0.1)


@SEEDED
@given(st.integers(0, 2**16), st.integers(1, 3))
def test_a_climb_ends_where_no_move_pays(seed, n_responses):
    terms, y, matrix = problem(seed, n_responses)
    reached = matrix.climb(np.ones(5, bool))
    assert reached == pytest.approx(score(terms, y, matrix.is_on), abs=1e-6)
    gains = [score(terms, y, matrix.is_on ^ move) - reached for move in np.eye(5, dtype=bool)]
    np.testing.assert_allclose(matrix.gains, gains, atol=1e-6)
    assert max(gains) < 1e-3


@SEEDED
@given(st.integers(0, 2**16))
def test_a_nodes_loss_is_that_of_dropping_all_its_blocks(seed):
    terms, y, matrix = problem(seed, 2)
    is_on = np.array([True, True, True, True, False])
    rest = [is_on & ~(node == OWNERS).any(axis=1) for node in range(3)]
    expected = [fit(terms, y, is_on) - fit(terms, y, own) for own in rest]
    np.testing.assert_allclose(matrix.switch(is_on).losses(), expected, atol=1e-6)


@SEEDED
@given(st.integers(0, 2**16))
def test_regressions_on_subsets_leave_what_least_squares_does(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 6)) @ random.normal(size=(6, 6))
    X[:, 4], X[:, 5] = np.digitize(X[:, 4], [-1, 0, 1]), -X[:, 1]
    design = Design(MixedTest().fit(X).table_)
    basis, subsets = design.basis, Subsets(design)
    sets = np.array([random.permutation(np.arange(1, 6))[:3] for _ in range(6)])
    y, one = np.zeros(len(sets), np.int64), np.ones(len(sets), np.int64)
    found = subsets.unexplained(y, one, subsets.form(sets, WHOLE))["leading_log"][:, 0]
    line = basis.evaluate(design.sample, basis.starts[[0]])[0]
    for columns, log_left in zip(sets, found, strict=True):
        rows = basis.evaluate(design.sample, basis.terms(columns, basis.n_terms[columns])).T
        left = line - rows @ np.linalg.lstsq(rows, line, rcond=1e-5)[0]
        assert log_left == pytest.approx(np.log(np.mean(left**2)), abs=1e-3)


@SEEDED
@given(st.lists(st.floats(0, 100), min_size=1, max_size=12))
def test_the_path_is_pooled_as_isotonic_regression_does(values):
    expected = isotonic_regression(values, increasing=False)
    np.testing.assert_allclose(decreasing_fit(np.array(values)), expected, atol=1e-9)
