"""Statistics of stratified contingency tables.

Each table gives one row of output: see `mbselect._data.summary.Summary` for the fields, and for
the values that `wanted` takes.
"""

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import helper, kernel

_G, _PEARSON, _POOLED = range(3)
_MOST_POOLED = 64  # degrees of freedom; the pooled statistic costs their cube
_EMPTY = 1e-9  # fractional weights leave rounding error in cells that no row reached
_X_LOG_X = np.arange(4096.0) * np.log(np.maximum(np.arange(4096.0), 1.0))


@helper
def _x_log_x(x: float) -> float:
    whole = np.uint64(x)
    return float(_X_LOG_X[whole] if whole < len(_X_LOG_X) and whole == x else x * np.log(x))


@helper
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


@helper
def _finish(pool: Floats, size: int, out: Floats) -> None:
    """Solve for the pooled statistic and its rank, and clear rounding error from the first."""
    n_rows = out[3]
    pooled = rank = 0.0
    for a in range(size):  # Gaussian elimination that skips null directions
        if pool[a, a] > 1e-9 + 1e-13 * n_rows:
            inverse = 1.0 / pool[a, a]
            pooled += pool[size, a] ** 2 * inverse
            rank += 1
            for b in range(a + 1, size + 1):
                factor = pool[b, a] * inverse
                for c in range(a + 1, min(b + 1, size)):
                    pool[b, c] -= factor * pool[c, a]

    out[0] = out[0] if out[1] > 0.0 and out[0] > 1e-13 * n_rows else 0.0
    out[5], out[6] = pooled, rank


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

    out[0], out[1], out[2], out[3], out[4] = statistic, dof, n_strata, n_rows, expected
    _finish(pool, size * pooling, out)


@kernel
def tabulate_deviances(table: Array) -> None:
    """Fill in `_expected_deviance` for all small whole margins, indexed by total, row, column."""
    for total in range(2, len(table)):
        for row in range(1, total):
            for column in range(1, total):
                table[total, row, column] = _expected_deviance(
                    float(row), float(column), float(total)
                )


@kernel
def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    wanted: int,
    deviances: Array,
    block: Floats,
    pool: Floats,
    out: Floats,
) -> None:
    """Summarise the flat tables that `count_tables` wrote.

    Strata are copied, many at a time, to the columns of the scratch `block`, whose rows are the
    cells, both margins and three more. Loops then run across strata, free of branches.
    `deviances` is empty where counts need not be whole numbers.
    """
    starts, side = np.empty(block.shape[1], np.uint64), len(deviances)
    flat, least = (
        deviances.reshape(deviances.size),
        1.0 if side else _EMPTY,
    )  # one row tells nothing
    for q in range(len(x_levels)):
        n_x, n_y = x_levels[q], y_levels[q]
        n_cells, size = n_x * n_y, (n_x - 1) * (n_y - 1)
        xs, ys, total = n_cells, n_cells + n_x, n_cells + n_x + n_y  # rows of the block
        first, second = total + 1, total + 2
        if wanted != _POOLED or size > _MOST_POOLED or offsets[q + 1] - offsets[q] == n_cells:
            size = 0
        for a in range(size + 1):
            for b in range(size):
                pool[a, b] = 0.0
        statistic = dof = n_strata = n_rows = expected = 0.0

        at = np.uint64(offsets[q])
        while at < np.uint64(offsets[q + 1]):
            filled, largest = np.uint64(0), 0.0
            while at < np.uint64(offsets[q + 1]) and filled < np.uint64(block.shape[1]):
                rows = 0.0
                for c in range(n_cells):
                    rows += counts[at + np.uint64(c)]
                starts[filled], block[total, filled] = at, rows
                n_rows, n_strata, largest = (
                    n_rows + rows,
                    n_strata + (rows > _EMPTY),
                    max(largest, rows),
                )
                at, filled = at + np.uint64(n_cells), filled + np.uint64(rows > least)
            width = np.int64(filled)
            for c in range(n_cells):
                for s in range(width):
                    block[c, s] = counts[starts[s] + np.uint64(c)]

            for r in range(xs, total):
                for s in range(width):
                    block[r, s] = 0.0
            for j in range(n_y):
                for i in range(n_x):
                    for s in range(width):
                        block[xs + i, s] += block[j * n_x + i, s]
                    for s in range(width):
                        block[ys + j, s] += block[j * n_x + i, s]
            for s in range(width):
                block[first, s] = block[second, s] = -1.0
            for r in range(xs, total):
                live = first if r < ys else second
                for s in range(width):
                    block[live, s] += block[r, s] > _EMPTY
            for s in range(width):
                dof += block[first, s] * block[second, s]

            if wanted == _PEARSON:
                for c in range(n_cells):
                    for s in range(width):
                        mean = block[xs + c % n_x, s] * block[ys + c // n_x, s] / block[total, s]
                        statistic += (block[c, s] - mean) ** 2 / mean if mean > _EMPTY**2 else 0.0
                continue
            for r in range(total + 1):
                terms = 0.0
                if len(deviances) and largest < len(_X_LOG_X):
                    for s in range(width):
                        terms += _X_LOG_X[np.uint32(block[r, s])]
                else:
                    for s in range(width):
                        terms += _x_log_x(block[r, s]) if block[r, s] > _EMPTY else 0.0
                statistic += -2.0 * terms if xs <= r < total else 2.0 * terms
            if wanted != _POOLED:
                continue

            for i in range(xs, ys if side else xs):
                for j in range(ys, total):
                    for s in range(width):
                        place = (block[total, s] * side + block[i, s]) * side + block[j, s]
                        expected += flat[np.uint32(place if block[total, s] < side else 0.0)]
            for s in range(width if largest >= side else 0):
                rows = block[total, s]
                if rows >= side and rows > 1.0 and block[first, s] * block[second, s] > 0.0:
                    for i in range(xs, ys):
                        for j in range(ys, total):
                            if block[i, s] > _EMPTY and block[j, s] > _EMPTY:
                                expected += _expected_deviance(block[i, s], block[j, s], rows)

            # Cochran-Mantel-Haenszel sums, over all but the last level of x and of y.
            for s in range(width if size else 0):
                rows = block[total, s]
                block[first, s] = 1.0 / (rows * rows * (rows - 1.0)) if rows > 1.0 else 0.0
            for a in range(size):
                i, j = divmod(a, n_y - 1)
                deviation = 0.0
                for s in range(width):
                    product = block[xs + i, s] * block[ys + j, s]
                    deviation += (block[j * n_x + i, s] - product / block[total, s]) * (
                        block[first, s] > 0.0
                    )
                    block[second, s] = product * block[first, s]
                pool[size, a] += deviation
                for k in range(i + 1):
                    for m in range(n_y - 1 if k < i else j + 1):
                        covariance = 0.0
                        for s in range(width):
                            along_x = block[total, s] * (k == i) - block[xs + k, s]
                            along_y = block[total, s] * (m == j) - block[ys + m, s]
                            covariance += block[second, s] * along_x * along_y
                        pool[a, k * (n_y - 1) + m] += covariance

        out[q, 0], out[q, 1], out[q, 2], out[q, 3], out[q, 4] = (
            statistic,
            dof,
            n_strata,
            n_rows,
            expected,
        )
        _finish(pool, size, out[q])
