"""A score beside a test that omits missing values."""

from collections.abc import Sequence

from .._table.queries import Queries
from .._typing import Bools, Floats, Ints
from . import Score


class ScoreOnAllRows(Score):
    """Passes a score on, but has the test confirm a blanket in which values are missing.

    Families can be compared only on the same rows, so to the score a missing value stays a level.
    """

    def __init__(self, inner: Score, has_missing: Bools) -> None:
        self._inner, self._has_missing = inner, has_missing
        self.name, self.n_rows = inner.name, inner.n_rows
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

    def suited_to(self, nodes: Sequence[int]) -> Score:
        return ScoreOnAllRows(self._inner.suited_to(nodes), self._has_missing)

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        return self._inner.needs_confirming(nodes) or bool(self._has_missing[list(nodes)].any())
