"""Conjunctions such as ``a=0 and w=1``, many at a time.

Each is a row of levels, one for each column, with `FREE` where it sets no condition. Features,
contexts and the table's own rows all take this form.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.tables.table import offsets_of
from .._typing import Array, Ints, Words

Conjunctions: TypeAlias = NDArray[np.int8]
Assignment: TypeAlias = dict[Hashable, Any]

FREE = -1
MOST_FEATURES = 500_000


def unconditioned(n_conjunctions: int, n_columns: int) -> Conjunctions:
    """Return conjunctions that leave every column free."""
    return np.full((n_conjunctions, n_columns), FREE, np.int8)


def lengths(conjunctions: Conjunctions) -> Ints:
    """Count each conjunction's conditions."""
    counts: Ints = (conjunctions != FREE).sum(axis=1)
    return counts


def keys_of(conjunctions: Conjunctions, levels: Ints) -> Array:
    """Return sortable keys, which are equal exactly where the conjunctions are."""
    if math.prod((levels + 1).tolist()) >= 2**63:
        return np.ascontiguousarray(conjunctions - FREE).view(f"S{len(levels)}").ravel()
    keys = np.zeros(len(conjunctions), np.int64)  # numbers sort several times faster than bytes
    for column, n_levels in zip(conjunctions.T, levels, strict=True):
        keys *= n_levels + 1
        keys += column - FREE
    return keys


def distinct(conjunctions: Conjunctions, levels: Ints) -> Conjunctions:
    """Return each conjunction once."""
    return conjunctions[np.unique(keys_of(conjunctions, levels), return_index=True)[1]]


def singles(levels: Ints) -> Conjunctions:
    """Return every conjunction of one condition, in the order of the conditions' numbers."""
    columns = np.repeat(np.arange(len(levels)), levels)
    conditions = np.arange(len(columns))
    conjunctions = unconditioned(len(columns), len(levels))
    conjunctions[conditions, columns] = conditions - offsets_of(levels)[columns]
    return conjunctions


def positive(conjunctions: Conjunctions) -> Conjunctions:
    """Drop every condition on a column's first level, which stands for false."""
    return np.where(conjunctions > 0, conjunctions, np.int8(FREE))


def condition_numbers(conjunctions: Conjunctions, levels: Ints) -> Ints:
    """Give each column's each level its own number, and leave `FREE` as it is."""
    return np.where(conjunctions == FREE, FREE, conjunctions + offsets_of(levels)[:-1])


def row_masks(rows: Conjunctions, levels: Ints) -> Words:
    """Return, as bits, the rows that meet each condition, and last all the rows."""
    meets = np.zeros((levels.sum() + 1, -(-len(rows) // 64) * 64), bool)
    meets[condition_numbers(rows, levels).T, np.arange(len(rows))] = True
    meets[-1, : len(rows)] = True
    return np.packbits(meets, axis=1, bitorder="little").view(np.uint64)


def as_assignments(
    conjunctions: Conjunctions, labels: Sequence[Hashable], categories: Sequence[Sequence[Any]]
) -> list[Assignment]:
    """Restate conjunctions in the caller's own labels and values."""
    return [
        {labels[at]: categories[at][level] for at, level in enumerate(row) if level != FREE}
        for row in conjunctions.tolist()
    ]


def check_feature_count(n_features: int, remedy: str) -> None:
    """Refuse a structure that is too large to weigh."""
    if n_features > MOST_FEATURES:
        raise ValueError(
            f"The structure has at least {n_features:,} features, and the limit is "
            f"{MOST_FEATURES:,}. {remedy}"
        )
