"""Logarithms of tail probabilities. SciPy's underflow, which would tie the strongest columns."""

import numpy as np

from .. import _kernels
from .._typing import Floats


def log_chi2_tail(statistic: Floats, dof: Floats) -> Floats:
    """Return log P(chi-square > statistic), and 0 where there are no degrees of freedom."""
    out = np.empty(statistic.shape)
    _kernels.log_chi2_tails(
        np.array(statistic, float).ravel(), np.array(dof, float).ravel(), out.ravel()
    )
    return out
