"""The default test, which chooses its method from the columns in each question."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._scores import Score
from .._scores.confirmed import ConfirmedScore, GroupedScore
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
from ._base import LOG_P, Abilities, BatchedTest, CIResult
from ._censored import CensoredTests
from ._grouped import GroupedTests, groups_of
from ._pooled import pooled_tests
from ._regression import LOG_P_OF_NOTHING, additive_parts, loudest_part

_MOST_STRATA_PER_PASS = 2e7  # over all columns, which takes a few seconds
_MOST_CHECKED_ROWS = 2**15  # enough to see any interaction or uneven spread that matters
_MOST_CHECKED_WORK = 2e8  # rows times a set's terms squared, which keeps a test to milliseconds
_DECISIVE = 60.0  # no check of the rows undoes a linear chi-square this far above twice its mean
# Of a column's variance: what rounding to a fifth of its standard deviation changes.
_LOST_TO_ROUNDING = 0.2**2 / 12

_Method = Callable[[Queries], Floats]


class MixedTest(BatchedTest):
    """The test behind ``ci_test="auto"``.

    Categories alone get `PooledTest`. Otherwise x and y are regressed on the conditioning set, and
    their residuals are searched for a linear relation, a curved one, and one that changes with the
    conditioning columns, each corrected for uneven spread. More rows bring more curves.

    With groups, each relation's variance is taken from the groups' sums. Against a survival
    target, the relations are tested in Cox's model.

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
        takes_groups=True,
        takes_survival=True,
    )
    _grouped: GroupedTests | None = None
    _censored: CensoredTests | None = None

    def prepare(self, table: StoredTable) -> None:
        schema = table.schema
        regresses = table.has_values and (schema.continuous.any() or schema.is_graded)
        self._regressions = Regressions(table) if regresses else None
        self._checked: Terms | None = None
        self._grouped = self._censored = None
        if (groups := groups_of(table)) or table.survival:
            regressions = self._regressions or Regressions(table)
            self._grouped = GroupedTests(regressions, groups) if groups else None
            if table.survival:
                self._censored = CensoredTests(table, regressions, self._grouped)

    def compute_many(self, queries: Queries) -> Floats:
        if self._censored is None:
            return self._uncensored(queries)
        return _either(
            self._censored.concerns(queries), queries, self._censored.tests, self._uncensored
        )

    def _uncensored(self, queries: Queries) -> Floats:
        results = self._compute(queries, check_rows=self.table_.in_memory)
        if self._grouped:
            self._grouped.confirm(queries, results)
        return results

    def _compute(self, queries: Queries, check_rows: bool) -> Floats:
        regressions = self._regressions
        if regressions is None:
            return pooled_tests(self.table_, queries)

        def regressed(batch: Queries) -> Floats:
            fit = regressions.fit(batch)
            if check_rows:
                return loudest_part(self._with_rows(regressions, batch, fit))
            return loudest_part(additive_parts(regressions, fit, batch))

        counted = partial(pooled_tests, self.table_)
        return _either(self._regresses(regressions, queries), queries, regressed, counted)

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
        is_doubted = is_open & (loudest_part(fit)[:, LOG_P] < LOG_P_OF_NOTHING)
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
        for run, y, given in queries.runs(np.flatnonzero(is_open)):
            lengths = regressions.set_lengths(given, self.table_.n_rows)
            residuals = Residuals(self._checked, y, given, lengths)
            for at in self._alike(queries.x, run[is_doubted[run]]):
                statistics[at, :4], dof[at, :4] = residuals.parts(queries.x[at])
                excess = np.maximum(statistics[at, :4] - dof[at, :4], 0)
                # What a sample shows for certain, all the rows show the more, up to the Gram's own.
                scaled = statistics[at, :4] + excess * (self.table_.n_rows / residuals.n_rows - 1)
                statistics[at, :4] = np.maximum(
                    statistics[at, :4], np.minimum(scaled, fit.statistics[at])
                )
            is_clear = statistics[run, LINES] >= _DECISIVE / 2 + 2 * dof[run, LINES]
            for at in self._alike(queries.x, run[~is_clear]) if len(given) else ():
                statistics[at, 4:], dof[at, 4:] = residuals.interactions(queries.x[at])
        return fit._replace(statistics=statistics, dof=dof)

    def _alike(self, x: Ints, places: Ints) -> Iterator[Ints]:
        assert self._checked is not None
        return (places[at] for at in self._checked.alike(x[places]))

    def _declare(self) -> Abilities:
        is_rough = bool(self._grouped or self._censored)
        walks_rows = getattr(self, "_regressions", None) is not None and self.table_.in_memory
        return replace(
            self._abilities,
            has_first_look=self._abilities.has_first_look and (walks_rows or is_rough),
            has_rough_look=is_rough,
            is_symmetric=self._grouped is None,
        )

    def _first_look(self, queries: Queries) -> Floats:
        if self._grouped is None and self._censored is None:
            return self._compute(queries, check_rows=False)
        # Columns are called related on the strength of an unconditional look, so that is the test.
        is_alone = (queries.given == NO_COLUMN).all(axis=1)
        is_alone &= queries.y == self.table_.schema.separate_target
        return _either(is_alone, queries, self.compute_many, self._rough_look)

    def _rough_look(self, queries: Queries) -> Floats:
        results = self._compute(queries, check_rows=False)
        if self._grouped:
            self._grouped.temper(queries, results)
        return results

    def _score(self) -> Score:
        table = self.table_
        score: Score = (
            DirichletScore(table)
            if self._regressions is None
            else MixedScore(table, self._regressions)
        )
        if self._grouped:
            score = GroupedScore(score, self._grouped.design_effects.of)
        if self._censored:
            score = ConfirmedScore(
                score, np.arange(len(table.labels)) == table.schema.separate_target
            )
        return score

    def _are_copies(self, queries: Queries) -> Bools:
        continuous = self.table_.schema.continuous
        copies: Bools = continuous[queries.x] & continuous[queries.y]
        if self._regressions is None or not copies.any():
            return np.zeros(len(queries), bool)
        alone = self._regressions.unshared(Queries.of(queries.x[copies], queries.y[copies]))
        copies[copies] = is_close = alone < _LOST_TO_ROUNDING
        if copies.any():
            # Rounding error is noise. Neighbouring wavelengths are as close, but what parts them
            # is signal, of which the set holds more.
            copies[copies] = self._regressions.unshared(queries[copies]) > alone[is_close] / 2
        return copies

    def _can_condition_on(self, given: list[int]) -> bool:
        table = self.table_
        if self._regressions is not None:
            return True
        most_strata = min(table.n_rows / ROWS_PER_DOF, _MOST_STRATA_PER_PASS / len(table.labels))
        if np.log(table.levels[given]).sum() <= np.log(most_strata):
            return True
        one_table = Queries.of(given[0], given[0], given)
        return bool(summarise(table, one_table, Wanted.G).n_strata[0] <= most_strata)


def _either(is_first: Bools, queries: Queries, first: _Method, second: _Method) -> Floats:
    """Answer some questions by one method, and the rest by another."""
    if is_first.all() or not is_first.any():
        return (first if is_first.all() else second)(queries)
    results = np.empty((len(queries), len(CIResult._fields)))
    results[is_first], results[~is_first] = first(queries[is_first]), second(queries[~is_first])
    return results
