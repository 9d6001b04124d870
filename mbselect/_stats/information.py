"""Mutual information, for a filter that ranks columns and tests nothing."""

from collections.abc import Sequence

from .._table.queries import Queries
from .._table.table import StoredTable
from .._typing import Floats, Ints
from .contingency import summarise
from .summary import Wanted
from .ties import signatures


class Information:
    """What the columns of a table tell about a target, on the scale of the G statistic."""

    def __init__(self, table: StoredTable, target: int) -> None:
        self._table, self._target = table, target
        self.columns = table.schema.usable(besides=[target])

    def given(self, columns: Ints, others: Sequence[int]) -> Floats:
        """Return what each column tells once some others are known."""
        return summarise(self._table, Queries.of(columns, self._target, others), Wanted.G).statistic

    def signatures(self, columns: Ints) -> Floats:
        """Return numbers that break ties between columns by their content."""
        return signatures(self._table, columns)
