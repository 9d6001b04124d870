"""The rows of a long table that are enough to describe a selection."""

import numpy as np

from .._data.reading.source import MemorySource
from .._data.tables.row_order import WORTH_SAMPLING
from .._typing import Ints

_MOST_FOR_RARITY = 8  # times the rows that balanced classes would need
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share of the table follow no period that it may have


def some_rows(source: MemorySource, target: int, wanted: int) -> Ints:
    """Return so many rows from all over the table, and more if most have the same outcome."""
    n_rows = source.raw.n_rows
    if len(rows := spread(n_rows, wanted)) == n_rows:
        return rows
    if source.survival:
        informative = source.survival.event[rows].mean()
    else:
        counts = np.unique(source.raw.column(target)[rows], return_counts=True)[1]
        informative = 2 * (1 - counts.max() / len(rows))
    more = round(1 / np.clip(informative, 1 / _MOST_FOR_RARITY, 1))
    return rows if more == 1 else spread(n_rows, more * wanted)


def spread(n_rows: int, count: int) -> Ints:
    """Return about so many distinct rows, or all if there are not many more."""
    if n_rows <= WORTH_SAMPLING * count:
        return np.arange(n_rows)
    rows = np.sort((np.arange(count) * _GOLDEN % 1 * n_rows).astype(np.int64))
    distinct: Ints = rows[np.diff(rows, prepend=-1) > 0]
    return distinct
