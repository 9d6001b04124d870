"""Statistics of stratified contingency tables: a `SUMMARY` record for each.

Dense tables are summarised many strata at a time, and huge ones from their occupied cells.

The pooled statistic is the generalised Cochran-Mantel-Haenszel one, over all but the last level of
x and of y. With `size` such cells, the first `size` rows of a `pool` sum the lower triangle of
their covariance, and the next row sums their deviations from independence.

The trend is Mantel's: the covariance of the codes within strata. `n_ordered` has a row for each
table, which says how many of the first levels of x and of y are in order; zeros ask for no trend.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import kernel, lean_helper, pointer, row_of, slow_kernel
from .records import EMPTY, SUMMARY, Request

_X_LOG_X = np.arange(4096.0) * np.log(np.maximum(np.arange(4096.0), 1.0))
_ROUNDING_PER_ROW = 1e-13  # what a sum over a table can be off by
_TAIL = 1e-6  # the share of a distribution at which a sum over it stops
_MOST_STRATA = 136  # in a block; not a power of two, at which its rows would share cache sets
_MOST_BLOCK_CELLS = 2**16  # so that a block stays in cache
_N_WORKING_ROWS = 2


@lean_helper
def _x_log_x(x: float) -> float:
    whole = np.uint64(x)
    return float(_X_LOG_X[whole]) if whole < len(_X_LOG_X) and whole == x else x * math.log(x)


@lean_helper
def _expected_deviance(row: float, column: float, total: float, large_mean: float) -> float:
    """Return the mean of ``2 O log(O / E)`` for one cell, over tables with these margins."""
    if row * column / total >= large_mean:
        return (total - row) * (total - column) / (total * (total - 1.0))
    row, column, total = np.rint(row), np.rint(column), np.rint(total)
    if row == 0.0 or column == 0.0:
        return 0.0
    total = row if row > total else total
    total = column if column > total else total
    observed = row + column - total if row + column > total else 0.0
    chance, chances, deviance = 1.0, 0.0, 0.0
    while chance > _TAIL * chances:  # the hypergeometric distribution, by its recurrence
        chances += chance
        deviance += chance * _x_log_x(observed)
        chance *= (row - observed) * (column - observed)
        observed += 1.0
        chance /= observed * (total - row - column + observed)
    return 2.0 * (deviance / chances - _x_log_x(row * column / total))


@kernel
def tabulate_deviances(table: Array, large_mean: float) -> None:
    """Fill in `_expected_deviance` for all small whole margins, indexed by total, row, column."""
    for total in range(2, len(table)):
        for row in range(1, total):
            for column in range(1, total):
                table[total, row, column] = _expected_deviance(
                    float(row), float(column), float(total), large_mean
                )


def _new_pool(request: Request) -> Floats:
    return np.empty((request.most_pooled_dof + 1, request.most_pooled_dof))


@lean_helper
def _open_pool(pool: Floats, size: int, is_stratified: bool, request: Request) -> int:
    """Clear the pool for a table with `size` free cells; return that, or 0 if it is not pooled."""
    if not (request.pooled and is_stratified and size <= request.most_pooled_dof):
        return 0
    for a in range(size + 1):
        for b in range(size):
            row_of(pool, a)[b] = 0.0
    return size


@lean_helper
def _finish(pool: Floats, size: int, summary: Any) -> None:
    """Solve for the pooled statistic and its rank, and clear rounding error from the first."""
    rounding = _ROUNDING_PER_ROW * summary.n_rows
    if not (summary.dof > 0.0 and summary.statistic > rounding):
        summary.statistic = 0.0
    deviations = row_of(pool, size)
    for a in range(size):  # Gaussian elimination that skips null directions
        pivot = row_of(pool, a)[a]
        if pivot > EMPTY + rounding:
            inverse = 1.0 / pivot
            summary.pooled += deviations[a] * deviations[a] * inverse
            summary.pooled_dof += 1.0
            for b in range(a + 1, size + 1):
                row = row_of(pool, b)
                factor = row[a] * inverse
                for c in range(a + 1, b + 1 if b < size else size):
                    row[c] -= factor * row_of(pool, c)[a]


_Moments = tuple[float, float, float, float, float, float]  # sums of 1, x, y, xx, yy and xy


@lean_helper
def _with_cell(sums: _Moments, i: int, j: int, count: float) -> _Moments:
    n, x, y, xx, yy, xy = sums
    along_x, along_y = count * i, count * j
    return n + count, x + along_x, y + along_y, xx + along_x * i, yy + along_y * j, xy + along_x * j


@lean_helper
def _add_trend(sums: _Moments, summary: Any) -> None:
    n, x, y, xx, yy, xy = sums
    if n > 1.0:
        summary.trend += xy - x * y / n
        summary.trend_variance += (xx - x * x / n) * (yy - y * y / n) / (n - 1.0)


# Dense tables


class _Rows(NamedTuple):
    """The rows of a block, whose columns are strata. Cell ``(i, j)`` is in row ``j * n_x + i``."""

    n_x: int
    n_y: int
    x_margins: int  # the first of n_x
    y_margins: int  # the first of n_y
    total: int  # the working rows follow


def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    n_ordered: Ints,
    request: Request,
    deviances: Array,
) -> Array:
    """Summarise the flat tables that `count_tables` wrote.

    `deviances` comes from `tabulate_deviances`, or is empty if counts need not be whole numbers.
    """
    height = int(((x_levels + 1) * (y_levels + 1)).max()) + _N_WORKING_ROWS
    width = max(1, min(_MOST_STRATA, _MOST_BLOCK_CELLS // height))
    out = np.zeros(len(x_levels), SUMMARY)
    _summarise_tables(
        counts, offsets, x_levels, y_levels, n_ordered, request, deviances,
        np.empty((height, width)), np.empty(width, np.int64), _new_pool(request), out,
    )  # fmt: skip
    return out


@slow_kernel
def _summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    n_ordered: Ints,
    request: Request,
    deviances: Array,
    block: Floats,
    starts: Ints,
    pool: Floats,
    out: Array,
) -> None:
    """Copy strata to the columns of `block`, so that loops run across them, free of branches."""
    side = len(deviances)
    whole = side > 0
    for q in range(len(out)):
        n_x, n_y, at, stop, summary = x_levels[q], y_levels[q], offsets[q], offsets[q + 1], out[q]
        n_cells = n_x * n_y
        rows = _Rows(n_x, n_y, n_cells, n_cells + n_x, n_cells + n_x + n_y)
        size = _open_pool(pool, (n_x - 1) * (n_y - 1), stop - at != n_cells, request)
        while at < stop:
            at, width, largest = _load_strata(counts, at, stop, whole, block, rows, starts, summary)
            _add_margins(block, rows, width)
            summary.dof += _count_dof(block, rows, width)
            if request.pearson:
                summary.statistic += _pearson(block, rows, width)
            else:
                summary.statistic += _g(block, rows, width, whole and largest < len(_X_LOG_X))
            if request.pooled and whole:
                summary.expected += _look_up_mean_g(block, rows, width, deviances, side)
            if request.pooled and largest >= side:
                summary.expected += _compute_mean_g(block, rows, width, side, request.large_mean)
            if size > 0:
                _pool_strata(block, rows, width, pool, size)
            _strata_trend(block, n_x, width, row_of(n_ordered, q), summary)
        _finish(pool, size, summary)


@lean_helper
def _load_strata(
    counts: Floats,
    at: int,
    stop: int,
    whole: bool,
    block: Floats,
    rows: _Rows,
    starts: Ints,
    summary: Any,
) -> tuple[int, int, float]:
    """Fill the block with the cells and totals of the strata from `at`, and count them all.

    Return where the next stratum starts, how many were loaded, and their largest total.
    """
    n_cells, least = rows.n_x * rows.n_y, 1.0 if whole else EMPTY  # one row tells nothing
    totals, flat, first = row_of(block, rows.total), pointer(counts), pointer(starts)
    width, n_strata, n_rows, largest = 0, 0, 0.0, 0.0
    while at < stop and width < len(starts):
        total = 0.0
        for c in range(n_cells):
            total += flat[at + c]
        first[width], totals[width] = at, total
        n_rows += total
        n_strata += total > EMPTY
        largest = total if total > largest else largest
        width += total > least
        at += n_cells
    summary.n_rows += n_rows
    summary.n_strata += n_strata
    for c in range(n_cells):
        cell = row_of(block, c)
        for s in range(width):
            cell[s] = flat[first[s] + c]
    return at, width, largest


@lean_helper
def _add_margins(block: Floats, rows: _Rows, width: int) -> None:
    """Sum each margin from its cells: every n_x-th for a level of x, and n_x in a row for y."""
    for r in range(rows.x_margins, rows.total):
        if r < rows.y_margins:
            first, step, n_terms = r - rows.x_margins, rows.n_x, rows.n_y
        else:
            first, step, n_terms = (r - rows.y_margins) * rows.n_x, 1, rows.n_x
        margin = row_of(block, r)
        for s in range(width):
            margin[s] = 0.0
        for k in range(n_terms):
            cell = row_of(block, first + k * step)
            for s in range(width):
                margin[s] += cell[s]


@lean_helper
def _count_dof(block: Floats, rows: _Rows, width: int) -> float:
    """Return the degrees of freedom, leaving each side's occupied levels in a working row."""
    for r in range(rows.total + 1, rows.total + 1 + _N_WORKING_ROWS):
        for s in range(width):
            row_of(block, r)[s] = 0.0
    x_occupied, y_occupied = row_of(block, rows.total + 1), row_of(block, rows.total + 2)
    for r in range(rows.x_margins, rows.total):
        margin, occupied = row_of(block, r), x_occupied if r < rows.y_margins else y_occupied
        for s in range(width):
            occupied[s] += margin[s] > EMPTY
    dof = 0.0
    for s in range(width):
        dof += (x_occupied[s] - 1.0) * (y_occupied[s] - 1.0)
    return dof


