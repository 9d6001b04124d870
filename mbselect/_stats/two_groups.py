"""Efron's (2004) two-groups model: many z statistics, as a mixture of null and real effects."""

import numpy as np

from .._typing import Floats

# The sizes that an effect may have, in standard errors. A weaker one cannot be told from the slight
# excess that searching leaves among the nulls, and any stronger one is as sure as the last.
_EFFECTS = np.arange(2.5, 8)
_Z_STEP = 0.05  # the grid on which the statistics are counted
_EM_STEPS = 200  # after which the answer no longer moves on that grid


def break_even(z: Floats, prior_odds: float, prior_spread: float) -> float:
    """Return the size of z at which the local false discovery rate is a half.

    EM fits the mixture's weights, with one real effect's worth of statistics from the prior, which
    speaks where there are few.
    """
    grid, means = np.arange(0, _EFFECTS[-1], _Z_STEP), np.append(0, _EFFECTS)
    cells = np.minimum((z / _Z_STEP).round(), len(grid) - 1).astype(np.int64)
    counts = np.bincount(cells, minlength=len(grid))
    densities = np.cosh(np.outer(grid, means)) * np.exp(-(means**2) / 2)  # relative to no effect
    prior = np.exp(-((_EFFECTS / prior_spread) ** 2) / 2)
    weights = prior = np.append(1 / prior_odds, prior / prior.sum())
    for _ in range(_EM_STEPS):
        weights = prior + weights * (counts / (densities @ weights) @ densities)
    return float(grid[(densities @ weights > 2 * weights[0]).argmax()])
