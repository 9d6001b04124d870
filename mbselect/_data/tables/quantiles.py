"""Ranks and quantile bins of a column, from its sorted distinct values and their counts."""

import numpy as np

from ..._typing import Array, Floats


def mid_ranks(counts: Array) -> Floats:
    """Return the share of the weight below the middle of each of some ordered values."""
    ranks: Floats = (counts.cumsum() - counts / 2) / max(counts.sum(), 1e-300)
    return ranks


def bin_starts(values: Array, counts: Array, n_bins: int) -> Array:
    """Return the least value of each quantile bin."""
    # Binning by mid-rank keeps ties together and gives a heavy tie a bin of its own.
    firsts = np.unique(mid_ranks(counts).searchsorted(np.arange(n_bins) / n_bins))
    starts: Array = values[firsts[firsts < len(values)]]
    return starts
