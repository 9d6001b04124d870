"""The G-test: the likelihood ratio of a stratified contingency table."""

import numpy as np

from .._checks import check_between
from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._stats.contingency import Wanted, summarise
from .._stats.significance import ROWS_PER_DOF, has_power, log_chi2_tail
from .._typing import Floats
from ._base import COUNTING, BatchedTest, as_batch


class TableTest(BatchedTest):
    """A statistic summed over strata, and referred to the chi-square distribution."""

    _abilities = COUNTING
    _wanted: Wanted

    def __init__(
        self, *, n_bins: int | None = None, min_rows_per_dof: float = ROWS_PER_DOF
    ) -> None:
        self.n_bins = n_bins
        self.min_rows_per_dof = min_rows_per_dof

    def prepare(self, table: StoredTable) -> None:
        check_between("min_rows_per_dof", self.min_rows_per_dof, 0, np.inf, closed=True)

    def compute_many(self, queries: Queries) -> Floats:
        statistic, dof, n_strata, n_rows, *_ = summarise(self.table_, queries, self._wanted)
        enough = has_power(n_rows, dof, n_strata, rows_each=self.min_rows_per_dof)
        return as_batch(log_chi2_tail(statistic, dof), statistic, dof, enough, n_rows)


class GTest(TableTest):
    """Likelihood-ratio test on the table of x and y in each stratum of the conditioning set.

    Degrees of freedom are counted from the occupied rows and columns of each stratum.

    Parameters
    ----------
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.
    min_rows_per_dof : float, default=5
        With fewer rows than this for each degree of freedom, or each stratum, it has no power.

    Examples
    --------
    >>> from mbselect.ci import GTest
    >>> rows = [[0, 0]] * 30 + [[0, 1]] * 10 + [[1, 0]] * 10 + [[1, 1]] * 30
    >>> result = GTest().fit(rows).test(0, 1)
    >>> round(result.statistic, 2), result.dof
    (20.93, 1.0)
    """

    _wanted = Wanted.G
