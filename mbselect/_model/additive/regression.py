"""Regressions among a table's columns, from the products of their terms."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import _kernels
from ..._data.tables.queries import NO_COLUMN, Queries, look_up
from ..._data.tables.table import StoredTable
from ..._kernels.records import UNEXPLAINED
from ..._runtime.workers import allowed_threads, slices, thread_map
from ..._typing import Array, Bools, Floats, Ints
from .absorption import Absorber
from .bases import Terms
from .design import MOST_DENSE_TERMS, TESTED_CURVES, Design
from .gram import Gram, Products

ROWS_PER_CURVE = 10  # the usual rule for the regressors that a model can bear
_MOST_SET_CURVES = 64  # their cost grows as the cube, so in a large set each column has fewer
_MOST_SET_TERMS = 2000  # to factorise; more would take a second a test, and get no answer
_ABSORBING_WORK = 3000  # for each row, in the multiplications of a factorisation
_ABSORBED_AT_ONCE = 64  # questions, whose terms' products with each other are worked out

# The parts of a relation: x's leading terms or its curves, with y's leading terms or its curves.
LINES, X_CURVES, Y_CURVES, BOTH_CURVES = range(4)


class Fit(NamedTuple):
    """What x and y share given a set. Each part is net of those before it."""

    statistics: Floats  # (n_queries, n_parts): chi-squares
    dof: Floats
    n_rows: Floats
    n_regressors: Floats  # the rank of the set, with the constant


class Regressions:
    """Answers questions about columns from their `Gram` matrix."""

    def __init__(self, table: StoredTable, linear: bool = False) -> None:
        self.design = Design(table, linear)
        self.terms = Terms(self.design, table)
        self.n_rows = table.n_rows
        self._gram = Gram(self.terms)
        self._has_wide = bool((self.design.n_leading > MOST_DENSE_TERMS).any())

    def set_lengths(self, given: Ints, n_rows: float | Floats) -> Ints:
        """Return how many terms each conditioning column brings; the curves share their room."""
        leading, total = (
            look_up(n, given, 0) for n in (self.design.n_leading, self.design.n_terms)
        )
        n_bending = np.maximum((total > leading).sum(axis=-1, keepdims=True), 1)
        room = np.minimum(
            np.int64(n_rows / ROWS_PER_CURVE) // n_bending,
            np.maximum(_MOST_SET_CURVES // n_bending, TESTED_CURVES),
        )
        lengths: Ints = np.minimum(total, leading + np.maximum(room, 1))
        return lengths

    def unexplained(
        self, queries: Queries, x_lengths: Ints, set_lengths: Ints, y_lengths: Ints
    ) -> Array:
        """Regress each y on its set, and on ever more of x's terms.

        `x_lengths` has a column for each step, with the number of terms that it adds. Return a
        record of `UNEXPLAINED` for each query and step.
        """
        out, lengths = np.empty(x_lengths.shape, UNEXPLAINED), (x_lengths, set_lengths, y_lengths)
        is_absorbed = self._is_absorbed(*lengths)
        for run, _, _ in queries.runs(np.flatnonzero(is_absorbed)) if is_absorbed.any() else ():
            for at in (run[piece] for piece in slices(len(run), _ABSORBED_AT_ONCE)):
                out[at] = self._absorbing(queries[at], *(own[at] for own in lengths))
        rest = np.flatnonzero(~is_absorbed)
        for products in self._gram.products(queries[rest], set_lengths[rest]) if len(rest) else ():
            at = rest[products.places]
            out[at] = self._regress(products, queries[at], *(own[at] for own in lengths))
        return out

    def fit(self, queries: Queries) -> Fit:
        """Measure each part by its likelihood ratio, with Bartlett's correction."""
        design, x, y = self.design, queries.x, queries.y
        if (
            swapped := design.n_leading[y] > np.maximum(design.n_leading[x], MOST_DENSE_TERMS)
        ).any():
            x, y = np.where(swapped, y, x), np.where(swapped, x, y)  # a response should be narrow
        given = design.in_order(queries.given)
        set_lengths = self.set_lengths(given, self.n_rows)
        is_factorised = (set_lengths <= MOST_DENSE_TERMS) | ~self._can_absorb(
            design.n_tested[y, None]
        )
        is_feasible = (set_lengths * is_factorised).sum(axis=1) <= _MOST_SET_TERMS
        x_lengths = np.zeros((len(x), 3), np.int64)
        x_lengths[:, 1], x_lengths[:, 2] = (
            design.n_leading[x],
            design.n_tested[x] - design.n_leading[x],
        )
        if not is_feasible.all():
            for unused in (x_lengths, set_lengths):
                unused[~is_feasible] = 0
            given = np.where(is_feasible[:, None], given, NO_COLUMN)
        fit = as_fit(
            self.unexplained(Queries(x, y, given), x_lengths, set_lengths, design.n_tested[y]),
            self.n_rows,
        )
        fit.n_regressors[~is_feasible] = self.n_rows
        if swapped.any():
            for field in (fit.statistics, fit.dof):
                field[swapped] = field[swapped][:, [LINES, Y_CURVES, X_CURVES, BOTH_CURVES]]
        self.allow_for_kurtosis(fit, x, y)
        return fit

    def unshared(self, queries: Queries) -> Floats:
        """Return the share of each y's value that straight lines in x and the set leave."""
        leading = self.design.n_leading
        lengths = leading[queries.x, None], look_up(leading, queries.given, 0)
        left = self.unexplained(queries, *lengths, np.ones_like(queries.y))
        shares: Floats = np.exp(left["total_log"][:, 0])
        return shares

    def allow_for_kurtosis(self, fit: Fit, x: Ints, y: Ints) -> None:
        """Match the variance that Mardia (1971) gives for the leading part, as with rare levels."""
        excess = self.design.excess
        extra = np.maximum(excess[x], 0) * np.maximum(excess[y], 0) / fit.n_rows
        scale = 1 + extra / np.maximum(2 * fit.dof[:, LINES], 1)
        fit.statistics[:, LINES] /= scale
        fit.dof[:, LINES] /= scale

    @cached_property
    def _absorber(self) -> Absorber:
        return Absorber(self.terms)

    def _can_absorb(self, y_lengths: Ints) -> Bools:
        can: Bools = (y_lengths <= MOST_DENSE_TERMS) & self.terms.table.in_memory
        return can

    def _is_absorbed(self, x_lengths: Ints, set_lengths: Ints, y_lengths: Ints) -> Bools:
        """Tell where wide columns would be dear to factorise. The set's widest costs nothing."""
        if not self._has_wide:
            return np.zeros(len(y_lengths), bool)
        lengths = np.column_stack([x_lengths.sum(axis=1), set_lengths])
        lengths *= lengths > MOST_DENSE_TERMS
        total = lengths.sum(axis=1)
        work = total * (total - lengths[:, 1:].max(axis=1, initial=0)) ** 2
        is_dear = (work > _ABSORBING_WORK * self.terms.table.n_stored) | (total > _MOST_SET_TERMS)
        is_absorbed: Bools = is_dear & self._can_absorb(y_lengths)
        return is_absorbed

    def _absorbing(
        self, queries: Queries, x_lengths: Ints, set_lengths: Ints, y_lengths: Ints
    ) -> Array:
        """Answer questions that share y and the set. A wide x is absorbed with the set's own."""
        is_wide, has_wide_x = set_lengths > MOST_DENSE_TERMS, x_lengths.sum(1) > MOST_DENSE_TERMS
        wide, given = queries.given[0, is_wide[0]].tolist(), queries.given[:, ~is_wide[0]]
        narrow = Queries(np.where(has_wide_x, queries.y, queries.x), queries.y, given)
        lengths = x_lengths * ~has_wide_x[:, None], set_lengths[:, ~is_wide[0]], y_lengths
        out = self._given_wide(wide, narrow, *lengths)
        for at in np.flatnonzero(has_wide_x)[:, None]:
            left = self._given_wide([*wide, *queries.x[at]], narrow[at], *(n[at] for n in lengths))
            out[at] = np.where(x_lengths[at].cumsum(axis=1) > 0, left, out[at])
        return out

    def _given_wide(
        self, wide: list[int], queries: Queries, x_lengths: Ints, set_lengths: Ints, y_lengths: Ints
    ) -> Array:
        """Regress with a few terms in place of wide columns: those that span what they explain."""
        out, lengths = np.empty(x_lengths.shape, UNEXPLAINED), (x_lengths, set_lengths, y_lengths)
        for products in self._gram.products(queries, set_lengths):
            batch, own = queries[products.places], [n[products.places] for n in lengths]
            surplus = 0
            if wide:
                products, size = self._absorber.beside(wide, products, batch, *own)
                batch = Queries(batch.x, batch.y, np.insert(batch.given, 0, wide[0], axis=1))
                own[1], surplus = np.insert(own[1], 0, size, 1), self._absorber.rank(wide) - size
            out[products.places] = self._regress(products, batch, *own)
            out["regressors"][products.places] += surplus
        return out

    def _regress(
        self,
        products: Products,
        queries: Queries,
        x_lengths: Ints,
        set_lengths: Ints,
        y_lengths: Ints,
    ) -> Array:
        design, starts, (n_queries, n_steps) = self.design, products.starts, x_lengths.shape
        set_starts = starts[queries.given]
        if set_lengths.size and set_lengths.max() > MOST_DENSE_TERMS:
            order = np.argsort(-set_lengths * (set_lengths > MOST_DENSE_TERMS), 1, "stable")
            set_starts, set_lengths = (
                np.take_along_axis(a, order, 1) for a in (set_starts, set_lengths)
            )
        size = set_starts.shape[1]
        # One regression for each query and step: the set's runs, then those of x so far.
        run_starts, run_lengths = np.empty((2, n_queries, n_steps, size + n_steps), np.int64)
        run_starts[:, :, :size], run_lengths[:, :, :size] = (
            set_starts[:, None],
            set_lengths[:, None],
        )
        run_starts[:, :, size:] = (starts[queries.x, None] + x_lengths.cumsum(1) - x_lengths)[
            :, None
        ]
        run_lengths[:, :, size:] = x_lengths[:, None] * np.tri(n_steps, dtype=np.int64)
        responses = np.empty((n_queries, n_steps, 3), np.int64)
        for field, values in enumerate((starts[queries.y], design.n_leading[queries.y], y_lengths)):
            responses[:, :, field] = values[:, None]
        runs = [
            array.reshape(n_queries * n_steps, -1) for array in (responses, run_starts, run_lengths)
        ]
        if products.is_square and x_lengths.max() > MOST_DENSE_TERMS:
            _put_widest_first(*runs[1:])

        def regress(piece: slice) -> Array:
            return _kernels.regress(products.matrix, products.tolerances, *(a[piece] for a in runs))

        # Pieces are short, so that Ctrl-C is heard.
        pieces = slices(len(runs[0]), 2048 * n_steps)
        parts = thread_map(regress, pieces, allowed_threads())
        return (np.concatenate(parts) if len(parts) > 1 else parts[0]).reshape(n_queries, n_steps)


