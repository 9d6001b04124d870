"""Sums over groups of rows, and how much evidence is lost because a group's rows are alike."""

import numpy as np
from scipy import sparse

from .._data.tables.table import StoredTable, offsets_of
from .._typing import Floats, Ints
from .additive.bases import Terms

_LONG = 2**16  # rows, from which turning an array about costs more than a call for each of its rows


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
        rows = values.reshape(-1, len(self.codes))
        if len(self.codes) < _LONG:
            sums = (self._summing @ rows.T).T
        else:
            sums = np.array([self._summing @ row for row in rows])
        return np.asarray(sums).reshape(*values.shape[:-1], len(self))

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

    def typical_correlation(self, terms: Floats) -> float:
        """Return the root mean square of the correlations between two rows of a group.

        It is above their mean in a series, where few rows are close. It needs no order of the rows,
        since the squares of normal values correlate by the square of the values' correlation.
        """
        mean, line = self.intraclass_correlation(terms), terms[0]
        bend = line * line - np.average(line * line, weights=self.weights)
        bend -= line * ((bend * line) @ self.weights) / max((line * line) @ self.weights, 1e-20)
        error = np.sqrt(2 / max(self.sizes.sum() * (self.typical_size - 1), 1))
        return float(
            np.clip(self.intraclass_correlation(bend[None]) - 2 * error, mean**2, mean) ** 0.5
        )


def groups_of(table: StoredTable) -> Groups | None:
    """Return the caller's groups, or under sampling weights one for each row."""
    if table.groups is not None:
        return Groups(table.groups, table.weights)
    return None if table.has_whole_counts else Groups(np.arange(table.n_stored), table.weights)


def effect_of_weights(terms: Floats, weights: Floats) -> Floats:
    """Return by what factor sampling weights change the variance of each term's scores.

    They add up to Kish's number, which is right only where they do not go with the term's size.
    Where cases are drawn more often than controls, their indicator's factor is far below 1.
    """
    squares = terms * terms
    effects: Floats = (squares @ weights**2 + 1e-20) / (squares @ weights + 1e-20)
    return effects


class DesignEffects:
    """By what factor the design changes the variance of two columns' covariance, from each alone.

    That is quick and rough: it guides a search, and the tests look at the residuals.
    """

    def __init__(self, terms: Terms, groups: Groups) -> None:
        self._terms, self._groups = terms, groups
        self._measures = np.full((2, len(terms.table.labels)), np.nan)

    def of(self, x: Ints, y: Ints) -> Floats:
        """Return the product of the two factors below."""
        return self.of_groups(x, y) * self.of_weights(x, y)

    def of_groups(self, x: Ints, y: Ints) -> Floats:
        """Return Moulton's factor, for what a group's rows have in common."""
        shared = self._measures_of(x)[0] * self._measures_of(y)[0]
        effects: Floats = 1 + max(self._groups.typical_size - 1, 0) * shared
        return effects

    def of_weights(self, x: Ints, y: Ints) -> Floats:
        """Return the factor for sampling weights."""
        effects: Floats = self._measures_of(x)[1] * self._measures_of(y)[1]
        return effects

    def effective_rows(self, columns: Ints) -> Floats:
        """Return how many independent values each column has, in effect."""
        rows: Floats = self._groups.sizes.sum() / self.of_groups(columns, columns)
        return rows

    def _measures_of(self, columns: Ints) -> Floats:
        terms, groups = self._terms, self._groups
        new = np.unique(columns[np.isnan(self._measures[0, columns])])
        terms.prepare(new, terms.design.n_tested)
        for column in new.tolist():
            leading = terms.narrow(column, terms.design.n_leading[column])
            self._measures[:, column] = groups.typical_correlation(leading), 1
            if not terms.table.has_whole_counts:
                sizes = np.linalg.norm(leading, axis=0)
                self._measures[1, column] = effect_of_weights(sizes, groups.weights)
        return self._measures[:, columns]
