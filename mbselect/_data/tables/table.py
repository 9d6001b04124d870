"""The encoded table that every test of independence reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._migrations import upgrade_table
from ..._runtime.workers import slices, thread_map
from ..._typing import Array, Floats, Ints
from ..reading.raw import RawTable
from ..reading.targets import Survival
from .queries import Queries
from .schema import Schema

Sums: TypeAlias = Sequence[Any]
_PARTS_AT_ONCE = 16  # so that their sums take little room


class Table(ABC):
    """A table whose columns are typed and coded, as a test of independence sees it.

    Columns are addressed by position. `CITest.fit` builds one and keeps it as ``table_``.

    Attributes
    ----------
    labels : list
        The columns' labels.
    levels : ndarray of int
        How many codes each column has.
    n_rows : float
        The number of rows, or their total weight.
    weights : ndarray or None
        Each row's weight, if any were given.

    Examples
    --------
    >>> from mbselect.ci import GTest
    >>> table = GTest().fit([["a", 1.0], ["b", 3.0], ["a", 3.0]]).table_
    >>> table.codes(0).tolist(), table.values(1).tolist()
    ([0, 1, 0], [1.0, 3.0, 3.0])
    """

    labels: list[Hashable]
    levels: Ints
    n_rows: float
    weights: Floats | None

    @abstractmethod
    def codes(self, column: int) -> Array:
        """Return a column's categories or bins as integers from 0; missing values have a code."""

    @abstractmethod
    def values(self, column: int) -> Floats:
        """Return a column's numbers, with NaN where missing; text gives arbitrary whole numbers."""

    @abstractmethod
    def is_continuous(self, column: int) -> bool:
        """Tell whether a column is continuous rather than categorical."""


class CodedRows(NamedTuple):
    """The rows that some queries of a batch are about."""

    places: Ints  # of those queries in the batch
    columns: Ints  # sorted
    codes: Array  # one row for each of the columns
    weights: Floats | None


class StoredTable(Table):
    """What the engine asks of a table, however it is stored. It computes no statistic.

    ``n_stored`` is the table's length, which sets what work costs. ``n_rows`` is its amount of
    evidence, which sets what can be concluded. Weights make the two differ.
    """

    in_memory = True  # False where only sums over the rows can be had, each at the cost of a pass
    raw: RawTable  # the columns' numbers, if the table is in memory
    _rows_per_part = 2**14  # rows whose terms stay in cache
    groups: Ints | None = None  # each row's, unless the rows are independent
    survival: Survival | None = None  # what the separate target's column stands for

    def __init__(self, schema: Schema, n_stored: int, weights: Floats | None) -> None:
        self.schema, self.labels, self.levels = schema, schema.labels, schema.levels
        self.n_stored, self.weights = n_stored, weights
        self.n_rows = n_stored if weights is None else float(weights.sum())
        self.has_whole_counts = weights is None or not (weights % 1).any()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_table(state))

    def is_continuous(self, column: int) -> bool:
        return bool(self.schema.continuous[column])

    @abstractmethod
    def count(self, queries: Queries, offsets: Ints) -> Floats:
        """Count the queries' contingency tables, flat, one after the other at `offsets`."""

    def level_counts(self, columns: Ints) -> tuple[Floats, Ints]:
        """Return the weight of each level of each column, flat, and where each column starts."""
        offsets = offsets_of(self.levels[columns])
        return self.count(Queries.of(columns, -1), offsets), offsets

    def coded_rows(self, queries: Queries) -> Iterator[CodedRows]:
        """Yield the rows behind tables that have too many cells to count one by one."""
        columns = queries.columns()
        yield CodedRows(np.arange(len(queries)), columns, self._stack(columns), self.weights)

    def strata(self, columns: Sequence[int]) -> Ints:
        """Give each row a number that tells its combination of `columns`."""
        given = np.arange(len(columns))[None]
        strata: Ints = number_strata(self._stack(columns), self.levels[list(columns)], given)[0]
        return strata

    def take(self, rows: Ints | slice) -> "StoredTable":
        """Return some rows, as a table in memory."""
        part = self._take(rows)
        part.survival = self.survival and self.survival.take(rows)
        if self.groups is not None:
            part.groups = np.unique(self.groups[rows], return_inverse=True)[1]
        return part

    def _take(self, rows: Ints | slice) -> "StoredTable":
        raise NotImplementedError

    def map_parts(self, work: Callable[["StoredTable"], Any]) -> list[Any]:
        """Keep what `work` makes of each part of the rows. No group or risk set is split."""
        if self.survival or self.n_stored <= self._rows_per_part:
            return [work(self)]
        pieces: Any = slices(self.n_stored, self._rows_per_part)
        if self.groups is not None:
            ends, order = np.bincount(self.groups).cumsum(), self.groups.argsort(kind="stable")
            cuts = np.unique(ends[ends.searchsorted([piece.stop for piece in pieces])])
            pieces = np.split(order, cuts[:-1])
        return thread_map(lambda rows: work(self.take(rows)), pieces)

    def sum_parts(self, parts: list[Any], work: Callable[[Any], Sums]) -> Sums:
        """Add up the arrays that `work` makes of each of those parts, in a fixed order."""
        batches = (parts[some] for some in slices(len(parts), _PARTS_AT_ONCE))
        sums = (thread_map(work, batch) for batch in batches)
        return reduce(add_sums, chain.from_iterable(sums))

    def focus(self, columns: Sequence[int]) -> None:
        """Take note that many counts among these few columns are to come."""

    def _stack(self, columns: Sequence[int] | Ints) -> Array:
        codes = np.empty((len(columns), self.n_stored), np.int16)
        for row, column in zip(codes, columns, strict=True):
            row[:] = self.codes(column)
        return codes


def add_sums(first: Sums, second: Sums) -> Sums:
    """Add two lists of arrays, entry by entry."""
    return [a + b for a, b in zip(first, second, strict=True)]


def number_strata(codes: Array, levels: Ints, given: Ints) -> Ints:
    """For each set, give each row a number below 2**42 that tells its combination of levels."""
    strata, span = np.zeros((len(given), codes.shape[1]), np.int64), 1
    for columns in given.T:
        strata *= levels[columns, None]
        strata += codes[columns]
        span *= int(levels[columns].max())
        if span >= 2**42:  # renumber before the next product can overflow
            distinct, inverse = np.unique(strata, return_inverse=True)
            strata, span = inverse.reshape(strata.shape), len(distinct)
    return strata


def offsets_of(sizes: Ints) -> Ints:
    """Return where each of consecutive pieces starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets
