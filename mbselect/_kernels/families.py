"""Bayesian scores of a column given each of many sets of parents."""

import math

import numpy as np

from .._typing import Floats, Ints
from .compiler import kernel, lean_helper
from .records import EMPTY

_TABULATED = 24  # smaller whole counts are looked up; from here Stirling's series is good to 1e-6
_HALF_LOG_TWO_PI = 0.9189385332046727


def score_families(counts: Floats, offsets: Ints, inner: Ints, priors: Floats, out: Floats) -> None:
    """Write each table's log marginal likelihood under each row of Dirichlet `priors`.

    The tables come from `count_tables` with the child as y; `inner` is the number of levels of
    each query's x, which is one more parent.
    """
    n_priors, child = priors.shape
    starts, log_gammas = np.zeros((child + 1, n_priors)), np.empty((child + 1, n_priors))
    rising = np.zeros((child + 1, _TABULATED, n_priors))
    _score_families(counts, offsets, inner, priors, out, starts, log_gammas, rising)


@kernel
def _score_families(
    counts: Floats,
    offsets: Ints,
    inner: Ints,
    priors: Floats,
    out: Floats,
    starts: Floats,
    log_gammas: Floats,
    rising: Floats,
) -> None:
    """Sum the log rising factorials of the cells, less those of their totals."""
    _tabulate(priors, starts, log_gammas, rising)
    n_priors, child = priors.shape
    for q in range(len(inner)):
        for a in range(n_priors):
            out[q, a] = 0.0
        for stratum in range(offsets[q], offsets[q + 1], child * inner[q]):
            for i in range(inner[q]):
                total = 0.0
                for k in range(child + 1):
                    cell = counts[stratum + k * inner[q] + i] if k < child else total
                    if cell <= EMPTY:
                        continue
                    total += cell
                    sign, whole = 1.0 if k < child else -1.0, np.uint64(cell)
                    if whole < _TABULATED and whole == cell:
                        for a in range(n_priors):
                            out[q, a] += sign * rising[k, whole, a]
                    else:
                        for a in range(n_priors):
                            out[q, a] += sign * _log_rising(starts[k, a], cell, log_gammas[k, a])


@lean_helper
def _tabulate(priors: Floats, starts: Floats, log_gammas: Floats, rising: Floats) -> None:
    """Write each prior count, its ``lgamma`` and its first log rising factorials.

    All three have a row for each level of the child, and a last one for their total.
    """
    n_priors, child = priors.shape
    for k in range(child + 1):
        for a in range(n_priors):
            if k < child:
                starts[k, a] = priors[a, k]
                starts[child, a] += priors[a, k]
            log_gammas[k, a] = math.lgamma(starts[k, a])
            for count in range(1, _TABULATED):
                rising[k, count, a] = rising[k, count - 1, a] + math.log(starts[k, a] + count - 1)


@lean_helper
def _log_rising(start: float, count: float, log_gamma: float) -> float:
    """Return ``lgamma(start + count) - lgamma(start)``, by Stirling's series for large values."""
    z = start + count
    if z < _TABULATED:
        return math.lgamma(z) - log_gamma
    return (z - 0.5) * math.log(z) - z + _HALF_LOG_TWO_PI + 1.0 / (12.0 * z) - log_gamma
