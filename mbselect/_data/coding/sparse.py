"""Type and code the columns of a sparse matrix, from its stored entries alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._typing import Array, Bools, Floats, Ints
from ..reading.raw import Block, RawTable
from ..tables.packed import PackedTable
from ..tables.schema import MOST_PLAIN_LEVELS, NONE_MISSING, Schema
from ..tables.sparse import Entries, SparseTable
from ..tables.table import offsets_of
from .dense import encode_dense
from .kinds import CONSTANT, EMPTY, MOST_LEVELS, Options


def encode_sparse(raw: RawTable, options: Options, weights: Floats | None) -> SparseTable:
    """Encode a sparse matrix, and the dense columns behind it."""
    schema = Schema.blank(raw.labels)
    schema.text, schema.dates = set(raw.categories), raw.dates
    matrix = raw.sparse.tocsc()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    entries = _encode_entries(matrix, schema, options, weights)
    return SparseTable(schema, raw, entries, _encode_behind(raw, schema, options, weights))


def _encode_entries(
    matrix: Any, schema: Schema, options: Options, weights: Floats | None
) -> Entries:
    """Code each column's non-zero values by rank if they are few, or else by quantile bin."""
    (n_rows, width), data = matrix.shape, matrix.data
    columns = np.repeat(np.arange(width, dtype=np.int32), np.diff(matrix.indptr))
    missing = np.isnan(data)
    entries = np.flatnonzero((data != 0) & ~missing)
    entries = entries[np.lexsort((data[entries], columns[entries]))]
    owners, values = columns[entries], data[entries]
    is_new = np.ones(len(entries), bool)
    is_new[1:] = (owners[1:] != owners[:-1]) | (values[1:] != values[:-1])
    value_of, owners = np.cumsum(is_new) - 1, owners[is_new]
    counts = np.bincount(value_of, None if weights is None else weights[matrix.indices[entries]])

    n_bins = options.bins_for(n_rows if weights is None else weights.sum())
    as_categories = _find_categories(np.bincount(owners, minlength=width), schema, options)
    opens_level = as_categories[owners] | _opens_bin(owners, counts, n_bins - 1)
    n_nonzero = np.bincount(owners[opens_level], minlength=width)
    codes = np.zeros(len(data), np.int16)
    codes[entries] = (np.cumsum(opens_level) - offsets_of(n_nonzero)[owners])[value_of]
    codes[missing] = 1 + n_nonzero[columns[missing]]

    n_missing = np.bincount(columns[missing], minlength=width)
    schema.continuous[:width] = ~as_categories
    schema.levels[:width] = 1 + n_nonzero + (n_missing > 0)
    schema.missing_code[:width] = np.where(n_missing > 0, 1 + n_nonzero, NONE_MISSING)
    has_zeros = np.bincount(columns[codes > 0], minlength=width) < n_rows
    constant = np.flatnonzero(schema.levels[:width] - ~has_zeros < 2)
    schema.set_aside.update(dict.fromkeys(constant.tolist(), CONSTANT))
    schema.set_aside.update(dict.fromkeys(np.flatnonzero(n_missing == n_rows).tolist(), EMPTY))
    schema.infinite.update(columns[np.isinf(data)].tolist())
    # Copies, since a cache may keep the table while the caller changes the matrix.
    return Entries(matrix.indptr.astype(np.int64), matrix.indices.copy(), codes)


def _find_categories(n_distinct: Ints, schema: Schema, options: Options) -> Bools:
    """Tell which columns keep each non-zero value as a level."""
    as_categories = n_distinct < MOST_PLAIN_LEVELS
    for position, categorical in options.categorical.items():
        if position < len(n_distinct) and categorical:
            as_categories[position] = n_distinct[position] < MOST_LEVELS
            if not as_categories[position]:
                schema.set_aside[position] = f"it has over {MOST_LEVELS} levels"
    return as_categories


def _opens_bin(owners: Ints, counts: Array, n_bins: int) -> Bools:
    """Tell which of the columns' sorted distinct values are the first in a quantile bin."""
    totals = np.bincount(owners, counts)
    below = np.cumsum(counts) - counts / 2 - (np.cumsum(totals) - totals)[owners]
    bins = (below / totals[owners] * n_bins).astype(np.int64)
    opens = np.ones(len(owners), bool)
    opens[1:] = (bins[1:] != bins[:-1]) | (owners[1:] != owners[:-1])
    return opens


def _encode_behind(
    raw: RawTable, schema: Schema, options: Options, weights: Floats | None
) -> PackedTable:
    """Encode the columns behind the matrix, and copy what is learnt into the schema."""
    width = raw.sparse.shape[1]
    blocks = [Block(block.positions - width, block.values, block.coded) for block in raw.blocks]
    categories = {at - width: meaning for at, meaning in raw.categories.items()}
    options = replace(
        options,
        categorical={at - width: flag for at, flag in options.categorical.items() if at >= width},
        reads_order=False,
        target=None if options.target is None else options.target - width,
    )
    behind = RawTable(raw.labels[width:], raw.n_rows, blocks, categories)
    dense = encode_dense(behind, options, weights)
    for at, coding in dense.schema.codings.items():
        schema.adopt(width + at, coding)
    schema.levels[width:], schema.missing_code[width:] = dense.levels, dense.schema.missing_code
    schema.set_aside.update({width + at: why for at, why in dense.schema.set_aside.items()})
    schema.infinite.update(width + at for at in dense.schema.infinite)
    dense.raw = RawTable(dense.labels, raw.n_rows)  # only its codes are read
    return dense
