"""The logarithm of the chi-square distribution's upper tail, finite however far out."""

import math

from .._typing import Floats
from .compiler import kernel

_PRECISION = 1e-15


@kernel
def log_chi2_tails(statistics: Floats, dofs: Floats, out: Floats) -> None:
    """Write log P(chi-square > statistic), and 0 where there are no degrees of freedom."""
    for i in range(len(out)):
        a, x = dofs[i] / 2, statistics[i] / 2
        if not (a > 0 and x > 0):
            out[i] = 0.0
            continue
        log_front = a * math.log(x) - x - math.lgamma(a)
        if x < a + 1:  # the series for the lower tail
            term = total = 1 / a
            while term > _PRECISION * total:
                a += 1
                term *= x / a
                total += term
            out[i] = math.log1p(-min(total * math.exp(log_front), 1 - _PRECISION))
            continue
        # Legendre's continued fraction for the upper tail, by Lentz's method.
        b = x + 1 - a
        c, d, k, change = math.inf, 1 / b, 0, 0.0
        fraction = d
        while abs(change - 1) > 100 * _PRECISION:
            k, b = k + 1, b + 2
            d, c = 1 / (b + k * (a - k) * d), b + k * (a - k) / c
            change = c * d
            fraction *= change
        out[i] = log_front + math.log(fraction)
