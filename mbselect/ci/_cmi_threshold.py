"""The STMB paper's test: a threshold on conditional mutual information."""

import numpy as np

from .._checks import check_between
from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._stats.contingency import Wanted, summarise, table_sizes
from .._stats.significance import has_power
from .._typing import Floats
from ._base import EFFECT_SIZE, LOG_P, Abilities, BatchedTest, as_batch


class CMIThresholdTest(BatchedTest):
    """Call two columns dependent when their conditional mutual information passes a threshold.

    The p-value is 0 or 1, so ``alpha`` has no effect.

    Parameters
    ----------
    bits : float, default=0.02
        The threshold. The default is that of Gao and Ji (2017).
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.
    min_rows_per_dof : float, default=0
        A conditional test is skipped, and has no power, when its table has fewer rows than this
        for each nominal degree of freedom.

    Examples
    --------
    >>> from mbselect.ci import CMIThresholdTest
    >>> result = CMIThresholdTest().fit([[0, 0], [1, 1]] * 20).test(0, 1)
    >>> round(result.effect_size, 3), result.p_value
    (1.0, 0.0)
    """

    _abilities = Abilities(is_batched=True, is_reentrant=True, takes_missing=True)

    def __init__(
        self, bits: float = 0.02, *, n_bins: int | None = None, min_rows_per_dof: float = 0.0
    ) -> None:
        self.bits = bits
        self.n_bins = n_bins
        self.min_rows_per_dof = min_rows_per_dof

    def prepare(self, table: StoredTable) -> None:
        check_between("bits", self.bits, 0, np.inf, closed=True)
        check_between("min_rows_per_dof", self.min_rows_per_dof, 0, np.inf, closed=True)

    def compute_many(self, queries: Queries) -> Floats:
        table = self.table_
        x_levels, y_levels = table.levels[queries.x], table.levels[queries.y]
        dof = table_sizes(table, queries) * (1 - 1 / x_levels) * (1 - 1 / y_levels)
        enough = has_power(table.n_rows, np.minimum(dof, 1e300), rows_each=self.min_rows_per_dof)
        counted = enough | (queries.given < 0).all(axis=1)
        statistic = np.zeros(len(queries))
        statistic[counted] = summarise(table, queries[counted], Wanted.G).statistic
        results = as_batch(statistic, statistic, dof.round(), enough, table.n_rows)
        results[:, LOG_P] = np.where(results[:, EFFECT_SIZE] > self.bits, -np.inf, 0.0)
        return results
