"""Pool a target's rare classes, so that each response of its model has enough rows.

A rare class lies in a corner of the columns' space. Least squares fits its few rows with any deep
surface, one of noise included, and an allowance for uneven spread does not repair the test of that.
What parts two pooled classes is left to the tests of independence.
"""

import numpy as np

from .._typing import Floats, Ints
from .additive.design import MOST_DENSE_TERMS

# A class is rare below both of these: a share of the rows, and a part of the average class.
# With counts, grades and markers, classes of up to 7% let noise in, unless all were that small.
_AMPLE_SHARE, _LEAST_OF_AVERAGE = 0.08, 0.5


def pool_classes(counts: Floats) -> Ints:
    """Return each class's pool, joining the smallest to its smaller neighbour while it is rare."""
    least = min(_AMPLE_SHARE * counts.sum(), _LEAST_OF_AVERAGE * counts.mean())
    pools = np.arange(len(counts))
    while len(sizes := np.bincount(pools, counts)) > 2 and sizes.min() < least:
        smallest = sizes.argmin()
        before, _, after = np.pad(sizes, 1, constant_values=np.inf)[smallest : smallest + 3]
        pools -= pools >= smallest + (after < before)
    return pools


def indicators_of(pools: Ints, weights: Floats) -> Floats:
    """Return a standardised row for each pool but the first, as far as a model tells them apart."""
    indicators = pools == np.arange(1, min(pools.max(), MOST_DENSE_TERMS) + 1)[:, None]
    shares = (indicators @ weights / weights.sum())[:, None]
    return np.asarray((indicators - shares) / np.sqrt(shares * (1 - shares)))
