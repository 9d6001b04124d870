"""Recognise plain measurements in bulk, from their first rows.

A column that shows fractions and many values there can be nothing else, whatever follows.
"""

import numpy as np

from ..._typing import Bools
from ..reading.raw import RawTable
from ..tables.schema import MOST_PLAIN_LEVELS, Schema
from .kinds import Options

_FIRST_ROWS = 32


def mark_measurements(raw: RawTable, schema: Schema, options: Options, n_bins: int) -> Bools:
    """Enter them in the schema, with room for their bins, and tell which they are.

    A test that counts needs each column's own number of bins, so for it there are none.
    """
    is_measured = np.zeros(len(raw.labels), bool)
    declared = [at for at, is_category in options.categorical.items() if is_category]
    for block in raw.blocks:
        if block.values.dtype.kind != "f" or not options.reads_order:
            continue
        first = np.sort(block.values[:_FIRST_ROWS].T)
        is_plain = (first[:, 1:] > first[:, :-1]).sum(axis=1) >= MOST_PLAIN_LEVELS
        is_plain &= (first > np.floor(first)).any(axis=1) & ~np.isin(block.positions, declared)
        with np.errstate(over="ignore", invalid="ignore"):
            is_finite = not is_plain.any() or np.isfinite(block.values.sum())
        if not is_finite:
            is_plain &= ~np.isinf(block.values).any(axis=0)
            incomplete = block.positions[is_plain & np.isnan(block.values).any(axis=0)]
            schema.missing_code[incomplete] = n_bins
        is_measured[block.positions] = is_plain
    schema.levels[is_measured] = n_bins + schema.has_missing[is_measured]
    schema.continuous |= is_measured
    return is_measured
