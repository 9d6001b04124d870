"""The seeded sample of a long table's rows that screens, audits and pictures work from."""

import numpy as np

from ..._typing import Ints
from ..reading.source import MemorySource

_MOST_FOR_RARITY = 8  # times the rows that balanced classes would need
GOLDEN = (5**0.5 - 1) / 2  # steps of this share of the table follow no period that it may have


def sample_rows(n_rows: int, count: int) -> Ints:
    """Return about so many distinct rows, or all if there are not many more.

    They are in the order drawn, so the first few are a sample too.
    """
    if 2 * n_rows <= 3 * count:
        return np.arange(n_rows)
    rows = (np.arange(count) * GOLDEN % 1 * n_rows).astype(np.int64)
    distinct: Ints = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return distinct


def informative_rows(source: MemorySource, target: int, count: int) -> Ints:
    """Return such a sample in the table's order, and a larger one if one outcome prevails."""
    n_rows = source.raw.n_rows
    if len(rows := sample_rows(n_rows, count)) == n_rows:
        return rows
    if source.survival:
        informative = source.survival.event[rows].mean()
    else:
        counts = np.unique(source.raw.column(target)[rows], return_counts=True)[1]
        informative = 2 * (1 - counts.max() / len(rows))
    more = round(1 / np.clip(informative, 1 / _MOST_FOR_RARITY, 1))
    return np.sort(rows if more == 1 else sample_rows(n_rows, more * count))
