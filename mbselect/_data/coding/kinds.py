"""Each column's type and codes, from its own distinct values and what the caller has declared.

======================================  ===========================================================
one value, or none                      set aside
text, or at most ten distinct numbers   a code for each value; an identifier is set aside
other numbers                           continuous, in quantile bins. Whole ones that repeat keep
                                        their values too, so that they can be tried as labels
======================================  ===========================================================
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..._checks import check_between, check_count
from ..._typing import Array, Floats
from ..reading.labels import positions_of
from ..reading.source import Source
from ..reading.targets import MULTI_OUTPUT, SURVIVAL
from ..tables.quantiles import bin_starts
from ..tables.schema import MOST_PLAIN_LEVELS, Coding
from ..tables.table import StoredTable

MOST_LEVELS = 1000  # beyond this, the rarest categories share a level
_FEWEST_IDENTIFIERS = 20
_ROWS_PER_LEVEL = 4  # on average; with fewer, little could be learnt about a level, or a cell
_MOST_COUNTED = 32  # levels of whole numbers, beyond which tests that count put them in bins

CONSTANT = "it is constant"
EMPTY = "it is empty"
IDENTIFIER = "it looks like an identifier"
TARGET_TYPES = ("auto", "binary", "multiclass", "continuous", SURVIVAL, MULTI_OUTPUT)


@dataclass(frozen=True)
class Options:
    """What the caller has said about the columns."""

    categorical: dict[int, bool] = field(default_factory=dict)  # by position; others are inferred
    target: int | None = None
    n_bins: int | None = None
    uses_values: bool = True
    uses_absence: bool = True
    reads_order: bool = False  # whether the test uses the order and the values of numbers

    def __post_init__(self) -> None:
        check_count("n_bins", self.n_bins, 2, optional=True)
        check_between("n_bins", self.n_bins or 2, 2, MOST_LEVELS, closed=True)

    @property
    def open_target(self) -> int | None:
        """The target, unless its type is declared."""
        return None if self.target in self.categorical else self.target

    def with_classes(self, target: int) -> "Options":
        """Declare the target to be classes."""
        return replace(self, categorical={**self.categorical, target: True})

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


def has_levels(tally: Tally) -> bool:
    """Tell whether numbers are whole, too many for a rating, and repeat as labels could."""
    values, most = tally.values, min(MOST_LEVELS, tally.counts.sum() / _ROWS_PER_LEVEL)
    is_whole = not tally.has_infinity() and bool((values == np.floor(values)).all())
    return MOST_PLAIN_LEVELS < len(values) <= most and is_whole


def choose_coding(tally: Tally, categorical: bool | None, options: Options) -> Coding:
    """Choose a column's coding; `categorical` is None when its type is to be inferred."""
    values, counts, missing, n_present = tally
    n_rows, has_missing = counts.sum(), missing > 0
    if len(values) + has_missing < 2:
        return Coding(values[:0], set_aside=CONSTANT if len(values) else EMPTY)
    many = len(values) >= _FEWEST_IDENTIFIERS
    is_unique = len(values) == (n_present or n_rows)  # which weights must not disguise
    is_few = len(values) <= max(2, min(MOST_PLAIN_LEVELS, n_rows / 2))
    if categorical or len(values) == 1 or (categorical is None and is_few):
        if many and (is_unique or len(values) > max(n_rows, n_present) / 2):
            return unusable(IDENTIFIER, has_missing, options)
        if len(values) <= MOST_LEVELS:
            return Coding(values, has_missing=has_missing)
        # A threshold on the count, since breaking ties by value would make labels matter.
        common = counts > np.sort(counts)[-MOST_LEVELS]
        if not common.any():
            return unusable(f"it has over {MOST_LEVELS} equally rare levels", has_missing, options)
        return Coding(values[common], pools_the_rest=True, has_missing=has_missing)
    numbers_the_rows = is_unique and len(values) == float(values[-1]) - float(values[0]) + 1
    if categorical is None and many and numbers_the_rows and (values % 1 == 0).all():
        return unusable(IDENTIFIER, has_missing, options)
    starts, whole = bin_starts(values, counts, options.bins_for(n_rows + missing)), None
    if categorical is None and has_levels(tally):
        # Levels need no bins where the rows would fill a table of two such columns. A test that
        # also regresses can afford more, since it has the order to fall back on.
        most = min(_MOST_COUNTED, (n_rows / _ROWS_PER_LEVEL) ** 0.5)
        is_counted = len(values) <= most * (1 + options.reads_order)
        starts, whole = values if is_counted and not options.n_bins else starts, values
    return Coding(starts, has_missing=has_missing, is_continuous=True, whole=whole)


