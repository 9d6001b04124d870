"""Cox's (1972) proportional hazards. Ties get Efron's rule, at its midpoint."""

import numpy as np

from .._data.reading.targets import Survival
from .._typing import Floats
from .families import Family, Point
from .groups import Groups


class Cox(Family):
    """The partial likelihood. It works on the rows in the order of their `RiskSets`."""

    def __init__(self, survival: Survival, weights: Floats, groups: Groups | None) -> None:
        super().__init__(weights, groups)
        self._sets = sets = survival.risk_sets(weights)
        self._order, self._places, self._at_events = sets.order, sets.places, sets.at_events
        self._events = (weights * survival.event)[self._order]
        self._counts = self._events[self._at_events]
        self.n_informative = float(self._counts.sum())

        # Events with the same time are taken to be spread over it, so each misses half the others.
        tied = sets.over_ties(self._counts)
        self._missed = (tied - np.minimum(self._counts, 1)) / tied / 2

    def at(self, predictor: Floats) -> Point:
        index, risks, at_risk = self._risks(predictor)
        hazards = self._counts / at_risk
        expected = risks * self._endured(hazards)
        fit = float(self._events @ index - self._counts @ np.log(at_risk))
        by_row = (self._events - expected)[self._places], expected[self._places]
        fit, residuals, variances = self._shrunk(predictor, fit, *by_row)

        def curvature(terms: Floats) -> Floats:
            means = self._totals(terms.take(self._order, axis=-1) * risks) / at_risk
            drift = risks * self._endured(means * hazards)
            curved: Floats = terms * variances - drift.take(self._places, axis=-1)
            return curved

        return Point(fit, residuals, variances, curvature)

    def influences(self, predictor: Floats, terms: Floats) -> Floats:
        """Return each row's part in the terms' scores, as independent (Lin and Wei 1989)."""
        (_, risks, at_risk), terms = self._risks(predictor), terms.take(self._order, axis=-1)
        hazards, means = self._counts / at_risk, self._totals(terms * risks) / at_risk
        parts = terms * (self._events - risks * self._endured(hazards))
        parts += risks * self._endured(means * hazards)
        parts[..., self._at_events] -= means * self._counts
        influences: Floats = parts.take(self._places, axis=-1)
        return influences

    def _risks(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's log risk and weighted risk, and their total at each event."""
        index = predictor[0, self._order]
        index = np.maximum(index - index.max(), -200.0)  # no risk set may underflow to nothing
        risks = self.weights[self._order] * np.exp(index)
        return index, risks, self._totals(risks)

    def _totals(self, values: Floats) -> Floats:
        """Sum over the rows that are at risk at each event, less what it misses of its ties."""
        totals = self._sets.totals(values)
        if self._missed.any():
            totals -= self._missed * self._sets.over_ties(values.take(self._at_events, axis=-1))
        return totals

    def _endured(self, values: Floats) -> Floats:
        """Sum over the events at which each row is at risk, by the same rule."""
        sums = self._sets.endured(values)
        if self._missed.any():
            sums[..., self._at_events] -= self._sets.over_ties(self._missed * values)
        return sums
