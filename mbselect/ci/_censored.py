"""The default test of a column against a survival target."""

import numpy as np

from .._stats.design import MOST_DENSE_TERMS
from .._stats.hazards import Hazards, RiskSets
from .._stats.regression import Fit, Regressions
from .._table.queries import Queries
from .._table.table import StoredTable
from .._typing import Bools, Floats, Ints
from ._base import EFFECT_SIZE, N_ROWS
from ._grouped import GroupedTests
from ._regression import SCARCE_LINEAR_SHARE, loudest_part

_DOUBTED = 1.5  # a chi-square less far above its mean has a p-value over 0.1, whatever its dof


class CensoredTests:
    """Asks whether a column changes the hazard, by its value or its curves, given a set.

    Any other question sees the target as its log-rank scores.
    """

    def __init__(
        self,
        table: StoredTable,
        regressions: Regressions,
        grouped: GroupedTests | None,
    ) -> None:
        assert table.survival is not None
        assert table.schema.separate_target is not None
        self._regressions, self._grouped = regressions, grouped
        self._target = table.schema.separate_target
        self._risk_sets = RiskSets(
            table.survival, table.weights, grouped.groups if grouped else None
        )

    def concerns(self, queries: Queries) -> Bools:
        """Tell which questions set a column against the target."""
        is_about: Bools = (queries.x == self._target) | (queries.y == self._target)
        return is_about

    def tests(self, queries: Queries) -> Floats:
        """Answer such questions."""
        terms, design = self._regressions.terms, self._regressions.design
        queries = Queries.of(queries.x + queries.y - self._target, self._target, queries.given)
        terms.prepare(np.unique(queries.x), design.n_tested)
        (statistics, dof), n_regressors = np.zeros((2, len(queries), 2)), np.zeros(len(queries))
        n_events = self._risk_sets.events.sum()
        for run, _, given in queries.runs(np.arange(len(queries))):
            hazards = Hazards(self._risk_sets, self._set_terms(given, n_events))
            n_regressors[run] = hazards.n_regressors
            for at in (run[alike] for alike in terms.alike(queries.x[run])):
                first = queries.x[at[0]]
                tested = np.array([terms.narrow(x, design.n_tested[x]) for x in queries.x[at]])
                n_leading = min(design.n_leading[first], MOST_DENSE_TERMS)
                statistics[at], dof[at] = hazards.tests(tested, n_leading, _DOUBTED)
        # The events are the evidence, and so they set the power.
        results = loudest_part(
            Fit(statistics, dof, np.full(len(queries), n_events), n_regressors), SCARCE_LINEAR_SHARE
        )
        results[:, N_ROWS] = n_rows = terms.table.n_rows
        results[:, EFFECT_SIZE] *= max(n_events, 1) / n_rows
        return results

    def _set_terms(self, given: Ints, n_events: float) -> Floats:
        terms = self._regressions.terms
        terms.prepare(given, terms.design.n_terms)
        lengths = self._regressions.set_lengths(given, n_events)
        if self._grouped:
            lengths = np.minimum(lengths, self._grouped.set_lengths(given))
        blocks = map(terms.narrow, given.tolist(), lengths.tolist())
        return np.concatenate([np.empty((0, terms.table.n_stored)), *blocks])