@lean_helper
def _pearson(block: Floats, rows: _Rows, width: int) -> float:
    statistic, total = 0.0, row_of(block, rows.total)
    for j in range(rows.n_y):
        for i in range(rows.n_x):
            x, y = row_of(block, rows.x_margins + i), row_of(block, rows.y_margins + j)
            cell = row_of(block, j * rows.n_x + i)
            for s in range(width):
                mean = x[s] * y[s] / total[s]
                deviation = cell[s] - mean
                statistic += deviation * deviation / mean if mean > EMPTY * EMPTY else 0.0
    return statistic


@lean_helper
def _g(block: Floats, rows: _Rows, width: int, all_tabulated: bool) -> float:
    """Return G: twice the sum of ``x log x`` over cells and totals, less that over margins."""
    half = 0.0
    for r in range(rows.total + 1):
        terms, count = 0.0, row_of(block, r)
        if all_tabulated:
            for s in range(width):
                terms += _X_LOG_X[np.uint32(count[s])]
        else:
            for s in range(width):
                terms += _x_log_x(count[s]) if count[s] > EMPTY else 0.0
        half += -terms if rows.x_margins <= r < rows.total else terms
    return 2.0 * half


@lean_helper
def _look_up_mean_g(block: Floats, rows: _Rows, width: int, deviances: Array, side: int) -> float:
    """Return the null mean of G over strata of under `side` rows, from the cube of `deviances`."""
    mean, total = 0.0, row_of(block, rows.total)
    for i in range(rows.x_margins, rows.y_margins):
        for j in range(rows.y_margins, rows.total):
            x, y = row_of(block, i), row_of(block, j)
            for s in range(width):
                place = (total[s] * side + x[s]) * side + y[s]
                mean += pointer(deviances)[np.uint32(place if total[s] < side else 0.0)]
    return mean


