"""The screens' matrix products, against loops over their definitions."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chi2, norm

from mbselect._model.screens import Screen, Stack, deviates
from tests.model.tables import columns_of, draw_mixed

N_ROWS, EVERY = 500, range(6)


@pytest.fixture(scope="module")
def codes():
    return columns_of(draw_mixed(N_ROWS)).codes


@pytest.fixture(params=[1, 2], ids="{} responses".format)
def screen(request):
    rng = np.random.default_rng(1)
    variances = rng.uniform(0.5, 1.5, N_ROWS)
    residuals = rng.normal(size=(request.param, N_ROWS)) * np.sqrt(variances)
    return Screen.of(residuals, variances, np.ones(N_ROWS))


def stack(codes, columns, depth):
    return Stack.of(codes, [(column,) for column in columns], depth)


def deviate(statistic, dof):
    return ((statistic / dof) ** (1 / 3) - 1 + 2 / (9 * dof)) / np.sqrt(2 / (9 * dof))


def product_score(screen, codes, columns, depth):
    """Add the squared scores of all products of curves, over their mean variance."""
    factors = [codes[column].curves(depth).rows.astype(float) for column in columns]
    terms = [np.prod(rows, axis=0) for rows in product(*factors)]
    squares = [(term @ residual) ** 2 for term in terms for residual in screen.residuals]
    variance = np.mean([term**2 @ screen.noise for term in terms])
    return deviate(sum(squares) / variance, len(squares))


@pytest.mark.parametrize("dof", [3, 9, 27])
def test_deviates_have_the_tails_of_chi_squares(dof):
    tails = np.array([0.5, 0.05, 0.001])
    assert deviates(chi2.isf(tails, dof), dof) == pytest.approx(norm.isf(tails), abs=0.05)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("left", [[0, 1], [2, 4, 5]], ids=["even widths", "uneven widths"])
def test_pairs(screen, codes, left, depth):
    scores = screen.pairs(stack(codes, left, depth), stack(codes, EVERY, depth))
    expected = [[product_score(screen, codes, (a, b), depth) for b in EVERY] for a in left]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_differences(screen, codes):
    def added(line, other):
        left = line - other * (line * other @ screen.noise) / (other**2 @ screen.noise)
        return ((screen.residuals @ left) ** 2).sum() / (left**2 @ screen.noise)

    lines = [codes[column].curves(1).rows[0].astype(float) for column in EVERY]
    lines[3] = lines[0] + 0.2 * lines[3]  # close readings, which are what this screen is for
    close = Stack(np.array(lines[3:], np.float32), np.arange(4))
    expected = [
        [deviate(min(added(a, b), added(b, a)), len(screen.residuals)) for b in lines[3:]]
        for a in lines[:3]
    ]
    scores = screen.differences(stack(codes, range(3), 3), close)
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("depth", [1, 2])
def test_triples(screen, codes, depth):
    found = list(screen.triples(stack(codes, EVERY, depth)))
    assert [places[0] for _, places in found] == [0, 1, 2, 3]
    for score, (first, *others) in found:
        expected = {
            pair: product_score(screen, codes, (first, *pair), depth)
            for pair in combinations(EVERY[first + 1 :], 2)
        }
        assert tuple(sorted(others)) == max(expected, key=expected.get)
        assert score == pytest.approx(max(expected.values()), abs=1e-3)
