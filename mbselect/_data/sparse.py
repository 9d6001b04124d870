"""A table whose first columns stay in compressed sparse form."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from .. import _kernels
from .._typing import Array, Floats, Ints
from .encoding import encode
from .kinds import CONSTANT, EMPTY, MOST_LEVELS, MOST_PLAIN_LEVELS, Options
from .packed import NO_WEIGHTS, PackedTable
from .queries import Queries
from .raw import Block, RawTable
from .schema import NO_HOLES, Schema
from .table import Table, offsets_of

_MOST_PACKED = 256  # a batch over more columns than this is never counted from bit planes


class SparseTable(Table):
    """Stored entries carry a code; every other cell has code 0."""

    _has_values = False
    _cells_per_piece = 2**20  # each piece reads all the rows of y and of the conditioning set

    def __init__(self, raw: RawTable, options: Options, weights: Floats | None) -> None:
        n_rows = raw.n_rows if weights is None else float(weights.sum())
        super().__init__(Schema.blank(raw.labels), n_rows, weights)
        self._raw, self._width = raw, raw.sparse.shape[1]
        self._schema.text = set(raw.categories)
        self._packed: tuple[Ints, PackedTable] | None = None
        matrix = raw.sparse.tocsc()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        # Copies, since a cache may keep this table while the caller changes the matrix.
        self._starts, self._rows = matrix.indptr.astype(np.int64), matrix.indices.copy()
        self._codes = self._encode_entries(matrix.data, options)
        self._dense = self._encode_dense(options)
        self._dense._use_raw(RawTable(self._dense.labels, raw.n_rows))  # only its codes are read

    def _encode_entries(self, data: Array, options: Options) -> Array:
        """Code each column's non-zero values by rank if they are few, or else by quantile bin."""
        schema, width = self._schema, self._width
        columns = np.repeat(np.arange(width, dtype=np.int32), np.diff(self._starts))
        holes = np.isnan(data)
        entries = np.flatnonzero((data != 0) & ~holes)
        entries = entries[np.lexsort((data[entries], columns[entries]))]
        owners, values = columns[entries], data[entries]
        is_new = np.ones(len(entries), bool)
        is_new[1:] = (owners[1:] != owners[:-1]) | (values[1:] != values[:-1])
        value_of = np.cumsum(is_new) - 1
        counts = np.bincount(
            value_of, None if self.weights is None else self.weights[self._rows[entries]]
        )
        owners = owners[is_new]

        n_distinct = np.bincount(owners, minlength=width)
        totals = np.bincount(owners, counts, minlength=width)
        ranks = (np.cumsum(counts) - counts / 2 - (np.cumsum(totals) - totals)[owners]) / totals[
            owners
        ]
        bins = (ranks * (options.bins_for(self.n_rows) - 1)).astype(np.int64)
        as_categories = n_distinct < MOST_PLAIN_LEVELS
        for position, categorical in options.categorical.items():
            if position < width and categorical:
                as_categories[position] = n_distinct[position] < MOST_LEVELS
                if not as_categories[position]:
                    schema.set_aside[position] = f"it has over {MOST_LEVELS} levels"
        opens_level = as_categories[owners]
        opens_level[1:] |= (bins[1:] != bins[:-1]) | (owners[1:] != owners[:-1])
        opens_level[:1] = True
        n_nonzero = np.bincount(owners[opens_level], minlength=width)
        codes = np.zeros(len(data), np.int16)
        codes[entries] = (np.cumsum(opens_level) - offsets_of(n_nonzero)[owners])[value_of]

        n_holes = np.bincount(columns[holes], minlength=width)
        codes[holes] = 1 + n_nonzero[columns[holes]]
        schema.levels[:width] = 1 + n_nonzero + (n_holes > 0)
        schema.hole_code[:width] = np.where(n_holes > 0, 1 + n_nonzero, NO_HOLES)
        has_zeros = np.bincount(columns[codes > 0], minlength=width) < self._raw.n_rows
        constant = np.flatnonzero(schema.levels[:width] - ~has_zeros < 2)
        schema.set_aside.update(dict.fromkeys(constant.tolist(), CONSTANT))
        empty = np.flatnonzero(n_holes == self._raw.n_rows)
        schema.set_aside.update(dict.fromkeys(empty.tolist(), EMPTY))
        return codes

    def _encode_dense(self, options: Options) -> PackedTable:
        """Encode the columns behind the matrix, and copy what is learnt into the schema."""
        raw, schema, width = self._raw, self._schema, self._width
        blocks = [Block(block.positions - width, block.values, block.coded) for block in raw.blocks]
        categories = {at - width: meaning for at, meaning in raw.categories.items()}
        options = replace(
            options,
            categorical={
                at - width: flag for at, flag in options.categorical.items() if at >= width
            },
            target=None if options.target is None else options.target - width,
        )
        dense = encode(
            RawTable(raw.labels[width:], raw.n_rows, blocks, categories), options, self.weights, 1
        )
        for at, coding in dense._schema.codings.items():
            schema.adopt(width + at, coding)
        schema.levels[width:], schema.hole_code[width:] = dense.levels, dense._schema.hole_code
        schema.set_aside.update({width + at: why for at, why in dense._schema.set_aside.items()})
        return dense

    def codes(self, column: int) -> Array:
        if column >= self._width:
            return self._dense.codes(column - self._width)
        entries = slice(self._starts[column], self._starts[column + 1])
        codes = np.zeros(self._raw.n_rows, np.int16)
        codes[self._rows[entries]] = self._codes[entries]
        return codes

    def values(self, column: int) -> Floats:
        return self._raw.numbers(column)

    def _count(self, queries: Queries, offsets: Ints) -> Floats:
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
            groups = self._strata(grouping)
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
        return packed[1]._count(queries.renumbered(packed[0]), offsets)
