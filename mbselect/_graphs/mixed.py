"""The default test's score, which chooses its model from the columns that it is to weigh."""

from collections.abc import Callable, Sequence

import numpy as np

from .._data.coding.lack_of_fit import SAMPLED_ROWS, excess_lack_of_fit, sampled_cells, standardised
from .._data.tables.queries import Queries
from .._data.tables.sampling import sample_rows
from .._data.tables.schema import FEWEST_ORDINAL_LEVELS
from .._data.tables.table import StoredTable
from .._regression.subsets import Subsets
from .._stats.contingency import Wanted, summarise
from .._typing import Bools, Ints
from . import Score
from .dirichlet import DirichletScore
from .regression import RegressionScore

# Tables of counts see how categories act together, and regressions lose nothing to bins. Up to this
# share of continuous columns most families are categories alone, so one such changes little.
_MOST_BINNED = 0.25
# The share of the columns that are ordinal, times that of their dependence which trends hold. It is
# a half or more in questionnaires, and about a third at most around most nodes of Bayesian
# networks, whose states may be in order but act through thresholds and exceptions.
_LEAST_ORDER = 0.4
_MOST_COMPARED = 48  # ordinal columns that are set against each other
_MOST_CELLS = 2**22  # that are read to judge whole numbers, which takes some milliseconds
_CLEAR = 4.0  # standard deviations


def regressed_columns(table: StoredTable) -> Bools:
    """Tell which columns are better regressed than counted.

    Whole numbers with a code for each value suit both, and either way their order and their levels
    are tried. They are counted if they are a few among categories, or if their trends fit badly.
    """
    is_counted, is_continuous = table.schema.is_counted(), table.schema.continuous
    is_binned, counted = is_continuous & ~is_counted, np.flatnonzero(is_counted)
    if not len(counted) or not (is_binned.any() or is_counted.mean() > _MOST_BINNED):
        return is_binned
    sample = table if table.in_memory else table.take(sample_rows(table.n_stored, SAMPLED_ROWS))
    rows, cells = sampled_cells(sample.raw, np.arange(sample.n_stored))
    counted = counted[sample_rows(len(counted), _MOST_CELLS // cells.size + 1)]
    cells = standardised(cells)
    excess = sum(excess_lack_of_fit(sample.raw.numbers(x, rows), cells) for x in counted.tolist())
    return is_binned if excess > 0 else is_continuous


class MixedScore(DirichletScore):
    """Dirichlet among categories, and regression among numbers."""

    name = "Dirichlet or regression"

    def __init__(
        self, table: StoredTable, is_regressed: Bools, subsets: Callable[[], Subsets]
    ) -> None:
        super().__init__(table)
        self._is_regressed, self._subsets = is_regressed, subsets

    def suited_to(self, nodes: Sequence[int]) -> Score:
        columns = np.array(nodes)
        if self._is_regressed[columns].mean() > _MOST_BINNED or self._follow_their_order(columns):
            return RegressionScore(self._subsets().design)
        return self

    def _follow_their_order(self, nodes: Ints) -> bool:
        """Tell whether most nodes are ordinal, and trends hold much of what those share."""
        table = self._table
        n_ordinal_levels = table.schema.n_ordinal_levels()
        ordinal = nodes[n_ordinal_levels[nodes] >= FEWEST_ORDINAL_LEVELS]
        if len(ordinal) <= _LEAST_ORDER * len(nodes):
            return False
        ordered = nodes[n_ordinal_levels[nodes] > 1]
        counts, offsets = table.level_counts(ordered)  # which choose among them by content
        evenest = ordered[np.argsort(np.add.reduceat(counts**1.5, offsets[:-1]))[:_MOST_COMPARED]]
        pairs = Queries.of(*(evenest[ends] for ends in np.triu_indices(len(evenest), 1)))
        # A trend is a part of Pearson's statistic. Among uneven levels it can be larger than G.
        summary = summarise(table, pairs, Wanted.PEARSON, n_ordinal_levels)
        excess, trends = summary.statistic - summary.dof, summary.trend_statistic
        related = (excess > _CLEAR * np.sqrt(2 * summary.dof)) | (trends > _CLEAR**2)
        related &= summary.trend_variance > 0
        held = len(ordinal) / len(nodes) * trends[related].sum()
        return bool(held > _LEAST_ORDER * excess[related].sum())
