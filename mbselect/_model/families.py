"""How each kind of target follows a linear predictor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._data.reading.targets import Survival
from .._typing import Floats
from .groups import Groups

# Where a class or the events are absent, the predictor would grow without end. From large log odds
# on, the weight of a fraction of a row holds it back.
_PRIOR_ROWS, _LARGE = 0.25, 4.0
_MOST_LOG_ODDS = 30.0  # beyond it, a chance would round to 1


class Point(NamedTuple):
    """A likelihood and its derivatives, at one value of the predictor. Rows are the last axis."""

    log_likelihood: float
    residuals: Floats  # each row's part in the gradient, for each response; weights are included
    variances: Floats  # of those, by the family's own law
    curvature: Callable[[Floats], Floats]  # multiplies terms by minus the Hessian


class Family(ABC):
    """A target, with the weights and the groups of its rows.

    Attributes
    ----------
    n_informative : float
        How many rows of a normal target would tell about as much.
    is_quadratic : bool
        Whether this is least squares, where one of Newton's steps fits and the scale is unknown.
    is_graded : bool
        Whether the first response is a trend, which may hold all that the responses tell.
    has_link : bool
        Whether the `means` are other than the predictor itself.
    is_relative : bool
        Whether only differences between the rows' predictors have a meaning.
    """

    is_quadratic = is_graded = has_link = is_relative = False
    n_responses = 1

    def __init__(self, weights: Floats, groups: Groups | None) -> None:
        self.weights, self.groups = weights, groups
        self.n_rows = self.n_informative = float(weights.sum())

    @abstractmethod
    def at(self, predictor: Floats) -> Point:
        """Evaluate the likelihood at a predictor, which has a row for each response."""

    def means(self, predictor: Floats) -> tuple[Floats, Floats]:
        """Return the outcome's means, and their derivatives by the predictor."""
        return predictor, np.ones_like(predictor)

    def influences(self, predictor: Floats, terms: Floats) -> Floats:
        """Return each row's part in some terms' scores, for the first response."""
        influences: Floats = terms * self.at(predictor).residuals[0]
        return influences

    def overdispersion(self) -> float:
        """Return the rows' squared scores without any term, over what the likelihood expects."""
        point = self.at(np.zeros((self.n_responses, len(self.weights))))
        seen = float((point.residuals**2).sum()) / self.n_responses
        return seen / float(point.variances.sum()) if seen > 1e-20 else 1.0

    def _shrunk(
        self, predictor: Floats, fit: float, residuals: Floats, variances: Floats
    ) -> tuple[float, Floats, Floats]:
        """Penalise the predictor's fourth power, which hardly touches a moderate one.

        A penalty on the slopes would hold back what parts nearly collinear terms.
        """
        pull = self.weights * (_PRIOR_ROWS / self.n_rows) * (predictor[0] / _LARGE) ** 2
        fit -= predictor[0] ** 2 @ pull / 4
        return float(fit), residuals - pull * predictor, variances + 3 * pull


class Gaussian(Family):
    """Least squares on standardised responses: a number, or the indicators of several classes."""

    is_quadratic = True

    def __init__(
        self, responses: Floats, weights: Floats, groups: Groups | None, is_graded: bool = False
    ) -> None:
        super().__init__(weights, groups)
        self._responses, self.n_responses, self.is_graded = responses, len(responses), is_graded
        self._is_weighted = bool((weights != 1).any())

    def at(self, predictor: Floats) -> Point:
        errors = self._responses - predictor
        residuals = self._weighted(errors)
        fit = -float((errors * residuals).sum()) / 2
        return Point(fit, residuals, self.weights, self._weighted)

    def _weighted(self, terms: Floats) -> Floats:
        return terms * self.weights if self._is_weighted else terms


class Binomial(Family):
    """Logistic regression on two classes."""

    has_link = True

    def __init__(self, outcomes: Floats, weights: Floats, groups: Groups | None) -> None:
        super().__init__(weights, groups)
        self._outcomes, n_positive = outcomes, float(outcomes @ weights)
        n_negative = self.n_rows - n_positive
        self._offset = np.log(max(n_positive, 1e-300) / max(n_negative, 1e-300))
        self.n_informative = 2 * min(n_positive, n_negative)

    def means(self, predictor: Floats) -> tuple[Floats, Floats]:
        chances = expit(predictor + self._offset)
        return chances, chances * (1 - chances)

    def at(self, predictor: Floats) -> Point:
        log_odds = np.clip(predictor[0] + self._offset, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        chances = expit(log_odds)
        variances = self.weights * chances * (1 - chances)
        fit = float(self.weights @ (np.log(chances) - (1 - self._outcomes) * log_odds))
        residuals = self.weights * (self._outcomes - chances)
        fit, residuals, variances = self._shrunk(predictor, fit, residuals, variances)
        return Point(fit, residuals, variances, lambda terms: terms * variances)


class Cox(Family):
    """Cox's (1972) partial likelihood. Ties get Efron's rule, at its midpoint.

    It works on the rows in the order of their `RiskSets`.
    """

    is_relative = True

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


def family_for(
    outcomes: Floats,
    is_number: bool,
    survival: Survival | None,
    weights: Floats,
    groups: Groups | None,
) -> Family | None:
    """Return the family of a target that has a likelihood of its own, and None for least squares.

    The `outcomes` are a measurement's values, or 0 and 1 for two classes.
    """
    if survival:
        return Cox(survival, weights, groups)
    if not is_number:
        return Binomial(outcomes, weights, groups)
    return None
