"""Logarithms of tail probabilities, finite however far out the statistic lies."""

import numpy as np
from scipy.special import chdtrc, gammaln

from .._typing import Floats


def log_chi2_tail(statistic: Floats, dof: Floats) -> Floats:
    """Return log P(chi-square > statistic), and 0 where there are no degrees of freedom."""
    tail = np.where(dof > 0, chdtrc(dof, statistic), 1.0)
    far = tail < 1e-290
    if not far.any():
        return np.log(tail)
    log_tail: Floats = np.log(np.maximum(tail, 1e-290))
    # Legendre's continued fraction for the incomplete gamma function; out here it needs few terms.
    a, x, rest = dof[far] / 2, statistic[far] / 2, np.zeros(far.sum())
    for k in (4, 3, 2, 1):
        rest = k * (a - k) / (x + 2 * k + 1 - a + rest)
    log_tail[far] = a * np.log(x) - x - gammaln(a) - np.log(x + 1 - a + rest)
    return log_tail
