"""When a test has the power to show independence."""

import math
from typing import Any

import numpy as np

ROWS_PER_DOF = 5.0  # the textbook rule for the chi-square approximation
CLEAR_LOG_P = math.log(1e-6)  # a calibrated test that rejects this firmly had the power to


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
