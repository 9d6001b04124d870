"""Score tests in Cox's (1972) proportional hazards. Ties get Efron's rule, at its midpoint."""

import numpy as np

from .._io.targets import Survival
from .._typing import Floats
from .groups import Groups
from .sandwich import sandwich_test
from .terms import orthonormalisers, whitener

_RIDGE = 0.25  # keeps the coefficient of a level with no events finite; an event weighs about 1
_SETTLED = 0.01  # of the chi-square that a further step would gain; the test allows for the rest
_MOST_STEPS = 30


class RiskSets:
    """The rows from the latest time to the earliest, so that each risk set is a prefix."""

    def __init__(self, survival: Survival, weights: Floats | None, groups: Groups | None) -> None:
        self.order = np.argsort(-survival.time, kind="stable")
        self.weights = np.ones(len(self.order)) if weights is None else weights[self.order]
        self.events = self.weights * survival.event[self.order]
        self.groups = groups and Groups(groups.codes[self.order], None)
        time, self.at_events = -survival.time[self.order], np.flatnonzero(self.events)
        self._last_at_risk = time.searchsorted(time[self.at_events], "right") - 1
        self._first_endured = time[self.at_events].searchsorted(time)
        self.counts = self.events[self.at_events]

        # Events with the same time are taken to be spread over it, so each misses half the others.
        _, self._firsts, self._moments = np.unique(time[self.at_events], True, True)
        tied = np.add.reduceat(self.counts, self._firsts)[self._moments]
        self._missed = (tied - np.minimum(self.counts, 1)) / tied / 2

    def totals(self, values: Floats) -> Floats:
        """Sum over the rows that are at risk at each event."""
        totals = values.cumsum(axis=-1).take(self._last_at_risk, axis=-1)
        if self._missed.any():
            totals -= self._missed * self._over_ties(values.take(self.at_events, axis=-1))
        return totals

    def endured(self, values: Floats) -> Floats:
        """Sum over the events at which each row is at risk."""
        sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        sums[..., -2::-1] = values[..., ::-1].cumsum(axis=-1)
        sums = sums.take(self._first_endured, axis=-1)
        if self._missed.any():
            sums[..., self.at_events] -= self._over_ties(self._missed * values)
        return sums

    def _over_ties(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._firsts, axis=-1).take(self._moments, axis=-1)


class Hazards:
    """Cox's model on the terms of one conditioning set, against which other terms are tested."""

    def __init__(self, risk_sets: RiskSets, set_terms: Floats) -> None:
        self._sets, self._terms = risk_sets, set_terms.take(risk_sets.order, axis=-1)
        slopes, ridge = np.zeros(len(set_terms)), _RIDGE * np.eye(len(set_terms))
        likelihood = self._adopt(slopes)
        for _ in range(_MOST_STEPS):
            gradient = self._terms @ self._residuals - _RIDGE * slopes
            information = self._information(self._terms)
            step = np.linalg.solve(information + ridge, gradient)
            if gradient @ step < _SETTLED:
                break
            while (better := self._adopt(slopes + step)) < likelihood - _SETTLED:
                step /= 2
            slopes, likelihood = slopes + step, better
        scale = (self._terms**2 @ self._expected).max(initial=0)
        triangle, self.n_regressors = whitener(information, scale)
        drift = self._risks * risk_sets.endured(self._means(self._terms) * self._hazards)
        self._projection = triangle.T @ (triangle @ (self._terms * self._expected - drift))

    def tests(self, terms: Floats, n_leading: int, doubted: float) -> tuple[Floats, Floats]:
        """Return the chi-squares of columns' leading terms and of their curves, and their dof.

        From a chi-square of `doubted` on, the variance is also taken from the residuals (Lin and
        Wei 1989), which holds where the hazards are not proportional.
        """
        raw = terms.take(self._sets.order, axis=-1)
        flat = raw.reshape(-1, raw.shape[-1])
        x = (flat - flat @ self._projection.T @ self._terms).reshape(raw.shape)
        triangles = orthonormalisers(self._information(x), raw**2 @ self._expected)
        squares = (triangles @ (x @ self._residuals)[..., None])[..., 0] ** 2
        is_live = triangles.diagonal(axis1=1, axis2=2) > 0
        is_live &= is_live[:, :n_leading].any(axis=1, keepdims=True)
        statistics, dof = np.zeros((2, len(terms), 2))
        for part, at in enumerate((slice(n_leading), slice(n_leading, None))):
            statistics[:, part], dof[:, part] = (
                (squares * is_live)[:, at].sum(axis=1),
                is_live[:, at].sum(axis=1),
            )
            if (unsure := statistics[:, part] > dof[:, part] + doubted).any():
                standard = triangles[unsure, at] @ x[unsure]
                robust = self._robust(standard, statistics[unsure, part], dof[unsure, part])
                statistics[unsure, part], dof[unsure, part] = robust
        return statistics, dof

    def _robust(self, x: Floats, squares: Floats, dof: Floats) -> tuple[Floats, Floats]:
        sets, means = self._sets, self._means(x)
        scores = x * self._residuals + self._risks * sets.endured(means * self._hazards)
        scores[..., sets.at_events] -= means * sets.counts
        # Fitting the set has shrunk the residuals, as in least squares.
        scores /= max(1 - (self.n_regressors + 1) / sets.counts.sum(), 0.5) ** 0.5
        if not sets.groups:  # whole weights are repeated rows, each with a score of its own
            observed = (scores * scores / np.maximum(sets.weights, 1)).sum(axis=(1, 2))
            return squares * dof / np.maximum(observed, dof), dof
        shares = sets.groups.sums(x * x * self._expected)
        shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1e-300)
        # The groups' sums are too skewed to be centred on their estimated effect.
        residuals = sets.groups.sums(scores)
        left = np.full(len(x), len(sets.groups) - 1.0)
        return sandwich_test(squares, dof, dof, residuals, shares, left)

    def _adopt(self, slopes: Floats) -> float:
        """Set the risks that these coefficients give; return the penalised log likelihood."""
        sets, index = self._sets, slopes @ self._terms
        index = np.maximum(index - index.max(), -200.0)  # no risk set may underflow to nothing
        self._risks = sets.weights * np.exp(index)
        self._at_risk = sets.totals(self._risks)
        self._hazards = sets.counts / self._at_risk
        self._expected = self._risks * sets.endured(self._hazards)
        self._residuals = sets.events - self._expected
        fit = sets.events @ index - sets.counts @ np.log(self._at_risk)
        return float(fit - _RIDGE * slopes @ slopes / 2)

    def _means(self, terms: Floats) -> Floats:
        return self._sets.totals(terms * self._risks) / self._at_risk

    def _information(self, terms: Floats) -> Floats:
        spread, means = terms * np.sqrt(self._expected), self._means(terms) * self._sets.counts**0.5
        information: Floats = spread @ spread.swapaxes(-1, -2) - means @ means.swapaxes(-1, -2)
        return information
