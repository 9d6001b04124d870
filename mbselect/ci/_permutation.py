"""A permutation test for very small samples."""

import math

import numpy as np
from scipy.special import xlogy
from scipy.stats import random_table

from .._checks import check_count
from .._data.tables.table import StoredTable
from .._stats.significance import has_power, log_chi2_tail
from ._base import CIResult, CITest

_ROWS_PER_DOF = 2  # an exact test needs only rows to shuffle


class PermutationTest(CITest):
    """Compare G with its values when x is shuffled within each stratum of the conditioning set.

    It makes no large-sample assumption. Where no shuffle reaches the observed value, the p-value is
    read from a gamma distribution fitted to the shuffles, so that it can pass a corrected level.

    Parameters
    ----------
    n_permutations : int, default=999
        The number of shuffles.
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.
    random_state : int, default=0
        Seeds every test afresh, so that a result does not depend on the tests before it.

    Examples
    --------
    >>> from mbselect.ci import PermutationTest
    >>> PermutationTest().fit([[0, 0], [1, 1]] * 6).test(0, 1).p_value < 0.01
    True
    """

    def __init__(
        self, n_permutations: int = 999, *, n_bins: int | None = None, random_state: int = 0
    ) -> None:
        self.n_permutations = n_permutations
        self.n_bins = n_bins
        self.random_state = random_state

    def prepare(self, table: StoredTable) -> None:
        check_count("n_permutations", self.n_permutations, 19)
        check_count("random_state", self.random_state, 0)
        if table.weights is not None and (table.weights % 1).any():
            raise ValueError(
                "Fractional weights cannot be shuffled. Round them, or use ci_test='auto'."
            )

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        table = self.table_
        x_codes, y_codes, strata = table.codes(x), table.codes(y), table.strata(given)
        weights = np.ones(len(strata)) if table.weights is None else table.weights
        order = np.argsort(strata)
        groups = np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)

        observed, margins = 0.0, []
        for rows in (rows for rows in groups if len(rows) > 1):
            counts = np.zeros((table.levels[x], table.levels[y]), np.int64)
            np.add.at(counts, (x_codes[rows], y_codes[rows]), weights[rows].astype(np.int64))
            # Sorted margins make the shuffles independent of labels and of which column is x.
            sums = sorted(
                sorted(total[total > 0].tolist()) for total in (counts.sum(0), counts.sum(1))
            )
            if min(map(len, sums)) > 1:
                margins.append(sums)
                observed += 2 * xlogy(counts, counts).sum()

        random = np.random.default_rng(self.random_state)
        shuffled = np.zeros(self.n_permutations)
        constant = 0.0
        for first, second in sorted(margins):
            tables = random_table.rvs(first, second, size=self.n_permutations, random_state=random)
            shuffled += 2 * xlogy(tables, tables).sum(axis=(1, 2))
            constant += 2 * (
                xlogy(sum(first), sum(first)) - xlogy(first + second, first + second).sum()
            )
        observed, shuffled = max(observed + constant, 0.0), shuffled + constant

        reached = int((shuffled >= observed - 1e-9).sum())
        log_p = math.log((reached + 1) / (int(self.n_permutations) + 1))
        if not reached and shuffled.var() > 1e-12:
            scale = 2 * shuffled.mean() / shuffled.var()
            log_p = min(
                log_p,
                log_chi2_tail(np.array([observed * scale]), np.array([shuffled.mean() * scale]))[0],
            )
        dof = sum((len(first) - 1) * (len(second) - 1) for first, second in margins)
        return CIResult(
            log_p,
            observed,
            dof,
            bool(has_power(table.n_rows, dof, len(groups), rows_each=_ROWS_PER_DOF)),
            observed / (2 * math.log(2) * table.n_rows),
            table.n_rows,
        )
