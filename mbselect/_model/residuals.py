"""Residuals row by row, which show joint terms, uneven spread, bent links and interactions."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import TypeVar

import numpy as np

from .._typing import Array, Floats, Ints
from .additive.bases import orthonormalisers, whitener
from .additive.design import MOST_DENSE_TERMS
from .additive.regression import BOTH_CURVES
from .surfaces import (
    CONFOUNDER_LEVEL,
    LEAST_DERIVED,
    LEAST_SHAPE,
    Surfaces,
    room_for_surfaces,
    screen_of,
)
from .terms import Columns, Factors

Self = TypeVar("Self", bound="Residuals")

N_PARTS = 6  # the four of a `Fit`, then interactions with the set's columns and with their pairs
MOST_INTERACTIONS = 96  # degrees of freedom; with more, such a test has next to no power
_MOST_PAIRED = 6  # conditioning columns whose pairs are tried as interactions
_ROWS_PER_STRATUM = 10  # below this, a mean for each stratum would cost more than it removes


class Residuals:
    """Regresses columns on one set, row by row, and compares them with one column y.

    Arrays of terms have the shape (columns, terms, rows). Residuals have a mean square of 1.
    """

    def __init__(self, columns: Columns, y: int, given: Ints, lengths: Ints) -> None:
        terms = self._terms = columns.terms
        self._columns, self._design, self._y = columns, terms.design, y
        terms.prepare(np.append(given, y), self._design.n_terms)
        self._joint: dict[Factors, int] = {}
        self._surfaces_of_y = Surfaces(columns, given.tolist(), LEAST_SHAPE, CONFOUNDER_LEVEL)
        self._surfaces_of_x = Surfaces(columns, given.tolist(), LEAST_DERIVED)
        self._weights, self.n_rows = terms.table.weights, terms.table.n_rows
        self._given, self._checks_link = given, len(given) > 1
        ordered = self._design.in_order(given)
        self._narrow = ordered[self._design.n_leading[ordered] <= MOST_DENSE_TERMS]
        self._strata: Ints | None = None
        self._stratum_sizes: Array = np.ones(1)
        regressed = ~np.isin(given, self._absorb(given))
        self._regress_on(terms.stack(given[regressed], lengths[regressed]))

    def adequate_for(self: Self, column: int, design_effect: float = 1.0) -> Self:
        """Return the residuals of a regression that has a column's joint terms in the set, too.

        Whatever x and y both owe to such a term would otherwise pass for a link between them. All
        of y's are fitted, and so only those of x that are large can still matter.
        """
        if len(self._given) < 2:
            return self
        surfaces = self._surfaces_of_y if column == self._y else self._surfaces_of_x
        room = room_for_surfaces(self.n_rows / design_effect)
        screen = screen_of(self._leading(np.array([column]))[0], self._columns.weights)
        return self._with(surfaces.find(screen.tempered(design_effect), room))

    def alike(self, columns: Ints, places: Ints) -> Iterator[Ints]:
        """Cut some places among `columns` into batches of one shape."""
        return (places[at] for at in self._terms.alike(columns[places]))

    def excess(self, column: int) -> float:
        """Return the chi-square of a column's terms against y's value, less its mean."""
        raw = self._shaped(np.array([column]), self._design.n_tested[column])
        left = self._less_set(raw)
        shared = self._orthonormalisers(left, raw) @ self._mean_products(left, self._leading_y)
        return self.n_rows * float((shared**2).sum()) - shared.size

    def _with(self: Self, joint: dict[Factors, int]) -> Self:
        """Return the residuals of a regression that has these terms, besides its own."""
        blocks = [
            rows
            for factors, depth in joint.items()
            for rows in self._columns.blocks(factors, self._joint.get(factors, 0), depth).values()
        ]
        if not blocks:
            return self
        residuals = copy(self)
        residuals._joint = self._joint | {
            f: max(d, self._joint.get(f, 0)) for f, d in joint.items()
        }
        residuals._extend(np.concatenate(blocks, dtype=np.float64))
        return residuals

    def _regress_on(self, set_terms: Floats) -> None:
        self._set, self._products = set_terms[:0], np.empty((0, 0))
        self._extend(set_terms)

    def _extend(self, set_terms: Floats) -> None:
        """Add terms to the regression, and forget what was worked out without them."""
        for outdated in ("_y_side", "_leading_y", "_modified_y", "_leverages"):
            vars(self).pop(outdated, None)
        new = self._centred(set_terms[None])[0]
        cross, own = self._mean_products(self._set, new), self._mean_products(new, new)
        self._set = np.concatenate([self._set, new]) if len(self._set) else new
        self._products = np.block([[self._products, cross], [cross.T, own]])
        self._whitener, rank = whitener(self._products, 1.0)
        self.n_regressors = float(len(self._stratum_sizes) + rank)

    def parts(self, columns: Ints) -> tuple[Floats, Floats]:
        """Return the chi-squares of the four parts, for columns of one shape, and their dof."""
        design = self._design
        x, y = self._side(columns), self._y_side
        a, b = design.n_leading[columns[0]], design.n_leading[self._y]
        shared = self._mean_products(x, y) ** 2
        x_squares, y_squares = x * x, y * y
        x_parts = [slice(a), slice(a, None), slice(a), slice(a, None)]
        y_parts = [slice(b), slice(b), slice(b, None), slice(b, None)]
        if len(self._given) and (design.is_smooth[columns[0]] or design.is_smooth[self._y]):
            # Both sides' curves could follow the set alike, so only the sizes are compared.
            x_parts[BOTH_CURVES], y_parts[BOTH_CURVES] = slice(a, a + 1), slice(b, b + 1)
        statistics, dof = np.zeros((2, len(columns), 4))
        for part, (x_terms, y_terms) in enumerate(zip(x_parts, y_parts, strict=True)):
            x_spread, y_spread = x_squares[:, x_terms].sum(axis=1), y_squares[y_terms].sum(axis=0)
            n_x, n_y = self._mean(x_spread).round(), self._mean(y_spread).round()
            overlap, dof[:, part] = shared[:, x_terms, y_terms].sum(axis=(1, 2)), n_x * n_y
            # How much spreads that rise together raise the overlap's mean under independence.
            spread = self._mean_products(x_spread, y_spread[None])[:, 0]
            inflation = spread / np.maximum(dof[:, part] + 2 * overlap, 1)
            # Bartlett's statistic, as if the canonical correlations were all alike.
            n_pairs = np.maximum(np.minimum(n_x, n_y), 1)
            rows = np.maximum(self.n_rows - self.n_regressors - (n_x + n_y + 1) / 2, 0)
            left = np.maximum(1 - overlap / n_pairs, 1e-12)
            statistics[:, part] = -rows * n_pairs * np.log(left) / np.maximum(inflation, 1)
        dof *= dof[:, :1] > 0
        return statistics * (dof > 0), dof

    def interactions(self, columns: Ints) -> tuple[Floats, Floats]:
        """Test whether the product of the residuals follows the set's columns, or their pairs."""
        statistics, dof = np.zeros((2, len(columns), 2))
        n_leading = self._design.n_leading
        size = n_leading[columns[0]] * n_leading[self._y]
        if not 0 < size * n_leading[self._narrow].sum() <= MOST_INTERACTIONS:
            return statistics, dof
        x, y = self._leading(columns), self._leading_y
        for part, modifier in enumerate(self._modifiers):
            if size * len(modifier) <= MOST_INTERACTIONS:
                own, dof[:, part] = self._interaction(x, *self._modified_y[part])
                # Either side may have the outsize directions, so both must show the effect.
                for at in np.flatnonzero(own > dof[:, part] + np.sqrt(2 * dof[:, part])):
                    mirrored = self._interaction(y[None], *self._modified(x[at], modifier))[0]
                    own[at] = min(own[at], mirrored[0])
                statistics[:, part] = own
        return statistics, dof

    def _interaction(self, x: Floats, products: Floats, width: float) -> tuple[Floats, Floats]:
        """Return the chi-squares of columns' terms against some products, and their dof."""
        x_spread, spread = (x * x).sum(axis=1), np.einsum("ij,ij->j", products, products)
        overlap = (self._mean_products(x, products) ** 2).sum(axis=(1, 2))
        dof = self._mean(x_spread).round() * width
        inflation = self._mean_products(x_spread, spread[None])[:, 0] / np.maximum(dof, 1)
        rows = max(self.n_rows - self.n_regressors - 1, 0)
        return rows * overlap / np.maximum(inflation, 1), dof

    def _modified(self, side: Floats, modifier: Floats) -> tuple[Floats, float]:
        """Return a residual's products with a modifier, and their number of dimensions."""
        products = (side[:, None] * modifier).reshape(-1, side.shape[-1])
        # A direction of outsize variance would give the sum of squares a heavy tail.
        variances, directions = np.linalg.eigh(self._mean_products(products, products))
        products = directions / np.sqrt(np.maximum(variances, 1)) @ directions.T @ products
        n_terms = self._mean((side * side).sum(axis=0)).round()
        return products, float(n_terms * np.count_nonzero(modifier.any(axis=1)))

    @cached_property
    def _y_side(self) -> Floats:
        side: Floats = self._side(np.array([self._y]))[0]
        return side

    @cached_property
    def _leading_y(self) -> Floats:
        leading: Floats = self._leading(np.array([self._y]))[0]
        return leading

    @cached_property
    def _modified_y(self) -> list[tuple[Floats, float]]:
        return [self._modified(self._leading_y, modifier) for modifier in self._modifiers]

    @cached_property
    def _modifiers(self) -> list[Floats]:
        """The set's values, and then their pairs, if they are few."""
        raw = self._terms.stack(self._narrow, self._design.n_leading[self._narrow])
        values = self._standardised(raw - self._mean(raw)[:, None], raw)
        modifiers = [values]
        if len(values) <= _MOST_PAIRED and self._design.is_smooth[self._given].all():
            first, second = np.triu_indices(len(values))
            is_square = (first == second)[:, None]
            modifiers.append((values[first] * values[second] - is_square) / np.sqrt(1 + is_square))
        return modifiers

    def _absorb(self, given: Ints) -> Ints:
        """Give the set's categories a mean for each combination, if the rows allow; name them."""
        table, n_leading = self._terms.table, self._design.n_leading[given]
        discrete = given[~table.schema.continuous[given]]
        widest = given[n_leading == n_leading.max(initial=MOST_DENSE_TERMS + 1)][:1]
        for columns in (discrete if len(discrete) > 1 else discrete[:0], widest):
            if len(columns) and np.log(table.levels[columns]).sum() < np.log(self.n_rows):
                strata = table.strata(columns.tolist())
                sizes = np.bincount(strata, self._weights)
                if columns is widest or np.count_nonzero(sizes) * _ROWS_PER_STRATUM <= self.n_rows:
                    self._strata = (np.cumsum(sizes > 0) - 1)[strata]
                    self._stratum_sizes = sizes[sizes > 0]
                    return columns
        return given[:0]

    def _side(self, columns: Ints) -> Floats:
        """Return the residuals of all that columns are tested by.

        The size of a residual is the first of its curves.
        """
        design, first = self._design, columns[0]
        raw = self._shaped(columns, design.n_tested[first])
        left = self._less_set(raw)
        if len(self._given) and design.is_smooth[first]:
            size = self._squashed(left[:, :1]) ** 2
            raw = np.insert(raw, [design.n_leading[first]], size, axis=1)
            left = np.insert(left, [design.n_leading[first]], self._less_set(size), axis=1)
        if self._checks_link and design.is_indexed[first]:
            # A sum that passes through a threshold or a logistic link is no longer additive, and
            # nor is any curve of a sum. What they leave is a function of the fitted value.
            index = self._squashed(raw[:, :1] - left[:, :1])
            squares = index * index
            links = np.concatenate([squares, squares * index, squares * squares], axis=1)
            links = self._standardised(self._less_set(links), links)
            left -= self._mean_products(left, links) @ links
        return self._standardised(left, raw)

    def _squashed(self, terms: Floats) -> Floats:
        """Map terms smoothly to between -1 and 1, so that no few rows rule their powers."""
        centred = terms - self._mean(terms)[..., None]
        squares = centred * centred
        squashed: Floats = centred / np.sqrt(2 * self._mean(squares)[..., None] + squares + 1e-20)
        return squashed

    def _leading(self, columns: Ints) -> Floats:
        raw = self._shaped(columns, self._design.n_leading[columns[0]])
        return self._standardised(self._less_set(raw), raw)

    def _less_set(self, terms: Floats) -> Floats:
        left = self._centred(terms)
        if len(self._set):
            flat = left.reshape(-1, left.shape[-1])
            slopes = self._mean_products(flat, self._set) @ self._whitener.T @ self._whitener
            flat -= slopes @ self._set
        return left

    def _centred(self, terms: Floats) -> Floats:
        if self._strata is None:
            return terms - self._mean(terms)[..., None]
        left = terms.copy()
        for term in left.reshape(-1, left.shape[-1]):
            sums = np.bincount(
                self._strata, term if self._weights is None else term * self._weights
            )
            term -= (sums / self._stratum_sizes)[self._strata]
        return left

    def _standardised(self, terms: Floats, raw: Floats) -> Floats:
        triangles = self._orthonormalisers(terms, raw)
        return triangles * terms if terms.shape[-2] == 1 else triangles @ terms

    def _orthonormalisers(self, terms: Floats, raw: Floats) -> Floats:
        weighted = raw if self._weights is None else raw * self._weights
        squares = np.einsum("...i,...i->...", weighted, raw) / self.n_rows
        return orthonormalisers(self._mean_products(terms, terms), squares)

    def _mean(self, values: Floats) -> Floats:
        total: Floats = values.sum(axis=-1) if self._weights is None else values @ self._weights
        return total / self.n_rows

    def _mean_products(self, first: Floats, second: Floats) -> Floats:
        if first.size < second.size:  # either may take the weights
            return self._weighted(first) @ second.swapaxes(-1, -2) / self.n_rows
        return first @ self._weighted(second).swapaxes(-1, -2) / self.n_rows

    def _weighted(self, values: Floats) -> Floats:
        return values if self._weights is None else values * self._weights

    def _shaped(self, columns: Ints, n_terms: int) -> Floats:
        self._terms.prepare(columns, self._design.n_tested)
        return np.array([self._terms.narrow(column, n_terms) for column in columns.tolist()])