@lean_helper
def _compute_mean_g(block: Floats, rows: _Rows, width: int, side: int, large_mean: float) -> float:
    """Return the null mean of G over the other strata, from what `_count_dof` left."""
    x_occupied, y_occupied = row_of(block, rows.total + 1), row_of(block, rows.total + 2)
    mean = 0.0
    for s in range(width):
        total = row_of(block, rows.total)[s]
        if total >= side and total > 1.0 and x_occupied[s] > 1.0 and y_occupied[s] > 1.0:
            for i in range(rows.x_margins, rows.y_margins):
                for j in range(rows.y_margins, rows.total):
                    x, y = row_of(block, i)[s], row_of(block, j)[s]
                    if x > EMPTY and y > EMPTY:
                        mean += _expected_deviance(x, y, total, large_mean)
    return mean


@lean_helper
def _pool_strata(block: Floats, rows: _Rows, width: int, pool: Floats, size: int) -> None:
    """Add the block's strata to the pool, overwriting the working rows."""
    n_x, n_y, total = rows.n_x, rows.n_y, row_of(block, rows.total)
    scale, scaled_product = row_of(block, rows.total + 1), row_of(block, rows.total + 2)
    for s in range(width):
        n = total[s]
        scale[s] = 1.0 / (n * n * (n - 1.0)) if n > 1.0 else 0.0
    for i in range(n_x - 1):
        for j in range(n_y - 1):
            x, y = row_of(block, rows.x_margins + i), row_of(block, rows.y_margins + j)
            a, cell, deviation = i * (n_y - 1) + j, row_of(block, j * n_x + i), 0.0
            for s in range(width):
                product = x[s] * y[s]
                deviation += (cell[s] - product / total[s]) * (scale[s] > 0.0)
                scaled_product[s] = product * scale[s]
            row_of(pool, size)[a] += deviation
            for k in range(i + 1):
                for m in range(n_y - 1 if k < i else j + 1):
                    x, y = row_of(block, rows.x_margins + k), row_of(block, rows.y_margins + m)
                    covariance = 0.0
                    for s in range(width):
                        along_x, along_y = total[s] * (k == i) - x[s], total[s] * (m == j) - y[s]
                        covariance += scaled_product[s] * along_x * along_y
                    row_of(pool, a)[k * (n_y - 1) + m] += covariance


