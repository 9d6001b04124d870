"""The terms that stand for each column in a regression.

A column's *leading* terms give its value: the number itself, with a flag for each sentinel and for
a missing value; or an indicator for each level. Its *curves* let it bend.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ..._data.tables.queries import look_up
from ..._data.tables.row_order import row_keys
from ..._data.tables.scale import Scale
from ..._data.tables.schema import FEWEST_GRADES
from ..._data.tables.table import StoredTable
from ..._stats.ties import rounded
from ..._typing import Floats, Ints

MOST_DENSE_TERMS = 32  # a column with more indicators is *wide*, and they are kept sparse
_FEWEST_ROWS_PER_INDICATOR = 3  # a rarer level would be fitted to its own noise
TESTED_CURVES = 3  # a bend, a step and a wave; more would dilute a test
_MOST_CURVES = 8  # by which point a conditioning column's smooth effect is all but removed


class Design:
    """Which terms each column has. It holds no rows, so every chunk and partition can apply it.

    Attributes
    ----------
    n_leading, n_tested, n_terms : ndarray of int
        How many terms lead, how many a column is tested by, and how many it is conditioned on by.
    is_smooth : ndarray of bool
        Which columns' curves are smooth functions of a measurement.
    is_indexed : ndarray of bool
        Which columns' first term stands for their value, as it does not among many indicators.
    shares : dict
        For each column of indicators, the share of the rows that each stands for.
    level_order : dict
        The levels of each such column, the commonest first. Its indicators are in that order.
    kurtosis : ndarray of float
        That of each measurement's values, and 0 for other columns.
    excess : ndarray of float
        The multivariate kurtosis of the leading terms, less that of normal ones.
    """

    def __init__(self, table: StoredTable, linear: bool = False) -> None:
        self.schema, self._linear = table.schema, linear
        self.is_smooth = self.schema.continuous & (not linear)
        self.n_leading = 1 + self.schema.has_missing.astype(np.int64)
        self.excess = np.zeros(len(table.labels))
        self.shares: dict[int, Floats] = {}
        self.level_order: dict[int, Ints] = {}
        self.kurtosis = np.zeros(len(table.labels))
        self._indicated: dict[int, Ints] = {}
        n_curves = np.zeros_like(self.n_leading)
        # The cube root is the rate at which a series estimate gains from more terms.
        n_curves[self.is_smooth] = np.clip(1 + round(table.n_rows ** (1 / 3) / 2), 2, _MOST_CURVES)
        for column in np.flatnonzero(self.schema.continuous).tolist():
            scale = self.scale(column)
            self.n_leading[column] += len(scale.sentinels)
            self.kurtosis[column] = scale.kurtosis
            self.excess[column] = scale.leading_kurtosis - 3
        if not linear:
            discrete = np.setdiff1d(self.schema.usable(), np.flatnonzero(self.schema.continuous))
            n_values = self.schema.n_grades()[discrete]
            is_graded = n_values >= FEWEST_GRADES
            n_curves[discrete[is_graded]] = n_values[is_graded] - 2
            keys = cache(partial(row_keys, table))
            for n_levels in np.unique(table.levels[categories := discrete[~is_graded]]):
                alike = categories[table.levels[categories] == n_levels]
                self._plan_indicators(alike, *_levels_in_order(table, alike, keys))
        self.n_terms = self.n_leading + n_curves
        self.is_indexed = (n_curves > 0) | (self.n_leading == 1)
        self.n_tested = np.where(
            self.is_smooth, np.minimum(self.n_terms, self.n_leading + TESTED_CURVES), self.n_terms
        )

    def in_order(self, given: Ints) -> Ints:
        """Put each conditioning set's measurements in an order that depends on their values alone.

        Of terms that are nearly collinear, a regression keeps those that come first. Any figure
        that differs between columns would serve, but by position the table's order would count.
        """
        keys = look_up(self.kurtosis, given, np.inf)
        return np.take_along_axis(given, keys.argsort(axis=-1, kind="stable"), axis=-1)

    def terms(self, table: StoredTable, column: int, n_terms: int) -> Any:
        """Return a column's first terms, one to a row; as a sparse array if it is wide."""
        if self.n_leading[column] > MOST_DENSE_TERMS and column in self._indicated:
            terms = self.term_of_rows(table, column)
            rows = np.flatnonzero(terms >= 0)
            cells = np.ones(len(rows)), (terms[rows], rows)
            return sparse.csr_array(cells, shape=(n_terms, table.n_stored))
        return self.fill(table, column, np.empty((n_terms, table.n_stored)))

    def term_of_rows(self, table: StoredTable, column: int) -> Ints:
        """Return which of a category's indicators each row has; -1 stands for the baseline."""
        term_of = np.full(table.levels[column], -1)
        term_of[self._indicated[column]] = np.arange(self.n_leading[column])
        terms: Ints = term_of[table.codes(column)]
        return terms

    def fill(self, table: StoredTable, column: int, out: Floats) -> Floats:
        """Write a narrow column's first terms to the rows of an array, and return it."""
        if self.schema.continuous[column]:
            self._fill_measurement(column, table.values(column), out)
            return out
        out[:] = 0
        if (indicated := self._indicated.get(column)) is not None:
            out[: len(indicated)] = indicated[:, None] == table.codes(column)
        elif self._linear and table.levels[column] > 2:
            out[0] = self._unit_range(column, table.values(column))
        elif column not in self.schema.set_aside:
            out[:] = self._by_grade(column)[: len(out), table.codes(column)]
        return out

    def scale(self, column: int) -> Scale:
        """Return where a measurement's values lie."""
        scale = self.schema.codings[column].scale
        assert scale is not None
        return scale

    def _plan_indicators(self, columns: Ints, order: Ints, counts: Floats) -> None:
        """Give categories of as many levels an indicator for each level that is not rare."""
        is_indicated = counts >= _FEWEST_ROWS_PER_INDICATOR
        # The rare levels make up the baseline, or else the commonest does.
        is_indicated[:, 0] &= ~is_indicated.all(axis=1)
        totals, sizes = counts.sum(axis=1), 1 + is_indicated.sum(axis=1)
        shares = counts / totals[:, None]
        inverses = np.divide(1, shares, out=np.zeros_like(shares), where=is_indicated).sum(axis=1)
        inverses += totals / (counts * ~is_indicated).sum(axis=1)
        self.excess[columns] = inverses - 2 * sizes + 1 - sizes**2 + 1
        self.n_leading[columns] = np.maximum(1, sizes - 1)
        for at, (column, is_own) in enumerate(zip(columns.tolist(), is_indicated, strict=True)):
            self.level_order[column] = order[at]
            self._indicated[column], self.shares[column] = order[at, is_own], shares[at, is_own]

    def _fill_measurement(self, column: int, values: Floats, out: Floats) -> None:
        """Write the value, the flags, the square or the raw score, and cosines of the rank."""
        scale, n_leading = self.scale(column), self.n_leading[column]
        out[0] = scores = scale.standardise(values)
        curves = out[n_leading:]
        if scale.is_heavy_tailed and not self._linear:
            out[0], curves[:1] = scale.interpolate(scores, ndtri(scale.ranks)), scores
        else:
            curves[:1] = scores * scores
        if len(curves) > 1:
            curves[1] = scale.interpolate(scores, np.cos(np.pi * scale.ranks))
            twice = 2 * curves[1]
            for k in range(2, len(curves)):  # Chebyshev's recurrence gives cos(k * angle)
                np.multiply(twice, curves[k - 1], out=curves[k])
                curves[k] -= curves[k - 2] if k > 2 else 1
        flags = [values == sentinel for sentinel in scale.sentinels]
        if flags := flags + [np.isnan(values)] * bool(self.schema.has_missing[column]):
            out[:, np.any(flags, axis=0)] = 0
            out[1:n_leading] = flags

    def _by_grade(self, column: int) -> Floats:
        """Return each level's terms: its place in the order, and cosines that span the rest."""
        is_present = np.arange(self.schema.levels[column]) != self.schema.missing_code[column]
        places = (np.arange(is_present.sum()) + 0.5) / is_present.sum()
        terms = np.zeros((self.n_terms[column], len(is_present)))
        terms[0, is_present] = 2 * places - 1
        terms[1 : self.n_leading[column]] = ~is_present
        waves = np.arange(2, 2 + len(terms) - self.n_leading[column])
        terms[self.n_leading[column] :, is_present] = np.cos(np.pi * np.outer(waves, places))
        return terms

    def _unit_range(self, column: int, values: Floats) -> Floats:
        """Bring numbers with few levels into a range where their products lose no digits."""
        known = self.schema.codings[column].starts if column in self.schema.codings else values
        known = known[np.isfinite(known)].astype(np.float64)
        low, high = (known.min() / 2, known.max() / 2) if len(known) else (0.0, 0.0)
        scaled: Floats = np.clip((values / 2 - low) / (high - low or 1.0), -1, 2)
        return scaled


def _levels_in_order(
    table: StoredTable, columns: Ints, keys: Callable[[], Floats]
) -> tuple[Ints, Floats]:
    """Return columns' levels and their counts, the commonest first, and ties by their rows' keys.

    Groups' shares are taken term by term, and a wide column has terms for a few levels only, so
    the order counts, and must not be that of the levels' names.
    """
    counts = table.level_counts(columns)[0].reshape(len(columns), -1)
    rarity = -rounded(counts)
    order = np.argsort(rarity, axis=1, kind="stable")
    if table.in_memory and table.has_values and counts.shape[1] > 2:
        for at in np.flatnonzero((np.diff(np.sort(rarity)) == 0).any(axis=1)).tolist():
            weighted = keys() if table.weights is None else keys() * table.weights
            sums = np.bincount(table.codes(columns[at]), weighted, counts.shape[1])
            order[at] = np.lexsort((rounded(sums.astype(np.float64)), rarity[at]))
    return order, np.take_along_axis(counts, order, axis=1)
