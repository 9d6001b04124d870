"""The generalised Cochran-Mantel-Haenszel test, joined with a G-test for thin strata."""

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._kernels.records import EMPTY
from .._stats.contingency import Wanted, summarise
from .._stats.significance import has_power, log_chi2_tail
from .._typing import Floats, Ints
from ._base import COUNTING, BatchedTest, as_batch

# Of the error rate. A trend has one degree of freedom where its table has dozens, so it needs
# little, and codes that have no order then lose little.
_TREND_SHARE = 0.2


class PooledTest(BatchedTest):
    """The generalised Cochran-Mantel-Haenszel test, joined with a calibrated G-test.

    The first keeps ``(r - 1)(c - 1)`` degrees of freedom however many strata there are. The second
    sees effects that change sign between strata; its degrees of freedom are raised to the exact
    mean of G given the margins, which keeps it valid in thin strata. The lesser p-value is doubled.

    Parameters
    ----------
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.

    Examples
    --------
    >>> from mbselect.ci import PooledTest
    >>> rows = [[value, value, stratum] for stratum in range(8) for value in (0, 1)] * 3
    >>> result = PooledTest().fit(rows).test(0, 1, given=[2])
    >>> result.dof, result.p_value < 1e-6
    (1.0, True)
    """

    _abilities = COUNTING

    def __init__(self, *, n_bins: int | None = None) -> None:
        self.n_bins = n_bins

    def compute_many(self, queries: Queries) -> Floats:
        return pooled_tests(self.table_, queries)


def pooled_tests(
    table: StoredTable, queries: Queries, n_ordinal_levels: Ints | None = None
) -> Floats:
    """Run the pooled test on a batch; with `n_ordinal_levels`, a test of trend as well."""
    summary = summarise(table, queries, Wanted.POOLED, n_ordinal_levels)
    g, pooled_dof = summary.statistic, summary.pooled_dof
    pools = (pooled_dof > 0) & (pooled_dof < summary.dof)
    least_dof = np.where(pools, pooled_dof, summary.dof)
    statistic, dof = g, np.maximum(summary.dof, summary.expected)
    log_p = log_chi2_tail(statistic, dof)
    if pools.any():
        # The pooled model lies within G's, and the bound tames the score statistic in rare cells.
        pooled = np.minimum(summary.pooled, g), pooled_dof * pools
        log_p, statistic, dof = _either((log_p, statistic, dof), *pooled, share=0.5)
    if (has_trend := summary.trend_variance > EMPTY).any():
        trend = summary.trend_statistic, has_trend.astype(np.float64)
        log_p, statistic, dof = _either((log_p, statistic, dof), *trend, _TREND_SHARE)
    log_p = np.minimum(log_p, 0.0)
    enough = has_power(summary.n_rows, least_dof, summary.n_strata, log_p=log_p)
    return as_batch(log_p, statistic, dof, enough, summary.n_rows)


def _either(
    first: tuple[Floats, Floats, Floats], statistic: Floats, dof: Floats, share: float
) -> tuple[Floats, Floats, Floats]:
    """Give a second test a share of the error rate where it has dof, and keep the better."""
    log_p = log_chi2_tail(statistic, dof) - np.log(share)
    other = first[0] - np.log1p(-share) * (dof > 0)
    wins = log_p < other
    return (
        np.minimum(log_p, other),
        np.where(wins, statistic, first[1]),
        np.where(wins, dof, first[2]),
    )
