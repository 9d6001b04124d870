"""Statistics of stratified contingency tables, for a batch of queries, in bounded memory.

For x, y and the strata of a set, with observed counts O and those expected under independence E:
G = 2 sum O log(O / E), which is twice the rows times the conditional mutual information; Pearson's
sum (O - E)^2 / E; the generalised Cochran-Mantel-Haenszel statistic; and Mantel's for a trend. A
table is counted cell by cell or, if it has far more cells than rows, by sorting the rows.
"""

from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._data.tables.queries import Queries, look_up
from .._data.tables.schema import FEWEST_ORDINAL_LEVELS
from .._data.tables.table import CodedRows, StoredTable, number_strata, offsets_of
from .._kernels.records import EMPTY, Request
from .._runtime.workers import allowed_threads, slices, thread_map
from .._typing import Array, Bools, Floats, Ints

_LEVEL_BITS = 10  # enough for the most levels that a column can have
_MOST_POOLED_DOF = 64  # two columns of nine levels; the pooled statistic costs the cube of this
# Cochran's rule: from this expected count on, a cell's share of G is near enough its large-sample
# one. Below it, the mean is summed over the cell's exact distribution.
_LARGE_MEAN = 5.0
_TABULATED_ROWS = 48  # smaller strata look their means up, in a table that stays in cache
_MOST_CELLS = 2**22  # that are counted at once: 32 MB


class Wanted(IntEnum):
    """Which statistic to compute; `POOLED` is G with its mean and the pooled statistic."""

    G = 0
    PEARSON = 1
    POOLED = 2


class Summary(NamedTuple):
    """One entry per table in each field."""

    statistic: Floats
    dof: Floats  # from the occupied rows and columns of each stratum
    n_strata: Floats
    n_rows: Floats
    expected: Floats  # the mean of G over tables with the same margins
    pooled: Floats  # the generalised Cochran-Mantel-Haenszel statistic
    pooled_dof: Floats
    trend: Floats  # the covariance of ordered levels' codes, summed over the strata
    trend_variance: Floats

    @property
    def trend_statistic(self) -> Floats:
        """Mantel's chi-square, of one degree of freedom. G bounds it, which tames rare cells."""
        return np.minimum(self.trend**2 / np.maximum(self.trend_variance, EMPTY), self.statistic)


def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    wanted: Wanted,
    whole: bool = True,
    n_ordered: Ints | None = None,
) -> Floats:
    """Return a row of `Summary` fields for each flat table; `whole` if all counts are."""
    deviances = _deviances()[: None if whole else 0]
    levels = x_levels, y_levels, _or_none_ordered(n_ordered, len(x_levels))
    return _as_rows(
        _kernels.summarise_tables(counts, offsets, *levels, _request(wanted), deviances)
    )


def summarise_rows(
    codes: Array,
    levels: Ints,
    weights: Floats | None,
    wanted: Wanted,
    queries: Queries,
    n_ordered: Ints | None = None,
) -> Floats:
    """Do the same by sorting rows into their cells. `codes` has a row for each column."""
    keys = number_strata(codes, levels, queries.given)
    keys = (keys << _LEVEL_BITS | codes[queries.y]) << _LEVEL_BITS | codes[queries.x]
    if weights is None:
        keys.sort(axis=1)
    else:
        order = keys.argsort(axis=1)
        keys, weights = np.take_along_axis(keys, order, axis=1), weights[order].ravel()
    opens_cell = np.ones(keys.shape, bool)
    opens_cell[:, 1:] = keys[:, 1:] != keys[:, :-1]
    firsts = np.flatnonzero(opens_cell)
    counts = np.add.reduceat(np.ones(keys.size) if weights is None else weights, firsts)
    keys, mask = keys.ravel()[firsts], 2**_LEVEL_BITS - 1
    cells = keys >> 2 * _LEVEL_BITS, keys & mask, keys >> _LEVEL_BITS & mask, counts

    offsets = np.append(0, np.cumsum(opens_cell.sum(axis=1)))
    sides = levels[queries.x], levels[queries.y], _or_none_ordered(n_ordered, len(queries))
    return _as_rows(_kernels.summarise_cells(*cells, offsets, *sides, _request(wanted)))


def _or_none_ordered(n_ordered: Ints | None, n_tables: int) -> Ints:
    return np.zeros((n_tables, 2), np.int64) if n_ordered is None else n_ordered


@cache
def _request(wanted: Wanted) -> Request:
    return Request(wanted == Wanted.PEARSON, wanted == Wanted.POOLED, _MOST_POOLED_DOF, _LARGE_MEAN)


@cache
def _deviances() -> Array:
    table = np.zeros((_TABULATED_ROWS,) * 3, np.float32)
    _kernels.tabulate_deviances(table, _LARGE_MEAN)
    return table


def _as_rows(records: Array) -> Floats:
    """View the kernels' records, whose fields are those of `Summary`, as rows of numbers."""
    return np.ndarray((len(records), len(Summary._fields)), np.float64, records)