@lean_helper
def _strata_trend(block: Floats, n_x: int, width: int, n_ordered: Ints, summary: Any) -> None:
    for s in range(width if n_ordered[0] else 0):
        sums = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for j in range(n_ordered[1]):
            for i in range(n_ordered[0]):
                sums = _with_cell(sums, i, j, row_of(block, j * n_x + i)[s])
        _add_trend(sums, summary)


# Huge tables


class _Cells(NamedTuple):
    """Occupied cells: the stratum, the level of x and of y, and the count of each."""

    strata: Ints
    x: Ints
    y: Ints
    counts: Floats


class _Margin(NamedTuple):
    """One side of one stratum. `sums` is all zero between strata."""

    sums: Floats  # by level
    occupied: Ints  # starts with the levels whose sums are not zero


class _Stratum(NamedTuple):
    """A run of cells, their total, and how many levels of each side they occupy."""

    start: int
    stop: int
    total: float
    x_occupied: int
    y_occupied: int


def summarise_cells(
    strata: Ints,
    x: Ints,
    y: Ints,
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    n_ordered: Ints,
    request: Request,
) -> Array:
    """Summarise tables from their occupied cells, which start at `offsets`, sorted by stratum."""
    shape = 2, max(x_levels.max(initial=0), y_levels.max(initial=0))
    out = np.zeros(len(x_levels), SUMMARY)
    _summarise_cells(
        strata, x, y, counts, offsets, x_levels, y_levels, n_ordered, request,
        np.zeros(shape), np.empty(shape, np.int64), _new_pool(request), out,
    )  # fmt: skip
    return out


@slow_kernel
def _summarise_cells(
    strata: Ints,
    x: Ints,
    y: Ints,
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    n_ordered: Ints,
    request: Request,
    sums: Floats,
    occupied: Ints,
    pool: Floats,
    out: Array,
) -> None:
    cells = _Cells(pointer(strata), pointer(x), pointer(y), pointer(counts))
    x_margin = _Margin(row_of(sums, 0), row_of(occupied, 0))
    y_margin = _Margin(row_of(sums, 1), row_of(occupied, 1))
    for q in range(len(out)):
        n_x, n_y, start, end, summary = x_levels[q], y_levels[q], offsets[q], offsets[q + 1], out[q]
        is_stratified = start < end and strata[start] != strata[end - 1]
        size = _open_pool(pool, (n_x - 1) * (n_y - 1), is_stratified, request)
        while start < end:
            stratum = _sum_margins(cells, start, end, x_margin, y_margin)
            summary.n_strata += 1.0
            summary.n_rows += stratum.total
            if stratum.x_occupied > 1 and stratum.y_occupied > 1:
                summary.dof += (stratum.x_occupied - 1) * (stratum.y_occupied - 1)
                if request.pearson:
                    summary.statistic += _cells_pearson(cells, stratum, x_margin, y_margin)
                else:
                    summary.statistic += _cells_g(cells.counts, stratum, x_margin, y_margin)
                if request.pooled and stratum.total > 1.0:
                    summary.expected += _cells_mean_g(stratum, x_margin, y_margin, request)
                if size > 0 and stratum.total > 1.0:
                    _pool_cells(cells, stratum, x_margin.sums, y_margin.sums, n_x, n_y, pool)
                _cells_trend(cells, stratum, row_of(n_ordered, q), summary)
            _clear(x_margin, stratum.x_occupied)
            _clear(y_margin, stratum.y_occupied)
            start = stratum.stop
        _finish(pool, size, summary)


