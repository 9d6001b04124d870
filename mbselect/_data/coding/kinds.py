"""Decide from a column's distinct values what it is, and how its values become codes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..._checks import check_between, check_count
from ..._typing import Array, Floats
from ..tables.quantiles import bin_starts
from ..tables.schema import MOST_PLAIN_LEVELS, Coding

MOST_CODE_LEVELS = 128  # whole numbers from 0 or 1 to below this may be category codes
MOST_LEVELS = 1000  # beyond this, the rarest categories share a level
_FEWEST_IDENTIFIERS = 20
_FEWEST_ROWS_PER_CODE = 4  # on average; with fewer, little could be learnt about a code

CONSTANT = "it is constant"
EMPTY = "it is empty"
IDENTIFIER = "it looks like an identifier"


@dataclass(frozen=True)
class Options:
    """What the caller has said about the columns."""

    categorical: dict[int, bool] = field(default_factory=dict)  # by position; others are inferred
    target: int | None = None
    n_bins: int | None = None
    uses_values: bool = True
    uses_absence: bool = True
    reads_order: bool = False  # whether the test uses the order and the values of numbers
    finds_labels: bool = True  # not among groups, whose rows agree whatever a value means

    def __post_init__(self) -> None:
        check_count("n_bins", self.n_bins, 2, optional=True)
        check_between("n_bins", self.n_bins or 2, 2, MOST_LEVELS, closed=True)

    def is_categorical(self, position: int, tally: "Tally") -> bool | None:
        """Return what is known of a column of numbers, or None to judge by its distinct values."""
        if position in self.categorical:
            return self.categorical[position]
        if position == self.target and tally.could_be_codes():
            return are_comparable(tally.counts) or None
        return None

    def bins_for(self, n_rows: float) -> int:
        """Choose as many bins, from 3 to 5, as leave five rows a cell in a three-way table."""
        return int(self.n_bins or np.clip((n_rows / 5) ** (1 / 3), 3, 5))


class Tally(NamedTuple):
    """A column's distinct values, sorted, with their weights and that of its missing values."""

    values: Array
    counts: Floats
    missing: float
    n_present: int = 0  # rows that have a value, however they are weighted; 0 if unknown

    @classmethod
    def of(cls, column: Array, weights: Floats | None) -> "Tally":
        """Tally numbers, in which NaN is a missing value."""
        if weights is None:
            values, counts = np.unique(column, return_counts=True)
        else:
            values, inverse = np.unique(column, return_inverse=True)
            counts = np.bincount(inverse, weights)
        if len(values) and np.isnan(values[-1]):
            n_present = len(column) - int(np.isnan(column).sum())
            return cls(values[:-1], counts[:-1].astype(np.float64), float(counts[-1]), n_present)
        return cls(values, counts.astype(np.float64), 0.0, len(column))

    def has_infinity(self) -> bool:
        """Tell whether a value is infinite."""
        return bool(len(self.values) and np.isinf(self.values[[0, -1]]).any())

    def repeats(self) -> bool:
        """Tell whether the values occur often enough to be codes."""
        return bool(len(self.values) * _FEWEST_ROWS_PER_CODE <= self.counts.sum())

    def could_be_codes(self) -> bool:
        """Tell whether the values are small whole numbers that start at 0 or 1, and repeat."""
        values = self.values
        starts_well = len(values) >= 2 and values[0] in (0, 1)
        return starts_well and self.repeats() and are_small_whole_numbers(values)


def are_comparable(counts: Floats) -> bool:
    """Tell whether values have like shares, as class labels do; counts have thin tails."""
    return bool(counts.min() >= counts.mean() / 5)


def are_small_whole_numbers(values: Array) -> bool:
    """Tell whether numbers lie where the codes of categories usually do."""
    return bool(0 <= values.min() <= values.max() < MOST_CODE_LEVELS and not (values % 1).any())


def is_plainly_categorical(n_distinct: int, n_rows: float) -> bool:
    """Tell whether numbers take so few values, each so often, that they are categories."""
    return n_distinct <= max(2, min(MOST_PLAIN_LEVELS, n_rows / 2))


def choose_coding(tally: Tally, categorical: bool | None, n_bins: int) -> Coding:
    """Choose a column's coding; `categorical` is None when its type is to be inferred."""
    values, counts, missing, n_present = tally
    n_rows, has_missing = counts.sum(), missing > 0
    if len(values) + has_missing < 2:
        return Coding(values[:0], set_aside=CONSTANT if len(values) else EMPTY)
    many = len(values) >= _FEWEST_IDENTIFIERS
    is_unique = len(values) == (n_present or n_rows)  # which weights must not disguise

    if (
        categorical
        or len(values) == 1
        or (categorical is None and is_plainly_categorical(len(values), n_rows))
    ):
        if many and (is_unique or len(values) > max(n_rows, n_present) / 2):
            return Coding(values[:0], set_aside=IDENTIFIER)
        if len(values) <= MOST_LEVELS:
            return Coding(values, has_missing=has_missing)
        # A threshold on the count, since breaking ties by value would make labels matter.
        common = counts > np.sort(counts)[-MOST_LEVELS]
        if not common.any():
            return Coding(values[:0], set_aside=f"it has over {MOST_LEVELS} equally rare levels")
        return Coding(values[common], pools_the_rest=True, has_missing=has_missing)

    numbers_the_rows = is_unique and len(values) == float(values[-1]) - float(values[0]) + 1
    if categorical is None and many and numbers_the_rows and (values % 1 == 0).all():
        return Coding(values[:0], set_aside=IDENTIFIER)
    return Coding(bin_starts(values, counts, n_bins), has_missing=has_missing, is_continuous=True)


def could_all_be_codes(tallies: list[Tally]) -> bool:
    """Tell whether columns hold only small whole numbers, and mostly count from 0 or 1."""
    are_small = all(are_small_whole_numbers(tally.values) for tally in tallies)
    return are_small and 2 * sum(tally.could_be_codes() for tally in tallies) > len(tallies)
