"""Which columns make a regression differ between environments: Chow's test, column by column.

Least squares is fitted to each environment alone, from a Gram matrix for each, and to all of them
with common slopes. Those are estimated within environments, or any column whose mean shifts could
absorb a shift of the intercept. The *heterogeneity* of a set of columns is the sum of squares that
the separate fits gain, beyond chance. A column is unstable in any of three ways.

- It tells between the environments, but nothing within them.
- Its own slopes spread more widely than their mean is large.
- It makes the other slopes, the intercept or the residual variance differ, as an echo of the target
  does whose mechanism shifts (Pfister, Williams, Peters, Aebersold and Bühlmann 2021). That must
  outweigh its use under larger shifts, as in anchor regression (Rothenhäusler and others 2021).

A cause whose distribution shifts lowers the heterogeneity, and so stays.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._stats.significance import LOG_P_OF_A_HINT, log_chi2_tail
from .._typing import Bools, Floats, Ints

_RIDGE = 0.1  # rows' worth, for a term that an environment lacks
_LARGER_SHIFTS = 25.0  # in variance: a new environment may lie five times as far as the seen do
_LOG_LEVEL = math.log(0.001)  # a false alarm loses a good column, and every kept one is tested
_SLIGHT = 0.005  # of the residual sum of squares; on real data nothing is exactly invariant
_CLEAR = 2.0  # standard errors, for a slope to be said to have a sign


class Variation(NamedTuple):
    """How one column acts in a set, in sums of squares that are net of chance.

    Attributes
    ----------
    benefit : float
        What it explains within environments, by common slopes.
    own, others : float
        The heterogeneity of its own slopes, and that which it brings to the rest of the fit.
    is_between : bool
        Whether it clearly tells in the pooled fit, but not within environments.
    log_p : float
        Of the test that it acts alike in all environments.
    n_raising, n_lowering : int
        The environments in which its line clearly does so to the first response.
    """

    benefit: float
    own: float
    others: float
    is_between: bool
    log_p: float
    n_raising: int
    n_lowering: int

    @property
    def harm(self) -> float:
        """What it is expected to cost in a new environment, less what it brings."""
        return self.own + _LARGER_SHIFTS * self.others - self.benefit


class Environments:
    """The products of some terms and responses, within each environment.

    Parameters
    ----------
    terms, responses : ndarray of shape (n_terms, n_rows) and (n_responses, n_rows)
        The first term is constant.
    needs : ndarray of bool, of shape (n_terms, n_columns)
        The columns that each term is made from. A column's first term is its line.
    labels, weights : ndarray of shape (n_rows,)
    design_effect : float
        The factor by which groups or weights inflate a chi-square. A series adds its own.
    """

    def __init__(
        self,
        terms: Floats,
        responses: Floats,
        needs: Bools,
        labels: Ints,
        weights: Floats,
        design_effect: float,
    ) -> None:
        values, size = np.vstack([terms, responses]) * np.sqrt(weights), len(terms)
        _, labels = np.unique(labels, return_inverse=True)
        parts = (values[:, labels == label] for label in range(labels.max() + 1))
        grams = np.array([part @ part.T for part in parts])
        self._sizes = grams[:, 0, 0]
        pooled = grams.sum(axis=0)
        self._pooled = pooled - np.outer(pooled[0], pooled[0]) / pooled[0, 0]
        within = pooled - (grams[:, 0].T / self._sizes) @ grams[:, 0]
        grams = np.concatenate([within[None], grams])  # the common slopes come first
        self._grams, self._scores = grams[:, :size, :size], grams[:, :size, size:]
        self._totals = grams[1:, size:, size:].trace(axis1=1, axis2=2)
        self._needs, self._orders = needs, needs.sum(axis=1)

        slopes = np.linalg.solve(self._grams[0] + _RIDGE * np.eye(size), self._scores[0])
        residuals = responses[0] - slopes[:, 0] @ terms
        residuals -= (np.bincount(labels, residuals) / np.bincount(labels))[labels]
        serial = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300), 0, 0.99)
        self._design_effect = max(design_effect, (1 + serial) / (1 - serial))

    def unstable_columns(
        self, members: Sequence[int], others: Sequence[int]
    ) -> tuple[dict[int, Variation], list[int]]:
        """Return how each column acts beside the most stable set, and which are unstable.

        That set ends a path on which the most harmful member is dropped, again and again. One echo
        can hide another, so the path goes on past a step that gains nothing.
        """
        left, total, best, core = list(members), 0.0, 0.0, list(members)
        while left:
            variations = self.variations(left, left)[0]
            worst = max(left, key=lambda x: variations[x].harm)
            left.remove(worst)
            if (total := total + variations[worst].harm) > best:
                best, core = total, list(left)
        found, heterogeneity, residual = self.variations(core, core)
        unstable = []
        for x in [*members, *others]:
            if x not in core:
                found[x] = self.variations([*core, x], [x])[0][x]
            variation = found[x]
            # Where the environments differ anyway, a column lines up with that by chance.
            least = max(heterogeneity, variation.benefit / _LARGER_SHIFTS)
            by_others = x not in core and variation.others > least
            is_plain = max(variation.own, variation.others) > _SLIGHT * residual
            is_harmful = by_others or variation.own > variation.benefit
            if variation.is_between or (is_harmful and is_plain and variation.log_p < _LOG_LEVEL):
                unstable.append(x)
        return found, unstable

    def variations(
        self, columns: Sequence[int], asked: Sequence[int]
    ) -> tuple[dict[int, Variation], float, float]:
        """Fit some columns; return how those `asked` act, the heterogeneity, and what is left."""
        used = np.flatnonzero(self._needs[:, list(columns)].sum(axis=1) == self._orders)
        grams, scores = self._grams[:, used[:, None], used], self._scores[:, used]
        inverses = np.linalg.inv(grams + _RIDGE * np.eye(len(used)))
        slopes, n_responses, n_rows = inverses @ scores, scores.shape[2], self._sizes.sum()
        dofs = n_responses * (1 - _RIDGE * inverses.diagonal(axis1=1, axis2=2))
        left = self._totals - (slopes * scores)[1:].sum(axis=(1, 2))
        residual = max(left.sum(), 1e-9 * self._totals.sum())
        noise = self._design_effect * residual / max(n_rows * n_responses - dofs[1:].sum(), 1)
        pooled = np.linalg.inv(self._pooled[used[:, None], used] + _RIDGE * np.eye(len(used)))
        overall = pooled @ self._pooled[used, len(self._needs) :]
        common, found = self._left_by(used, slopes[0]), {}
        for x in asked:
            own = np.flatnonzero(self._needs[used, x])
            precisions = np.linalg.inv(inverses[:, own[:, None], own])
            weighted = precisions @ slopes[:, own]
            held = (weighted * slopes[:, own]).sum(axis=(1, 2))
            sums = weighted[1:].sum(axis=0)
            alike = (sums * np.linalg.solve(precisions[1:].sum(axis=0), sums)).sum()
            without = self._left_by(used, slopes[0] - inverses[0][:, own] @ weighted[0])
            dof, brought = (
                max(dofs[1:, own].sum() - dofs[0, own].sum(), 1),
                alike - without + common,
            )
            statistic = max(held[1:].sum() - alike + max(brought, 0), 0) / noise
            # The variances must spread twice as much as they do anyway.
            uneven = self._spread(left) - 2 * self._spread(left + held[1:])
            z = slopes[1:, own[0], 0] / np.sqrt(noise * inverses[1:, own[0], own[0]])
            in_all = (overall[own] * np.linalg.solve(pooled[own[:, None], own], overall[own])).sum()
            statistics = np.array([statistic, in_all / noise, held[0] / noise])
            log_p = log_chi2_tail(statistics, np.array([dof, *[n_responses * len(own)] * 2]))
            found[x] = Variation(
                benefit=held[0] - noise * dofs[0, own].sum(),
                own=held[1:].sum() - alike - noise * dof,
                others=brought + max(uneven, 0) / (held[0] + noise * dof),
                is_between=bool(log_p[1] < _LOG_LEVEL and log_p[2] > LOG_P_OF_A_HINT),
                log_p=float(log_p[0]),
                n_raising=int((z > _CLEAR).sum()),
                n_lowering=int((z < -_CLEAR).sum()),
            )
        return found, common - residual - noise * (dofs[1:].sum() - dofs[0].sum()), residual

    def _left_by(self, used: Ints, slopes: Floats) -> float:
        """Return the sum of squares that common slopes and one intercept leave."""
        size = len(self._needs)
        fitted = self._pooled[used[:, None], used] @ slopes - 2 * self._pooled[used, size:]
        return float(self._pooled[size:, size:].trace() + (slopes * fitted).sum())

    def _spread(self, sums: Floats) -> float:
        """Return the variance of the environments' mean squares, times the rows squared."""
        n_rows = self._sizes.sum()
        return float(n_rows * self._sizes @ (sums / self._sizes - sums.sum() / n_rows) ** 2)