@lean_helper
def _sum_margins(
    cells: _Cells, start: int, end: int, x_margin: _Margin, y_margin: _Margin
) -> _Stratum:
    """Find the stratum that opens at `start`, and write its margins."""
    stop, total, x_occupied, y_occupied = start, 0.0, 0, 0
    while stop < end and cells.strata[stop] == cells.strata[start]:
        x, y, count = cells.x[stop], cells.y[stop], cells.counts[stop]
        if x_margin.sums[x] == 0.0:
            x_margin.occupied[x_occupied] = x
            x_occupied += 1
        if y_margin.sums[y] == 0.0:
            y_margin.occupied[y_occupied] = y
            y_occupied += 1
        x_margin.sums[x] += count
        y_margin.sums[y] += count
        total += count
        stop += 1
    return _Stratum(start, stop, total, x_occupied, y_occupied)


@lean_helper
def _clear(margin: _Margin, n_occupied: int) -> None:
    for i in range(n_occupied):
        margin.sums[margin.occupied[i]] = 0.0


@lean_helper
def _cells_pearson(cells: _Cells, stratum: _Stratum, x_margin: _Margin, y_margin: _Margin) -> float:
    ratios = 0.0
    for c in range(stratum.start, stratum.stop):
        product = x_margin.sums[cells.x[c]] * y_margin.sums[cells.y[c]]
        ratios += cells.counts[c] * cells.counts[c] / product
    return stratum.total * (ratios - 1.0)


@lean_helper
def _cells_g(counts: Floats, stratum: _Stratum, x_margin: _Margin, y_margin: _Margin) -> float:
    half = _x_log_x(stratum.total)
    for c in range(stratum.start, stratum.stop):
        half += _x_log_x(counts[c])
    for i in range(stratum.x_occupied):
        half -= _x_log_x(x_margin.sums[x_margin.occupied[i]])
    for j in range(stratum.y_occupied):
        half -= _x_log_x(y_margin.sums[y_margin.occupied[j]])
    return 2.0 * half


@lean_helper
def _cells_trend(cells: _Cells, stratum: _Stratum, n_ordered: Ints, summary: Any) -> None:
    sums = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for c in range(stratum.start, stratum.stop):
        if cells.x[c] < n_ordered[0] and cells.y[c] < n_ordered[1]:
            sums = _with_cell(sums, cells.x[c], cells.y[c], cells.counts[c])
    _add_trend(sums, summary)


@lean_helper
def _cells_mean_g(
    stratum: _Stratum, x_margin: _Margin, y_margin: _Margin, request: Request
) -> float:
    mean = 0.0
    for i in range(stratum.x_occupied):
        row = x_margin.sums[x_margin.occupied[i]]
        for j in range(stratum.y_occupied):
            column = y_margin.sums[y_margin.occupied[j]]
            mean += _expected_deviance(row, column, stratum.total, request.large_mean)
    return mean


@lean_helper
def _pool_cells(
    cells: _Cells,
    stratum: _Stratum,
    x_sums: Floats,
    y_sums: Floats,
    n_x: int,
    n_y: int,
    pool: Floats,
) -> None:
    """Add one stratum to the pool. Unlike `_pool_strata`, this can skip its empty levels."""
    total, size = stratum.total, (n_x - 1) * (n_y - 1)
    for c in range(stratum.start, stratum.stop):
        if cells.x[c] < n_x - 1 and cells.y[c] < n_y - 1:
            row_of(pool, size)[cells.x[c] * (n_y - 1) + cells.y[c]] += cells.counts[c]
    scale = 1.0 / (total * total * (total - 1.0))
    for i in range(n_x - 1):
        for j in range(n_y - 1 if x_sums[i] != 0.0 else 0):
            if y_sums[j] == 0.0:
                continue
            a, product = i * (n_y - 1) + j, x_sums[i] * y_sums[j]
            row_of(pool, size)[a] -= product / total
            for k in range(i + 1):
                along_x = scale * product * (total * (k == i) - x_sums[k])
                for m in range(n_y - 1):
                    row_of(pool, a)[k * (n_y - 1) + m] += along_x * (total * (m == j) - y_sums[m])
