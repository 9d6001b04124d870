"""Residuals of rows that come in groups: generalised estimating equations (Liang and Zeger 1986).

The working model gives y a random effect for each group. That only makes the test more powerful;
its validity rests on the independence of the groups, whatever happens within them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._typing import Bools, Floats, Ints
from .additive.design import MOST_DENSE_TERMS
from .groups import Groups, effect_of_weights
from .residuals import MOST_INTERACTIONS, N_PARTS, Residuals
from .sandwich import group_residuals, sandwich_test
from .terms import Columns

_MOST_CORRELATION = 0.9  # at 1, a y that is constant within groups would leave nothing to weigh
_CONSTANT = 0.9  # of a term's spread, between groups; the set may leave it a little within them
_FEWEST_GROUPS_FOR_A_LINK = 60  # its six terms would take a tenth of what fewer groups can tell
_MOST_WEIGHTED_STRATA = 256  # their means are solved for together, at the cube of this


class _Scores(NamedTuple):
    """Arrays have the axes (column, term of x, term of y, group), or those that they need."""

    totals: Floats
    is_live: Bools
    modelled: Floats  # each total's variance under the working model
    residuals: Floats
    shares: Floats  # of each term of x that lies in each group
    left: Floats  # the degrees of freedom behind each term of x

    def test(self, x_terms: slice, y_terms: slice) -> tuple[Floats, Floats]:
        """Return each column's chi-square for some terms together, and its degrees of freedom."""
        at, n_columns = (slice(None), x_terms, y_terms), len(self.totals)
        if not self.is_live[at].any():
            return np.zeros(n_columns), np.zeros(n_columns)
        return sandwich_test(
            (self.totals[at] ** 2).sum(axis=(1, 2)),
            self.is_live[at].sum(axis=(1, 2)),
            self.modelled[at].sum(axis=(1, 2)),
            self.residuals[at].reshape(n_columns, -1, self.residuals.shape[-1]),
            self.shares[:, x_terms],
            self.left[:, x_terms].min(axis=1),
        )


