"""The default test, which chooses its method from the columns in each question."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries, look_up
from .._data.tables.table import StoredTable
from .._model.additive.regression import Regressions
from .._model.groups import groups_of
from .._model.terms import Columns
from .._scores import Score
from .._scores.confirmed import ConfirmedScore, GroupedScore
from .._scores.dirichlet import DirichletScore
from .._scores.mixed import MixedScore
from .._stats.contingency import summarise
from .._stats.power import ROWS_PER_DOF
from .._stats.summary import Wanted
from .._typing import Bools, Floats
from ._base import Abilities, BatchedTest, CIResult, Shortcuts
from ._censored import CensoredTests
from ._grouped import GroupedTests
from ._pooled import pooled_tests
from ._regression import additive_parts, loudest_part
from ._row_checks import RowChecks

_MOST_STRATA_PER_PASS = 2e7  # over all columns, which takes a few seconds
# Of a column's variance: what rounding to a fifth of its standard deviation changes.
_LOST_TO_ROUNDING = 0.2**2 / 12

_Method = Callable[[Queries], Floats]


class _Looks(Queries):
    """Questions that want only a first look. So those too pass through a subclass's own code."""


class MixedTest(BatchedTest):
    """The test behind ``ci_test="auto"``.

    Categories alone get `PooledTest`, with a test of trend for ratings. Otherwise x and y are
    regressed on the conditioning set, with the products and surfaces that they have in it. Their
    residuals are searched for a linear relation, a curved one, and one that changes with the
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

    _abilities = Abilities(is_batched=True, takes_missing=True, regresses=True)
    _derived = (
        "_regressions",
        "_columns",
        "_grouped",
        "_censored",
        "_has_measurements",
        "_n_grades",
    )
    _has_measurements = False
    _grouped: GroupedTests | None = None
    _censored: CensoredTests | None = None

    def prepare(self, table: StoredTable) -> None:
        for name in self._derived:
            self.__dict__.pop(name, None)
        self._has_measurements = table.has_values and bool(table.schema.continuous.any())
        self._n_grades = table.schema.n_grades() if table.has_values else None
        if self._has_measurements:
            self._regressions  # noqa: B018, since a table that is too wide is refused at once
        if groups := groups_of(table):
            self._grouped = GroupedTests(self._regressions, self._columns, groups)
        if table.survival:
            self._censored = CensoredTests(self._regressions, self._columns, self._grouped)

    @cached_property
    def _regressions(self) -> Regressions:
        return Regressions(self.table_)

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._regressions.terms)

    def compute_many(self, queries: Queries) -> Floats:
        if isinstance(queries, _Looks):
            return self._look(Queries(queries.x, queries.y, queries.given))
        return self._test(queries)

    def _test(self, queries: Queries) -> Floats:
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
        def counted(batch: Queries) -> Floats:
            return pooled_tests(self.table_, batch, self._n_grades)

        def regressed(batch: Queries) -> Floats:
            if check_rows:
                return RowChecks(self._regressions, self._columns, batch).results()
            fit = self._regressions.fit(batch)
            return loudest_part(additive_parts(self._regressions, fit, batch))

        if not self._has_measurements:
            return counted(queries)
        # Bins of a conditioning column would leave some of its effect behind, as false dependence.
        continuous = self.table_.schema.continuous
        is_measured = continuous[queries.x] | continuous[queries.y]
        is_measured |= look_up(continuous, queries.given, False).any(axis=1)
        return _either(is_measured, queries, regressed, counted)

    def _shortcuts(self) -> Shortcuts:
        is_rough = bool(self._grouped or self._censored)
        walks_rows = self._has_measurements and self.table_.in_memory
        return Shortcuts(
            first_look=self._first_look if walks_rows or is_rough else None,
            is_rough=is_rough,
            is_symmetric=self._grouped is None,
            score=self._score,
            columns=self._modelled,
            can_condition_on=self._can_condition_on,
            are_copies=self._are_copies,
        )

    def _first_look(self, queries: Queries) -> Floats:
        return self.compute_many(_Looks(queries.x, queries.y, queries.given))

    def _look(self, queries: Queries) -> Floats:
        if self._grouped is None and self._censored is None:
            return self._compute(queries, check_rows=False)
        # Columns are called related on the strength of an unconditional look, so that is the test.
        is_alone = (queries.given == NO_COLUMN).all(axis=1)
        is_alone &= queries.y == self.table_.schema.separate_target
        return _either(is_alone, queries, self._test, self._rough_look)

    def _rough_look(self, queries: Queries) -> Floats:
        results = self._compute(queries, check_rows=False)
        if self._grouped:
            self._grouped.temper(queries, results)
        return results

    def _score(self) -> Score:
        table = self.table_
        score: Score = DirichletScore(table)
        if table.has_values:
            score = MixedScore(table, partial(getattr, self, "_regressions"))
        if self._grouped:
            score = GroupedScore(score, self._grouped.design_effects.of)
        if self._censored:
            score = ConfirmedScore(
                score, np.arange(len(table.labels)) == table.schema.separate_target
            )
        return score

    def _modelled(self) -> Columns | None:
        return self._columns if self.table_.in_memory and self.table_.has_values else None

    def _are_copies(self, queries: Queries) -> Bools:
        continuous = self.table_.schema.continuous
        copies: Bools = continuous[queries.x] & continuous[queries.y]
        if not self._has_measurements or not copies.any():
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
        if self._has_measurements:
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