def summarise(
    table: StoredTable, queries: Queries, wanted: Wanted, n_ordinal_levels: Ints | None = None
) -> Summary:
    """Return the statistics of each query's table; with `n_ordinal_levels`, trends too."""
    sizes, n_ordered = table_sizes(table, queries), np.zeros((len(queries), 2), np.int64)
    if n_ordinal_levels is not None:
        sides = np.column_stack([n_ordinal_levels[queries.x], n_ordinal_levels[queries.y]])
        has_trend = (sides.min(axis=1) > 1) & (sides.max(axis=1) >= FEWEST_ORDINAL_LEVELS)
        n_ordered[has_trend] = sides[has_trend]
    fits = is_countable(sizes, table.n_stored)
    if fits.all():
        return Summary(*_from_counts(table, queries, sizes.astype(np.int64), wanted, n_ordered).T)
    out = np.empty((len(queries), len(Summary._fields)))
    cells = sizes[fits].astype(np.int64)
    out[fits] = _from_counts(table, queries[fits], cells, wanted, n_ordered[fits])
    out[~fits] = _from_rows(table, queries[~fits], wanted, n_ordered[~fits])
    return Summary(*out.T)


def table_sizes(table: StoredTable, queries: Queries) -> Floats:
    """Return how many cells each query's table has."""
    levels = look_up(table.levels, queries.given, 1)
    with np.errstate(over="ignore"):
        strata = levels.prod(axis=1, dtype=np.float64)
        sizes: Floats = strata * table.levels[queries.x] * table.levels[queries.y]
    return sizes


def is_countable(sizes: Floats, n_rows: float) -> Bools:
    """Tell which tables are small enough, for these rows, to be counted cell by cell."""
    return sizes <= min(_MOST_CELLS, 2**14 + 4 * n_rows)


def pieces(table: StoredTable, sizes: Ints) -> list[slice]:
    """Cut a batch into pieces that fit the cache, share the threads and let Ctrl-C through."""
    if not table.in_memory:  # each piece costs a pass, so only memory bounds it
        ends = np.flatnonzero(np.diff(np.cumsum(sizes) // _MOST_CELLS)) + 1
        return [slice(*piece) for piece in pairwise([0, *ends.tolist(), len(sizes)])]
    # Counting a table costs about one step for each 64 rows of each cell, up to one a row.
    work = table.n_stored * np.minimum(sizes, 256) / 256 + 16 * sizes
    total, cells = work.sum(), sizes.sum()
    n_pieces = max(int(total / 1e8), int(cells // max(2**17, table.n_stored / 4))) + 1
    if total > 1e6:
        n_pieces += -n_pieces % allowed_threads()
    if n_pieces == 1:
        return [slice(0, len(sizes))]
    ends = np.cumsum(work).searchsorted(np.arange(1, n_pieces) * total / n_pieces) + 1
    return [slice(*piece) for piece in pairwise(np.unique([0, *ends, len(sizes)]).tolist())]


def _from_counts(
    table: StoredTable, queries: Queries, sizes: Ints, wanted: Wanted, n_ordered: Ints
) -> Floats:
    out = np.empty((len(queries), len(Summary._fields)))

    def summarise_piece(piece: slice) -> None:
        batch, offsets = queries[piece], offsets_of(sizes[piece])
        counts, levels = table.count(batch, offsets), table.levels
        out[piece] = summarise_tables(
            counts,
            offsets,
            levels[batch.x],
            levels[batch.y],
            wanted,
            table.has_whole_counts,
            n_ordered[piece],
        )

    thread_map(summarise_piece, pieces(table, sizes) if len(queries) else [])
    return out


def _from_rows(table: StoredTable, queries: Queries, wanted: Wanted, n_ordered: Ints) -> Floats:
    """Summarise tables with far more cells than rows, from their occupied cells."""
    # Where the rows cannot be had, each counts as a stratum of its own, which leaves no power.
    blank = dict.fromkeys(Summary._fields, 0.0) | dict.fromkeys(
        ("n_strata", "n_rows"), table.n_rows
    )
    out = np.tile(list(blank.values()), (len(queries), 1))
    for rows in table.coded_rows(queries):
        out[rows.places] = _summarise_coded(
            rows, table.levels, queries[rows.places], wanted, n_ordered[rows.places]
        )
    return out


def _summarise_coded(
    rows: CodedRows, levels: Ints, queries: Queries, wanted: Wanted, n_ordered: Ints
) -> Floats:
    # A last column of one level stands for the padding.
    codes = np.vstack([rows.codes, np.zeros_like(rows.codes[:1])])
    local, levels = queries.renumbered(rows.columns), np.append(levels[rows.columns], 1)

    def summarise_piece(piece: slice) -> Floats:
        return summarise_rows(codes, levels, rows.weights, wanted, local[piece], n_ordered[piece])

    batches = slices(len(local), 2**18 // codes.shape[1])
    return np.concatenate(thread_map(summarise_piece, batches))
