"""Logarithms of p-values, and the rule for when a test has power.

SciPy's tail probabilities underflow, which would tie the strongest columns, so the far tail of the
chi-square comes from a continued fraction. A test has power if there are five rows for each degree
of freedom and each stratum. One without cannot show independence.
"""

import math
from typing import Any

import numpy as np
from scipy.special import chdtrc, chndtrinc, erfc, gammaln

from .._typing import Floats

_LEAST_TAIL = 1e-290  # safely above where a double loses digits
_FRACTION_DEPTH = 8  # so far out, the continued fraction gains several digits a level
ROWS_PER_DOF = 5.0  # the textbook rule for the chi-square approximation
LOG_P_OF_A_HINT = math.log(0.05)  # below it, "tells nothing" would contradict the p-value
CLEAR_LOG_P = math.log(1e-6)  # a calibrated test that rejects this firmly had the power to
# Of the error rate; the other parts of a relation divide the rest. Most effects have a linear part,
# and this costs one a few points of power.
LINEAR_SHARE = 0.7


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


def largest_share(bits: float, net_bits: float, n_rows: float, n_independent: float) -> float:
    """Bound, at 95%, the share of variance that a column explains, from its test's effect."""
    per_bit = 2 * math.log(2) * n_rows
    statistic, dof = per_bit * bits, round(per_bit * (bits - net_bits), 2)
    if not dof > 0 or not statistic >= 0:  # it is determined, or the test reports no effect
        return math.nan
    # A result below its own mean would seem to rule out everything.
    shift = float(chndtrinc(max(statistic, dof), dof, math.exp(LOG_P_OF_A_HINT)))
    return -math.expm1(-shift / n_independent)


def bonferroni_divisor(n_columns: int) -> int:
    """Return among how many columns that have passed earlier steps a later one shares alpha.

    Most of them belong, and each must pass every subset; so it is shared among one in ten.
    """
    return math.ceil(n_columns / 10)


def has_power(
    n_rows: Any,
    dof: Any,
    n_strata: Any = 0,
    *,
    n_regressors: Any = 0,
    rows_each: float = ROWS_PER_DOF,
    log_p: Any = 0.0,
) -> Any:
    """Tell whether there are enough rows for each degree of freedom, and for each stratum.

    Strata of one row add no degrees of freedom, yet each takes a row's evidence away. So does each
    regressor, and they must leave half of the rows. A test that stays calibrated on few rows also
    passes its `log_p`, since a clear rejection stands anyway.
    """
    needed = np.maximum(rows_each * np.maximum(dof, n_strata), n_regressors)
    return (n_rows - n_regressors >= needed) | (log_p < CLEAR_LOG_P)
