"""The terms of a model: a column's line, indicators or curve, and several columns' surface."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from .._data.reading.raw import ALL_ROWS
from .._data.tables.row_order import order_by_content, spread_evenly
from .._data.tables.table import offsets_of
from .._typing import Array, Floats, Ints
from .additive.bases import Terms
from .classes import indicators_of, pool_classes
from .codes import DEEPEST, SCREENED, Codes, Curves
from .families import Binomial, Family, Gaussian, family_for
from .groups import groups_of

Factors: TypeAlias = tuple[int, ...]  # the columns of a term, in ascending order

DEPTHS = (1, 2, SCREENED, 5, DEEPEST)  # each about doubles a surface's degrees of freedom
ALIKE = 0.5  # the share of their variance that two columns have in common if they are rivals


class Term(NamedTuple):
    """What one of the `DEPTHS` adds to the one before: at 1, a line or a plain product."""

    factors: Factors
    depth: int


class Columns:
    """A table as a model reads it: by values for a column alone, and by codes for joint terms."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.design, self.table = terms, terms.design, terms.table
        self.codes, self.groups = Codes(terms.design, terms.table), groups_of(terms.table)
        self._samples: dict[int, Columns] = {}
        weights = terms.table.weights
        self.weights: Floats = np.ones(terms.table.n_stored) if weights is None else weights

    def sample(self, height: int) -> "Columns":
        """Return these columns on at most so many rows."""
        if self.table.n_stored <= height:
            return self
        if height not in self._samples:
            part = self.table.take(spread_evenly(self._order, height))
            self._samples[height] = Columns(Terms(self.design, part))
        return self._samples[height]

    def spread_rows(self, height: int) -> Ints | slice:
        """Return the rows of such a sample."""
        n_stored = self.table.n_stored
        return ALL_ROWS if n_stored <= height else spread_evenly(self._order, height)

    @cached_property
    def _order(self) -> Ints:
        return order_by_content(self.table)

    def family(self, column: int) -> Family:
        """Return the family that suits a column as the target.

        Sampling weights are scaled so that the likelihood claims as much evidence as there is.
        """
        family = self._family(column, self.weights)
        if self.table.has_whole_counts:
            return family
        return self._family(column, self.weights / family.overdispersion())

    def _family(self, column: int, weights: Floats) -> Family:
        table = self.table
        is_number = table.is_continuous(column)
        if is_number or table.levels[column] == 2:
            outcomes = table.values(column) if is_number else 1.0 * table.codes(column)
            survival = table.survival if column == table.schema.separate_target else None
            if family := family_for(outcomes, is_number, survival, weights, self.groups):
                return family
        curves = self.curves((column,), 1 if is_number else DEEPEST)
        responses, is_graded = curves.rows, curves.depths[-1] > 1
        if not is_number and (pools := self._pools(column)) is not None:
            if pools.max() == 1:
                return Binomial(pools.astype(np.float64), weights, self.groups)
            indicators = indicators_of(pools, weights)
            responses = np.vstack([responses[:1], indicators[:-1]]) if is_graded else indicators
        return Gaussian(responses, weights, self.groups, is_graded)

    def _pools(self, column: int) -> Ints | None:
        """Return each row's pool of classes, or None if no class is rare."""
        counts = self.table.level_counts(np.array([column]))[0]
        # Grades join their neighbours in value, and other classes those in size.
        order = self.design.level_order.get(column, np.arange(len(counts)))
        pools = pool_classes(counts[order])[order.argsort()]
        return pools[self.table.codes(column)] if pools.max() + 1 < len(pools) else None

    def curves(self, factors: Factors, depth: int) -> Curves:
        """Return the rows of all the terms of some columns, down to a depth."""
        if len(factors) > 1:
            return product([self.codes[column].curves(depth) for column in factors])
        design, column = self.design, factors[0]
        self.terms.prepare(np.array(factors), design.n_terms)
        rows = self.terms.narrow(column, design.n_terms[column])
        depths = np.clip(np.arange(len(rows)) - design.n_leading[column] + 2, 1, DEEPEST)
        return Curves(rows, depths).between(0, depth)

    def closeness(self, columns: Sequence[int]) -> Floats:
        """Return how much of their leading terms' variance each two columns have in common."""
        if not columns:
            return np.empty((0, 0))
        among = np.array(columns)
        self.terms.prepare(among, self.design.n_tested)
        rows = self.terms.stack(among, lengths := self.design.n_leading[among])
        squares, starts = ((rows * self.weights) @ rows.T) ** 2, offsets_of(lengths)[:-1]
        shared = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
        own = np.maximum(shared.diagonal(), 1e-300)
        shares: Floats = shared / np.maximum.outer(own, own)
        return shares

    def blocks(self, factors: Factors, shallow: int, deep: int) -> dict[Term, Array]:
        """Return the rows of each term of some columns, between two depths."""
        if shallow >= deep:
            return {}
        curves, steps = self.curves(factors, deep), zip((0, *DEPTHS), DEPTHS, strict=False)
        blocks = {Term(factors, step[1]): curves.between(*step).rows for step in steps}
        return {term: rows for term, rows in blocks.items() if len(rows) and term.depth > shallow}


def product(factors: Sequence[Curves]) -> Curves:
    """Multiply each curve of each factor by each of the others', the shallowest first."""
    return reduce(_times, factors)


def _times(first: Curves, second: Curves) -> Curves:
    depths = np.maximum.outer(first.depths, second.depths).ravel()
    order = depths.argsort(kind="stable")
    left, right = np.divmod(order, max(len(second.depths), 1))
    return Curves(first.rows[left] * second.rows[right], depths[order])
