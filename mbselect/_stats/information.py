"""Plug-in mutual information, for a filter that ranks columns and tests nothing.

I(x; y | S) = G / (2 n), in nats. Its bias is the mean of G over tables with the same margins.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import entr

from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._typing import Floats, Ints
from .contingency import Wanted, summarise
from .ties import signatures


class Information:
    """What the columns of a table tell about a target, on the scale of the G statistic."""

    def __init__(self, table: StoredTable, target: int, free_levels: float) -> None:
        """Take off what chance gives a column for its levels beyond `free_levels`."""
        self._table, self._target, self._free_levels = table, target, free_levels
        self.columns = table.schema.usable(besides=[target])

    def given(self, columns: Ints, others: Sequence[int]) -> Floats:
        """Return what each column tells once some others are known."""
        queries, levels = Queries.of(columns, self._target, others), self._table.levels[columns]
        statistics = summarise(self._table, queries, Wanted.G).statistic
        if (many := levels > self._free_levels).any():
            by_chance = summarise(self._table, queries[many], Wanted.POOLED).expected
            statistics[many] -= by_chance * (levels[many] - self._free_levels) / (levels[many] - 1)
        return statistics

    def bits(self, columns: Ints, others: Any) -> Floats:
        """Return the same in bits, less all that chance gives; each column may have its own set."""
        summary = summarise(self._table, Queries.of(columns, self._target, others), Wanted.POOLED)
        bits: Floats = (summary.statistic - summary.expected) / (2 * np.log(2) * summary.n_rows)
        return bits

    def signatures(self, columns: Ints) -> Floats:
        """Return numbers that break ties between columns by their content."""
        return signatures(self._table, columns)


def entropies(table: StoredTable, columns: Ints) -> Floats:
    """Return the entropy of each column's codes, in bits."""
    counts, offsets = table.level_counts(columns)
    bits: Floats = np.add.reduceat(entr(counts / table.n_rows), offsets[:-1]) / np.log(2)
    return bits


def most_to_tell(table: StoredTable, target: int) -> float:
    """Return the entropy of classes, in bits. A regression's estimates know no such bound."""
    if table.is_continuous(target) or table.survival:
        return np.inf
    return float(entropies(table, np.array([target]))[0])
