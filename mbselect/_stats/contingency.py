"""Count and summarise a batch of contingency tables, in bounded memory."""

from itertools import pairwise

import numpy as np

from .._data.tables.queries import Queries, look_up
from .._data.tables.schema import FEWEST_GRADES
from .._data.tables.table import CodedRows, StoredTable, offsets_of
from .._runtime.workers import allowed_threads, slices, thread_map
from .._typing import Bools, Floats, Ints
from .summary import Summary, Wanted, summarise_rows, summarise_tables

_MOST_CELLS = 2**22  # that are counted at once: 32 MB


def summarise(
    table: StoredTable, queries: Queries, wanted: Wanted, n_grades: Ints | None = None
) -> Summary:
    """Return the statistics of each query's table; with the schema's `n_grades`, trends too."""
    sizes, n_ordered = table_sizes(table, queries), np.zeros((len(queries), 2), np.int64)
    if n_grades is not None:
        sides = np.column_stack([n_grades[queries.x], n_grades[queries.y]])
        has_trend = (sides.min(axis=1) > 1) & (sides.max(axis=1) >= FEWEST_GRADES)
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
