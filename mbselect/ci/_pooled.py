"""A test for sparse categorical tables, which pools the evidence of all strata."""

import numpy as np

from .._stats.contingency import summarise
from .._stats.power import has_power
from .._stats.summary import Wanted
from .._stats.tails import log_chi2_tail
from .._table.queries import Queries
from .._table.table import StoredTable
from .._typing import Floats
from ._base import COUNTING, BatchedTest, as_batch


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


def pooled_tests(table: StoredTable, queries: Queries) -> Floats:
    """Run the pooled test on a batch."""
    g, dof, n_strata, n_rows, expected, pooled, pooled_dof = summarise(
        table, queries, Wanted.POOLED
    )
    pools = (pooled_dof > 0) & (pooled_dof < dof)
    least_dof = np.where(pools, pooled_dof, dof)
    statistic, dof = g, np.maximum(dof, expected)
    log_p = log_chi2_tail(statistic, dof)
    if pools.any():
        # The pooled model lies within G's, and the bound tames the score statistic in rare cells.
        pooled = np.minimum(pooled, g)
        pooled_log_p = log_chi2_tail(pooled, pooled_dof * pools)
        wins = pooled_log_p < log_p
        statistic, dof = np.where(wins, pooled, g), np.where(wins, pooled_dof, dof)
        log_p = np.minimum(np.minimum(log_p, pooled_log_p) + np.log(2) * pools, 0.0)
    enough = has_power(n_rows, least_dof, n_strata, log_p=log_p)
    return as_batch(log_p, statistic, dof, enough, n_rows)
