"""Logarithms of tail probabilities. SciPy's underflow, which would tie the strongest columns."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, erfc, gammaln

from .._typing import Floats

_LEAST_TAIL = 1e-290  # safely above where a double loses digits
_FRACTION_DEPTH = 8  # so far out, the continued fraction gains several digits a level


def log_chi2_tail(statistic: Floats, dof: Floats) -> Floats:
    """Return log P(chi-square > statistic), and 0 where there are no degrees of freedom."""
    tails = np.ones(statistic.shape)
    is_one, is_positive = dof == 1, statistic > 0
    is_other = is_positive & (dof > 0) & ~is_one
    is_one &= is_positive
    tails[is_one] = erfc(np.sqrt(statistic[is_one] / 2))  # ten times as fast as the general form
    tails[is_other] = chdtrc(dof[is_other], statistic[is_other])
    logs: Floats = np.log(np.maximum(tails, _LEAST_TAIL))
    if (is_far := tails < _LEAST_TAIL).any():
        logs[is_far] = _log_far_tail(dof[is_far] / 2, statistic[is_far] / 2)
    return logs


def _log_far_tail(a: Any, x: Any) -> Floats:
    """Return the logarithm of the upper incomplete gamma ratio, by Legendre's fraction."""
    fraction, start = 0.0, x + 1 - a
    for k in range(_FRACTION_DEPTH, 0, -1):
        fraction = k * (a - k) / (start + 2 * k + fraction)
    logs: Floats = a * np.log(x) - x - gammaln(a) - np.log(start + fraction)
    return logs
