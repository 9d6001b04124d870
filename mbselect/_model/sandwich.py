"""Tests whose variance is taken from the rows, or from the sums of independent groups."""

import numpy as np

from .._typing import Floats

_MOST_LEVERAGE = 0.9  # beyond it a group's residual is little but rounding error
_MARGIN = 1.2  # for sampling, and for a true effect, which is itself uneven among the residuals


def group_residuals(scores: Floats, shares: Floats, leverages: Floats) -> Floats:
    """Take each group's share of the total off its score, so that squares add up to a variance.

    Groups lie along the last axis. `shares` are theirs of the information, and `leverages` what
    the conditioning set has already fitted of them. This is Bell and McCaffrey's (2002) correction.
    """
    # A term that lives mostly in one group has no others to be compared with.
    shares = shares * (shares <= 0.5)
    left = 1 - np.minimum(shares + leverages, _MOST_LEVERAGE)
    residuals: Floats = (scores - shares * scores.sum(axis=-1, keepdims=True)) / np.sqrt(left)
    return residuals


def free_share(standard: Floats, squares: Floats, weights: Floats, n_responses: int) -> float:
    """Return the share of some orthonormal terms' scores that vary independently (Box 1954).

    Where a few rows hold most of the noise, so do a few combinations of the terms, and their
    chi-square has a far longer tail. The rows' `squares` are those of their residuals.
    """
    covariance, leverages = (standard * squares) @ standard.T, (standard**2).sum(axis=0) * weights
    n_free = covariance.trace() ** 2 / max(np.vdot(covariance, covariance), 1e-300)
    n_terms = max(leverages.sum(), 1e-300)
    # Normal residuals of one size would seem uneven too, by so much.
    by_chance = 1 + 2 * (leverages**2 / np.maximum(weights, 1)).sum() / (n_responses * n_terms)
    return min(float(_MARGIN * by_chance * n_free / n_terms), 1.0)


def sandwich_test(
    squares: Floats, dof: Floats, modelled: Floats, residuals: Floats, shares: Floats, left: Floats
) -> tuple[Floats, Floats]:
    """Return a chi-square and its degrees of freedom, for each of several sums of squared scores.

    Parameters
    ----------
    squares, dof, modelled : ndarray of shape (n_tests,)
        Each sum, its number of terms, and its mean under the null by the working model.
    residuals, shares : ndarray of shape (n_tests, n_terms, n_groups)
        Each group's scores, as they are or from `group_residuals`, and its share of each term.
    left : ndarray of shape (n_tests,)
        The degrees of freedom behind `modelled`.
    """
    by_group = np.einsum("itg,itg->ig", residuals, residuals)
    observed = by_group.sum(axis=1)
    # Rare events make the observed variance far too small by chance, so the model's is a floor.
    variance = np.maximum(np.maximum(observed, modelled), 1e-300)
    # Only the excess over the model rests on the few groups that carry the information.
    concentration = (shares * shares).sum(axis=(1, 2)) / np.maximum(shares.sum(axis=(1, 2)), 1e-300)
    unsure = (1 - modelled / variance) ** 2 * concentration
    denominator = 1 / np.maximum(1 / np.maximum(left, 1), unsure)

    numerator = dof.astype(np.float64)
    if residuals.shape[1] > 1:  # Box's count of the terms that vary independently
        is_long = residuals.shape[1] > residuals.shape[2]
        blocks = residuals.swapaxes(1, 2) if is_long else residuals
        products, own = blocks @ blocks.swapaxes(1, 2), (by_group * by_group).sum(axis=1)
        spread = np.maximum((products * products).sum(axis=(1, 2)) - own, 1e-9 * own + 1e-300)
        numerator = np.minimum(np.maximum((observed**2 - own) / spread, 1), numerator)
    # Bartlett's transformation takes an F ratio to the chi-square with the same tail.
    scale = np.maximum(denominator + numerator / 2 - 1, denominator / 2)
    return scale * np.log1p(numerator * squares / variance / denominator), numerator
