"""The default test: the pooled test among categories, and otherwise a robust score test."""

from functools import cached_property

import numpy as np

from .._data.tables.queries import Queries, look_up
from .._data.tables.table import StoredTable
from .._graphs import Score
from .._graphs.mixed import MixedScore, regressed_columns
from .._regression.design import Design
from .._regression.score_tests import ScoreTests
from .._regression.subsets import LINES, MOST_ADDITIVE_TERMS, Y_CURVES, Parts, Subsets
from .._stats.contingency import Wanted, summarise
from .._stats.significance import ROWS_PER_DOF, log_chi2_tail
from .._typing import Floats, Ints
from ._base import EFFECT_SIZE, LOG_P, Abilities, BatchedTest, CIResult, Shortcuts, as_batch
from ._pooled import pooled_tests
from ._regression import strongest_part

_MOST_STRATA_PER_PASS = 2e7  # over all columns, which takes a few seconds
# The rows are read only for a relation that the Gram matrix or a screen puts below this p-value.
_LOG_P_OF_A_SIGN = np.log(0.15)
_WEIGHTS = np.array([2, 1, 1])  # a curve of x is likelier than a product, or a curve of y
_FACTOR_SHARE = 0.03  # small, since most whole numbers act by their order
_CLOSE_CALL = 3, 20  # a line's chi-square, less its dof: significant, but not beyond a slight bias
_DECISIVE = 100.0  # no allowance for uneven noise undoes a line's chi-square of this for each dof


class Additive(Queries):
    """Questions that want only the additive test. So those too pass through a subclass's code."""


