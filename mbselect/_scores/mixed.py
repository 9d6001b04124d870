"""The default test's score, which chooses its model from the columns that it is to weigh."""

from collections.abc import Sequence

from .._stats.regression import Regressions
from .._table.table import StoredTable
from . import Score
from .dirichlet import DirichletScore
from .regression import RegressionScore

# Tables of counts see how categories act together, and regressions lose nothing to bins. Up to this
# share of measurements most families are categories alone, so one measurement changes little.
_MOST_BINNED = 0.25


class MixedScore(DirichletScore):
    """Dirichlet among categories, and regression among numbers."""

    name = "Dirichlet or regression"

    def __init__(self, table: StoredTable, regressions: Regressions) -> None:
        super().__init__(table)
        self._regressions = regressions

    def suited_to(self, nodes: Sequence[int]) -> Score:
        schema = self._table.schema
        if schema.is_graded or schema.continuous[list(nodes)].mean() > _MOST_BINNED:
            return RegressionScore(self._regressions)
        return self
