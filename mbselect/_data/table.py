"""The encoded table that every test of independence reads."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from .._typing import Array, Bools, Floats, Ints
from .._workers import slices, thread_map
from .queries import Queries, look_up
from .raw import RawTable
from .schema import Schema
from .summary import Summary, Wanted, number_strata, summarise_rows, summarise_tables

_MOST_CELLS = 2**22  # in one dense table


class Table(ABC):
    """A table whose columns are typed and coded, as a test of independence sees it.

    Columns are addressed by position. `CITest.fit` builds one and keeps it as ``table_``.

    Attributes
    ----------
    labels : list
        The columns' labels.
    levels : ndarray of int
        How many codes each column has.
    n_rows : float
        The number of rows, or their total weight.
    weights : ndarray or None
        Each row's weight, if any were given.

    Examples
    --------
    >>> from mbselect.ci import GTest
    >>> table = GTest().fit([["a", 1.0], ["b", 3.0], ["a", 3.0]]).table_
    >>> table.codes(0).tolist(), table.values(1).tolist()
    ([0, 1, 0], [1.0, 3.0, 3.0])
    """

    _has_rows = True  # False where only sums over the rows can be had
    _has_values = True  # False where reading every column's numbers would cost too much

    def __init__(self, schema: Schema, n_rows: float, weights: Floats | None) -> None:
        self._schema = schema
        self._threads = 1
        self.labels: list[Hashable] = schema.labels
        self.levels = schema.levels
        self.n_rows = n_rows
        self.weights = weights
        self._is_whole = weights is None or not (weights % 1).any()

    @abstractmethod
    def codes(self, column: int) -> Array:
        """Return a column's categories or bins as integers from 0; a hole has its own code."""

    @abstractmethod
    def values(self, column: int) -> Floats:
        """Return a column's numbers, with NaN for a hole; text gives arbitrary whole numbers."""

    def is_continuous(self, column: int) -> bool:
        """Tell whether a column holds measurements rather than categories."""
        return bool(self._schema.continuous[column])

    @abstractmethod
    def _count(self, queries: Queries, offsets: Ints) -> Floats:
        """Count the queries' tables, flat, one after the other at `offsets`."""

    def _use_raw(self, raw: RawTable) -> None:
        """Read the columns' numbers from `raw` from now on."""
        self._raw = raw

    def _focus(self, columns: Sequence[int]) -> None:  # noqa: B027
        """Take note that many tests among these few columns are to come."""

    def _pieces(self, sizes: Ints) -> list[slice]:
        """Cut a batch into pieces that fit the cache, share the threads and let Ctrl-C through."""
        # Counting a table costs about one step for each 64 rows of each cell, up to one a row.
        work = self.n_rows * np.minimum(sizes, 256) / 256 + 16 * sizes
        total, cells = work.sum(), sizes.sum()
        n_pieces = max(int(total / 1e8), int(cells // max(2**17, self.n_rows / 4))) + 1
        if total > 1e6:
            n_pieces += -n_pieces % self._threads
        if n_pieces == 1:
            return [slice(0, len(sizes))]
        ends = np.cumsum(work).searchsorted(np.arange(1, n_pieces) * total / n_pieces) + 1
        ends = np.unique([0, *ends, len(sizes)]).tolist()
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def _table_sizes(self, queries: Queries) -> Floats:
        levels = look_up(self.levels, queries.given, 1)
        with np.errstate(over="ignore"):
            strata = levels.prod(axis=1, dtype=np.float64)
            sizes: Floats = strata * self.levels[queries.x] * self.levels[queries.y]
        return sizes

    def _is_dense(self, sizes: Floats) -> Bools:
        """Tell which tables are small enough, for these rows, to be counted cell by cell."""
        return sizes <= min(_MOST_CELLS, 2**14 + 4 * self.n_rows)

    def _summarise(self, queries: Queries, wanted: Wanted) -> Summary:
        """Count and summarise every query's table, in memory bounded by the rows."""
        sizes = self._table_sizes(queries)
        fits = self._is_dense(sizes)
        if fits.all():
            return Summary(*self._summarise_dense(queries, sizes.astype(np.int64), wanted).T)
        out = np.empty((len(queries), len(Summary._fields)))
        out[fits] = self._summarise_dense(queries[fits], sizes[fits].astype(np.int64), wanted)
        out[~fits] = self._summarise_huge(queries[~fits], wanted)
        return Summary(*out.T)

    def _summarise_dense(self, queries: Queries, sizes: Ints, wanted: Wanted) -> Floats:
        out = np.empty((len(queries), len(Summary._fields)))

        def summarise(piece: slice) -> None:
            batch, offsets = queries[piece], offsets_of(sizes[piece])
            counts = self._count(batch, offsets)
            x_levels, y_levels = self.levels[batch.x], self.levels[batch.y]
            out[piece] = summarise_tables(
                counts, offsets, x_levels, y_levels, wanted, self._is_whole
            )

        thread_map(summarise, self._pieces(sizes) if len(queries) else [], self._threads)
        return out

    def _summarise_huge(self, queries: Queries, wanted: Wanted) -> Floats:
        """Summarise tables with far more cells than rows, from their occupied cells."""
        columns = queries.columns()
        # A last column of one level stands for the padding.
        codes = np.array([*map(self.codes, columns), np.zeros_like(self.codes(0))])
        pieces = slices(len(queries), 2**18 // codes.shape[1])
        local, levels = queries.renumbered(columns), np.append(self.levels[columns], 1)
        summarise = partial(summarise_rows, codes, levels, self.weights, wanted)
        return np.concatenate(thread_map(summarise, [local[at] for at in pieces], self._threads))

    def _strata(self, columns: Sequence[int]) -> Ints:
        """Give each row a number below 2**42 that tells its combination of `columns`."""
        codes = np.array([*map(self.codes, columns), np.zeros_like(self.codes(0))])
        levels, given = np.append(self.levels[list(columns)], 1), np.arange(len(columns))[None]
        strata: Ints = number_strata(codes, levels, given)[0]
        return strata

    def _signatures(self, columns: Ints) -> Floats:
        """Return numbers that break ties by content: each column's association with all others.

        They do not depend on the order of rows or columns, or on labels. Copies get the same one.
        Where they would cost too much, as they can only in tables where ties are mere chance,
        the columns are compared with each other alone.
        """
        probes = self._schema.usable()
        if len(columns) * len(probes) * (self.n_rows + 2000) > 1e9:
            probes = columns
        if len(columns) * len(probes) * (self.n_rows + 2000) > 1e10:
            return np.zeros(len(columns))
        queries = Queries.of(np.tile(probes, len(columns)), np.repeat(columns, len(probes)))
        statistics = self._summarise(queries, Wanted.G).statistic.reshape(len(columns), -1)
        signatures: Floats = np.sqrt(1 + statistics).sum(axis=1)
        return signatures

    def _level_counts(self, columns: Ints) -> list[Floats]:
        """Return the weight of each level of each column."""
        counts, offsets = self._flat_level_counts(columns)
        return np.split(counts, offsets[1:-1])

    def _flat_level_counts(self, columns: Ints) -> tuple[Floats, Ints]:
        offsets = offsets_of(self.levels[columns])
        return self._count(Queries.of(columns, -1), offsets), offsets


def offsets_of(sizes: Ints) -> Ints:
    """Return where each of consecutive pieces starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets
