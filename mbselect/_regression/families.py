"""The likelihood of each kind of target, and its derivatives by the linear predictor.

==================  ===============================================================================
a number            least squares on its line
two classes         logistic regression
more classes        least squares on their contrasts; for a rating, the first is its trend
survival times      Cox's (1972) partial likelihood
==================  ===============================================================================

Nothing else in the engine knows the kind of target. Rows lie along the last axis of every array,
and a predictor has a row for each response.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from .._kernels.records import CONTINUOUS, ORDINAL
from .._typing import Floats
from .basis import FEWEST_ROWS
from .coding import Part
from .design import Design

_MOST_RESPONSES = 32  # the work grows with them, and so many show any column that matters
_MOST_LOG_ODDS = 30.0  # beyond it, a probability would round to 1


class Point:
    """A likelihood at one predictor.

    `gradient` has each row's weighted residuals, and `curvature` minus the second derivatives, or
    None where all are 1.
    """

    def __init__(self, log_likelihood: float, gradient: Floats, curvature: Floats | None) -> None:
        self.log_likelihood, self.gradient, self.curvature = log_likelihood, gradient, curvature

    def information(self, terms: Floats) -> Floats:
        """Return the terms' Gram matrix under the curvature."""
        scaled = terms if self.curvature is None else terms * np.sqrt(self.curvature)
        return scaled @ scaled.T

    def influences(self, terms: Floats, gradient: Floats) -> Floats:
        """Return each row's part in the terms' scores, for one response."""
        return terms * gradient


class Family(ABC):
    """A target, as the rows of any part give it.

    Attributes
    ----------
    is_quadratic : bool
        Whether this is least squares, where one step fits and the noise's scale is unknown.
    has_trend : bool
        Whether the first response may hold all that the responses tell.
    ridge : float
        The prior precision of a slope, which keeps it finite where classes are separable.
    """

    is_quadratic = has_trend = False
    n_responses, n_baseline, ridge = 1, 1, 0.1

    @abstractmethod
    def at(self, part: Part, predictor: Floats) -> Point:
        """Evaluate the likelihood."""

    def baseline(self, part: Part) -> Floats | float:
        """Return the `n_baseline` terms that every model has."""
        return 1.0


class Gaussian(Family):
    """Least squares on `responses` of about unit variance."""

    is_quadratic, ridge = True, 0.0

    def __init__(self, responses: Callable[[Part], Floats], n_responses: int = 1) -> None:
        self._responses, self.n_responses = responses, n_responses

    def at(self, part: Part, predictor: Floats) -> Point:
        residuals = self._responses(part) - predictor
        if not part.is_weighted:
            return Point(0.0, residuals, None)
        return Point(0.0, residuals * part.weights, part.weights)


class Binomial(Family):
    """Logistic regression. The `outcome` is positive in one class."""

    def __init__(self, outcome: Callable[[Part], Floats]) -> None:
        self._outcome = outcome

    def at(self, part: Part, predictor: Floats) -> Point:
        signs = np.where(self._outcome(part)[0] > 0, 1.0, -1.0)
        margins = signs * predictor[0]
        missed = expit(-margins.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        weighted = part.weights * missed
        # The loss goes on rising past that bound, or Newton's method could not find its way back.
        fit = float(part.weights @ (np.log1p(-missed) + np.minimum(margins + _MOST_LOG_ODDS, 0)))
        return Point(fit, (signs * weighted)[None], weighted * (1 - missed))


class Cox(Family):
    """The partial likelihood, with Efron's rule for ties taken at its midpoint."""

    def at(self, part: Part, predictor: Floats) -> Point:
        return _CoxPoint(part, predictor[0])


class _CoxPoint(Point):
    """It works on the rows in the order of their risk sets."""

    def __init__(self, part: Part, predictor: Floats) -> None:
        assert part.survival
        self._sets = sets = part.risk_sets
        events = (part.weights * part.survival.event)[sets.order]
        self._counts = counts = events[sets.at_events]
        # Events with the same time are taken to be spread over it, so each misses half the others.
        tied = sets.over_ties(counts)
        self._missed = (tied - np.minimum(counts, 1)) / tied / 2
        # No risk set may underflow to nothing.
        index = np.maximum(predictor[sets.order] - predictor.max(), -200.0)
        self._risks = part.weights[sets.order] * np.exp(index)
        self._at_risk = self._totals(self._risks)
        expected = self._risks * self._endured(counts / self._at_risk)
        fit = float(events @ index - counts @ np.log(self._at_risk))
        super().__init__(fit, (events - expected)[None, sets.places], expected[sets.places])

    def information(self, terms: Floats) -> Floats:
        means = self._means(terms) * np.sqrt(self._counts)
        information: Floats = super().information(terms) - means @ means.T
        return information

    def influences(self, terms: Floats, gradient: Floats) -> Floats:
        """Return the score residuals of Lin and Wei (1989)."""
        means = self._means(terms) * self._counts
        drift = self._risks * self._endured(means / self._at_risk)
        drift[:, self._sets.at_events] -= means
        influences: Floats = terms * gradient + drift.take(self._sets.places, axis=-1)
        return influences

    def _means(self, terms: Floats) -> Floats:
        totals = self._totals(terms.take(self._sets.order, axis=-1) * self._risks)
        means: Floats = totals / self._at_risk
        return means

    def _totals(self, values: Floats) -> Floats:
        """Sum over the rows that are at risk at each event, less what it misses of its ties."""
        totals: Floats = self._sets.totals(values)
        if self._missed.any():
            totals -= self._missed * self._sets.over_ties(
                values.take(self._sets.at_events, axis=-1)
            )
        return totals

    def _endured(self, values: Floats) -> Floats:
        """Sum over the events at which each row is at risk, by the same rule."""
        sums: Floats = self._sets.endured(values)
        if self._missed.any():
            sums[..., self._sets.at_events] -= self._sets.over_ties(self._missed * values)
        return sums


def family_of(design: Design, column: int) -> Family:
    """Return the family that suits a column as the target."""
    basis, table = design.basis, design.table
    if table.survival and column == table.schema.separate_target:
        return Cox()
    terms = np.arange(basis.starts[column], basis.starts[column + 1])
    if basis.kinds[column] == CONTINUOUS:
        terms = terms[: basis.n_leading[column]]
    elif len(terms) == 1:
        return Binomial(partial(basis.evaluate, factors=terms))
    else:  # least squares would fit a contrast of a few rows with interactions of noise
        most = max(design.n_rows / FEWEST_ROWS, 2 * len(terms), basis.kurtoses[terms[0]])
        terms = terms[basis.kurtoses[terms] <= most][:_MOST_RESPONSES]
    family = Gaussian(partial(basis.evaluate, factors=terms), len(terms))
    family.has_trend = basis.kinds[column] == ORDINAL and len(terms) > 1
    return family
