"""The part of the default test that reads rows, where the Gram matrix could mislead."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries
from .._data.tables.row_order import MOST_MODELLED_ROWS
from .._model.additive.design import MOST_DENSE_TERMS
from .._model.additive.regression import LINES, X_CURVES, Fit, Regressions
from .._model.residuals import N_PARTS, Residuals
from .._model.terms import Columns
from .._runtime.workers import allowed_threads, thread_map
from .._stats.power import is_decisive
from .._typing import Bools, Floats, Ints
from ._base import LOG_P
from ._regression import LOG_P_OF_NOTHING, additive_parts, loudest_part

_MOST_CHECKED_WORK = 2e8  # rows times a set's terms squared, which keeps a test to milliseconds
_FEWEST_ROWS = 2**10  # in a sample
_SHOWN = 15.0  # a chi-square so far above its mean is no accident of a sample
_ADDITIVE, _INTERACTIONS = slice(4), slice(4, N_PARTS)  # among the parts of a relation

_Parts = tuple[Floats, Floats]  # their chi-squares and degrees of freedom


class RowChecks:
    """Revises a batch for joint terms in the set, uneven spread, a bent link and interactions."""

    def __init__(self, regressions: Regressions, columns: Columns, queries: Queries) -> None:
        self._regressions, self._columns, self._queries = regressions, columns, queries
        self._n_rows, self._n_leading = columns.table.n_rows, regressions.design.n_leading
        self._most_rows = min(columns.table.n_stored, MOST_MODELLED_ROWS)
        self._fit, self._heights = regressions.fit(queries), self._affordable_rows()
        self._statistics, self._dof = np.zeros((2, len(queries), N_PARTS))

    def results(self) -> Floats:
        """Check the residuals wherever that could change the result."""
        queries, fit = self._queries, self._fit
        is_open = (fit.dof[:, LINES] > 0) & (self._n_leading[queries.y] <= MOST_DENSE_TERMS)
        is_open &= self._heights > 0
        is_doubted = is_open & (loudest_part(fit)[:, LOG_P] < LOG_P_OF_NOTHING)
        # Only a joint term can undo a decisive result, or one that a check would see in part.
        is_spared = is_decisive(fit.statistics[:, LINES], fit.dof[:, LINES])
        is_spared |= self._n_leading[queries.x] > MOST_DENSE_TERMS
        is_spared |= self._heights < self._most_rows
        self._is_confounded = self._find_confounded(is_spared & is_doubted)
        is_open &= ~is_spared | self._is_confounded
        is_open &= is_doubted | (queries.given != NO_COLUMN).any(axis=1)

        trusted = additive_parts(self._regressions, fit, queries).dof
        self._statistics[:, _ADDITIVE] = fit.statistics
        self._dof[:, _ADDITIVE] = np.where(is_open[:, None], fit.dof, trusted)
        for run, y, given in queries.runs(np.flatnonzero(is_open)):
            residuals = self._residuals(y, given, int(self._heights[run[0]]))
            self._check_interactions(residuals, run[~is_doubted[run]])
            if len(doubted := run[is_doubted[run] | self._shows(run)]):
                self._check(residuals := residuals.adequate_for(y), doubted)
                for at in doubted[self._shows(doubted)] if len(given) > 1 else ():
                    if (own := residuals.adequate_for(int(queries.x[at]))) is not residuals:
                        self._check(own, np.array([at]))
        return self._loudest(slice(None))

    def _check(self, residuals: Residuals, places: Ints) -> None:
        for at, (statistics, dof) in self._in_batches(residuals, residuals.parts, places):
            # What a sample shows for certain, all the rows show the more, up to the Gram's own.
            excess = np.maximum(statistics - dof, 0) * ~self._is_confounded[at, None]
            scaled = statistics + excess * (self._n_rows / residuals.n_rows - 1)
            statistics = np.maximum(statistics, np.minimum(scaled, self._fit.statistics[at]))
            self._statistics[at, _ADDITIVE], self._dof[at, _ADDITIVE] = statistics, dof
        self._statistics[places, _INTERACTIONS] = self._dof[places, _INTERACTIONS] = 0
        is_clear = is_decisive(self._statistics[places, LINES], self._dof[places, LINES], share=0.5)
        self._check_interactions(residuals, places[~is_clear])

    def _check_interactions(self, residuals: Residuals, places: Ints) -> None:
        for at, parts in self._in_batches(residuals, residuals.interactions, places):
            self._statistics[at, _INTERACTIONS], self._dof[at, _INTERACTIONS] = parts

    def _in_batches(
        self, residuals: Residuals, check: Callable[[Ints], _Parts], places: Ints
    ) -> Iterator[tuple[Ints, _Parts]]:
        """Yield batches of places, each with what a check makes of its columns."""
        batches = list(residuals.alike(self._queries.x, places))
        columns = [self._queries.x[at] for at in batches]
        return zip(batches, thread_map(check, columns, allowed_threads()), strict=True)

    def _shows(self, places: Ints) -> Bools:
        shows: Bools = self._loudest(places)[:, LOG_P] < LOG_P_OF_NOTHING
        return shows

    def _loudest(self, at: Ints | slice) -> Floats:
        n_rows, n_regressors = self._fit.n_rows[at], self._fit.n_regressors[at]
        return loudest_part(Fit(self._statistics[at], self._dof[at], n_rows, n_regressors))

    def _affordable_rows(self) -> Ints:
        """Return on how many rows each question can be checked: the usual, a power of two or 0."""
        lengths = self._regressions.set_lengths(self._queries.given, self._n_rows)
        widest = lengths.max(axis=1, initial=0)
        n_terms = np.maximum(lengths.sum(axis=1) - widest * (widest > MOST_DENSE_TERMS), 1)
        affordable = np.maximum(_MOST_CHECKED_WORK / n_terms**2, 1)
        fewer = 2 ** np.log2(affordable).astype(np.int64)
        fewer[fewer < _FEWEST_ROWS] = 0
        return np.where(affordable >= self._most_rows, self._most_rows, fewer)

    def _find_confounded(self, is_asked: Bools) -> Bools:
        """Tell where joint terms in the set account for half of what x and y share.

        That is judged on no more rows than it takes to show what they share.
        """
        queries, fit, is_confounded = self._queries, self._fit, np.zeros_like(is_asked)
        if not (is_asked := is_asked & ((queries.given != NO_COLUMN).sum(axis=1) > 1)).any():
            return is_confounded
        shared = np.maximum((fit.statistics - fit.dof)[:, [LINES, X_CURVES]].sum(axis=1), 1)
        needed = np.maximum(2 * _SHOWN * self._n_rows / shared, _FEWEST_ROWS)
        heights = np.minimum(2 ** np.ceil(np.log2(needed)), self._heights).astype(np.int64)
        # A decisive line takes joint terms in x itself, which few columns have.
        is_straight = is_decisive(fit.statistics[:, LINES], fit.dof[:, LINES])
        is_straight &= self._n_leading[queries.x] <= MOST_DENSE_TERMS
        for height in np.unique(heights[is_asked]).tolist():
            for run, y, given in queries.runs(np.flatnonzero(is_asked & (heights == height))):
                additive = self._residuals(y, given, height)
                for_y = cache(partial(additive.adequate_for, y))
                for at, x in zip(run, queries.x[run].tolist(), strict=True):
                    adequate = additive.adequate_for(x) if is_straight[at] else for_y()
                    if adequate is not additive:
                        is_confounded[at] = additive.excess(x) > max(2 * adequate.excess(x), _SHOWN)
        return is_confounded

    def _residuals(self, y: int, given: Ints, height: int) -> Residuals:
        lengths = self._regressions.set_lengths(given, self._n_rows)
        return Residuals(self._columns.sample(height), y, given, lengths)
