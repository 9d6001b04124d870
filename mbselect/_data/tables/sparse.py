"""A table whose first columns stay in compressed sparse form."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ... import _kernels
from ..._typing import Array, Floats, Ints
from ..reading.raw import RawTable
from .packed import NO_WEIGHTS, PackedTable
from .queries import Queries
from .schema import Schema
from .table import StoredTable

_MOST_PACKED = 256  # a batch over more columns than this is never counted from bit planes


class Entries(NamedTuple):
    """The codes of a matrix's stored cells, column by column."""

    starts: Ints
    rows: Array
    codes: Array


class SparseTable(StoredTable):
    """Stored entries carry a code; every other cell has code 0. Dense columns may follow."""

    _rows_per_part = 2**17  # each part costs a step for every column

    def __init__(self, schema: Schema, raw: RawTable, entries: Entries, dense: StoredTable) -> None:
        super().__init__(schema, raw.n_rows, dense.weights)
        self.raw, self._width, self._dense = raw, raw.sparse.shape[1], dense
        self._starts, self._rows, self._codes = entries
        self._packed: tuple[Ints, PackedTable] | None = None

    def codes(self, column: int) -> Array:
        if column >= self._width:
            return self._dense.codes(column - self._width)
        entries = slice(self._starts[column], self._starts[column + 1])
        codes = np.zeros(self.n_stored, np.int16)
        codes[self._rows[entries]] = self._codes[entries]
        return codes

    def values(self, column: int) -> Floats:
        return self.raw.numbers(column)

    def _take(self, rows: Ints | slice) -> StoredTable:
        shape = self.n_stored, self._width
        coded = sparse.csc_array((self._codes, self._rows, self._starts), shape)[rows]
        entries, dense = Entries(coded.indptr, coded.indices, coded.data), self._dense.take(rows)
        return SparseTable(self.schema, self.raw.take(rows), entries, dense)

    def count(self, queries: Queries, offsets: Ints) -> Floats:
        columns = queries.columns()
        breaks = (np.diff(queries.y) != 0) | np.diff(queries.given, axis=0).any(axis=1)
        # Packing reads every row once for each column; counting entries, once for each run.
        if len(columns) <= min(_MOST_PACKED, 16 * (1 + breaks.sum())):
            return self._count_packed(queries, offsets, columns)
        counts = np.zeros(offsets[-1])
        is_dense = queries.x >= self._width
        ends = [0, *np.flatnonzero(breaks | is_dense[1:] | is_dense[:-1]) + 1, len(queries)]
        weights = NO_WEIGHTS if self.weights is None else self.weights
        for start, stop in pairwise(ends):
            run, at = queries[start:stop], offsets[start : stop + 1]
            if is_dense[start]:
                counts[at[0] : at[-1]] = self._count_packed(run, at - at[0], run.columns())
                continue
            grouping = [column for column in (*run.given[0], run.y[0]) if column >= 0]
            groups = self.strata(grouping)
            sizes = np.bincount(groups, self.weights, self.levels[grouping].prod()).astype(
                np.float64
            )
            _kernels.count_sparse(
                self._starts, self._rows, self._codes, self.levels, weights,
                groups, sizes, run.x, at, counts,
            )  # fmt: skip
        return counts

    def _count_packed(self, queries: Queries, offsets: Ints, columns: Ints) -> Floats:
        packed = self._packed
        if packed is None or not np.isin(columns, packed[0]).all():
            codes = [self.codes(column) for column in columns]
            packed = self._packed = (
                columns,
                PackedTable.from_codes(codes, self.levels[columns], self.weights),
            )
        return packed[1].count(queries.renumbered(packed[0]), offsets)
