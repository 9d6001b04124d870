"""A test of association for a table of counts whose levels may each have only a row or two.

The statistic is a U-statistic: it adds up how alike each two rows of one level are. Its tail is a
gamma's with the same three moments, since with rare classes Pearson's chi-square is far too bold.
This is plain NumPy, so that typing a column never waits for a kernel to compile.
"""

import numpy as np
from scipy.special import gammaincc, ndtri

from ..._typing import Floats
from ..tables.quantiles import mid_ranks

FALSE_ALARMS = 1e-4  # the chance, for a whole table, that noise raises a warning
_SPREAD_WEIGHT = 0.35  # of a bin's squared score beside the score, which most effects are on
_LEAST_SKEW = 0.01  # a gamma needs some, and with this it is as good as normal


def association_p_value(counts: Floats, is_ordered: bool) -> float:
    """Test a table of shape (levels, classes). Ordered classes are scored, as bins of a number."""
    sizes, totals, n_rows = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    if n_rows < 2:
        return 1.0
    shares, scores = totals / n_rows, np.eye(len(totals))
    if is_ordered:
        normal = ndtri(np.where(totals > 0, mid_ranks(totals), 0.5))
        scores = np.column_stack([normal, _SPREAD_WEIGHT * (normal - shares @ normal) ** 2])
    scores -= shares @ scores
    spread = scores.T @ (shares[:, None] * scores)
    if not (variance := (spread**2).sum()):
        return 1.0
    third, triangles = shares @ (scores @ scores.T) ** 3 @ shares, (spread @ spread * spread).sum()
    # A level too small to expect a row of the rarer class counts for less.
    weights, pairs = 1 / (sizes + 1 + abs(third) / variance**1.5), sizes * (sizes - 1).clip(0)
    alike = ((counts @ scores) ** 2).sum(axis=1) - counts @ (scores**2).sum(axis=1)
    alike += pairs * spread.trace() / (n_rows - 1)
    terms = weights**2 * pairs * (1 - sizes / n_rows)
    if not (second_moment := 2 * variance * terms.sum()) > 0:
        return 1.0
    third_moment = (terms * weights) @ (4 * third + 8 * triangles * (sizes - 2))
    shape = 4 / max(third_moment / second_moment**1.5, _LEAST_SKEW) ** 2
    return float(gammaincc(shape, max(0, shape + weights @ alike * np.sqrt(shape / second_moment))))
