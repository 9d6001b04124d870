"""A family fitted to named blocks of rows, which can be added, dropped and tested."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from copy import copy
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from .._stats.tails import log_one_tail
from .._typing import Array, Floats, Ints
from .additive.bases import ROUNDING, inverse_root, orthonormalisers
from .families import Family, Point
from .sandwich import free_share, group_residuals, sandwich_test

_SETTLED = 0.5  # of the chi-square that a further step of Newton's would gain
_MOST_STEPS = 30


class Verdict(NamedTuple):
    """What some blocks add to the others."""

    log_p: float
    statistic: float
    dof: float


class State:
    """The fit is that of the likelihood's quadratic approximation, until `settle` renews that.

    So a change costs only the products of the new rows, and dropping reads no rows at all.

    Attributes
    ----------
    places : dict
        Each block's places among the slopes.
    point : Point
        Where the approximation was taken.
    """

    point: Point
    _anchor: Floats  # the slopes at the point
    _gradient: Floats  # there
    _covariance: Floats  # of the slopes, with zeros for the dropped rows

    def __init__(self, family: Family) -> None:
        self.family = family
        self.places: dict[Hashable, Ints] = {}
        self.ridge = ROUNDING * family.n_rows
        self._chunks = [np.ones((1, len(family.weights)))]
        self._products, self._is_live = np.array([[family.n_rows]]), np.ones(1, bool)
        self._slopes = np.zeros((family.n_responses, 1))
        self.settle()

    def __len__(self) -> int:
        return int(np.count_nonzero(self._is_live))

    def copy(self) -> "State":
        """Return a state that can be changed apart from this one. They share their rows."""
        return copy(self)

    def add(self, blocks: Mapping[Any, Array]) -> None:
        """Fit with more blocks."""
        if not blocks:
            return
        rows, old = np.concatenate(list(blocks.values()), dtype=np.float64), len(self._is_live)
        ends = np.cumsum([old, *map(len, blocks.values())])
        self.places = self.places | dict(zip(blocks, map(np.arange, ends, ends[1:]), strict=True))
        self._chunks = [*self._chunks, rows]
        cross = self._cross(rows)
        self._products = np.vstack([np.hstack([self._products, cross[:, :old].T]), cross])
        self._gradient = np.hstack([self._gradient, self.point.residuals @ rows.T])
        self._anchor = np.hstack([self._anchor, np.zeros((len(self._anchor), len(rows)))])
        self._is_live = np.append(self._is_live, np.ones(len(rows), bool))
        self._solve()

    def drop(self, names: Collection[Hashable]) -> None:
        """Fit without some blocks."""
        at = self._places_of(names)
        roots, effects = self._orthonormal(at)
        self._covariance = self._covariance - roots.T @ roots
        self._slopes = self._slopes - effects @ roots
        self._is_live = self._is_live.copy()
        self._is_live[at] = False
        self._take_scatter(self._scatter + effects @ effects.T)
        self.places = {name: own for name, own in self.places.items() if name not in names}

    def settle(self) -> None:
        """Forget the dropped rows, and take Newton's steps to the likelihood's maximum."""
        family, live = self.family, self._is_live
        self.places = {name: live.cumsum()[own] - 1 for name, own in self.places.items()}
        design = self._live_rows()
        self._chunks, self._is_live = [design], live[live]
        self._products, self._slopes = self._products[live][:, live], self._slopes[:, live]
        anchor = self._anchor[:, live] if self.places else 0 * self._slopes
        best = -math.inf if family.is_quadratic else self._likelihood(anchor)
        for _ in range(_MOST_STEPS):
            for _ in range(_MOST_STEPS):  # a step may overshoot
                if (reached := self._likelihood(self._slopes)) > best - _SETTLED:
                    break
                self._slopes = (anchor + self._slopes) / 2
            anchor, best = self._slopes, reached
            self._anchor, self._gradient = anchor, self.point.residuals @ design.T
            if not family.is_quadratic:
                self._products = self.point.curvature(design) @ design.T
            if self._solve() < _SETTLED or family.is_quadratic:
                break

    @property
    def residuals(self) -> Floats:
        """Each row's part in the gradient, scaled so that the curvature is its variance."""
        return self._standardiser @ self._residuals_at(self._slopes)

    @property
    def n_left(self) -> float:
        """The residuals' degrees of freedom."""
        return max(self.family.n_rows - len(self), 1)

    @property
    def predictor(self) -> Floats:
        """The linear predictor at the point."""
        return self._combine(self._anchor)

    @property
    def fit(self) -> tuple[Floats, Floats, Floats]:
        """A settled state's rows, a constant first; their slopes; and the curvature's inverse."""
        return self._live_rows(), self._slopes, self._covariance

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood of a settled state, up to a constant."""
        if self.family.is_quadratic:
            return -2 * self.family.n_rows * float(np.log(self._standardiser.diagonal()).sum())
        return -2 * self.point.log_likelihood

    def rows(self, names: Collection[Hashable]) -> Floats:
        """Return the rows of some blocks."""
        at = self._places_of(names)
        starts = np.cumsum([0, *map(len, self._chunks)])
        owners = starts.searchsorted(at, "right") - 1
        return np.array(
            [self._chunks[k][row] for k, row in zip(owners, at - starts[owners], strict=True)]
        )

    def own_part(self, names: Collection[Hashable]) -> Floats:
        """Return what the other blocks leave of some blocks' rows."""
        at = self._places_of(names)
        return self._combine(self._triangle(at).T @ self._orthonormal(at)[0])

    def own_effect(self, names: Collection[Hashable]) -> Floats:
        """Return the part of the predictor that only some blocks give; of several, the largest."""
        roots, effects = self._orthonormal(self._places_of(names))
        direction = np.linalg.svd(self._standardiser @ effects, full_matrices=False)[2][:1]
        return self._combine(np.asarray(direction @ roots, np.float64))

    def held(self, rows: Array) -> Floats:
        """Return the share of each of some other rows that the blocks account for."""
        cross = np.hstack(
            [rows @ self.point.curvature(c).astype(rows.dtype).T for c in self._chunks]
        )
        held: Floats = (cross @ self._covariance * cross).sum(axis=1)
        held /= np.maximum(rows**2 @ self.point.variances.astype(rows.dtype), 1e-20)
        return held

    def unexplained(self, rows: Floats) -> Floats:
        """Return what the blocks leave of other rows."""
        return rows - self._combine(self._cross(rows) @ self._covariance)

    def score(self, rows: Floats) -> tuple[Floats, Floats]:
        """Test many candidates at once, each a stack of rows, against a settled state (Rao).

        Return orthonormal rows for what each adds, with zeros for redundant ones, and their
        chi-squares.
        """
        left = self.unexplained(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape)
        information = self.point.curvature(left) @ left.swapaxes(1, 2)
        standard = orthonormalisers(information, rows**2 @ self.point.variances) @ left
        return standard, ((standard @ (self._standardiser @ self.point.residuals).T) ** 2).sum(
            axis=2
        )

    def responses_of(self, other: "State") -> tuple[Floats, float]:
        """Return the residuals of a changed copy on this scale, and the chi-square that it loses.

        Of graded classes, that is the trend alone if it shows the blocks more clearly.
        """
        standardiser = self._standardiser
        if self.family.is_graded and self.places:
            at = self._places_of(self.places)
            whole, trend = self._statistics(at, self._orthonormal(at)[1])
            standardiser = standardiser[
                : 1 if log_one_tail(*trend) < log_one_tail(*whole) else None
            ]
        lost = standardiser @ (other._scatter - self._scatter) @ standardiser.T
        return standardiser @ other._residuals_at(other._slopes), float(lost.trace())

    def owed(self, rows: Floats, units: Sequence[Collection[Hashable]]) -> Floats:
        """Return, for each unit of blocks, the squares of other rows that it alone accounts for."""
        cross = self._cross(rows)
        roots = (self._orthonormal(self._places_of(names))[0] for names in units)
        return np.array([((own @ cross.T) ** 2).sum(axis=0) for own in roots])

    def look(self, names: Collection[Hashable]) -> Verdict:
        """Test some blocks given the others by the family's own variances, reading no rows."""
        at = self._places_of(names)
        return _best_of(self._statistics(at, self._slopes[:, at] @ self._triangle(at).T))

    def test(self, names: Collection[Hashable]) -> Verdict:
        """Do the same by the variances that the rows or their groups show, where those are more."""
        family, at = self.family, self._places_of(names)
        roots, effects = self._orthonormal(at)
        parts = self._statistics(at, effects)
        standard = self._combine(roots)
        # The residuals are those without the blocks, or an outlier that they fit would not show.
        standardiser = self._standardiser_of(self._scatter + effects @ effects.T)
        residuals = standardiser @ self._residuals_at(self._slopes - effects @ roots)
        effects, spread = standardiser @ effects, np.einsum("ij,ij->j", standard, standard)
        for part, size in enumerate(self._parts):
            statistic, dof = parts[part]
            if family.groups:
                parts[part] = self._by_groups(standard, residuals[:size], dof)
            else:
                squares = (residuals[:size] ** 2 / np.maximum(family.weights, 1)).sum(axis=0)
                usual = dof + 2 * (effects[:size] ** 2).sum() / self.n_left
                statistic /= max(squares @ spread / max(usual, 1), 1)
                if family.is_quadratic:  # the others know their own spread
                    share = free_share(standard, squares, family.weights, size)
                    statistic, dof = share * statistic, share * dof
                parts[part] = statistic, dof
        return _best_of(parts)

    def _by_groups(self, standard: Floats, residuals: Floats, dof: float) -> tuple[float, float]:
        """Take the variance of orthonormal rows' scores from the groups' sums."""
        groups = self.family.groups
        assert groups is not None
        weights = groups.weights  # which the sums put back
        scores = groups.sums(standard[:, None] * (residuals / weights))
        shares = groups.sums(standard * standard * (self.point.variances / weights))
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        by_group = group_residuals(scores, shares[:, None], np.zeros(1)).reshape(1, -1, len(groups))
        squares, dofs, left = np.array(
            [[(scores.sum(axis=2) ** 2).sum()], [dof], [len(groups) - 1]]
        )
        statistics, dofs = sandwich_test(squares, dofs, dofs, by_group, shares[None], left)
        return float(statistics[0]), float(dofs[0])

    @property
    def _parts(self) -> list[int]:
        """How many responses are tested together: all, and a trend by itself."""
        return [self.family.n_responses, 1][: 1 + self.family.is_graded]

    def _statistics(self, at: Ints, effects: Floats) -> list[tuple[float, float]]:
        """Return Wald's chi-square for each of the `_parts`, and its dof."""
        rank = round(len(at) - self.ridge * sum(self._covariance[at, at].tolist()))
        standard, n_left, parts = self._standardiser @ effects, self.n_left, []
        for size in self._parts:
            statistic = float(np.vdot(standard[:size], standard[:size]))
            if self.family.is_quadratic:  # Bartlett's, as if the canonical correlations were alike
                n_pairs, rows = max(min(rank, size), 1), max(n_left + (rank - size - 1) / 2, 0)
                statistic = rows * n_pairs * math.log1p(statistic / (n_pairs * n_left))
            parts.append((statistic, float(rank * size)))
        return parts

    def _orthonormal(self, at: Ints) -> tuple[Floats, Floats]:
        """Return the slopes of an orthonormal basis for what some rows add, and the fit's on it."""
        triangle = self._triangle(at)
        return triangle @ self._covariance[at], self._slopes[:, at] @ triangle.T

    def _triangle(self, at: Ints) -> Floats:
        return inverse_root(self._covariance.take(at, 0).take(at, 1))

    def _solve(self) -> float:
        """Find the approximation's maximum; return the chi-square that it gains on the anchor."""
        live = np.flatnonzero(self._is_live)
        ridged = self._products[live[:, None], live] + self.ridge * np.eye(len(live))
        root = inverse_root(ridged)
        self._covariance = np.zeros_like(self._products)
        self._covariance[live[:, None], live] = root.T @ root
        self._slopes = (self._gradient + self._anchor @ self._products) @ self._covariance
        step = self._slopes - self._anchor
        gained = step @ self._products @ step.T
        cross = step @ self._gradient.T
        self._take_scatter(self._anchor_scatter - cross - cross.T + gained)
        return float(gained.trace())

    def _likelihood(self, slopes: Floats) -> float:
        """Move the point to some slopes, and return the penalised log likelihood there."""
        self.point = self.family.at(self._combine(slopes))
        residuals = self.point.residuals
        self._anchor_scatter = (residuals / self.family.weights) @ residuals.T
        return self.point.log_likelihood - self.ridge * float((slopes**2).sum()) / 2

    def _take_scatter(self, scatter: Floats) -> None:
        self._scatter, self._standardiser = scatter, self._standardiser_of(scatter)

    def _standardiser_of(self, scatter: Floats) -> Floats:
        """Only least squares leaves the scale to be estimated."""
        if not self.family.is_quadratic:
            return np.eye(len(scatter))
        return inverse_root(scatter / self.n_left + ROUNDING * np.eye(len(scatter)))

    def _residuals_at(self, slopes: Floats) -> Floats:
        return self.point.residuals - self.point.curvature(self._combine(slopes - self._anchor))

    def _cross(self, rows: Floats) -> Floats:
        """Return the curvature between some rows and the blocks'."""
        curved = self.point.curvature(rows)
        return np.hstack([curved @ chunk.T for chunk in self._chunks])

    def _combine(self, slopes: Floats) -> Floats:
        """Return the sums of the rows with some slopes."""
        parts = np.split(slopes, list(accumulate(map(len, self._chunks[:-1]))), axis=1)
        return reduce(np.add, map(np.matmul, parts, self._chunks))

    def _live_rows(self) -> Floats:
        if len(self._chunks) == 1 and self._is_live.all():
            return self._chunks[0]
        rows = (row for chunk in self._chunks for row in chunk)
        return np.array([row for row, is_live in zip(rows, self._is_live, strict=True) if is_live])

    def _places_of(self, names: Collection[Hashable]) -> Ints:
        return np.concatenate([self.places[name] for name in names])


def _best_of(parts: list[tuple[float, float]]) -> Verdict:
    """Share the error rate equally among some chi-squares."""
    log_p, statistic, dof = min((log_one_tail(*part), *part) for part in parts)
    return Verdict(min(log_p + math.log(len(parts)), 0), statistic, dof)
