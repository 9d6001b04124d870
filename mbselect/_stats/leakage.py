"""Spot a column that gives the target away."""

import numpy as np

from .._table.queries import Queries
from .._table.table import StoredTable
from .contingency import summarise
from .summary import Wanted

_FEWEST_ROWS = 20  # with fewer, a perfect fit is easily chance
_CLOSE_SHARE = 0.1  # of the target's entropy; a column whose bins tell less cannot determine it


def determines(table: StoredTable, columns: list[int], target: int) -> list[int]:
    """Return the columns of which the target is, on these rows, a simple function."""
    if not columns or table.n_rows < _FEWEST_ROWS or table.levels[target] < 2:
        return []
    summary = summarise(table, Queries.of([*columns, target], target), Wanted.G)
    shares = summary.statistic[:-1] / summary.statistic[-1]
    leaks = []
    for column, share in zip(columns, shares, strict=True):
        if table.in_memory and (table.is_continuous(column) or table.is_continuous(target)):
            is_leak = share > _CLOSE_SHARE and _orders(table, column, target)
        else:
            is_leak = share > 1 - 1e-9 and table.n_rows >= 5 * table.levels[column]
        if is_leak:
            leaks.append(column)
    return leaks


def _orders(table: StoredTable, column: int, target: int) -> bool:
    """Tell whether sorting by the column sorts the target, or leaves its classes in few runs."""
    x, y = table.values(column), table.values(target)
    order = np.argsort(x)
    x, steps = x[order], np.diff(y[order])
    if steps[(x[1:] == x[:-1]) | np.isnan(x[:-1])].any():  # NaN sorts last, and all are alike
        return False
    if table.is_continuous(target):
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < table.levels[target])