class GroupedResiduals(Residuals):
    """`Residuals` in which every product is weighted by the inverse of the working covariance."""

    def __init__(
        self, columns: Columns, groups: Groups, y: int, given: Ints, lengths: Ints
    ) -> None:
        self._groups = groups
        self._discounts: Floats | None = None  # the share of each group's mean that is ignored
        self._strata_inverse: Floats | None = None
        super().__init__(columns, y, given, lengths)
        self._checks_link &= len(groups) >= _FEWEST_GROUPS_FOR_A_LINK

        correlation = groups.intraclass_correlation(self._leading(np.array([y]))[0])
        if correlation and len(self._stratum_sizes) <= _MOST_WEIGHTED_STRATA:
            odds = groups.sizes / (1 / min(correlation, _MOST_CORRELATION) - 1)
            self._discounts = odds / (1 + odds)
            strata = np.zeros_like(groups.codes) if self._strata is None else self._strata
            rows = np.arange(len(strata))
            self._indicators = sparse.csr_array((np.ones(len(rows)), (strata, rows)))
            counts = self._counts(strata)
            lost = counts.T @ (counts * (self._discounts / groups.sizes)[:, None])
            sizes = np.diag(np.bincount(strata, groups.weights))
            self._strata_inverse = np.linalg.inv(sizes - lost.toarray())
            self._regress_on(self._set)
        self._scales = np.sqrt(
            (1 - (0 if self._discounts is None else self._discounts)) / groups.sizes
        )

    @property
    def groups_left(self) -> float:
        """The degrees of freedom between groups that the set leaves."""
        return len(self._groups) - float(self._leverages.sum())

    def tests(self, columns: Ints) -> tuple[Floats, Floats]:
        """Return the chi-squares of all parts, for columns of one shape, and their dof."""
        design, x = self._design, self._side(columns)
        a, b = (min(design.n_leading[at], MOST_DENSE_TERMS) for at in (columns[0], self._y))
        x_curves, y_curves = slice(a, None), slice(b, None)
        parts = [(slice(a), slice(b)), (x_curves, slice(b)), (slice(a), y_curves)]
        if len(self._given) and (design.is_smooth[columns[0]] or design.is_smooth[self._y]):
            x_curves, y_curves = slice(a, a + 1), slice(b, b + 1)  # as `parts` explains
        scores = self._scores(x, self._y_side)
        results = [scores.test(*part) for part in [*parts, (x_curves, y_curves)]]
        if 0 < a * b * design.n_leading[self._narrow].sum() <= MOST_INTERACTIONS:
            for products, _ in self._modified_y:
                if a * len(products) <= MOST_INTERACTIONS:
                    results.append(self._scores(x[:, :a], products).test(slice(None), slice(None)))
        statistics, dof = np.zeros((2, len(columns), N_PARTS))
        for part, result in enumerate(results):
            statistics[:, part], dof[:, part] = result
        dof *= dof[:, :1] > 0
        return statistics * (dof > 0), dof

    def _scores(self, x: Floats, y: Floats) -> _Scores:
        """Multiply each term of each column by each term of y, group by group."""
        groups, n_rows, weighted = self._groups, self.n_rows, self._weighted(y)
        flat = groups.summing(weighted) @ x.reshape(-1, x.shape[-1]).T
        scores = flat.T.reshape(*x.shape[:2], len(y), len(groups))
        x_sums, y_means = groups.sums(x), groups.sums(y) * self._scales
        x_means = x_sums * self._scales
        shares = (groups.sums(x * x) - x_sums**2 / groups.sizes + x_means**2) / n_rows
        x_total, y_total = shares.sum(axis=2, keepdims=True) * n_rows, (weighted * y).sum(axis=1)
        x_between, y_between = (x_means**2).sum(axis=2, keepdims=True), (y_means**2).sum(axis=1)

        # The model's variance: between and within groups, x's spread times what it leaves of y.
        totals, n_fitted = scores.sum(axis=3), len(groups) - self.groups_left
        slopes, share_between = totals / n_rows, x_between / n_rows
        between = y_between + slopes * (slopes * x_between - 2 * x_means @ y_means.T)
        within = np.maximum(y_total - slopes * totals - between, 0)
        within /= max(groups.n_within - self.n_regressors + n_fitted, 1)
        between /= np.maximum(self.groups_left - share_between, 1)
        modelled = x_between * between + (x_total - x_between) * within
        if not self._terms.table.has_whole_counts:
            x_effects, y_effects = (effect_of_weights(own, groups.weights) for own in (x, y))
            modelled *= np.minimum(x_effects[..., None] * y_effects, 1)

        leverages = share_between[..., None] * self._leverages
        residuals = group_residuals(scores, shares[:, :, None], leverages)
        if groups.n_within:
            # If x is constant within groups, a score is the product of two values, and a real
            # effect swells its square as it does between rows. Only what exceeds that is counted.
            squares = (group_residuals(scores, np.zeros(1), leverages) ** 2).sum(axis=3)
            usual = (x_between * y_between + 2 * totals**2) / max(self.groups_left, 1)
            most = modelled * squares / np.maximum(usual, 1e-30)
            excess = np.maximum((residuals**2).sum(axis=3) / np.maximum(most, 1e-30), 1)
            residuals /= np.where(share_between > _CONSTANT, np.sqrt(excess), 1)[..., None]
        left = len(groups) - 1 - share_between[:, :, 0] * n_fitted
        is_live = (x_total > n_rows / 2) & (y_total > 1e-9 * n_rows)
        return _Scores(totals, is_live, modelled, residuals, shares, left)

    @cached_property
    def _leverages(self) -> Floats:
        """How much of each group's mean the set and the strata fit."""
        means = self._groups.sums(self._set) * self._scales
        leverages: Floats = ((self._whitener @ means) ** 2).sum(axis=0) / self.n_rows
        strata = np.zeros_like(self._groups.codes) if self._strata is None else self._strata
        counts = self._counts(strata) * self._scales[:, None]
        inverse = self._strata_inverse
        if inverse is None:
            sizes = np.bincount(strata, self._groups.weights)
            inverse = sparse.dia_array((1 / sizes[None], [0]), (len(sizes), len(sizes)))
        leverages += (counts * (counts @ inverse)).sum(axis=1)
        return leverages

    def _counts(self, strata: Ints) -> sparse.csr_array:
        """Return the weight that each group has in each stratum."""
        return sparse.csr_array((self._groups.weights, (self._groups.codes, strata)))

    def _weighted(self, values: Floats) -> Floats:
        groups = self._groups
        if self._discounts is not None:
            means = np.ascontiguousarray(groups.sums(values) * (self._discounts / groups.sizes))
            values = values - means.take(groups.codes, axis=-1)
        return super()._weighted(values)

    def _centred(self, terms: Floats) -> Floats:
        if self._strata_inverse is None:
            return super()._centred(terms)
        flat = terms.reshape(-1, terms.shape[-1])
        if self._strata is None:
            means = (flat @ self._weighted_ones * self._strata_inverse[0])[:, None]
        else:
            means = (self._strata_inverse @ (self._indicators @ self._weighted(flat).T)).T
            means = means[:, self._strata]
        centred: Floats = (flat - means).reshape(terms.shape)
        return centred

    @cached_property
    def _weighted_ones(self) -> Floats:
        return self._weighted(np.ones(len(self._groups.codes)))
