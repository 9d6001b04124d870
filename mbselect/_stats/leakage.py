"""Spot a column that gives the target away."""

from itertools import compress

import numpy as np

from .._table.queries import Queries
from .._table.table import StoredTable
from .._typing import Floats
from .contingency import summarise
from .power import has_power
from .summary import Wanted

_FEWEST_ROWS = 20  # with fewer, a perfect fit is easily chance
_GLANCE = 512  # rows that rule nearly every column out, before all are sorted


def determines(table: StoredTable, columns: list[int], target: int) -> list[int]:
    """Return the columns of which the target is, on these rows, a simple function."""
    if not columns or table.n_rows < _FEWEST_ROWS or table.levels[target] < 2:
        return []
    by_order = [
        column
        for column in columns
        if table.in_memory and (table.is_continuous(column) or table.is_continuous(target))
    ]
    leaks = {column for column in by_order if _orders(table, column, target)}
    if by_counts := [column for column in columns if column not in by_order]:
        statistics = summarise(table, Queries.of([*by_counts, target], target), Wanted.G).statistic
        is_leak = statistics[:-1] > (1 - 1e-9) * statistics[-1]
        is_leak &= has_power(table.n_rows, table.levels[by_counts])
        leaks.update(compress(by_counts, is_leak))
    return [column for column in columns if column in leaks]


def _orders(table: StoredTable, column: int, target: int) -> bool:
    """Tell whether sorting by the column sorts the target, or leaves its classes in few runs."""
    x, y = table.values(column), table.values(target)
    most_runs = None if table.is_continuous(target) else int(table.levels[target])
    return table.levels[column] > 1 and all(
        _is_sorted(x[rows], y[rows], most_runs) for rows in (slice(_GLANCE), slice(None))
    )


def _is_sorted(x: Floats, y: Floats, most_runs: int | None) -> bool:
    order = np.argsort(x)
    x, steps = x[order], np.diff(y[order])
    if steps[(x[1:] == x[:-1]) | np.isnan(x[:-1])].any():  # NaN sorts last, and all are alike
        return False
    if most_runs is None:
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < most_runs)
