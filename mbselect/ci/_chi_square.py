"""Pearson's chi-square test."""

from .._stats.contingency import Wanted
from ._g import TableTest


class ChiSquareTest(TableTest):
    """Pearson's test on the table of x and y in each stratum, with no continuity correction.

    Parameters
    ----------
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.
    min_rows_per_dof : float, default=5
        With fewer rows than this for each degree of freedom, or each stratum, it has no power.

    Examples
    --------
    >>> from mbselect.ci import ChiSquareTest
    >>> rows = [[0, 0]] * 30 + [[0, 1]] * 10 + [[1, 0]] * 10 + [[1, 1]] * 30
    >>> round(ChiSquareTest().fit(rows).test(0, 1).statistic, 2)
    20.0
    """

    _wanted = Wanted.PEARSON