class MixedTest(BatchedTest):
    """The test behind ``ci_test="auto"``.

    Categories alone get `PooledTest`, with a test of trend for ratings. Otherwise y is regressed
    on the conditioning set, with the curves and interactions that it has in it: by least squares,
    logistic regression or Cox's model. Then x is tested by its line, by its curves and by its
    products with the set. The variance is a sandwich, which allows for uneven noise, sampling
    weights and groups.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.ci import MixedTest
    >>> x, z, e = np.random.default_rng(0).normal(size=(3, 300))
    >>> MixedTest().fit(np.column_stack([x, x * z + e, z])).test(0, 1, given=[2]).p_value < 1e-6
    True
    """

    _abilities = Abilities(is_batched=True, takes_missing=True, regresses=True)
    _derived = ("_subsets", "_n_ordinal_levels", "_is_numeric", "_is_regressed", "_is_plain")

    def prepare(self, table: StoredTable) -> None:
        self.__dict__.pop("_subsets", None)
        self._n_ordinal_levels = table.schema.n_ordinal_levels()
        # Counts cannot allow for groups or weights, and bins would leave some of an effect behind.
        is_counted = table.groups is None and table.has_whole_counts
        self._is_numeric = regressed_columns(table)
        self._is_regressed = self._is_numeric | (not is_counted)
        self._is_plain = is_counted and not table.survival

    @cached_property
    def _subsets(self) -> Subsets:
        return Subsets(Design(self.table_), MOST_ADDITIVE_TERMS)

    def compute_many(self, queries: Queries) -> Floats:
        is_regressed = self._is_regressed[queries.x] | self._is_regressed[queries.y]
        is_regressed |= look_up(self._is_regressed, queries.given, False).any(axis=1)
        if not is_regressed.any():
            return pooled_tests(self.table_, queries, self._n_ordinal_levels)
        if is_regressed.all():
            return self._regress(queries)
        results = np.empty((len(queries), len(CIResult._fields)))
        results[is_regressed] = self._regress(queries[is_regressed])
        results[~is_regressed] = pooled_tests(
            self.table_, queries[~is_regressed], self._n_ordinal_levels
        )
        return results

    def _regress(self, queries: Queries) -> Floats:
        table, target = self.table_, self.table_.schema.separate_target
        if target is not None:  # it is always the response
            turns = (queries.x == target) * (queries.y - queries.x)
            queries = type(queries)(queries.x + turns, queries.y - turns, queries.given)
        parts = self._subsets.parts(queries)
        if table.survival:  # the shape of the log-rank scores also follows the censoring
            parts.dof[queries.y == target, Y_CURVES:] = 0
        results, strongest = strongest_part(parts, table.n_rows)
        if isinstance(queries, Additive):
            return results

        # Only an interaction within the set could undo a decisive line.
        is_open = parts.statistics[:, LINES] < _DECISIVE * parts.dof[:, LINES]
        is_open |= ((queries.given >= 0).sum(axis=1) > 1) | (not self._is_plain)
        is_open |= parts.n_regressors >= MOST_ADDITIVE_TERMS  # or the levels that were pooled
        order = np.lexsort([*queries.given.T, queries.y])
        for run, y, given in queries.runs(order[(is_open & (parts.dof[:, LINES] > 0))[order]]):
            x, tests = queries.x[run], ScoreTests.fit(self._subsets.design, y, given.tolist())
            results[run] = self._on_rows(tests, x, y, len(given), results[run], strongest[run])
            if len(at := np.flatnonzero(np.isin(x, [*table.schema.whole, *table.schema.dates]))):
                results[run[at]] = self._by_factors(tests, x[at], results[run[at]])
        return results

    def _on_rows(
        self, tests: ScoreTests, x: Ints, y: int, n_given: int, results: Floats, strongest: Ints
    ) -> Floats:
        """Revise additive results, wherever they or a screen of the residuals show a sign."""
        n_rows, has_sign = self.table_.n_rows, results[:, LOG_P] < _LOG_P_OF_A_SIGN
        # A curve of a continuous x shows only in the regression of x.
        is_turned = has_sign & (strongest >= Y_CURVES) & self.table_.is_continuous(y)
        if n_given or not self._is_plain:
            has_sign |= strongest_part(tests.screen(x), n_rows)[0][:, LOG_P] < _LOG_P_OF_A_SIGN
        if not len(at := np.flatnonzero(has_sign)):
            return results
        parts, scales = tests.parts(x[at])
        figures = np.array([parts.statistics, parts.dof, scales])
        # An interaction too faint to be chosen for y can still link it to an x that follows it.
        excess = parts.statistics[:, LINES] - parts.dof[:, LINES]
        is_close = (_CLOSE_CALL[0] < excess) & (excess < _CLOSE_CALL[1]) & (n_given > 1)
        for place in np.flatnonzero(is_close).tolist():
            again, own = tests.with_terms_of(int(x[at[place]])).parts(x[at[[place]]])
            figures[:, place] = again.statistics[0], again.dof[0], own[0]
        figures[1, :, -1] += self.table_.is_continuous(y)
        for place in np.flatnonzero(is_turned[at]).tolist():
            turned, own = tests.of_another(int(x[at[place]])).parts(np.array([y]))
            figures[:, place, -1] = turned.statistics[0, 1], turned.dof[0, 1], own[0, 1]
        parts = Parts(figures[0], figures[1], parts.n_regressors)
        results[at], strongest = strongest_part(parts, n_rows, tests.n_clusters, _WEIGHTS)
        results[at, EFFECT_SIZE] *= np.maximum(figures[2, np.arange(len(at)), strongest], 1e-300)
        return results

    def _by_factors(self, tests: ScoreTests, x: Ints, results: Floats) -> Floats:
        """Give a share of the error rate to a whole number's levels, or to a date's cycles."""
        statistics, dof, scales = tests.by_factors(x)
        log_p = log_chi2_tail(statistics, dof) - np.log(_FACTOR_SHARE)
        own = as_batch(log_p, statistics, dof, True, self.table_.n_rows)
        own[:, EFFECT_SIZE] *= scales
        results[:, LOG_P] = np.minimum(results[:, LOG_P] - np.log1p(-_FACTOR_SHARE), 0)
        return np.where((log_p < results[:, LOG_P])[:, None], own, results)

    def _shortcuts(self) -> Shortcuts:
        regresses = bool(self._is_regressed.any())
        return Shortcuts(
            additive=self._additive if regresses else None,
            is_plain=self._is_plain,
            score=self._score,
            subsets=self._get_subsets,
            can_condition_on=self._can_condition_on,
        )

    def _get_subsets(self) -> Subsets:
        return self._subsets

    def _additive(self, queries: Queries) -> Floats:
        return self.compute_many(Additive(queries.x, queries.y, queries.given))

    def _score(self) -> Score | None:
        is_scored = self.table_.groups is None and not self.table_.survival
        return MixedScore(self.table_, self._is_numeric, self._get_subsets) if is_scored else None

    def _can_condition_on(self, given: list[int]) -> bool:
        table = self.table_
        if self._is_regressed.any():
            return True
        most_strata = min(table.n_rows / ROWS_PER_DOF, _MOST_STRATA_PER_PASS / len(table.labels))
        if np.log(table.levels[given]).sum() <= np.log(most_strata):
            return True
        one_table = Queries.of(given[0], given[0], given)
        return bool(summarise(table, one_table, Wanted.G).n_strata[0] <= most_strata)
