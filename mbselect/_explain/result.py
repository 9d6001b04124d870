"""What a fitted selector stores: named arrays and plain values, with the version of their format.

Its pickle names no class of this package, so it outlives any layout. A field may be added with a
default; any other change needs a new `FORMAT`, and a step in `_migrations`.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._migrations import FORMAT, upgrade_result
from .._typing import Array, Bools, Floats, Ints

ROLES = (None, "direct", "spouse", "forced", "padding", "undecided")  # stored by place; append
NO_NODE = -1
Record = TypeVar("Record", bound=NamedTuple)


@dataclass(kw_only=True)
class TargetResult:
    """The evidence about one target. A feature group's stands at its node, which is one column.

    Attributes
    ----------
    role, node, probability, log_p, log_level, effect_size, net_effect, n_rows : ndarray
        By column: its place in `ROLES`, the column that stands for it, its probability, and the
        figures of its deciding test, with the level that the test had to reach.
    parted, negligible, lacked_power, fell_short : ndarray of bool
        Whether that test parted it from the target, found under `min_effect`, or had too few rows;
        and whether a laxer alpha would have kept it.
    is_measured, adds, partner, tells_alone : ndarray
        For a member: whether what it adds was measured; those bits; the member beside which a
        spouse tells most; and whether it depends on the target by itself.
    stands_for : ndarray of int
        The kept node that a dropped one is equivalent to.
    credible_set, credible_probability : ndarray
        The first node of a node's credible set, and the probability that one of those belongs.
    note, set_aside, group_name : ndarray of object
        A reason that no single test gives; why a column was not used; the name of its group.
    given, leading, acts_with : ndarray of shape (n_pairs, 2)
        A node, and one of its test's set; one that accounts most for it; one that it acts with.
    interactions : ndarray of shape (n_blocks, 1 + n_columns)
        Its columns, padded with -1, and how many terms of a number each brings.
    factors : dict
        For a column that acts by its value as a label, or by cycles of the calendar, their names.
    leaks, effects : dict of ndarray
        The fields of each `Leak` and `Effect`, and its "column".
    """

    target: Hashable
    target_type: str
    plan: str | None
    stopped_early: bool
    fdr: float | None
    cut: float | None = None  # on the probabilities, by which earlier releases kept more columns
    most_bits: float
    n_independent: float
    independent_unit: str
    role: Array
    node: Ints
    probability: Floats
    log_p: Floats
    log_level: Array
    effect_size: Array
    net_effect: Array
    n_rows: Floats
    parted: Bools
    negligible: Bools
    lacked_power: Bools
    fell_short: Bools
    is_measured: Bools
    adds: Floats
    partner: Ints
    tells_alone: Bools
    stands_for: Ints
    credible_set: Ints
    credible_probability: Floats
    note: Array
    set_aside: Array
    group_name: Array
    given: Ints
    leading: Ints
    acts_with: Ints
    interactions: Ints
    factors: Mapping[int, list[str]] = field(default_factory=dict)
    leaks: Mapping[str, Array] = field(default_factory=dict)
    effects: Mapping[str, Array] = field(default_factory=dict)

    @property
    def unused(self) -> list[int]:
        """The columns that are set aside."""
        columns: list[int] = np.flatnonzero(self.set_aside).tolist()
        return columns


@dataclass(kw_only=True)
class Result:
    """The evidence about all the targets, and what was decided for them together.

    Attributes
    ----------
    without_leaks : list of int or None
        The selection without the suspected columns, if there are any.
    seen_rows : tuple or None
        The number of rows that were fitted, and the hashes of a few.
    varies, unstable : ndarray or None
        With environments, each column's p-value for acting alike in all; and why it was left out.
    """

    role: Array
    targets: list[TargetResult]
    cost: float | None = None
    without_leaks: list[int] | None = None
    dropped_leaks: list[int] = field(default_factory=list)
    seen_rows: tuple[int, bytes] | None = None
    varies: Floats | None = None
    unstable: Array | None = None

    def stored(self) -> dict[str, Any]:
        """Return the result as plain values. Any effects that were pending are measured."""
        targets = [vars(own) | {"effects": dict(own.effects)} for own in self.targets]
        return vars(self) | {"targets": targets, "format": FORMAT}

    @classmethod
    def opened(cls, stored: dict[str, Any]) -> "Result":
        """Undo `stored`, for any format."""
        values = upgrade_result(stored)
        values["targets"] = [TargetResult(**own) for own in values["targets"]]
        return cls(**{at.name: values[at.name] for at in fields(cls) if at.name in values})


def as_arrays(records: Mapping[int, Any]) -> dict[str, Array]:
    """Turn named tuples, by column, into an array for each of their fields."""
    rows = [{"column": column, **record._asdict()} for column, record in records.items()]
    return {name: np.fromiter((row[name] for row in rows), object) for name in (rows or [{}])[0]}


def as_records(arrays: Mapping[str, Array], kind: type[Record]) -> dict[int, Record]:
    """Undo `as_arrays`."""
    columns: Any = arrays.get("column", ())
    return {
        x: kind._make(arrays[name][at] for name in kind._fields) for at, x in enumerate(columns)
    }


def by_column(values: Mapping[int, Any], width: int, blank: Any = None) -> Array:
    """Spread some columns' values over an array."""
    array = np.full(width, blank)
    for column, value in values.items():
        array[column] = value
    return array


def as_pairs(lists: Mapping[int, Iterable[int]]) -> Ints:
    """Return a row for each key and each entry of its list."""
    return np.array([(x, z) for x, own in lists.items() for z in own], np.int64).reshape(-1, 2)
