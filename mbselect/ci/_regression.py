"""A regression test for any mix of types."""

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries
from .._data.tables.table import StoredTable
from .._model.additive.regression import BOTH_CURVES, LINES, Fit, Regressions
from .._stats.power import LINEAR_SHARE, has_power
from .._stats.tails import log_chi2_tail
from .._typing import Floats
from ._base import Abilities, BatchedTest, as_batch

# Groups and censoring leave less evidence than the rows suggest, and a curve needs the most.
SCARCE_LINEAR_SHARE = 0.85
# A second, closer look at the rows weakens a result, and so cannot matter above this.
LOG_P_OF_NOTHING = np.log(0.1)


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

    _abilities = Abilities(is_batched=True, takes_missing=True)
    _derived = ("_regressions",)

    def prepare(self, table: StoredTable) -> None:
        self._regressions = Regressions(table)

    def compute_many(self, queries: Queries) -> Floats:
        return loudest_part(
            additive_parts(self._regressions, self._regressions.fit(queries), queries)
        )


def additive_parts(regressions: Regressions, fit: Fit, queries: Queries) -> Fit:
    """Leave out the curves of both sides where the set's columns could make them agree.

    A curve of a sum is not a sum of curves, so an additive regression leaves some of it behind.
    """
    is_smooth = regressions.design.is_smooth
    is_safe = (queries.given == NO_COLUMN).all(axis=1)
    is_safe |= ~is_smooth[queries.x] & ~is_smooth[queries.y]
    dof = fit.dof.copy()
    dof[:, BOTH_CURVES] *= is_safe
    return fit._replace(dof=dof)


def loudest_part(fit: Fit, linear_share: float = LINEAR_SHARE) -> Floats:
    """Report the part with the least p-value, once the error rate is shared among them."""
    n_others = (fit.dof[:, 1:] > 0).sum(axis=1)
    log_p = log_chi2_tail(fit.statistics, fit.dof)
    log_p[:, LINES] -= np.log(linear_share) * (n_others > 0)
    log_p[:, 1:] += np.log(np.maximum(n_others, 1) / (1 - linear_share))[:, None]
    loudest = np.arange(len(log_p)), log_p.argmin(axis=1)
    least = np.minimum(log_p[loudest], 0.0)
    enough = has_power(fit.n_rows, fit.dof[:, LINES], n_regressors=fit.n_regressors, log_p=least)
    n_rows = np.maximum(fit.n_rows, 1)
    return as_batch(least, fit.statistics[loudest], fit.dof[loudest], enough, n_rows)
