"""Conditioning sets in batches. Subsets of a pool's first members come first."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, islice

import numpy as np

from .._data.tables.queries import Queries
from .._typing import Ints

_LARGEST_BATCH = 4096


def subsets(
    pool: Sequence[int], size: int, including: Sequence[int] = (), first: int = _LARGEST_BATCH
) -> Iterator[Ints]:
    """Yield every subset of one size, in batches that grow from `first`; singly if that is 0."""
    members, length = np.array([*pool, *including], np.int64), max(first, 1)
    for picks in _combinations(len(pool), size, len(including)):
        start = 0
        while start < len(picks):
            yield members[picks[start : start + length]]
            start, length = start + length, min(8 * length, _LARGEST_BATCH) if first else 1


def first_questions(
    columns: Sequence[int],
    target: int,
    pool: Sequence[int],
    size: int,
    including: Sequence[int],
    count: int,
) -> Queries:
    """Ask about some of a pool's members, each given the first `count` subsets of the others."""
    picks = _first_combinations(len(pool) - 1, size, len(including), count)
    place = {column: at for at, column in enumerate(pool)}
    own = np.array([place[column] for column in columns])[:, None, None]
    sets = np.array([*pool, *including])[picks + (picks >= own)]
    x = np.repeat(columns, len(picks))
    return Queries.of(x, target, sets.reshape(len(x), picks.shape[1]))


def _combinations(pool: int, size: int, extra: int) -> Iterator[Ints]:
    """Yield arrays of positions: each subset of `pool` of one size, then `extra` fixed ones."""
    if math.comb(pool, size) <= _LARGEST_BATCH and size <= 8:
        yield _first_combinations(pool, size, extra, _LARGEST_BATCH)
        return
    remaining, length = combinations(range(pool), size), 64
    while len(picks := _as_positions(list(islice(remaining, length)), pool, size, extra)):
        yield picks
        length = _LARGEST_BATCH


@lru_cache(maxsize=256)
def _first_combinations(pool: int, size: int, extra: int, count: int) -> Ints:
    return _as_positions(list(islice(combinations(range(pool), size), count)), pool, size, extra)


def _as_positions(picks: list[tuple[int, ...]], pool: int, size: int, extra: int) -> Ints:
    positions = np.empty((len(picks), size + extra), np.int64)
    positions[:, :size] = np.fromiter(chain.from_iterable(picks), np.int64).reshape(
        len(picks), size
    )
    positions[:, size:] = np.arange(pool, pool + extra)
    return positions
