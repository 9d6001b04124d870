"""Type and code the dense columns of a table, from its own rows only."""

from collections.abc import Callable

import numpy as np

from ..._runtime.workers import allowed_threads, thread_map
from ..._typing import Bools, Floats, Ints
from ..reading.raw import MISSING_CATEGORY, Block, RawTable
from ..tables.packed import PackedTable, depth_of
from ..tables.schema import MOST_PLAIN_LEVELS, NONE_MISSING, Coding, Schema
from . import bulk
from .disguises import may_be_disguised, unmask
from .kinds import (
    CONSTANT,
    EMPTY,
    MOST_CODE_LEVELS,
    Options,
    Tally,
    choose_coding,
    could_all_be_codes,
)
from .measurements import mark_measurements
from .ordering import are_unordered
from .rows import RowsInMemory

_FEWEST_ROWS_TO_GUESS = 128
_GLANCED_ROWS, _FEW_COLUMNS, _FEW_CELLS = 4, 4, 2**15  # one by one, so few take a millisecond


def encode_dense(raw: RawTable, options: Options, weights: Floats | None) -> PackedTable:
    """Encode small whole numbers and plain measurements in bulk, and the rest one by one."""
    if not options.uses_values:
        return PackedTable(_blank_schema(raw), raw, weights)
    # The first rows usually show every level, and packing checks that; it saves a whole pass.
    table, threads = None, allowed_threads()
    if raw.n_rows > _FEWEST_ROWS_TO_GUESS and raw.n_rows * len(raw.labels) > 2**18:
        table = _encode_from(
            max(_FEWEST_ROWS_TO_GUESS, raw.n_rows // 32), raw, options, weights, threads
        )
    table = table or _encode_from(raw.n_rows, raw, options, weights, threads)
    assert table is not None  # ranges from all rows cannot be wrong
    table.schema.set_aside.update(raw.unusable)
    return table


def _blank_schema(raw: RawTable) -> Schema:
    schema = Schema.blank(raw.labels)
    schema.text = set(raw.categories)
    return schema


def _encode_from(
    n_seen: int, raw: RawTable, options: Options, weights: Floats | None, threads: int
) -> PackedTable | None:
    """Encode with the ranges of the first rows, or return None if they are not enough."""
    schema = _blank_schema(raw)
    n_rows = raw.n_rows if weights is None else float(weights.sum())
    continuous = np.zeros(len(raw.labels), bool)
    continuous[[at for at, categorical in options.categorical.items() if not categorical]] = True

    blocks = [block for block in raw.blocks if _is_worth_bulk(block)]
    plans = [
        _plan_in_bulk(
            block, bulk.find_ranges(block.values, n_seen, threads), schema, continuous, n_rows
        )
        for block in blocks
    ]
    in_bulk = np.zeros(len(raw.labels), bool)
    for block, plan in zip(blocks, plans, strict=True):
        in_bulk[block.positions] = plan.spans > 0
    is_measured = mark_measurements(raw, schema, options, options.bins_for(n_rows))
    is_typed = in_bulk | is_measured
    others = [
        at for block in raw.blocks for at in block.positions[~is_typed[block.positions]].tolist()
    ]
    if n_seen < raw.n_rows and 8 * len(others) > len(raw.labels):
        return None  # too much would be done twice if the guess failed
    _plan_singly(raw, others, schema, options, weights)

    table = PackedTable(schema, raw, weights)
    table.unbinned = is_measured
    for block, plan in zip(blocks, plans, strict=True):
        depth = depth_of(schema.levels[block.positions]) * (plan.spans > 0)
        first = table.first_planes[block.positions]
        if plan.spans.any() and not bulk.pack(
            block.values, plan, first, depth, table.planes, threads
        ):
            return None

    def store(at: int) -> None:
        table.store(at, schema.codings[at].encode(raw.exact(at)))

    thread_map(store, others, threads)
    _close_gaps(table, np.flatnonzero(in_bulk))
    return table


def _is_worth_bulk(block: Block) -> bool:
    """Tell whether a block may have enough whole numbers to repay compiling the bulk kernels."""
    first_rows = block.values[:_GLANCED_ROWS]
    n_whole = np.count_nonzero(~(first_rows > np.floor(first_rows)).any(axis=0))
    return bool(n_whole > _FEW_COLUMNS or n_whole * len(block.values) > _FEW_CELLS)


def _plan_in_bulk(
    block: Block, ranges: bulk.Ranges, schema: Schema, continuous: Bools, n_rows: float
) -> bulk.Plan:
    """Find the columns whose code is their distance from their least value; set their levels."""
    low, high, missing, fractions = ranges
    with np.errstate(invalid="ignore", over="ignore"):
        span = high.astype(np.float64) - low + 1
    most = min(MOST_CODE_LEVELS if block.coded else MOST_PLAIN_LEVELS, n_rows / 2)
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
    raw: RawTable,
    positions: list[int],
    schema: Schema,
    options: Options,
    weights: Floats | None,
) -> None:
    n_bins = options.bins_for(raw.n_rows if weights is None else weights.sum())
    suspects: dict[int, Tally] = {}

    def plan(position: int) -> tuple[Coding, Tally | None]:
        tally = Tally.of(raw.exact(position), weights)
        categorical = position in raw.categories or options.is_categorical(position, tally)
        if tally.has_infinity():
            schema.infinite.add(position)
        coding = choose_coding(tally, categorical, n_bins)
        if may_be_disguised(tally, coding):
            suspects[position] = tally
        return coding, tally if len(tally.values) <= MOST_CODE_LEVELS else None

    plans = dict(zip(positions, thread_map(plan, positions, allowed_threads()), strict=True))
    varied = [*positions, *np.flatnonzero(schema.continuous).tolist()]
    adopt_codings(schema, plans, options, lambda tallies: are_unordered(raw, tallies, weights))
    unmask(schema, suspects, options, RowsInMemory(raw, weights, varied))


def adopt_codings(
    schema: Schema,
    plans: dict[int, tuple[Coding, Tally | None]],
    options: Options,
    unordered: Callable[[dict[int, Tally]], bool] = lambda _: False,
) -> None:
    """Record each column's coding, but read all as categories if the table is one of codes.

    It is when it holds only small whole numbers, and either most columns are plainly categories
    or the order of the others' values does not matter: its author has then coded everything.
    """
    for position, (coding, _) in plans.items():
        schema.adopt(position, coding)
    continuous = np.flatnonzero(schema.continuous).tolist()
    inferred = [at for at in continuous if at not in options.categorical]
    tallies = {at: tally for at in inferred if at in plans and (tally := plans[at][1]) is not None}
    if schema.text - {options.target} or len(tallies) < len(inferred):
        return
    mostly_plain = len(tallies) <= (~schema.continuous[schema.usable()]).sum()
    if could_all_be_codes(list(tallies.values())) and (mostly_plain or unordered(tallies)):
        for position, tally in tallies.items():
            schema.adopt(position, choose_coding(tally, True, 0))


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
