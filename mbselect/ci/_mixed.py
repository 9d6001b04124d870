"""The default test, which chooses its method from the columns in each question."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .._scores import Score
from .._scores.dirichlet import DirichletScore
from .._scores.mixed import MixedScore
from .._stats.contingency import summarise
from .._stats.design import MOST_DENSE_TERMS
from .._stats.power import ROWS_PER_DOF
from .._stats.regression import LINES, Fit, Regressions
from .._stats.residuals import Residuals
from .._stats.summary import Wanted
from .._stats.terms import Terms
from .._table.queries import NO_COLUMN, Queries, look_up
from .._table.table import StoredTable
from .._typing import Bools, Floats, Ints
from .._workers import slices
from ._base import LOG_P, Abilities, BatchedTest, CIResult
from ._pooled import pooled_tests
from ._regression import additive_parts, loudest_part

_MOST_STRATA_PER_PASS = 2e7  # over all columns, which takes a few seconds
_MOST_CHECKED_ROWS = 2**15  # enough to see any interaction or uneven spread that matters
_MOST_CHECKED_WORK = 2e8  # rows times a set's terms squared, which keeps a test to milliseconds
_CHECKED_CELLS = 2**18  # of terms that are checked at a time, so that they stay in cache
# The rows only ever weaken what the Gram matrix shows. So they cannot matter where it shows next to
# nothing, nor where a linear chi-square is this far above twice its mean.
_LOG_P_OF_NOTHING = np.log(0.1)
_DECISIVE = 60.0


class MixedTest(BatchedTest):
    """The test behind ``ci_test="auto"``.

    Categories alone get `PooledTest`. Otherwise x and y are regressed on the conditioning set, and
    their residuals are searched for a linear relation, a curved one, and one that changes with the
    conditioning columns, each corrected for uneven spread. More rows bring more curves.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.ci import MixedTest
    >>> x, z, e = np.random.default_rng(0).normal(size=(3, 300))
    >>> MixedTest().fit(np.column_stack([x, x * z + e, z])).test(0, 1, given=[2]).p_value < 1e-6
    True
    """

    _abilities = Abilities(
        is_batched=True,
        takes_missing=True,
        regresses=True,
        has_first_look=True,
        bounds_effects=True,
    )

    def prepare(self, table: StoredTable) -> None:
        schema = table.schema
        regresses = table.has_values and (schema.continuous.any() or schema.is_graded)
        self._regressions = Regressions(table) if regresses else None
        self._checked: Terms | None = None

    def compute_many(self, queries: Queries) -> Floats:
        return self._compute(queries, check_rows=self.table_.in_memory)

    def _compute(self, queries: Queries, check_rows: bool) -> Floats:
        regressions = self._regressions
        if regressions is None:
            return pooled_tests(self.table_, queries)

        def regressed(batch: Queries) -> Floats:
            fit = regressions.fit(batch)
            if check_rows:
                return loudest_part(self._with_rows(regressions, batch, fit))
            return loudest_part(additive_parts(regressions, fit, batch))

        regresses = self._regresses(regressions, queries)
        if regresses.all():
            return regressed(queries)
        results = np.empty((len(queries), len(CIResult._fields)))
        results[~regresses] = pooled_tests(self.table_, queries[~regresses])
        if regresses.any():
            results[regresses] = regressed(queries[regresses])
        return results

    def _regresses(self, regressions: Regressions, queries: Queries) -> Bools:
        """Tell which questions involve a measurement, or set a grade against something."""
        design, continuous = regressions.design, self.table_.schema.continuous
        has_order = design.n_terms > design.n_leading if design.schema.is_graded else continuous
        # Bins of a conditioning column would leave some of its effect behind, as false dependence.
        regresses: Bools = has_order[queries.x] | has_order[queries.y]
        regresses |= look_up(continuous, queries.given, False).any(axis=1)
        return regresses

    def _with_rows(self, regressions: Regressions, queries: Queries, fit: Fit) -> Fit:
        """Check the residuals wherever that could change the result."""
        design, n_given = regressions.design, (queries.given != NO_COLUMN).sum(axis=1)
        is_open = fit.statistics[:, LINES] < _DECISIVE + 2 * fit.dof[:, LINES]
        is_open &= fit.dof[:, LINES] > 0
        is_open &= (
            np.maximum(design.n_leading[queries.x], design.n_leading[queries.y]) <= MOST_DENSE_TERMS
        )
        lengths = regressions.set_lengths(queries.given, self.table_.n_rows)
        widest = lengths.max(axis=1, initial=0)
        n_terms = lengths.sum(axis=1) - widest * (widest > MOST_DENSE_TERMS)
        is_open &= min(self.table_.n_rows, _MOST_CHECKED_ROWS) * n_terms**2 <= _MOST_CHECKED_WORK
        is_doubted = is_open & (loudest_part(fit)[:, LOG_P] < _LOG_P_OF_NOTHING)
        is_open &= is_doubted | (n_given > 0)
        trusted = additive_parts(regressions, fit, queries).dof
        statistics, dof = np.zeros((2, len(queries), 6))
        statistics[:, :4], dof[:, :4] = fit.statistics, np.where(is_open[:, None], fit.dof, trusted)

        if self._checked is None:
            sample = self.table_.sample(_MOST_CHECKED_ROWS)
            self._checked = (
                regressions.terms
                if sample is self.table_
                else Terms(design, sample, regressions.terms.bases)
            )
        for run in _runs(queries, np.flatnonzero(is_open)):
            given = queries.given[run[0]][queries.given[run[0]] != NO_COLUMN]
            lengths = regressions.set_lengths(given, self.table_.n_rows)
            residuals = Residuals(self._checked, queries.y[run[0]], given, lengths)
            for at in self._alike(regressions, queries.x, run[is_doubted[run]]):
                statistics[at, :4], dof[at, :4] = residuals.parts(queries.x[at])
                excess = np.maximum(statistics[at, :4] - dof[at, :4], 0)
                # What a sample shows for certain, all the rows show the more, up to the Gram's own.
                scaled = statistics[at, :4] + excess * (self.table_.n_rows / residuals.n_rows - 1)
                statistics[at, :4] = np.maximum(
                    statistics[at, :4], np.minimum(scaled, fit.statistics[at])
                )
            is_clear = statistics[run, LINES] >= _DECISIVE / 2 + 2 * dof[run, LINES]
            for at in self._alike(regressions, queries.x, run[~is_clear]) if len(given) else ():
                statistics[at, 4:], dof[at, 4:] = residuals.interactions(queries.x[at])
        return fit._replace(statistics=statistics, dof=dof)

    def _alike(self, regressions: Regressions, x: Ints, places: Ints) -> Iterator[Ints]:
        """Cut some places of a batch into pieces whose x all have the same kinds of terms."""
        design, columns = regressions.design, x[places]
        shapes = 64 * design.n_tested[columns] + design.n_leading[columns]
        shapes = 2 * shapes + design.is_smooth[columns]
        height = min(self.table_.n_stored, _MOST_CHECKED_ROWS)
        for shape in set(shapes.tolist()):
            alike = places[shapes == shape]
            yield from (alike[piece] for piece in slices(len(alike), _CHECKED_CELLS // height // 4))

    def _declare(self) -> Abilities:
        walks_rows = getattr(self, "_regressions", None) is not None and self.table_.in_memory
        return replace(
            self._abilities, has_first_look=self._abilities.has_first_look and walks_rows
        )

    def _first_look(self, queries: Queries) -> Floats:
        return self._compute(queries, check_rows=False)

    def _score(self) -> Score:
        if self._regressions is None:
            return DirichletScore(self.table_)
        return MixedScore(self.table_, self._regressions)

    def _can_condition_on(self, given: list[int]) -> bool:
        table = self.table_
        if self._regressions is not None:
            return True
        most_strata = min(table.n_rows / ROWS_PER_DOF, _MOST_STRATA_PER_PASS / len(table.labels))
        if np.log(table.levels[given]).sum() <= np.log(most_strata):
            return True
        one_table = Queries.of(given[0], given[0], given)
        return bool(summarise(table, one_table, Wanted.G).n_strata[0] <= most_strata)


def _runs(queries: Queries, places: Ints) -> list[Ints]:
    """Cut some places of a batch into runs that share y and the set."""
    y, given = queries.y[places], queries.given[places]
    breaks = np.flatnonzero((y[1:] != y[:-1]) | (given[1:] != given[:-1]).any(axis=1)) + 1
    return [places[start:stop] for start, stop in pairwise([0, *breaks, len(places)]) if stop]
