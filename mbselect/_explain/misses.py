"""How well one column alone gives an outcome, by a rule too stiff to fit noise."""

from typing import NamedTuple

import numpy as np

from .._data.tables.quantiles import mid_ranks
from .._stats.power import has_power
from .._typing import Floats, Ints


class Outcome(NamedTuple):
    """Classes or numbers, on some rows. Numbers go by rank, so that no outlier decides."""

    levels: Ints
    weights: Floats
    is_number: bool

    @classmethod
    def of(cls, values: Floats, weights: Floats, is_number: bool) -> "Outcome":
        """Give each distinct value a level, in their order."""
        return cls(np.unique(values, return_inverse=True)[1], weights, is_number)

    def misses(self, x: Floats, is_category: bool) -> Floats:
        """Return each row's error: 1 for a wrong class, or its share of a number's variance.

        A category is given its commonest class or mean rank. A measurement is cut where the
        outcome's levels would change, were they laid out along it.
        """
        is_present = ~np.isnan(x)
        codes = np.zeros(len(x), np.int64)  # a missing value is a level
        codes[is_present] = 1 + np.unique(x[is_present], return_inverse=True)[1]
        if is_category or not is_present.any():
            return self._misses_by(codes if has_power(len(x), codes.max()) else 0 * codes)
        present = Outcome(self.levels[is_present], self.weights[is_present], self.is_number)
        places = mid_ranks(np.bincount(codes[is_present], present.weights))
        laid_out = present._laid_out(places[codes[is_present]])
        if not self.is_number:
            codes[is_present] = 1 + laid_out
            return self._misses_by(codes)
        misses = self._misses_by(1 * is_present)
        misses[is_present] = (self._ranks[present.levels] - self._ranks[laid_out]) ** 2
        return misses

    @property
    def _ranks(self) -> Floats:
        """Each level's, standardised."""
        shares = np.bincount(self.levels, self.weights) / self.weights.sum()
        ranks = mid_ranks(shares) - 0.5
        standard: Floats = ranks / max(np.sqrt(shares @ ranks**2), 1e-300)
        return standard

    def _misses_by(self, codes: Ints) -> Floats:
        if self.is_number:
            ranks, sizes = self._ranks[self.levels], np.bincount(codes, self.weights)
            means = np.bincount(codes, self.weights * ranks) / np.maximum(sizes, 1e-300)
            n_left = 1 - np.count_nonzero(sizes) / len(codes)
            misses: Floats = (ranks - means[codes]) ** 2 / max(n_left, 0.5)
            return misses
        n_classes = self.levels.max() + 1
        cells = np.bincount(
            codes * n_classes + self.levels, self.weights, (codes.max() + 1) * n_classes
        )
        guesses = cells.reshape(-1, n_classes).argmax(axis=1)
        return np.asarray(guesses[codes] != self.levels, np.float64)

    def _laid_out(self, places: Floats) -> Ints:
        """Return the level that falls to each row, by its place from 0 to 1 along a column."""
        sizes = np.bincount(self.levels, self.weights)
        if self.is_number:
            rises = (self.weights * (places - 0.5)) @ self._ranks[self.levels] >= 0
            order = np.arange(len(sizes))[:: 1 if rises else -1]
        else:
            order = np.argsort(np.bincount(self.levels, self.weights * places) / (sizes + 1e-300))
        levels: Ints = order[(sizes[order].cumsum() / sizes.sum()).searchsorted(places)]
        return levels
