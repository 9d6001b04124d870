"""What is known about a table's columns once they are typed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._migrations import upgrade_coding, upgrade_schema
from ..._typing import Array, Bools, Ints

NONE_MISSING = -1
MOST_PLAIN_LEVELS = (
    10  # numbers with no more distinct values than this are discrete, as ratings are
)
FEWEST_ORDINAL_LEVELS = 4  # with fewer values, following their order saves a test next to nothing


@dataclass(frozen=True)
class Coding:
    """How one column's values become codes. Missing values, if any, are the last level."""

    starts: Array  # the categories, or the least value of each bin
    pools_the_rest: bool = False
    has_missing: bool = False
    is_continuous: bool = False
    set_aside: str | None = None
    only_absence: bool = False  # of a column that would otherwise be set aside
    whole: Array | None = None  # the values of a continuous column, if they could also be labels

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_coding(state))

    @property
    def n_levels(self) -> int:
        return max(1, len(self.starts) + self.pools_the_rest + self.has_missing)

    def encode(self, column: Array) -> Array:
        """Return each value's code."""
        if self.n_levels == 1:
            return np.zeros(len(column), np.int16)
        codes: Array
        if len(self.starts) <= MOST_PLAIN_LEVELS:  # so few comparisons are quicker than a search
            codes = (column >= self.starts[1:, None]).sum(axis=0, dtype=np.int16)
        else:
            codes = self.starts[1:].searchsorted(column, "right").astype(np.int16)
        if self.pools_the_rest:
            codes[self.starts[codes] != column] = len(self.starts)
        if self.has_missing:
            codes[np.isnan(column)] = self.n_levels - 1
        return codes


@dataclass
class Schema:
    """Each column's label, type and levels."""

    labels: list[Hashable]
    levels: Ints
    continuous: Bools
    missing_code: Ints  # the level that stands for a missing value
    codings: dict[int, Coding] = field(default_factory=dict)  # for columns not coded in bulk
    set_aside: dict[int, str] = field(default_factory=dict)
    text: set[int] = field(default_factory=set)  # columns whose values have no order
    unordered: set[int] = field(default_factory=set)  # numbers that the caller calls categories
    infinite: set[int] = field(default_factory=set)  # columns with an infinite value
    dates: set[int] = field(default_factory=set)  # columns of microseconds since 1970
    whole: dict[int, Array] = field(default_factory=dict)  # as in each `Coding` that has them
    separate_target: int | None = None  # the column passed by itself, as y

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_schema(state))

    @classmethod
    def blank(cls, labels: list[Hashable]) -> "Schema":
        """Start with every column as one level."""
        size = len(labels)
        return cls(
            labels, np.ones(size, np.int64), np.zeros(size, bool), np.full(size, NONE_MISSING)
        )

    def adopt(self, position: int, coding: Coding) -> None:
        """Record a column's coding."""
        self.codings[position] = coding
        self.levels[position] = coding.n_levels
        self.continuous[position] = coding.is_continuous
        self.missing_code[position] = coding.n_levels - 1 if coding.has_missing else NONE_MISSING
        if coding.whole is not None and position not in self.dates:
            self.whole[position] = coding.whole
        if coding.set_aside:
            self.set_aside[position] = coding.set_aside

    def usable(self, besides: Iterable[int] = ()) -> Ints:
        """Return the columns that are not set aside, less some."""
        is_usable = np.ones(len(self.labels), bool)
        is_usable[[*self.set_aside, *besides]] = False
        return is_usable.nonzero()[0]

    def is_counted(self) -> Bools:
        """Tell which continuous columns have a code for each value, and so lose nothing to bins."""
        n_values = np.zeros(len(self.labels), np.int64)
        n_values[list(self.whole)] = list(map(len, self.whole.values()))
        is_counted: Bools = self.continuous & (n_values == self.levels - self.has_missing)
        return is_counted

    def n_ordinal_levels(self) -> Ints:
        """Return how many levels of each column are in order: a rating's, or any two; else 0."""
        n_values = self.levels - self.has_missing
        has_order = ~self.continuous & (n_values <= MOST_PLAIN_LEVELS) | self.is_counted()
        has_order[[*self.text, *self.unordered]] = False
        n_ordinal_levels: Ints = n_values * (has_order | (self.levels == 2))
        return n_ordinal_levels

    @property
    def has_missing(self) -> Bools:
        """Which columns have a missing value."""
        incomplete: Bools = self.missing_code != NONE_MISSING
        return incomplete