def unusable(reason: str, has_missing: bool, options: Options) -> Coding:
    """Return the coding of a column whose values cannot be used: whether it has one, or nothing."""
    if has_missing and options.uses_absence:
        return Coding(np.zeros(1), has_missing=True, only_absence=True)
    return Coding(np.empty(0), set_aside=reason)


def declared_types(
    source: Source, categorical_features: Any, target: int | None, target_type: str
) -> dict[int, bool]:
    """Return, for each column whose type the caller has set, whether it is categorical."""
    if target_type not in TARGET_TYPES:
        raise ValueError(f"target_type must be one of {TARGET_TYPES}, not {target_type!r}.")
    declared: dict[int, bool] = {}
    if not (isinstance(categorical_features, str) and categorical_features == "auto"):
        features = source.features
        listed = positions_of(categorical_features, features, "categorical_features")
        declared = {at: False for at in range(len(features)) if at != target}
        declared.update(dict.fromkeys(listed, True))
    if target_type in (SURVIVAL, MULTI_OUTPUT) and source.target is None:
        raise ValueError(
            f"target_type={target_type!r} needs a separate y. Use MarkovBlanketSelector."
        )
    if target is not None and (source.survival or target_type not in ("auto", MULTI_OUTPUT)):
        declared[target] = target_type in ("binary", "multiclass")
    if source.survival and target_type not in ("auto", SURVIVAL):
        raise ValueError(
            f"y holds events and times, but target_type is {target_type!r}. Use 'auto', or pass "
            "one of its fields."
        )
    return declared


def check_target(table: StoredTable, target: int, target_type: str) -> None:
    """Raise if nothing can be learnt about the target, or it is not what the caller said."""
    schema, name = table.schema, f"The target {table.labels[target]!r}"
    problem = schema.set_aside.get(target)
    if schema.has_missing[target] or problem == EMPTY:
        raise ValueError(f"{name} has missing values (NaN). Drop those rows, or fill them in.")
    if problem == CONSTANT:
        rows = "only 1 sample" if table.n_rows == 1 else "only one class"
        raise ValueError(f"{name} has {rows}. Pass rows with at least two different values.")
    if problem:
        raise ValueError(
            f"{name} cannot be predicted: {problem}. Choose another column or group its values; "
            "if they are measurements, pass them as numbers with target_type='continuous'."
        )
    if target_type == "binary" and schema.levels[target] > 2:
        raise ValueError(
            f"{name} has {schema.levels[target]} classes, but target_type is 'binary'. "
            "Use 'multiclass' or 'auto'."
        )
    if target_type == "continuous" and target in schema.text:
        raise ValueError(
            f"{name} holds categories. Convert it to numbers, or use target_type='auto'."
        )
    if target in schema.infinite:
        raise ValueError(f"{name} has infinite values. Drop those rows, or replace the values.")


def type_of_target(table: StoredTable, target: int) -> str:
    """Name what the target was read as."""
    if table.survival:
        return SURVIVAL
    if table.is_continuous(target):
        return "continuous"
    return "binary" if table.levels[target] == 2 else "multiclass"
