"""What the contingency kernels are asked, and how they answer. Importing this loads no numba."""

from typing import NamedTuple

import numpy as np

SUMMARY = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("statistic", "dof", "n_strata", "n_rows"),
            *("expected", "pooled", "pooled_dof", "trend", "trend_variance"),
        )
    ],
    align=True,
)

# A count below this is zero: fractional weights leave rounding error in cells that no row reached.
EMPTY = 1e-9


class Request(NamedTuple):
    """What to compute for each table."""

    pearson: bool  # Pearson's statistic in place of G
    pooled: bool  # with G, its null mean and the pooled statistic
    most_pooled_dof: int  # a table with more has no pooled statistic
    large_mean: float  # a cell that expects this many rows adds its asymptotic share of the mean


# What a regression leaves of its response: of the leading terms, and of all. A rank counts the
# terms of which something is left, and a log is that of the determinant of their residual products.
UNEXPLAINED = np.dtype(
    [
        (name, np.float64)
        for name in ("regressors", "leading_rank", "total_rank", "leading_log", "total_log")
    ]
)

LANES = 8  # vectors that one pass over a column multiplies its terms by, in one instruction

# How the numbers of a column become bins and standard values.
SCALE = np.dtype(
    [
        ("n_cuts", "i8"),
        ("centre", "f8"),
        ("unit", "f8"),
        ("origin", "f8"),  # taken off a sparse column's standard values, so that 0 stays 0
        ("first", "i8"),  # the bins outside these two hold a sentinel, or the missing values
        ("last", "i8"),
    ]
)
# The kinds of column. A linear one has no curves, and its line is never transformed.
UNUSED, LINEAR, CONTINUOUS, ORDINAL, NOMINAL = range(5)
# A column's terms come in tiers: the line, flags, and three of ever finer curves.
LINE, FLAGS, CURVES, N_TIERS = 0, 1, 2, 5

# The score of a family of parents that has yet to be computed, or that the rows cannot bear. It is
# finite, so that it cancels in a sum of changes.
UNSCORED = -1e10
