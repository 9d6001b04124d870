"""Products of the terms of many-levelled columns, from sums over their levels.

A Gram matrix costs the rows times the square of its terms, and a factor has a term for each level.
But all its terms are C Z, where Z is the sparse matrix of its levels' indicators and C a small
table of contrasts. So their products with any terms T are C (Z W T'), and Z W T' takes one step
for each row, however many levels there are.
"""

import numpy as np
from scipy import sparse

from .._data.tables.table import offsets_of
from .._typing import Bools, Floats, Ints
from .basis import Basis
from .coding import Part

_FEWEST_TERMS = 32  # of one column; fewer are multiplied as quickly in a dense matrix


class LevelSums:
    """Splits a baseline and some terms into those that are evaluated and those summed by level.

    Attributes
    ----------
    is_dense : ndarray of bool, of shape (n_factors,)
        The terms that are evaluated row by row.
    contrasts : sparse array of shape (n_terms, n_dense + n_levels)
        It makes all the terms, from the dense ones and the indicators. The baseline is dense.
    """

    def __init__(self, basis: Basis, factors: Ints, is_dense: Bools, n_baseline: int) -> None:
        self.is_dense = is_dense
        terms = factors[~is_dense, 0]
        owners, n_levels, zero_bins = basis.bins_of(terms)
        self._columns, firsts, places = np.unique(owners, return_index=True, return_inverse=True)
        self._starts, self._zero_bins = offsets_of(n_levels[firsts]), zero_bins[firsts]
        dense = np.append(np.arange(n_baseline), n_baseline + np.flatnonzero(is_dense))
        levels = np.arange(n_levels.sum()) - offsets_of(n_levels)[:-1].repeat(n_levels)
        rows = np.append(dense, (n_baseline + np.flatnonzero(~is_dense)).repeat(n_levels))
        columns = len(dense) + self._starts[places].repeat(n_levels) + levels
        values = np.append(np.ones(len(dense)), basis.values_at(terms.repeat(n_levels), levels))
        self.contrasts = sparse.csr_array(
            (values, (rows, np.append(np.arange(len(dense)), columns))),
            shape=(n_baseline + len(factors), len(dense) + self._starts[-1]),
        )
        self.contrasts.eliminate_zeros()

    @classmethod
    def of(cls, basis: Basis, factors: Ints, n_baseline: int) -> "LevelSums | None":
        """Return the split of some terms, if any column has enough of them to gain from it."""
        if len(factors) < _FEWEST_TERMS:
            return None
        owners, n_levels, _ = basis.bins_of(factors[:, 0])
        has_slope = basis.values_at(factors[:, 0], n_levels) != 0
        is_step = (factors[:, 1] < 0) & ~has_slope
        is_summed = is_step & (np.bincount(owners, is_step)[owners] >= _FEWEST_TERMS)
        return cls(basis, factors, ~is_summed, n_baseline) if is_summed.any() else None

    def indicators(self, part: Part) -> sparse.csc_array:
        """Return Z, of shape (n_levels, n_rows)."""
        starts, rows, codes, _ = part.cells
        levels = np.tile(self._zero_bins, (len(part), 1))
        for at, column in enumerate(self._columns.tolist()):
            own = slice(starts[column], starts[column + 1])
            levels[rows[own] if own.stop - own.start < len(part) else slice(None), at] = codes[own]
        bounds = len(self._columns) * np.arange(len(part) + 1)
        cells = np.ones(levels.size), (levels + self._starts[:-1]).ravel(), bounds
        return sparse.csc_array(cells, shape=(self._starts[-1], len(part)))

    def predictor(self, slopes: Floats, dense: Floats, indicators: sparse.csc_array) -> Floats:
        """Return the linear predictor of the first terms, which have `slopes`."""
        by_level = slopes @ self.contrasts[: slopes.shape[1]]
        predictor: Floats = (
            by_level[:, : len(dense)] @ dense + by_level[:, len(dense) :] @ indicators
        )
        return predictor

    @staticmethod
    def sums(indicators: sparse.csc_array, dense: Floats, weights: list[Floats]) -> list[Floats]:
        """Return Z W T' and Z W Z' for each of some weights on the rows, where T is `dense`."""
        by_row = np.ascontiguousarray(dense.T)
        weighted = (sparse.csc_array(indicators * own) for own in weights)
        return [sums for own in weighted for sums in (own @ by_row, (own @ indicators.T).toarray())]

    def expanded(self, among_dense: Floats, across: Floats, among_levels: Floats) -> Floats:
        """Return the products of all the terms, from those of the dense ones and their `sums`."""
        products = np.block([[among_dense, across.T], [across, among_levels]])
        expanded: Floats = self.contrasts @ (self.contrasts @ products.T).T
        return expanded
