"""Count contingency tables from bit planes.

A table is flat, indexed by ``(stratum * y_levels + y) * x_levels + x``. A *group* is one
stratum and one level of y. Queries in a row that share y and the conditioning set form a *run*,
whose groups are worked out once.
"""

import numpy as np

from .._typing import Array, Floats, Ints, Words
from .compiler import add_where, helper, integer, kernel, popcount

_BLOCK = 80  # words at a time, so that the masks stay in cache
_MOST_MASKS = 256
_MOST_POPCOUNTS = 600  # per word; above this one histogram step per row is cheaper


@helper
def _mask_levels(planes: Words, first: int, levels: int, word: int, width: int, out: Words) -> None:
    """Write the mask of each level of a column."""
    for level in range(levels):
        for w in range(width):
            out[level, w] = ~np.uint64(0)
        bit = 0
        while 1 << bit < levels:
            flip = np.uint64(0) if level >> bit & 1 else ~np.uint64(0)
            for w in range(width):
                out[level, w] &= planes[first + bit, np.uint64(word + w)] ^ flip
            bit += 1


@helper
def _add_codes(
    planes: Words, first: int, levels: int, word: int, width: int, stride: int, cells: Array
) -> None:
    """Add ``stride * code`` to each row's cell number."""
    bit = 0
    while 1 << bit < levels:
        for w in range(width):
            add_where(cells, 64 * w, planes[first + bit, word + w], np.uint32(stride << bit))
        bit += 1


@kernel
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
    n_words = planes.shape[1]
    block = min(_BLOCK, n_words)
    masks = np.empty((_MOST_MASKS, block), np.uint64)
    spare = np.empty((_MOST_MASKS, block), np.uint64)
    x_masks = np.empty((_MOST_POPCOUNTS + 1, block), np.uint64)
    sizes = np.empty(_MOST_MASKS, np.int64)
    groups = np.empty(64 * block, np.uint32)
    cells = np.empty(64 * block, np.uint32)
    grouping = np.empty(given.shape[1] + 1, np.int64)
    one, weighted = integer(1), len(weights) > 0

    start = 0
    while start < len(x):
        stop = start + 1
        while stop < len(x) and y[stop] == y[start]:
            differs = False
            for k in range(given.shape[1]):
                differs |= given[stop, k] != given[start, k]
            if differs:
                break
            stop += 1
        n_grouping, n_groups = 0, one
        for k in range(given.shape[1] + 1):
            column = given[start, k] if k < given.shape[1] else y[start]
            if column >= 0 and levels[column] > 1:
                grouping[n_grouping] = column
                n_grouping, n_groups = n_grouping + 1, n_groups * levels[column]
        # Masks cost more to build than to use, which only a long run repays.
        mask_cost = 3 * n_groups // (stop - start)

        for word in range(0, n_words, block):
            width = min(block, n_words - word)
            height = min(64 * width, n_rows - 64 * word)
            have_masks = have_groups = False
            for q in range(start, stop):
                at, x_first, x_levels = offsets[q], first[x[q]], levels[x[q]]
                cost = n_groups * (x_levels - 1) + mask_cost
                if not weighted and n_groups <= _MOST_MASKS and cost <= _MOST_POPCOUNTS:
                    if not have_masks:
                        masks[0] = ~np.uint64(0)
                        masks[0, width - 1] >>= np.uint64(64 * width - height)
                        n_masks = one
                        for k in range(n_grouping):
                            c = grouping[k]
                            _mask_levels(planes, first[c], levels[c], word, width, x_masks)
                            masks, spare = spare, masks
                            for g in range(n_masks):
                                for level in range(levels[c]):
                                    new = g * levels[c] + level
                                    for w in range(width):
                                        masks[new, w] = spare[g, w] & x_masks[level, w]
                            n_masks *= levels[c]
                        for g in range(n_groups):
                            size = 0
                            for w in range(width):
                                size += popcount(masks[g, w])
                            sizes[g] = size
                        have_masks = True
                    if x_levels > 3:
                        _mask_levels(planes, x_first, x_levels, word, width, x_masks)
                    for g in range(n_groups):
                        counts[at + g * x_levels] += sizes[g]
                    for level in range(1, x_levels):
                        # With up to three levels, the planes are themselves the levels' masks.
                        rows = x_masks[level]
                        if x_levels <= 3:
                            rows = planes[x_first + level - 1, word : word + width]
                        for g in range(n_groups):
                            size = 0
                            for w in range(width):
                                size += popcount(masks[g, w] & rows[w])
                            counts[at + g * x_levels + level] += size
                            counts[at + g * x_levels] -= size
                    continue

                if not have_groups:
                    groups[:] = 0
                    stride = one
                    for k in range(n_grouping - 1, -1, -1):
                        c = grouping[k]
                        _add_codes(planes, first[c], levels[c], word, width, stride, groups)
                        stride *= levels[c]
                    have_groups = True
                for i in range(64 * width):
                    cells[i] = groups[i] * np.uint32(x_levels)
                _add_codes(planes, x_first, x_levels, word, width, one, cells)
                table = counts[at:]
                if weighted:
                    for i in range(height):
                        table[cells[i]] += weights[np.uint64(64 * word + i)]
                else:
                    for i in range(height):
                        table[cells[i]] += 1.0
        start = stop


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