def _put_widest_first(starts: Ints, lengths: Ints) -> None:
    """Move a wide run to the front of its regression, where it costs nothing to factorise."""
    widest = lengths.argmax(axis=1)
    rows = np.flatnonzero(lengths.max(axis=1) > MOST_DENSE_TERMS)
    for runs in (starts, lengths):
        runs[rows, 0], runs[rows, widest[rows]] = runs[rows, widest[rows]], runs[rows, 0]


def as_fit(left: Array, n_rows: float | Floats) -> Fit:
    """Take the parts from what is left of y: given the set, x's leading terms, and its curves."""
    ranks, leading, total = left["regressors"], left["leading_log"], left["total_log"]
    n_rows = np.broadcast_to(n_rows, len(left)).astype(np.float64)
    x_terms = np.diff(ranks)[:, [0, 1, 0, 1]]
    y_terms = np.empty_like(x_terms)
    y_terms[:, :2] = left["leading_rank"][:, :1]
    y_terms[:, 2:] = left["total_rank"][:, :1] - y_terms[:, :2]
    gains = -np.hstack([np.diff(leading), np.diff(total - leading)])
    # The curves of a column that the set determines are functions of the set, and tell nothing.
    dof = x_terms * y_terms * (x_terms[:, :1] * y_terms[:, :1] > 0)
    rows = (n_rows - 1 - ranks[:, 0])[:, None] - (x_terms + y_terms + 1) / 2
    rows[:, 1::2] -= x_terms[:, :1]
    rows[:, 2:] -= y_terms[:, :1]
    return Fit(np.maximum(rows, 0) * np.maximum(gains, 0) * (dof > 0), dof, n_rows, 1 + ranks[:, 0])
