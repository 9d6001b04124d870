"""The default test, which chooses its method from the columns in each question."""

import numpy as np

from .._encoding.kinds import Options
from .._scores import Score
from .._scores.dirichlet import DirichletScore
from .._stats.contingency import summarise
from .._stats.power import CLEAR_LOG_P, ROWS_PER_DOF
from .._stats.summary import Wanted
from .._stats.tails import log_chi2_tail
from .._stats.terms import Fit, Regressions
from .._table.queries import Queries, look_up
from .._table.table import StoredTable
from .._typing import Bools, Floats, Ints
from ._base import HAS_POWER, LOG_P, Abilities, BatchedTest
from ._pooled import pooled_tests
from ._regression import judge_fit

_BINNED_SHARE = 0.2  # of the error rate, where bins and regression both have a say
# No table could fill the space of more columns, so waiting for one would keep every column.
_MOST_FILLABLE = 16
_MOST_STRATA_PER_PASS = 2e7  # over all columns, which takes a few seconds


class MixedTest(BatchedTest):
    """The test behind ``ci_test="auto"``.

    Categories alone get `PooledTest`. Otherwise x and y are regressed on the conditioning set, and
    their residuals are searched for a linear relation, a curved one, and one that changes with the
    conditioning columns, each corrected for unequal spread. Where the conditioning set is empty or
    categorical, `PooledTest` on bins joins in. More rows bring more curves and more bins.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect.ci import MixedTest
    >>> x, z, e = np.random.default_rng(0).normal(size=(3, 300))
    >>> MixedTest().fit(np.column_stack([x, x * z + e, z])).test(0, 1, given=[2]).p_value < 1e-6
    True
    """

    _abilities = Abilities(is_batched=True, takes_missing=True, bounds_effects=True)

    def prepare(self, table: StoredTable) -> None:
        regresses = table.has_values and table.schema.continuous.any()
        self._regressions = Regressions(table) if regresses else None

    def _score(self) -> Score:
        return DirichletScore(self.table_)

    def _can_condition_on(self, given: list[int]) -> bool:
        table = self.table_
        if self._regressions is not None:
            return True
        most_strata = min(table.n_rows / ROWS_PER_DOF, _MOST_STRATA_PER_PASS / len(table.labels))
        if np.log(table.levels[given]).sum() <= np.log(most_strata):
            return True
        one_table = Queries.of(given[0], given[0], given)
        return bool(summarise(table, one_table, Wanted.G).n_strata[0] <= most_strata)

    def compute_many(self, queries: Queries) -> Floats:
        table = self.table_
        if self._regressions is None:
            return pooled_tests(table, queries)
        continuous = table.schema.continuous
        # Bins of a conditioning column would leave some of its effect behind, as false dependence.
        n_continuous = look_up(continuous, queries.given, False).sum(axis=1)
        counted = n_continuous == 0
        regressed = ~counted | continuous[queries.x] | continuous[queries.y]

        results = np.zeros((len(queries), 6))
        if regressed.any():
            fit = self._regressions.fit(queries[regressed], use_rows=table.in_memory)
            results[regressed] = judge_fit(fit, table.n_rows)
            blind = _may_miss_interactions(fit, n_continuous[regressed], table.n_rows)
            results[regressed, HAS_POWER] *= ~blind | (results[regressed, LOG_P] < CLEAR_LOG_P)
        if counted.any():
            binned, smooth, both = (
                pooled_tests(table, queries[counted]),
                results[counted],
                regressed[counted],
            )
            binned[both, LOG_P] -= np.log(_BINNED_SHARE)
            smooth[both, LOG_P] = np.minimum(smooth[both, LOG_P] - np.log(1 - _BINNED_SHARE), 0.0)
            bins_win = ~both | ((binned[:, LOG_P] < smooth[:, LOG_P]) & (binned[:, HAS_POWER] > 0))
            results[counted] = np.where(bins_win[:, None], binned, smooth)
        return results


def _may_miss_interactions(fit: Fit, n_continuous: Ints, n_rows: float) -> Bools:
    """Tell where relations clearly bend, and the rows are too few to fill the set's space.

    Such data may hold interactions of a higher order than the regression sees, so it is held to
    what a table would need: five rows a degree of freedom, with its usual bins and two outcomes.
    """
    bins = Options().bins_for(n_rows)
    is_sparse: Bools = n_continuous > np.log(n_rows / (ROWS_PER_DOF * (bins - 1))) / np.log(bins)
    is_sparse &= n_continuous <= _MOST_FILLABLE
    if not is_sparse.any():
        return is_sparse
    dof = fit.n_curves[:, None] * np.column_stack([fit.x_terms[:, 0], fit.y_terms[:, 0]])
    log_p = log_chi2_tail(fit.curvature * np.maximum(fit.residual_dof, 0)[:, None], dof)
    blind: Bools = is_sparse & (log_p.min(axis=1) < CLEAR_LOG_P)
    return blind
