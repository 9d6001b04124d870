"""Count contingency tables from bit planes.

A table is flat, indexed by ``(stratum * y_levels + y) * x_levels + x``. A *group* is one
stratum and one level of y. Queries in a row that share y and the conditioning set form a *run*,
whose groups are worked out once.
"""

import threading
from typing import NamedTuple

import numpy as np

from .._typing import Array, Floats, Ints, Words
from .compiler import add_where, kernel, lean_helper, pointer, popcount, row_of, slow_kernel

# These choose between two ways to the same counts: masks, or one histogram step for each row.
_MOST_MASKS = 256
_MOST_POPCOUNTS = 600  # per word; above this the histogram is cheaper
_POPCOUNTS_PER_MASK = 3  # what it costs to build one
_BLOCK = 80  # words at a time, so that the masks stay in cache
_ALL = ~np.uint64(0)


class _Block(NamedTuple):
    """The rows that are being counted."""

    word: int  # the first
    width: int  # in words
    height: int  # in rows


class _Masks(NamedTuple):
    """Buffers for counting a block by masks."""

    groups: Words  # the rows of each group
    spare: Words
    levels: Words  # the rows at each level of one column
    sizes: Ints  # of the groups


class _Buffers(threading.local):
    """Each thread's working space, which costs as much to allocate as a small table to count."""

    def __init__(self) -> None:
        self.grouping = np.empty(64, np.int64)  # each such column at least doubles a table
        self.masks = _Masks(
            groups=np.empty((_MOST_MASKS, _BLOCK), np.uint64),
            spare=np.empty((_MOST_MASKS, _BLOCK), np.uint64),
            levels=np.empty((_MOST_POPCOUNTS + 1, _BLOCK), np.uint64),
            sizes=np.empty(_MOST_MASKS, np.int64),
        )
        self.groups = np.empty(64 * _BLOCK, np.uint32)  # of each row
        self.cells = np.empty(64 * _BLOCK, np.uint32)


_BUFFERS = _Buffers()


def count_tables(
    planes: Words,
    first: Ints,
    levels: Ints,
    n_rows: int,
    weights: Floats,
    x: Ints,
    y: Ints,
    given: Ints,
    offsets: Ints,
    counts: Floats,
) -> None:
    """Add each query's table to `counts` at its offset.

    A negative column is left out of the table. Empty `weights` mean one for each row.
    """
    _count_tables(
        planes, first, levels, n_rows, weights, x, y, given, offsets, counts,
        _BUFFERS.grouping, _BUFFERS.masks, _BUFFERS.groups, _BUFFERS.cells,
    )  # fmt: skip


@slow_kernel
def _count_tables(
    planes: Words,
    first: Ints,
    levels: Ints,
    n_rows: int,
    weights: Floats,
    x: Ints,
    y: Ints,
    given: Ints,
    offsets: Ints,
    counts: Floats,
    grouping: Ints,
    masks: _Masks,
    groups: Array,
    cells: Array,
) -> None:
    start = 0
    while start < len(x):
        stop = _end_of_run(y, given, start)
        n_grouping, n_groups = _list_grouping(levels, y, given, start, grouping)
        can_mask = len(weights) == 0 and n_groups <= _MOST_MASKS
        mask_cost = _POPCOUNTS_PER_MASK * n_groups // (stop - start)  # a long run repays them
        for row in range(0, n_rows, 64 * _BLOCK):
            height = n_rows - row if n_rows - row < 64 * _BLOCK else 64 * _BLOCK
            block = _Block(row >> 6, (height + 63) >> 6, height)
            have_masks = have_groups = False
            for q in range(start, stop):
                at, x_first, n_x = offsets[q], first[x[q]], levels[x[q]]
                if can_mask and n_groups * (n_x - 1) + mask_cost <= _MOST_POPCOUNTS:
                    if not have_masks:
                        _mask_groups(planes, first, levels, grouping, n_grouping, block, masks)
                        have_masks = True
                    _count_by_masks(planes, x_first, n_x, block, masks, n_groups, counts, at)
                else:
                    if not have_groups:
                        _number_groups(planes, first, levels, grouping, n_grouping, block, groups)
                        have_groups = True
                    _count_by_rows(planes, x_first, n_x, block, groups, cells, weights, counts, at)
        start = stop


@lean_helper
def _end_of_run(y: Ints, given: Ints, start: int) -> int:
    for stop in range(start + 1, len(y)):
        if y[stop] != y[start]:
            return stop
        for k in range(given.shape[1]):
            if given[stop, k] != given[start, k]:
                return stop
    return len(y)


@lean_helper
def _list_grouping(levels: Ints, y: Ints, given: Ints, q: int, grouping: Ints) -> tuple[int, int]:
    """Write the columns that split a query's rows; return how many, and the number of groups."""
    n_grouping, n_groups = 0, 1
    for k in range(given.shape[1] + 1):
        column = given[q, k] if k < given.shape[1] else y[q]
        if column >= 0 and levels[column] > 1:
            grouping[n_grouping] = column
            n_grouping += 1
            n_groups *= levels[column]
    return n_grouping, n_groups


