"""Type and code the dense columns of a table, from its own rows only.

Small whole numbers are packed in bulk, by their distance from their least value. A column whose
first rows show fractions and many values can only be continuous, so it is marked at once. Every
other column is tallied by itself.
"""

import numpy as np

from ..._runtime.workers import thread_map
from ..._typing import Bools, Floats, Ints
from ..reading.raw import MISSING_CATEGORY, Block, RawTable
from ..tables.packed import PackedTable, depth_of
from ..tables.schema import MOST_PLAIN_LEVELS, NONE_MISSING, Coding, Schema
from . import bulk
from .kinds import CONSTANT, EMPTY, Options, Tally, choose_coding

_MOST_BULK_LEVELS = 128  # of text; the kernels hold a code in a signed byte
_FEWEST_ROWS_TO_GUESS = 128
_INSPECTED_ROWS, _FEW_COLUMNS, _FEW_CELLS = 4, 4, 2**15  # one by one, so few take a millisecond
_FIRST_ROWS = 32


def encode_dense(raw: RawTable, options: Options, weights: Floats | None) -> PackedTable:
    """Encode small whole numbers and plain measurements in bulk, and the rest one by one."""
    if not options.uses_values:
        return PackedTable(_blank_schema(raw), raw, weights)
    # The first rows usually show every level, and packing checks that; it saves a whole pass.
    table = None
    if raw.n_rows > _FEWEST_ROWS_TO_GUESS and raw.n_rows * len(raw.labels) > 2**18:
        table = _encode_from(max(_FEWEST_ROWS_TO_GUESS, raw.n_rows // 32), raw, options, weights)
    table = table or _encode_from(raw.n_rows, raw, options, weights)
    assert table is not None  # ranges from all rows cannot be wrong
    table.schema.set_aside.update(raw.unusable)
    return table


def _blank_schema(raw: RawTable) -> Schema:
    schema = Schema.blank(raw.labels)
    schema.text, schema.dates = set(raw.categories), raw.dates
    return schema


def _encode_from(
    n_seen: int, raw: RawTable, options: Options, weights: Floats | None
) -> PackedTable | None:
    """Encode with the ranges of the first rows, or return None if they are not enough."""
    schema = _blank_schema(raw)
    n_rows = raw.n_rows if weights is None else float(weights.sum())
    continuous = np.zeros(len(raw.labels), bool)
    continuous[[at for at, categorical in options.categorical.items() if not categorical]] = True

    blocks = [block for block in raw.blocks if _is_worth_bulk(block)]
    plans = [
        _plan_in_bulk(block, bulk.find_ranges(block.values, n_seen), schema, continuous, n_rows)
        for block in blocks
    ]
    in_bulk = np.zeros(len(raw.labels), bool)
    for block, plan in zip(blocks, plans, strict=True):
        in_bulk[block.positions] = plan.spans > 0
    is_continuous = mark_continuous(raw, schema, options, options.bins_for(n_rows))
    is_typed = in_bulk | is_continuous
    others = [
        at for block in raw.blocks for at in block.positions[~is_typed[block.positions]].tolist()
    ]
    if n_seen < raw.n_rows and 8 * len(others) > len(raw.labels):
        return None  # too much would be done twice if the guess failed
    _plan_singly(raw, others, schema, options, weights)

    table = PackedTable(schema, raw, weights)
    table.unbinned = is_continuous
    for block, plan in zip(blocks, plans, strict=True):
        depth = depth_of(schema.levels[block.positions]) * (plan.spans > 0)
        first = table.first_planes[block.positions]
        if plan.spans.any() and not bulk.pack(block.values, plan, first, depth, table.planes):
            return None

    def store(at: int) -> None:
        table.store(at, schema.codings[at].encode(raw.exact(at)))

    thread_map(store, others)
    _close_gaps(table, np.flatnonzero(in_bulk))
    return table


def _is_worth_bulk(block: Block) -> bool:
    """Tell whether a block may have enough whole numbers to repay compiling the bulk kernels."""
    first_rows = block.values[:_INSPECTED_ROWS]
    n_whole = np.count_nonzero(~(first_rows > np.floor(first_rows)).any(axis=0))
    return bool(n_whole > _FEW_COLUMNS or n_whole * len(block.values) > _FEW_CELLS)


def _plan_in_bulk(
    block: Block, ranges: bulk.Ranges, schema: Schema, continuous: Bools, n_rows: float
) -> bulk.Plan:
    """Find the columns whose code is their distance from their least value; set their levels."""
    low, high, missing, fractions = ranges
    with np.errstate(invalid="ignore", over="ignore"):
        span = high.astype(np.float64) - low + 1
    most = min(_MOST_BULK_LEVELS if block.coded else MOST_PLAIN_LEVELS, n_rows / 2)
    in_bulk = ~fractions & (span >= 1) & (span <= most) & (np.abs(high.astype(np.float64)) < 2**24)
    in_bulk &= ~continuous[block.positions] | block.coded
    plan = bulk.Plan(low, np.where(in_bulk, span, 0).astype(np.uint8), missing)
    at, span, missing = block.positions[in_bulk], span[in_bulk], missing[in_bulk]
    schema.levels[at] = span + missing
    if block.coded:
        schema.missing_code[at] = np.where(low[in_bulk] == MISSING_CATEGORY, 0, NONE_MISSING)
    else:
        schema.missing_code[at] = np.where(missing, span, NONE_MISSING)
    return plan


def _plan_singly(
    raw: RawTable, positions: list[int], schema: Schema, options: Options, weights: Floats | None
) -> None:
    def plan(position: int) -> Coding:
        tally = Tally.of(raw.exact(position), weights)
        if tally.has_infinity():
            schema.infinite.add(position)
        categorical = position in raw.categories or options.categorical.get(position)
        return choose_coding(tally, categorical, options)

    for position, coding in zip(positions, thread_map(plan, positions), strict=True):
        schema.adopt(position, coding)


def _close_gaps(table: PackedTable, columns: Ints) -> None:
    """Renumber columns coded in bulk so that every level occurs; set aside those left with one."""
    if not len(columns):
        return
    schema = table.schema
    counts, offsets = table.level_counts(columns)
    occupied = np.add.reduceat(counts > 0, offsets[:-1], dtype=np.int64)
    for index in np.flatnonzero(occupied < schema.levels[columns]).tolist():
        column = columns[index]
        renumber = np.cumsum(counts[offsets[index] : offsets[index + 1]] > 0, dtype=np.int16) - 1
        codes = renumber[table.codes(column)]
        schema.levels[column] = occupied[index]
        if schema.missing_code[column] != NONE_MISSING:
            schema.missing_code[column] = renumber[schema.missing_code[column]]
        table.store(column, codes)
    for column in columns[occupied == 1].tolist():
        schema.set_aside[column] = (
            CONSTANT if schema.missing_code[column] == NONE_MISSING else EMPTY
        )


def mark_continuous(raw: RawTable, schema: Schema, options: Options, n_bins: int) -> Bools:
    """Enter them in the schema, with room for their bins, and tell which they are.

    A test that counts needs each column's own number of bins, so for it there are none.
    """
    is_continuous = np.zeros(len(raw.labels), bool)
    declared = [at for at, is_category in options.categorical.items() if is_category]
    for block in raw.blocks:
        if block.values.dtype.kind != "f" or not options.reads_order:
            continue
        first = np.sort(block.values[:_FIRST_ROWS].T)
        is_plain = (first[:, 1:] > first[:, :-1]).sum(axis=1) >= MOST_PLAIN_LEVELS
        is_plain &= (first > np.floor(first)).any(axis=1) & ~np.isin(block.positions, declared)
        with np.errstate(over="ignore", invalid="ignore"):
            is_finite = not is_plain.any() or np.isfinite(block.values.sum())
        if not is_finite:
            is_plain &= ~np.isinf(block.values).any(axis=0)
            incomplete = block.positions[is_plain & np.isnan(block.values).any(axis=0)]
            schema.missing_code[incomplete] = n_bins
        is_continuous[block.positions] = is_plain
    schema.levels[is_continuous] = n_bins + schema.has_missing[is_continuous]
    schema.continuous |= is_continuous
    return is_continuous
