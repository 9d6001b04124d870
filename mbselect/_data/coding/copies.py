"""Treat the copies of a row as one cluster, where chance cannot have made them alike.

Resampling makes such copies, and whole weights stand for them. Both become one row with a sampling
weight, whose variance the regression takes from a sandwich. In a table of categories, or of coarse
numbers, equal rows are to be expected, and they stay what they are: counts.
"""

from copy import copy

import numpy as np

from ..._typing import Array, Bools, Ints, Words
from ..reading.source import MemorySource, Source, read_weights
from ..tables.schema import MOST_PLAIN_LEVELS

# Rows are alike by chance, not copies, unless the finer columns tell this share of them apart.
_TOLD_APART = 0.9
_INSPECTED_ROWS = 2048  # of which a column or two rule out copies in nearly every table
_HARMLESS = 1.2  # the factor by which copies may inflate a chi-square and be left alone
_EMPTY_ROWS = 20  # a row that has more copies, and most of the excess, is the default record


def find_copies(source: MemorySource) -> tuple[Ints, Array] | None:
    """Return one row for each cluster, and its weight; None if copies hardly inflate a test."""
    raw, weights = source.raw, source.weights
    if source.groups is not None or (weights is not None and (weights % 1).any()):
        return None
    dense = [at for block in raw.blocks for at in block.positions.tolist()]
    if weights is None and not _may_have_copies(source, dense):
        return None
    total, finer = _row_keys(source, dense)
    _, firsts, places = np.unique(total, return_index=True, return_inverse=True)
    counts = np.bincount(places, weights)
    # Rows that are equal by chance have neighbours that differ only in some coarse columns.
    is_single = _is_single(finer[firsts])
    if is_single.mean() < _TOLD_APART:
        return None
    if weights is None and counts.max() > _EMPTY_ROWS and 2 * counts.max() ** 2 > counts @ counts:
        is_single[counts.argmax()] = False
    is_kept = ~is_single[places]
    is_kept[firsts] = True
    sizes = np.where(is_single[places], counts[places], 1 if weights is None else weights)[is_kept]
    return (np.flatnonzero(is_kept), sizes) if sizes @ sizes > _HARMLESS * sizes.sum() else None


def with_copies_merged(source: Source) -> Source:
    """Return the source with a row for each cluster, if it has continuous columns and copies."""
    if not isinstance(source, MemorySource) or not (found := find_copies(source)):
        return source
    raw, (rows, sizes) = source.raw, found
    numbers = (own for block in raw.blocks if not block.coded for own in block.values.T)
    stored = [] if raw.sparse is None else [raw.sparse.data]
    if all(len(np.unique(own)) <= MOST_PLAIN_LEVELS for own in [*numbers, *stored]):
        return source
    merged = copy(source)
    merged.keep(raw.take(rows), rows)
    merged.weights = read_weights(sizes / (2 * sizes.sum()), len(rows))
    merged.n_copies = raw.n_rows - len(rows)
    return merged


def scramble(numbers: Array) -> Words:
    """Hash each number, alike whatever its dtype."""
    bits = (numbers.astype(np.float64) + 0.0).view(np.uint64)  # the sum makes one zero of two
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(32))


def _row_keys(source: MemorySource, columns: list[int]) -> Words:
    """Hash each row, and its cells in the finer half of the columns that vary."""
    raw, keys = source.raw, np.zeros((2, source.raw.n_rows), np.uint64)
    ties = np.array(
        [np.square(np.unique(raw.numbers(at), return_counts=True)[1]).sum() for at in columns]
    )
    n_finer = np.count_nonzero(ties < raw.n_rows**2) // 2
    for at, place in zip(columns, ties.argsort().argsort(), strict=True):
        salt = scramble(np.array([at + 0.5])) | np.uint64(1)  # small ones would give equal sums
        keys[: 1 + (place < n_finer)] += scramble(raw.numbers(at)) * salt
    if raw.sparse is not None:
        draws = np.random.default_rng(0).random(raw.sparse.shape[1])
        keys += np.array([scramble(raw.sparse @ own) for own in (draws, draws * (draws < 0.5))])
    return keys


def _may_have_copies(source: MemorySource, columns: list[int]) -> bool:
    raw = source.raw
    # So many rows bring some thirty pairs of copies together.
    rows = np.random.default_rng(0).integers(
        0, raw.n_rows, max(_INSPECTED_ROWS, int(16 * raw.n_rows**0.5))
    )
    rows = np.arange(raw.n_rows) if 2 * len(rows) > raw.n_rows else np.unique(rows)
    keys, least = np.zeros(len(rows), np.uint64), 0.01 * len(rows) ** 2 / raw.n_rows
    for at in columns[::-1]:
        keys = scramble(raw.numbers(at, rows)) + keys * np.uint64(3)
        if np.count_nonzero(np.diff(np.sort(keys)) == 0) < least:
            return False
    return bool(columns)


def _is_single(keys: Words) -> Bools:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_single: Bools = counts[places] == 1
    return is_single
