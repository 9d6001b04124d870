"""Empirical Bayes for many statistics at once: a mixture prior on a grid, fitted by EM."""

import numpy as np

from .._typing import Array, Floats

# Of EM. A threshold needs the weights closely; a posterior mean has all but settled long before.
_STEPS_FOR_ODDS, _STEPS_FOR_MEANS = 200, 25
# The sizes that an effect may have, in standard errors. A weaker one cannot be told from the slight
# excess that searching leaves among the nulls, and any stronger one is as sure as the last.
_EFFECTS = np.arange(2.5, 8)
_Z_STEP = 0.05  # the grid on which z statistics are counted
_VARIANCES = np.append(0, 4.0 ** np.arange(-1, 8))  # of effects, over that of their noise
# The prior has one null statistic, and so many more for each real one, so that chance alone is
# seldom read as signal.
_NULLS = 0.02


def break_even(z: Floats, prior_odds: float, prior_spread: float) -> float:
    """Return the size of z at which the local false discovery rate is a half (Efron 2004).

    The prior has one real effect's worth of statistics, which speaks where there are few.
    """
    grid, means = np.arange(0, _EFFECTS[-1], _Z_STEP), np.append(0, _EFFECTS)
    cells = np.minimum((z / _Z_STEP).round(), len(grid) - 1).astype(np.int64)
    densities = np.cosh(np.outer(grid, means)) * np.exp(-(means**2) / 2)  # relative to no effect
    prior = np.exp(-((_EFFECTS / prior_spread) ** 2) / 2)
    prior = np.append(1 / prior_odds, prior / prior.sum())
    weights = _mixture(densities, np.bincount(cells, minlength=len(grid)), prior, _STEPS_FOR_ODDS)
    return float(grid[(densities @ weights > 2 * weights[0]).argmax()])


def shrunken(statistics: Floats, dof: Floats) -> Floats:
    """Return each chi-square with its effects shrunk to their posterior means.

    That is what a model gains from them on new rows. The prior is a mixture of centred normals, as
    in adaptive shrinkage (Stephens 2017). A statistic without `dof` has nothing.
    """
    values, is_live = np.zeros(len(statistics)), dof > 0
    statistics, dof = statistics[is_live, None], dof[is_live, None]
    variances = _VARIANCES / np.sqrt(dof)  # so that each stands as far above its own noise
    factors = variances / (1 + variances)
    logs = (statistics * factors - dof * np.log1p(variances)) / 2
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    prior = (1 + _NULLS * len(dof)) * (_VARIANCES == 0) + 0.01
    posterior = likelihoods * _mixture(likelihoods, 1, prior, _STEPS_FOR_MEANS)
    values[is_live] = ((posterior * factors).sum(axis=1) / posterior.sum(axis=1)) ** 2
    values[is_live] *= statistics[:, 0]
    return values


def _mixture(likelihoods: Floats, counts: Array | int, prior: Floats, n_steps: int) -> Floats:
    """Return the expected number of statistics from each component, with the `prior` numbers."""
    weights = prior + 1
    for _ in range(n_steps):
        weights = prior + weights * (counts / (likelihoods @ weights) @ likelihoods)
    return weights
