"""The default test on rows that come in groups, or have sampling weights."""

from functools import cached_property

import numpy as np

from .._data.tables.queries import Queries
from .._model.additive.regression import ROWS_PER_CURVE, Fit, Regressions
from .._model.grouped_residuals import GroupedResiduals
from .._model.groups import DesignEffects, Groups
from .._model.residuals import N_PARTS
from .._model.terms import Columns
from .._stats.power import has_power
from .._stats.tails import log_chi2_tail
from .._typing import Bools, Floats, Ints
from ._base import DOF, EFFECT_SIZE, HAS_POWER, LOG_P, N_ROWS, STATISTIC
from ._regression import LOG_P_OF_NOTHING, SCARCE_LINEAR_SHARE, loudest_part

_UNDERSTATED = 0.8  # a design effect below which a result may show nothing and yet hide something
_SAMPLED_ROWS = 2**12  # of a long table, which show an effect of 0.5% of the variance
# The usual level of one column among a hundred, and two that are far to either side of it.
_LOG_P_OF_NO_DOUBT, _LOG_P_OF_SUPPORT, _LOG_P_OF_LITTLE = np.log([1e-12, 1e-4, 0.01])


class GroupedTests:
    """Revises results that took the rows to be independent, and alike but for whole weights."""

    def __init__(self, regressions: Regressions, columns: Columns, groups: Groups) -> None:
        self._regressions, self._columns, self.groups = regressions, columns, groups
        self.design_effects = DesignEffects(columns.terms, groups)

    def temper(self, queries: Queries, results: Floats) -> None:
        """Divide, in place, each statistic that may show something by its rough design effect."""
        at = self._may_show(queries, results)
        effects = self.design_effects.of(queries.x[at], queries.y[at])
        statistics, dof = results[at, STATISTIC], results[at, DOF]
        for_parts = results[at, LOG_P] - log_chi2_tail(statistics, dof)
        results[at, LOG_P] = np.minimum(log_chi2_tail(statistics / effects, dof) + for_parts, 0)
        results[at, STATISTIC] /= effects
        results[at, N_ROWS] /= effects

    def confirm(self, queries: Queries, results: Floats) -> None:
        """Test again, in place, each question that may show something, with y as the response."""
        places = self._may_show(queries, results)
        if self._sample:
            places = places[~self._settle_roughly(queries, results, places)]
        self._test(queries, results, places)

    @cached_property
    def _sample(self) -> "GroupedTests | None":
        """These tests on some rows of a long table."""
        if self._columns.table.n_stored <= 4 * _SAMPLED_ROWS:
            return None
        sample = self._columns.sample(_SAMPLED_ROWS)
        return GroupedTests(self._regressions, sample, sample.groups) if sample.groups else None

    def _settle_roughly(self, queries: Queries, results: Floats, places: Ints) -> Bools:
        """Answer, in place, where a rough look and a sample agree on much, or on little."""
        assert self._sample
        batch, rough, sampled = queries[places], results[places], results[places]
        self.temper(batch, rough)
        self._sample._test(batch, sampled, np.arange(len(batch)))
        is_shown = np.minimum(rough, sampled)[:, LOG_P] < _LOG_P_OF_NO_DOUBT
        is_shown &= sampled[:, LOG_P] < _LOG_P_OF_SUPPORT
        is_slight = np.minimum(rough, sampled)[:, LOG_P] > _LOG_P_OF_LITTLE
        # A large design effect is too rough to dismiss a result, which may lie within the groups.
        is_settled = is_shown | (is_slight & (results[places, LOG_P] > _LOG_P_OF_NO_DOUBT))
        is_louder = is_shown & (sampled[:, LOG_P] < rough[:, LOG_P])
        rough[is_louder] = sampled[is_louder]
        results[places[is_settled]] = rough[is_settled]
        return np.asarray(is_settled)

    def _test(self, queries: Queries, results: Floats, places: Ints) -> None:
        terms = self._columns.terms
        for run, y, given in queries.runs(places):
            columns = queries.x[run]
            residuals = GroupedResiduals(
                self._columns, self.groups, y, given, self.set_lengths(given)
            )
            residuals = residuals.adequate_for(y, self.design_effect(y))
            statistics, dof = np.zeros((2, len(run), N_PARTS))
            for at in terms.alike(columns):
                statistics[at], dof[at] = residuals.tests(columns[at])
            n_rows = np.full(len(run), residuals.n_rows)
            revised = loudest_part(
                Fit(statistics, dof, n_rows, np.zeros(len(run))), SCARCE_LINEAR_SHARE
            )
            revised[:, EFFECT_SIZE] = results[run, EFFECT_SIZE]
            revised[:, N_ROWS] /= self.design_effects.of(columns, queries.y[run])
            has_groups = has_power(residuals.groups_left, 1, log_p=revised[:, LOG_P])
            revised[:, HAS_POWER] = results[run, HAS_POWER] * has_groups
            results[run] = revised

    def design_effect(self, column: int) -> float:
        """Return the most by which groups can raise the variance of a score against a column."""
        own = np.array([column])
        return float(self.design_effects.of_groups(own, own)[0])

    def set_lengths(self, given: Ints) -> Ints:
        """Return how many terms each conditioning column brings, which its groups must bear."""
        n_rows = self.design_effects.effective_rows(given)
        lengths = self._regressions.set_lengths(given, n_rows / 2)
        has_room = n_rows >= ROWS_PER_CURVE * len(given)  # or else not even for one curve each
        return np.where(has_room, lengths, self._regressions.design.n_leading[given])

    def _may_show(self, queries: Queries, results: Floats) -> Ints:
        shows = results[:, LOG_P] < LOG_P_OF_NOTHING
        if not self._columns.table.has_whole_counts:
            shows |= self.design_effects.of_weights(queries.x, queries.y) < _UNDERSTATED
        return np.flatnonzero(shows)