@lean_helper
def _mask_levels(planes: Words, first: int, levels: int, block: _Block, out: Words) -> None:
    """Write the mask of each level of a column."""
    for level in range(levels):
        mask = row_of(out, level)
        for w in range(block.width):
            mask[w] = _ALL
        bit = 0
        while 1 << bit < levels:
            plane, flip = row_of(planes, first + bit), np.uint64(0) if level >> bit & 1 else _ALL
            for w in range(block.width):
                mask[w] &= plane[block.word + w] ^ flip
            bit += 1


@lean_helper
def _mask_groups(
    planes: Words,
    first: Ints,
    levels: Ints,
    grouping: Ints,
    n_grouping: int,
    block: _Block,
    masks: _Masks,
) -> None:
    """Write the mask and the size of each group, splitting the rows by one column at a time."""
    new, old = masks.groups, masks.spare
    if n_grouping & 1:  # the buffers take turns, and the last must be `masks.groups`
        new, old = old, new
    for w in range(block.width):
        pointer(new)[w] = _ALL
    pointer(new)[block.width - 1] >>= np.uint64(64 * block.width - block.height)
    n_groups = 1
    for k in range(n_grouping):
        n_levels = levels[grouping[k]]
        _mask_levels(planes, first[grouping[k]], n_levels, block, masks.levels)
        new, old = old, new
        for g in range(n_groups):
            for level in range(n_levels):
                part, whole = row_of(new, g * n_levels + level), row_of(old, g)
                for w in range(block.width):
                    part[w] = whole[w] & row_of(masks.levels, level)[w]
        n_groups *= n_levels
    for g in range(n_groups):
        size = 0
        for w in range(block.width):
            size += popcount(row_of(new, g)[w])
        masks.sizes[g] = size


@lean_helper
def _count_by_masks(
    planes: Words,
    first: int,
    levels: int,
    block: _Block,
    masks: _Masks,
    n_groups: int,
    counts: Floats,
    at: int,
) -> None:
    """Count each level of a column in each group; the first level has what the others leave."""
    if levels > 3:
        _mask_levels(planes, first, levels, block, masks.levels)
        source, zeroth, word = masks.levels, 0, 0
    else:  # the planes are themselves the masks of levels 1 and 2
        source, zeroth, word = planes, first - 1, block.word
    for g in range(n_groups):
        group, rest = row_of(masks.groups, g), masks.sizes[g]
        for level in range(1, levels):
            mask, size = row_of(source, zeroth + level), 0
            for w in range(block.width):
                size += popcount(group[w] & mask[word + w])
            pointer(counts)[at + g * levels + level] += size
            rest -= size
        pointer(counts)[at + g * levels] += rest


@lean_helper
def _add_codes(
    planes: Words, first: int, levels: int, block: _Block, stride: int, cells: Array
) -> None:
    """Add ``stride * code`` to each row's cell number."""
    bit = 0
    while 1 << bit < levels:
        plane = row_of(planes, first + bit)
        for w in range(block.width):
            add_where(cells, 64 * w, plane[block.word + w], np.uint32(stride << bit))
        bit += 1


@lean_helper
def _number_groups(
    planes: Words,
    first: Ints,
    levels: Ints,
    grouping: Ints,
    n_grouping: int,
    block: _Block,
    groups: Array,
) -> None:
    """Write each row's group."""
    for i in range(64 * block.width):
        groups[i] = 0
    stride = 1
    for k in range(n_grouping):
        column = grouping[n_grouping - 1 - k]
        _add_codes(planes, first[column], levels[column], block, stride, groups)
        stride *= levels[column]


@lean_helper
def _count_by_rows(
    planes: Words,
    first: int,
    levels: int,
    block: _Block,
    groups: Array,
    cells: Array,
    weights: Floats,
    counts: Floats,
    at: int,
) -> None:
    """Work out each row's cell from its group and a column, and add the row's weight there."""
    for i in range(64 * block.width):
        cells[i] = groups[i] * np.uint32(levels)
    _add_codes(planes, first, levels, block, 1, cells)
    table = counts[at:]
    if len(weights) > 0:
        for i in range(block.height):
            table[cells[i]] += weights[np.uint64(64 * block.word + i)]
    else:
        for i in range(block.height):
            table[cells[i]] += 1.0


@kernel
def count_sparse(
    starts: Ints,
    rows: Array,
    codes: Array,
    levels: Ints,
    weights: Floats,
    groups: Ints,
    sizes: Floats,
    x: Ints,
    offsets: Ints,
    counts: Floats,
) -> None:
    """Count compressed sparse columns against rows' `groups`. Unstored rows have code 0."""
    for q in range(len(x)):
        at, x_levels = offsets[q], levels[x[q]]
        for g in range(len(sizes)):
            counts[at + g * x_levels] = sizes[g]
        for entry in range(starts[x[q]], starts[x[q] + 1]):
            weight = weights[rows[entry]] if len(weights) else 1.0
            cell = at + groups[rows[entry]] * x_levels
            counts[cell + codes[entry]] += weight
            counts[cell] -= weight
