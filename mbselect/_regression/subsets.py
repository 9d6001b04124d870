"""Additive regressions of one column on a few others, in bulk, from a Gram matrix alone.

The published searches and the graphs ask for thousands of these. Once the products of the terms are
summed, each is a small Cholesky factor, whose cost does not depend on the rows. Two columns are
compared by Wilks' lambda, with Bartlett's (1938) correction.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._data.tables.queries import NO_COLUMN, Queries
from .._data.tables.table import Sums, offsets_of
from .._kernels.records import CONTINUOUS, UNEXPLAINED
from .._typing import Array, Floats, Ints
from .basis import Basis
from .coding import Part
from .design import Design
from .sweeps import TOLERANCE

# The parts of a relation: between the leading terms, and with the curves of x, of y and of both.
LINES, X_CURVES, Y_CURVES, BOTH_CURVES = range(4)
# The forms of a column, whose terms are its leading ones, those tested, all, or the tested curves.
LEADING, TESTED, WHOLE, TESTED_CURVES = range(4)
MOST_ADDITIVE_TERMS = 64  # of a column, where the rows will check the verdict; the work is cubic
_ROWS_PER_TERM = 6  # of a conditioning set, or else its columns lose curves
_SMALL_WORK = 1e7  # cells read, which take a few milliseconds
_MOST_PRODUCTS = 2**25  # that are kept beyond those that a batch needs


class Parts(NamedTuple):
    """Chi-squares with the shape (queries, parts), and the terms that they were adjusted for."""

    statistics: Floats
    dof: Floats
    n_regressors: Floats


class Subsets:
    """Keeps the products of all terms of the columns asked about with those conditioned on.

    With `most_terms`, the rarer levels of a category count as one.

    Attributes
    ----------
    lengths : ndarray of shape (4, n_columns)
        The number of terms in each form of each column.
    """

    def __init__(self, design: Design, most_terms: int | None = None) -> None:
        self.design, basis = design, design.basis
        forms = [basis.n_leading, basis.n_tested, basis.n_terms, basis.n_tested - basis.n_leading]
        self.lengths = np.array(forms).clip(0, most_terms)
        self._run_lengths = np.append(self.lengths, 0)  # the last is for padding
        self._design_effects: dict[int, float] = {}
        self._reset()

    def form(self, columns: Ints, form: int | Ints) -> Ints:
        """Return the numbers by which `unexplained` knows some form of columns."""
        return np.where(columns == NO_COLUMN, NO_COLUMN, columns + form * self.lengths.shape[1])

    def unexplained(self, y: Ints, n_responses: Ints, runs: Ints, n_steps: int = 1) -> Array:
        """Regress so many terms of each y on some forms; return `UNEXPLAINED` (queries, steps).

        The steps end with the last form. Only the last column may appear in several.
        """
        width, lengths = self.lengths.shape[1], self._run_lengths[runs]
        columns, n_given = runs % width, runs.shape[1] - max(n_steps - 1, 1)
        is_asked, n_slots = np.zeros(width, bool), np.zeros(width, np.int64)
        is_asked[columns[lengths > 0]] = is_asked[y] = True
        np.maximum.at(n_slots, columns[:, :n_given], lengths[:, :n_given])
        np.maximum.at(n_slots, y, n_responses)
        self._provide(is_asked, n_slots)

        responses = np.column_stack([self._rows[y], self.lengths[LEADING, y], n_responses])
        most, out = lengths.sum(axis=1).max(), np.zeros((len(y), n_steps), UNEXPLAINED)
        _kernels.regress(
            self._products, self._slots, TOLERANCE, responses, runs, self._run_starts,
            self._run_lengths, np.empty((most + n_responses.max() + 1,) * 2),
            np.empty(most + 1, np.int64), np.zeros(runs.shape[1] + 1, np.int64),
            out.view(np.float64).reshape(len(y), n_steps, -1),
        )  # fmt: skip
        return out

    def parts(self, queries: Queries, form_of_set: int = WHOLE) -> Parts:
        """Return what each x and y share, given their set."""
        if len(groups := self._worth_parting(queries)) > 1:
            places = np.concatenate(groups).argsort()
            each = zip(*(self.parts(queries[rows], form_of_set) for rows in groups), strict=True)
            return Parts(*(np.concatenate(field)[places] for field in each))
        x, y, given, n_rows = queries.x, queries.y, queries.given, self.design.n_rows
        form = np.full((len(x), 1), form_of_set)
        for larger in range(form_of_set, LEADING, -1):
            sizes = self._run_lengths[self.form(given, larger)].sum(axis=1)
            form[sizes * _ROWS_PER_TERM > n_rows] = larger - 1
        runs = self.form(given, form)
        # The longest run costs least where it comes first.
        runs = np.take_along_axis(runs, np.argsort(-self._run_lengths[runs], 1, "stable"), 1)
        runs = np.column_stack([runs, self.form(x, LEADING), self.form(x, TESTED_CURVES)])
        left = self.unexplained(y, self.lengths[TESTED, y], runs, n_steps=3)

        logs = np.stack([left["leading_log"], left["total_log"] - left["leading_log"]], axis=1)
        n_lead, n_regressors = left["leading_rank"][:, :1], left["regressors"][:, 0]
        y_ranks = np.stack([n_lead, left["total_rank"][:, :1] - n_lead], axis=1)
        x_ranks = np.diff(left["regressors"])[:, None]
        before = n_regressors[:, None, None] + x_ranks.cumsum(axis=2) + y_ranks.cumsum(axis=1)
        n_left = np.maximum(n_rows - 1.5 - before + (x_ranks + y_ranks) / 2, 0)
        statistics = (-np.diff(logs) * n_left).clip(0).reshape(-1, 4)
        if not self.design.table.has_whole_counts:
            responses, places = np.unique(y, return_inverse=True)
            statistics /= np.array([*map(self._design_effect, responses.tolist())])[places, None]
        # What the set determines has no curves left to test either.
        dof = (x_ranks * y_ranks).reshape(-1, 4) * (x_ranks[:, 0, :1] * n_lead > 0)
        # A curve of a sum is not a sum of curves, so the set would leave some of both behind.
        is_smooth = self.design.basis.kinds == CONTINUOUS
        dof[(n_regressors > 0) & (is_smooth[x] | is_smooth[y]), BOTH_CURVES] = 0
        return Parts(statistics * (dof > 0), dof, n_regressors)

    def unshared(self, queries: Queries) -> Floats:
        """Return the share of each y's variance that the lines of x and of its set leave."""
        runs = self.form(np.column_stack([queries.given, queries.x]), LEADING)
        n_leading = self.lengths[LEADING, queries.y]
        left = self.unexplained(queries.y, n_leading, runs)["leading_log"][:, 0]
        shares: Floats = np.exp(left / np.maximum(n_leading, 1))
        return shares

    def _worth_parting(self, queries: Queries) -> list[Ints]:
        """Group questions by their one given column, if few of all the products are wanted."""
        if queries.given.shape[1] != 1 or len(columns := np.unique(queries.given)) < 3:
            return []
        n_asked = len(np.unique(queries.x))
        n_lacking = (self.lengths[WHOLE] - self._n_slots)[columns].sum()
        is_small = n_asked * n_lacking * self.design.table.n_stored < _SMALL_WORK
        if is_small or 2 * (len(queries) + 2 * len(columns)) > n_asked * len(columns):
            return []
        return [np.flatnonzero(queries.given[:, 0] == column) for column in columns]

    def _design_effect(self, y: int) -> float:
        """Return what sampling weights do to the variance of a score, as where y chose the rows."""
        basis = self.design.basis
        if y not in self._design_effects and basis.n_terms[y]:
            squares = self.design.sum(partial(_weighted_squares, basis, basis.starts[[y]]))[0]
            self._design_effects[y] = float(squares) / self.design.n_rows
        return self._design_effects.get(y, 1.0)

    def _reset(self) -> None:
        width = self.lengths.shape[1]
        self._products, self._slots = np.empty((0, 0)), np.empty(0, np.int64)
        self._rows, self._n_slots = np.full(width, -1), np.zeros(width, np.int64)
        self._columns, self._terms = np.empty((2, 0), np.int64)
        self._run_starts = np.zeros(len(self._run_lengths), np.int64)

    def _provide(self, is_asked: Array, n_slots: Ints) -> None:
        """Sum the products that are lacking, or start afresh where keeping the rest is dear."""
        basis, design = self.design.basis, self.design
        is_new, n_more = is_asked & (self._rows < 0), (n_slots - self._n_slots).clip(0)
        if not is_new.any() and not n_more.any():
            return
        n_columns, n_terms = len(self._columns) + is_new.sum(), len(self._terms) + n_more.sum()
        to_extend = n_columns * n_terms - len(self._columns) * len(self._terms)
        spare = _SMALL_WORK / design.table.n_stored
        is_large = n_terms * (len(self._products) + basis.n_terms[is_new].sum()) > _MOST_PRODUCTS
        if is_large or to_extend > 2 * is_asked.sum() * n_slots.sum() + spare:
            self._reset()
            is_new, n_more = is_asked, n_slots

        new, grown = np.flatnonzero(is_new), np.flatnonzero(n_more)
        terms = basis.terms(grown, n_more[grown]) + self._n_slots[grown].repeat(n_more[grown])
        (n_known, width), offsets = self._products.shape, offsets_of(basis.n_terms[new])
        products = np.empty((n_known + offsets[-1], width + len(terms)))
        products[:n_known, :width] = self._products
        if len(new) and width:
            products[n_known:, :width] = design.products(new, self._terms)
        self._columns, self._terms = np.append(self._columns, new), np.append(self._terms, terms)
        if len(terms):
            products[:, width:] = design.products(self._columns, terms)
        self._products, self._rows[new] = products, n_known + offsets[:-1]
        self._slots = np.append(self._slots, np.full(offsets[-1], -1))
        shifts = (self._rows - basis.starts[:-1])[grown].repeat(n_more[grown])
        self._slots[terms + shifts] = width + np.arange(len(terms))
        self._n_slots += n_more
        self._run_starts[:-1] = np.concatenate([*[self._rows] * 3, self._rows + basis.n_leading])


def _weighted_squares(basis: Basis, term: Ints, part: Part) -> Sums:
    return [np.square(basis.evaluate(part, term) * part.weights).sum()]
