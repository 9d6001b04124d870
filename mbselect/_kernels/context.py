"""Loops over the rows that satisfy a conjunction.

A *condition* is one column at one level. Row ``c`` of `masks` has a bit for each row of the table
that meets condition ``c``, and its last row has a bit for every row.
"""

import numpy as np

from .._typing import Array, Floats, Ints, Words
from .compiler import kernel, lean_helper, popcount


@lean_helper
def _list_rows(masks: Words, conditions: Ints, words: Words, rows: Array) -> int:
    """Write the rows that meet all `conditions`, bar negative ones; count them."""
    for w in range(len(words)):
        words[w] = masks[-1, w]
    for condition in conditions:
        if condition >= 0:
            mask = masks[condition]
            for w in range(len(words)):
                words[w] &= mask[w]
    n_rows = 0
    for w in range(len(words)):
        word = words[w]
        while word:
            below = word - np.uint64(1)
            rows[n_rows] = 64 * w + popcount(below & ~word)
            word &= below
            n_rows += 1
    return n_rows


@kernel
def count_in_contexts(
    masks: Words,
    columns: Array,
    weights: Floats,
    levels: Ints,
    x: Ints,
    y: Ints,
    contexts: Ints,
    offsets: Ints,
    counts: Floats,
) -> None:
    """Add each table of x by y, over the rows of its context, to `counts` at its offset."""
    words, rows = np.empty(masks.shape[1], np.uint64), np.empty(len(weights), np.uint32)
    for q in range(len(x)):
        x_codes, y_codes, x_levels = columns[x[q]], columns[y[q]], levels[x[q]]
        for i in range(_list_rows(masks, contexts[q], words, rows)):
            row = rows[i]
            counts[offsets[q] + y_codes[row] * x_levels + x_codes[row]] += weights[row]


@kernel
def spread_terms(
    masks: Words, contexts: Ints, starts: Ints, lines: Ints, values: Floats, cells: Floats
) -> None:
    """Add each term's value to its line of `cells`, at the rows of its context.

    The terms of context ``c`` are those from ``starts[c]`` up to ``starts[c + 1]``.
    """
    words, rows = np.empty(masks.shape[1], np.uint64), np.empty(cells.shape[1], np.uint32)
    for c in range(len(contexts)):
        n_rows = _list_rows(masks, contexts[c], words, rows)
        for term in range(starts[c], starts[c + 1]):
            line, value = cells[lines[term]], values[term]
            for i in range(n_rows if value else 0):
                line[rows[i]] += value


@kernel
def gather_terms(
    masks: Words, contexts: Ints, starts: Ints, lines: Ints, cells: Floats, sums: Floats
) -> None:
    """Sum, for each term, the cells that `spread_terms` would add its value to."""
    words, rows = np.empty(masks.shape[1], np.uint64), np.empty(cells.shape[1], np.uint32)
    for c in range(len(contexts)):
        n_rows = _list_rows(masks, contexts[c], words, rows)
        for term in range(starts[c], starts[c + 1]):
            line, total = cells[lines[term]], 0.0
            for i in range(n_rows):
                total += line[rows[i]]
            sums[term] = total


@kernel
def generalise(features: Array, n_seeds: int, random: np.random.Generator) -> None:
    """Fill `features` after its seeds, each with an earlier one less some random conditions.

    A feature is a row of levels, with -1 for a free column. The seeds have three conditions or
    more, the rest come filled with -1, and every new feature keeps at least two conditions.
    """
    parents, n_parents = np.arange(len(features)), n_seeds
    held = np.empty(features.shape[1], np.int64)
    for new in range(n_seeds, len(features)):
        parent, length = parents[int(random.random() * n_parents)], 0
        for column in range(features.shape[1]):
            held[length] = column
            length += features[parent, column] >= 0
        n_kept = 2 + int(random.random() * (length - 2))
        for k in range(n_kept):
            pick = k + int(random.random() * (length - k))
            column, held[pick] = held[pick], held[k]
            features[new, column] = features[parent, column]
        if n_kept > 2:
            parents[n_parents] = new
            n_parents += 1
