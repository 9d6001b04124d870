"""When a test has the power to show independence."""

import math
from typing import Any

import numpy as np
from scipy.special import chndtrinc

ROWS_PER_DOF = 5.0  # the textbook rule for the chi-square approximation
LOG_P_OF_A_HINT = math.log(0.05)  # below it, "tells nothing" would contradict the p-value
CLEAR_LOG_P = math.log(1e-6)  # a calibrated test that rejects this firmly had the power to
# Of the error rate; the other parts of a relation divide the rest. Most effects have a linear part,
# and this costs one a few points of power.
LINEAR_SHARE = 0.7


def largest_share(bits: float, net_bits: float, n_rows: float, n_independent: float) -> float:
    """Bound, at 95%, the share of variance that a column explains, from its test's effect."""
    per_bit = 2 * math.log(2) * n_rows
    statistic, dof = per_bit * bits, round(per_bit * (bits - net_bits), 2)
    if not dof > 0 or not statistic >= 0:  # it is determined, or the test reports no effect
        return math.nan
    # A result below its own mean would seem to rule out everything.
    shift = float(chndtrinc(max(statistic, dof), dof, math.exp(LOG_P_OF_A_HINT)))
    return -math.expm1(-shift / n_independent)


def survivors(n_columns: int) -> int:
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
