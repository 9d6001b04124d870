"""The encoded table that every test of independence reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._typing import Array, Floats, Ints
from ..reading.raw import RawTable
from ..reading.targets import Survival
from .queries import Queries
from .schema import Schema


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
        """Tell whether a column holds measurements rather than categories."""


class CodedRows(NamedTuple):
    """The rows that some queries of a batch are about."""

    places: Ints  # of those queries in the batch
    columns: Ints  # sorted
    codes: Array  # one row for each of the columns
    weights: Floats | None


class Screened(NamedTuple):
    """Measurements that a screen has set aside, the most promising first."""

    columns: Ints
    log_p: Floats  # of a rough test of what each adds to the columns that tell most


class StoredTable(Table):
    """What the engine asks of a table, however it is stored. It computes no statistic.

    ``n_stored`` is the table's length, which sets what work costs. ``n_rows`` is its amount of
    evidence, which sets what can be concluded. Weights make the two differ.
    """

    in_memory = True  # False where only sums over the rows can be had, each at the cost of a pass
    has_values = True  # False where reading every column's numbers would cost too much
    groups: Ints | None = None  # each row's, unless the rows are independent
    survival: Survival | None = None  # what the separate target's column stands for
    screened = Screened(np.empty(0, np.int64), np.empty(0))

    def __init__(self, schema: Schema, n_stored: int, weights: Floats | None) -> None:
        self.schema, self.labels, self.levels = schema, schema.labels, schema.levels
        self.n_stored, self.weights = n_stored, weights
        self.n_rows = n_stored if weights is None else float(weights.sum())
        self.has_whole_counts = weights is None or not (weights % 1).any()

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

    def sum_over_chunks(self, work: Callable[["StoredTable"], Floats], height: int) -> Floats:
        """Add up what `work` makes of about `height` rows at a time, in one pass."""
        return work(self)

    def take(self, rows: Ints) -> "StoredTable":
        """Return a table of some rows. Only one whose numbers are in memory can."""
        raise NotImplementedError

    def focus(self, columns: Sequence[int]) -> None:
        """Take note that many counts among these few columns are to come."""

    def attach(self, raw: RawTable) -> None:
        """Read the columns' numbers from `raw` from now on."""
        self._raw = raw

    def _stack(self, columns: Sequence[int] | Ints) -> Array:
        codes = np.empty((len(columns), self.n_stored), np.int16)
        for row, column in zip(codes, columns, strict=True):
            row[:] = self.codes(column)
        return codes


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
