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
    """

    def __init__(self, basis: Basis, factors: Ints, is_dense: Bools, n_baseline: int) -> None:
        self.is_dense = is_dense
        terms = factors[~is_dense, 0]
        owners, n_levels, zero_bins = basis.bins_of(terms)
        self._columns, firsts, places = np.unique(owners, return_index=True, return_inverse=True)
        self._starts, self._zero_bins = offsets_of(n_levels[firsts]), zero_bins[firsts]
        self._n_terms, summed = n_baseline + len(factors), n_baseline + np.flatnonzero(~is_dense)
        self._dense = np.delete(np.arange(self._n_terms), summed)
        # For each column: the places of its terms, and their values as (terms, levels).
        self._contrasts = [
            (summed[places == at], basis.values_at(terms[places == at, None], np.arange(count)))
            for at, count in enumerate(n_levels[firsts].tolist())
        ]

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
        slopes = np.pad(slopes, [(0, 0), (0, self._n_terms - slopes.shape[1])])
        by_level = np.hstack([slopes[:, places] @ values for places, values in self._contrasts])
        predictor: Floats = slopes[:, self._dense] @ dense + by_level @ indicators
        return predictor

    @staticmethod
    def sums(indicators: sparse.csc_array, dense: Floats, weights: list[Floats]) -> list[Floats]:
        """Return Z W T' and Z W Z' for each of some weights on the rows, where T is `dense`."""
        by_row = np.ascontiguousarray(dense.T)
        weighted = (sparse.csc_array(indicators * own) for own in weights)
        return [sums for own in weighted for sums in (own @ by_row, (own @ indicators.T).toarray())]

    def expanded(self, among_dense: Floats, across: Floats, among_levels: Floats) -> Floats:
        """Return the products of all the terms, from those of the dense ones and their `sums`."""
        # Transposed, since only the model's columns of the sandwich's meat are filled.
        with_dense = self.by_term(among_dense.T, across).T
        return self.by_term(with_dense, self.by_term(across.T, among_levels).T)

    def by_term(self, by_dense: Floats, by_level: Floats) -> Floats:
        """Return a row for each term, from a row for each dense term and one for each level."""
        rows = np.empty((self._n_terms, by_dense.shape[1]))
        rows[self._dense] = by_dense
        for (places, values), start in zip(self._contrasts, self._starts, strict=False):
            rows[places] = values @ by_level[start : start + values.shape[1]]
        return rows
