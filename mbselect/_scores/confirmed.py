"""Scores that read the rows otherwise than the test does, which therefore has the last word."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from .._data.tables.queries import NO_COLUMN, Queries
from .._typing import Bools, Floats, Ints
from . import Score

# The log likelihood that an edge must gain among independent rows, for its prior odds and for each
# coefficient, in a table of some hundred rows and some dozen columns.
_COST_OF_AN_EDGE, _COST_OF_A_COEFFICIENT = 4.0, 1.5
_HARMLESS_DESIGN_EFFECT = 1.25  # about what chance gives among twenty groups


class _WrappedScore(Score):
    """Passes everything on."""

    def __init__(self, inner: Score) -> None:
        self._adopt(inner)

    def _adopt(self, inner: Score) -> None:
        self._inner, self.name, self.n_rows = inner, inner.name, inner.n_rows
        self.is_additive, self.fewest_rivals = inner.is_additive, inner.fewest_rivals

    def supports(self, nodes: Sequence[int]) -> bool:
        return self._inner.supports(nodes)

    def without_parents(self, nodes: Ints) -> Floats:
        return self._inner.without_parents(nodes)

    def with_parents(self, families: Queries) -> Floats:
        return self._inner.with_parents(families)

    def information(self, nodes: Ints) -> Floats:
        return self._inner.information(nodes)

    def forms(self, nodes: Ints) -> tuple[Ints, Ints]:
        return self._inner.forms(nodes)

    def columns_of(self, forms: Ints) -> Ints:
        return self._inner.columns_of(forms)

    def widths(self, forms: Ints) -> Ints:
        return self._inner.widths(forms)

    def suited_to(self, nodes: Sequence[int]) -> Score:
        suited = copy(self)
        suited._adopt(self._inner.suited_to(nodes))
        return suited

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        return self._inner.needs_confirming(nodes)


class ConfirmedScore(_WrappedScore):
    """Has the test confirm a blanket that involves certain columns.

    Families can be compared only on the same rows, so to a score a missing value stays a level
    where the test omits it. And a score sees a survival target as its log-rank scores.
    """

    def __init__(self, inner: Score, is_misread: Bools) -> None:
        super().__init__(inner)
        self._is_misread = is_misread

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        return super().needs_confirming(nodes) or bool(self._is_misread[list(nodes)].any())


class PartialScore(_WrappedScore):
    """Leaves some nodes to the tests: those that span several columns."""

    def __init__(self, inner: Score, left_out: Sequence[int]) -> None:
        super().__init__(inner)
        self._left_out = frozenset(left_out)

    def supports(self, nodes: Sequence[int]) -> bool:
        return super().supports(nodes) and self._left_out.isdisjoint(nodes)


class JointScore(_WrappedScore):
    """Charges a child of the target for the joint terms that the target's model then loses.

    Families are additive, so without this a graph could not tell that those columns are parents.
    """

    def __init__(self, inner: Score, target: int, losses: Floats) -> None:
        super().__init__(inner)
        self._target, self._losses = target, losses

    def with_parents(self, families: Queries) -> Floats:
        parents = np.column_stack([families.given, families.x])
        is_child = ((parents != NO_COLUMN) & (self.columns_of(parents) == self._target)).any(axis=1)
        scores: Floats = super().with_parents(families) - is_child * self._losses[families.y]
        return scores


class GroupedScore(_WrappedScore):
    """Makes an edge dearer by its design effect, the factor by which groups inflate its gain."""

    def __init__(self, inner: Score, design_effects: Callable[[Ints, Ints], Floats]) -> None:
        super().__init__(inner)
        self._design_effects = design_effects

    def with_parents(self, families: Queries) -> Floats:
        parents = np.column_stack([families.given, families.x])
        children = np.broadcast_to(families.y[:, None], parents.shape)
        is_parent = parents != NO_COLUMN
        columns = np.where(is_parent, self.columns_of(parents), children)
        # Beside a parent that is alike within groups, what is left of any child is alike too.
        effects = np.ones(parents.shape)
        for shift in range(parents.shape[1]):
            others = np.roll(columns, shift, axis=1) if shift else children
            pairs = self._design_effects(columns.ravel(), others.ravel()).reshape(parents.shape)
            effects = np.maximum(effects, pairs)
        costs = _COST_OF_AN_EDGE + _COST_OF_A_COEFFICIENT * self.widths(parents) * self.widths(
            children
        )
        surcharges = (costs * (effects - 1) * is_parent).sum(axis=1)
        scores: Floats = super().with_parents(families) - surcharges.round(4)
        return scores

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        first, second = (np.array(nodes, np.int64)[at] for at in np.triu_indices(len(nodes), 1))
        is_inflated = (self._design_effects(first, second) > _HARMLESS_DESIGN_EFFECT).any()
        return super().needs_confirming(nodes) or bool(is_inflated)
