"""Sums over groups of rows, and how much evidence is lost because a group's rows are alike."""

from functools import cached_property

import numpy as np
from scipy import sparse

from .._table.table import StoredTable, offsets_of
from .._typing import Floats, Ints
from .additive.bases import Terms

# Kish's number of rows is right on average, which is not enough once few rows hold most weight.
_UNEVEN_SHARE, _FEW_EFFECTIVE_ROWS = 0.5, 5000


class Groups:
    """The groups of a table's rows. Rows lie along the last axis of every array.

    Attributes
    ----------
    sizes : ndarray
        Each group's number of rows, or their total weight.
    n_within : float
        The degrees of freedom within the groups.
    typical_size : float
        The mean size of a row's group.
    """

    def __init__(self, codes: Ints, weights: Floats | None) -> None:
        self.codes, self.weights = codes, np.ones(len(codes)) if weights is None else weights
        self.sizes = np.bincount(codes, self.weights)
        n_rows, n_groups = self.sizes.sum(), len(self.sizes)
        self.n_within = max(n_rows - n_groups, n_rows * (1 - n_groups / len(codes)))
        self.typical_size = self.sizes @ self.sizes / n_rows
        self._order, self._starts = codes.argsort(kind="stable"), offsets_of(np.bincount(codes))
        self._summing = self.summing(self.weights[None])

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, values: Floats) -> Floats:
        """Return each group's weighted sum, in place of the last axis."""
        sums: Floats = self._summing @ values.reshape(-1, len(self.codes)).T
        return sums.T.reshape(*values.shape[:-1], len(self))

    def summing(self, factors: Floats) -> sparse.csr_array:
        """Return a matrix that sums a column times each of the `factors`, over each group."""
        n_factors, n_rows = factors.shape
        starts = (n_rows * np.arange(n_factors)[:, None] + self._starts[:-1]).ravel()
        cells = factors[:, self._order].ravel(), np.tile(self._order, n_factors)
        return sparse.csr_array((*cells, np.append(starts, factors.size)), (len(starts), n_rows))

    def intraclass_correlation(self, terms: Floats) -> float:
        """Return the share of centred terms' variance that lies between groups (Fisher 1925)."""
        total, n_rows = float(((terms * terms) @ self.weights).sum()), self.sizes.sum()
        if not self.n_within or total < 1e-12:
            return 0.0
        between = float((self.sums(terms) ** 2 / self.sizes).sum())
        within, size = (
            (total - between) / self.n_within,
            (n_rows - self.typical_size) / (len(self) - 1),
        )
        shared = max(between / (len(self) - 1) - within, 0.0) / size
        return float(shared / (shared + within))

    def serial_correlation(self, terms: Floats) -> float:
        """Return the correlation of centred terms between each row and the next of its group."""
        before, after = (terms[:, rows] for rows in self._neighbours)
        spread = (before * before + after * after).sum() / 2
        return max(float((before * after).sum() / spread), 0.0) if spread else 0.0

    @cached_property
    def _neighbours(self) -> tuple[Ints, Ints]:
        is_pair = np.diff(self.codes[self._order]) == 0
        return self._order[:-1][is_pair], self._order[1:][is_pair]


def groups_of(table: StoredTable) -> Groups | None:
    """Return the caller's groups, or under very uneven fractional weights one for each row."""
    if table.groups is not None:
        return Groups(table.groups, table.weights)
    is_uneven = table.n_rows < min(_UNEVEN_SHARE * table.n_stored, _FEW_EFFECTIVE_ROWS)
    return Groups(np.arange(table.n_stored), table.weights) if is_uneven else None


class DesignEffects:
    """By what factor groups raise the variance of two columns' covariance, from each by itself.

    That is quick and rough: it guides a search, and the tests look at the residuals.
    """

    def __init__(self, terms: Terms, groups: Groups) -> None:
        self._terms, self._groups = terms, groups
        self._correlations = np.full((len(terms.table.labels), 2), np.nan)

    def of(self, x: Ints, y: Ints) -> Floats:
        """Return Moulton's factor for shared effects or, if greater, Bartlett's for series."""
        shared, serial = (self._correlations_of(x) * self._correlations_of(y)).T
        size = max(self._groups.typical_size, 1.0)
        of_series = np.minimum((1 + serial) / np.maximum(1 - serial, 1e-9), size)
        effects: Floats = np.maximum(1 + (size - 1) * shared, of_series)
        return effects

    def effective_rows(self, columns: Ints) -> Floats:
        """Return how many independent values each column has, in effect."""
        rows: Floats = self._groups.sizes.sum() / self.of(columns, columns)
        return rows

    def _correlations_of(self, columns: Ints) -> Floats:
        terms, groups = self._terms, self._groups
        new = np.unique(columns[np.isnan(self._correlations[columns, 0])])
        terms.prepare(new, terms.design.n_tested)
        for column in new.tolist():
            leading = terms.narrow(column, terms.design.n_leading[column])
            measures = groups.intraclass_correlation, groups.serial_correlation
            self._correlations[column] = [measure(leading) for measure in measures]
        return self._correlations[columns]
