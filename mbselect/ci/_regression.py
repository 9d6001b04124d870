"""An additive regression test for any mix of types, by Wilks' lambda."""

from typing import Any

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._regression.design import Design
from .._regression.subsets import LINES, Parts, Subsets
from .._stats.significance import LINEAR_SHARE, has_power, log_chi2_tail
from .._typing import Floats, Ints
from ._base import Abilities, BatchedTest, as_batch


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
    _derived = ("_subsets",)

    def prepare(self, table: StoredTable) -> None:
        self._subsets = Subsets(Design(table))

    def compute_many(self, queries: Queries) -> Floats:
        return strongest_part(self._subsets.parts(queries), self.table_.n_rows)[0]


def strongest_part(
    parts: Parts, n_rows: float, n_clusters: Any = np.inf, weights: Any = 1
) -> tuple[Floats, Ints]:
    """Share the error rate among each relation's parts; return the strongest's result, and it.

    What the line leaves of it goes to the others in proportion to their `weights`.
    """
    statistics, dof, n_regressors = parts
    total = ((dof[:, 1:] > 0) * weights).sum(axis=1, keepdims=True)
    log_p = log_chi2_tail(statistics, dof)
    log_p[:, LINES] -= np.log(LINEAR_SHARE) * (total[:, 0] > 0)
    log_p[:, 1:] += np.log(np.maximum(total, 1) / weights / (1 - LINEAR_SHARE))
    strongest = np.arange(len(log_p)), log_p.argmin(axis=1)
    least = np.minimum(log_p[strongest], 0.0)
    enough = has_power(n_rows, dof[:, LINES], n_regressors=n_regressors, log_p=least)
    enough &= has_power(n_clusters, 1, log_p=least)
    return as_batch(least, statistics[strongest], dof[strongest], enough, n_rows), strongest[1]
