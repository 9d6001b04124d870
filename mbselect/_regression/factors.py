"""Factors that are derived from a number: its levels if it is whole, and a date's cycles.

A postcode acts through its levels, an age through its order, and nothing in their values tells
them apart. So a column has both kinds of term, and the penalty chooses. A factor's terms are the
indicators of its levels, and form one block. They enter no interaction and no graph.
"""

from typing import NamedTuple

import numpy as np

from .._data.tables.schema import Schema
from .._kernels.records import N_TIERS
from .._typing import Array

LEVELS = "its value as a label"
# With the number of levels in each. Times are in UTC.
CYCLES = {"the hour of the day": 24, "the day of the week": 7, "the month of the year": 12}
N_BLOCKS = N_TIERS + len(CYCLES)  # that one column may have: its tiers, and then its factors
_HOUR = 3600e6  # microseconds
_LONGEST_LOOKUP = 2**16  # a span of values, within which a table is ten times as fast as a search


class Factor(NamedTuple):
    """One factor of a column. `level` numbers its block, and `values` are those of its levels."""

    column: int
    level: int
    name: str
    values: Array

    def codes(self, numbers: Array) -> Array:
        """Return each number's level. A missing or infinite one has the code after the last."""
        is_absent = ~np.isfinite(numbers)
        numbers = np.where(is_absent, self.values[0], numbers) if is_absent.any() else numbers
        codes = self._labels(numbers) if self.name == LEVELS else self._phases(numbers)
        codes[is_absent] = len(self.values)
        return codes

    def _labels(self, numbers: Array) -> Array:
        values = self.values
        if float(values[-1]) - float(values[0]) > _LONGEST_LOOKUP or abs(float(values[0])) > 2**31:
            return np.asarray(values.searchsorted(numbers).clip(max=len(values) - 1))
        lookup = np.zeros(int(values[-1]) - int(values[0]) + 1, np.uint16)
        lookup[values.astype(np.int64) - int(values[0])] = np.arange(len(values))
        return lookup.take(numbers.astype(np.int64) - int(values[0]))

    def _phases(self, microseconds: Array) -> Array:
        hours = (microseconds // _HOUR).astype(np.int64)
        unit = ("h", "D", "M")[self.level - N_TIERS]
        return hours.view("M8[h]").astype(f"M8[{unit}]").view(np.int64) % len(self.values)


def factors_of(schema: Schema, columns: list[int]) -> list[Factor]:
    """List the factors of those of some continuous columns that are dates or whole numbers."""
    factors = []
    for column in columns:
        if column in schema.dates:
            cycles = enumerate(CYCLES.items(), N_TIERS)
            factors += [Factor(column, at, name, np.arange(size)) for at, (name, size) in cycles]
        elif column in schema.whole:
            factors.append(Factor(column, N_TIERS, LEVELS, schema.whole[column]))
    return factors
