"""A regression test for any mix of types."""

import numpy as np

from .._stats.power import ROWS_PER_DOF, has_power
from .._stats.tails import log_chi2_tail
from .._stats.terms import Fit, Regressions
from .._table.queries import Queries
from .._table.table import StoredTable
from .._typing import Floats
from ._base import BatchedTest, as_batch

_LINEAR_SHARE = 0.7  # of the error rate; the other parts of a test divide the rest


class RegressionTest(BatchedTest):
    """Test what x and y share once each is regressed, additively, on the conditioning set.

    Categories enter as indicators, and numbers as a line and a few smooth curves. It sees linear
    and curved effects, but not interactions, and assumes equal spread. It needs only a Gram matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.ci import RegressionTest
    >>> z, e, f = np.random.default_rng(0).normal(size=(3, 300))
    >>> test = RegressionTest().fit(np.column_stack([z**2 + e, z**2 + f, z]))
    >>> test.test(0, 1).p_value < 0.001, test.test(0, 1, given=[2]).p_value < 0.001
    (True, False)
    """

    def prepare(self, table: StoredTable) -> None:
        self._regressions = Regressions(table)

    def compute_many(self, queries: Queries) -> Floats:
        return judge_fit(self._regressions.fit(queries, use_rows=False), self.table_.n_rows)


def judge_fit(fit: Fit, n_rows: float) -> Floats:
    """Turn each part of a fit into a chi-square, and report the part that speaks loudest."""
    dof = fit.x_terms * fit.y_terms
    residual_dof = fit.residual_dof[:, None]
    # Bartlett's statistic, as if the overlap were spread evenly over the canonical correlations.
    n_correlations = np.maximum(np.minimum(fit.x_terms, fit.y_terms), 1)
    unexplained = np.maximum(1 - fit.overlap / n_correlations, 1e-12)
    rows = np.maximum(residual_dof - (fit.x_terms + fit.y_terms + 1) / 2, 0)
    statistic = -rows * n_correlations * np.log(unexplained)
    statistic[:, 4:] = rows[:, :1] * fit.overlap[:, 4:]  # score statistics, with no bound of 1
    statistic /= np.maximum(fit.inflation, 1)

    n_others = (dof[:, 1:] > 0).sum(axis=1)
    log_p = log_chi2_tail(statistic, dof)
    log_p[:, 0] -= np.log(_LINEAR_SHARE) * (n_others > 0)
    log_p[:, 1:] += np.log(np.maximum(n_others, 1) / (1 - _LINEAR_SHARE))[:, None]
    loudest = np.arange(len(dof)), log_p.argmin(axis=1)
    least = np.minimum(log_p[loudest], 0.0)
    # The conditioning set must leave half of the rows.
    enough = has_power(fit.residual_dof, dof[:, 0], n_rows / 2 / ROWS_PER_DOF, log_p=least)
    return as_batch(least, statistic[loudest], dof[loudest], enough, n_rows)
