"""When a test has the power to show independence."""

import math
from typing import Any

import numpy as np

ROWS_PER_DOF = 5.0  # the textbook rule for the chi-square approximation
LOG_P_OF_A_HINT = math.log(0.05)  # below it, "tells nothing" would contradict the p-value
CLEAR_LOG_P = math.log(1e-6)  # a calibrated test that rejects this firmly had the power to
_DECISIVE = 60.0  # no allowance for uneven spread undoes a chi-square this far above twice its mean


def is_decisive(statistics: Any, dof: Any, share: float = 1.0) -> Any:
    """Tell which chi-squares are beyond doubt, or have gone some `share` of the way."""
    return statistics >= share * _DECISIVE + 2 * dof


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
