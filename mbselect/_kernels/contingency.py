"""Statistics of stratified contingency tables.

Each table gives one row of output: see `mbselect._data.summary.Summary` for the fields, and for
the values that `wanted` takes.
"""

import numpy as np

from .._typing import Floats, Ints
from .compiler import integer, kernel

_G, _PEARSON, _POOLED = range(3)
_MOST_POOLED = 64  # degrees of freedom; the pooled statistic costs their cube
_EMPTY = 1e-9  # fractional weights leave rounding error in cells that no row reached
_X_LOG_X = np.arange(4096.0) * np.log(np.maximum(np.arange(4096.0), 1.0))


@kernel
def _x_log_x(x: float) -> float:
    whole = np.uint64(x)
    return float(_X_LOG_X[whole] if whole < len(_X_LOG_X) and whole == x else x * np.log(x))


@kernel
def _expected_deviance(row: float, column: float, total: float) -> float:
    """Return the mean of ``2 O log(O / E)`` for one cell, over tables with these margins."""
    mean = row * column / total
    if mean >= 5.0:
        return (total - row) * (total - column) / (total * (total - 1.0))
    row, column = np.rint(row), np.rint(column)
    total = max(np.rint(total), row, column)
    if row == 0.0 or column == 0.0:
        return 0.0
    observed, chance, chances, deviance = max(0.0, row + column - total), 1.0, 0.0, 0.0
    while chance > 1e-6 * chances:  # the hypergeometric distribution, by its recurrence
        chances += chance
        deviance += chance * _x_log_x(observed)
        chance *= (row - observed) * (column - observed)
        observed += 1.0
        chance /= observed * (total - row - column + observed)
    return 2.0 * (deviance / chances - _x_log_x(row * column / total))


@kernel
def summarise_cells(
    strata: Ints,
    x: Ints,
    y: Ints,
    counts: Floats,
    n_cells: int,
    x_levels: int,
    y_levels: int,
    wanted: int,
    margins: Floats,
    live: Ints,
    pool: Floats,
    out: Floats,
) -> None:
    """Summarise one table from its occupied cells, sorted by stratum.

    `margins` and `live` are scratch space of two rows, as long as the most levels; `margins` is
    zero before and after. `pool` is scratch space for the pooled covariance, deviations last.
    """
    size = (x_levels - 1) * (y_levels - 1)
    pooling = wanted == _POOLED and size <= _MOST_POOLED and n_cells > 0
    pooling = pooling and strata[0] != strata[n_cells - 1]
    if pooling:
        for a in range(size + 1):
            for b in range(size):
                pool[a, b] = 0.0
    statistic = dof = n_strata = n_rows = expected = 0.0

    start = 0
    while start < n_cells:
        stop, total, n_x, n_y = start, 0.0, 0, 0
        while stop < n_cells and strata[stop] == strata[start]:
            if margins[0, x[stop]] == 0.0:
                live[0, n_x] = x[stop]
                n_x += 1
            if margins[1, y[stop]] == 0.0:
                live[1, n_y] = y[stop]
                n_y += 1
            margins[0, x[stop]] += counts[stop]
            margins[1, y[stop]] += counts[stop]
            total += counts[stop]
            stop += 1
        n_strata += 1
        n_rows += total

        if n_x > 1 and n_y > 1:
            dof += (n_x - 1) * (n_y - 1)
            if wanted == _PEARSON:
                for c in range(start, stop):
                    statistic += counts[c] ** 2 * total / (margins[0, x[c]] * margins[1, y[c]])
                statistic -= total
            else:
                half = _x_log_x(total)
                for c in range(start, stop):
                    half += _x_log_x(counts[c])
                for i in range(n_x):
                    half -= _x_log_x(margins[0, live[0, i]])
                for j in range(n_y):
                    half -= _x_log_x(margins[1, live[1, j]])
                statistic += 2.0 * half
            if wanted == _POOLED and total > 1.0:
                for i in range(n_x):
                    for j in range(n_y):
                        row, column = margins[0, live[0, i]], margins[1, live[1, j]]
                        expected += _expected_deviance(row, column, total)
            if pooling and total > 1.0:
                # Cochran-Mantel-Haenszel sums, over all but the last level of x and of y.
                for c in range(start, stop):
                    if x[c] < x_levels - 1 and y[c] < y_levels - 1:
                        pool[size, x[c] * (y_levels - 1) + y[c]] += counts[c]
                scale = 1.0 / (total * total * (total - 1.0))
                for i in range(x_levels - 1):
                    if margins[0, i] == 0.0:
                        continue
                    for j in range(y_levels - 1):
                        if margins[1, j] == 0.0:
                            continue
                        a, product = i * (y_levels - 1) + j, margins[0, i] * margins[1, j]
                        pool[size, a] -= product / total
                        for k in range(i + 1):
                            along_x = scale * product * (total * (k == i) - margins[0, k])
                            for m in range(y_levels - 1):
                                along_y = total * (m == j) - margins[1, m]
                                pool[a, k * (y_levels - 1) + m] += along_x * along_y

        for i in range(n_x):
            margins[0, live[0, i]] = 0.0
        for j in range(n_y):
            margins[1, live[1, j]] = 0.0
        start = stop

    pooled = rank = 0.0
    for a in range(size if pooling else 0):  # Gaussian elimination that skips null directions
        if pool[a, a] > 1e-9 + 1e-13 * n_rows:
            inverse = 1.0 / pool[a, a]
            pooled += pool[size, a] ** 2 * inverse
            rank += 1
            for b in range(a + 1, size + 1):
                factor = pool[b, a] * inverse
                for c in range(a + 1, min(b + 1, size)):
                    pool[b, c] -= factor * pool[c, a]

    out[0] = statistic if statistic > 1e-13 * n_rows else 0.0
    out[1], out[2], out[3], out[4], out[5], out[6] = dof, n_strata, n_rows, expected, pooled, rank


@kernel
def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    wanted: int,
    margins: Floats,
    live: Ints,
    pool: Floats,
    out: Floats,
) -> None:
    """Summarise the flat tables that `count_tables` wrote."""
    largest = 0
    for q in range(len(x_levels)):
        largest = max(largest, offsets[q + 1] - offsets[q])
    strata, x, y = (
        np.empty(largest, np.int64),
        np.empty(largest, np.int64),
        np.empty(largest, np.int64),
    )
    occupied = np.empty(largest)
    for q in range(len(x_levels)):
        n_cells, stratum, at = integer(0), 0, offsets[q]
        while at < offsets[q + 1]:
            for j in range(y_levels[q]):
                for i in range(x_levels[q]):
                    if counts[at] > _EMPTY:
                        strata[n_cells], x[n_cells], y[n_cells] = stratum, i, j
                        occupied[n_cells] = counts[at]
                        n_cells += 1
                    at += 1
            stratum += 1
        summarise_cells(
            strata,
            x,
            y,
            occupied,
            n_cells,
            x_levels[q],
            y_levels[q],
            wanted,
            margins,
            live,
            pool,
            out[q],
        )
