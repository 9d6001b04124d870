"""Code each cell of a table as a bin, of two bytes, and a standard value, in single precision.

A number has up to 64 bins, cut at quantiles that are even in normal scores. A category's bin is the
rank of its level by frequency. A sparse column keeps only its stored cells.

Whole numbers and dates are also coded as *factors*: by their levels, and by the hour, the weekday
and the month. A postcode acts through its levels, an age through its order, and nothing in their
values tells them apart. So a column has both kinds of term, and the penalty chooses. A factor's
terms are the indicators of its levels, and form one block. They enter no interaction and no graph.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .. import _kernels
from .._data.reading.targets import Survival
from .._data.tables.schema import Schema
from .._data.tables.table import StoredTable, offsets_of
from .._kernels.records import CONTINUOUS, LINEAR, N_TIERS, NOMINAL, ORDINAL, SCALE, UNUSED
from .._typing import Array, Bools, Floats, Ints

LEVELS = "its value as a label"
# With the number of levels in each. Times are in UTC.
CYCLES = {"the hour of the day": 24, "the day of the week": 7, "the month of the year": 12}
N_BLOCKS = N_TIERS + len(CYCLES)  # that one column may have: its tiers, and then its factors
_HOUR = 3600e6  # microseconds
_LONGEST_LOOKUP = 2**16  # a span of values, within which a table is ten times as fast as a search
_MOST_BINS, _MOST_LEVELS = 64, 1024  # the rarest levels of a category share its last bin
_ROWS_PER_BIN = 16  # on average; fewer bins make a wide table's tables smaller
FEWEST_IN_A_LEVEL = 3  # rows; a rarer one would be fitted to its own noise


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


class Cells(NamedTuple):
    """Columns end to end, and then factors. `rows` places the cells of the first, sparse ones."""

    starts: Ints
    rows: Array
    codes: Array
    standard: Array


@dataclass
class Part:
    """Some coded rows of a table.

    `repeats` says that a weight is a number of independent rows, and not a sampling weight.
    """

    cells: Cells
    weights: Floats
    repeats: bool
    groups: Ints | None
    survival: Survival | None

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:  # by which Dask balances its workers
        return sum(array.nbytes for array in self.cells)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any weight is other than 1."""
        return bool((self.weights != 1).any())

    @cached_property
    def risk_sets(self) -> Any:
        """Who is at risk at each event."""
        assert self.survival
        return self.survival.risk_sets(self.weights)

    @cached_property
    def _by_group(self) -> tuple[Ints, Ints]:
        assert self.groups is not None
        return self.groups.argsort(kind="stable"), offsets_of(np.bincount(self.groups))[:-1]

    def cluster_sums(self, values: Floats) -> Floats:
        """Turn the rows' weighted scores, along the last axis, into independent ones."""
        if self.groups is None:
            return values / np.sqrt(self.weights) if self.repeats and self.is_weighted else values
        order, starts = self._by_group
        return np.add.reduceat(values.take(order, axis=-1), starts, axis=-1)

    def with_cells_of(self, rows: dict[int, int]) -> "Part":
        """Give every row the value that one row has, in each of some dense columns."""
        starts, _, codes, standard = cells = Cells(*(array.copy() for array in self.cells))
        for column, row in rows.items():
            own = slice(starts[column], starts[column + 1])
            codes[own], standard[own] = codes[own][row], standard[own][row]
        return replace(self, cells=cells)


class Coder:
    """The bins and scales of a table's columns, which are learnt from a `sample` of its rows.

    With `is_linear`, each column is its value alone, in double precision.

    Attributes
    ----------
    kinds : ndarray of shape (n_columns,)
        What each column is read as.
    n_bins, zero_bins : ndarray of shape (n_columns,)
        How many bins each has, and which of them holds the cells that a sparse one leaves out.
    factors : list of Factor
    """

    def __init__(self, table: StoredTable, sample: StoredTable, is_linear: bool = False) -> None:
        schema, width = table.schema, len(table.labels)
        is_nominal = ~schema.continuous & (schema.n_ordinal_levels() == 0) & (not is_linear)
        absences = [at for at, own in schema.codings.items() if own.only_absence]
        is_nominal[[*schema.text, *absences]] = True
        self.kinds = np.where(schema.continuous, CONTINUOUS, ORDINAL).astype(np.int8)
        self.kinds[is_linear | is_nominal] = LINEAR
        self.kinds[is_nominal] = NOMINAL
        self.kinds[list(schema.set_aside)] = UNUSED
        self._is_number: Bools = (self.kinds != NOMINAL) & (self.kinds != UNUSED)
        self._precision = np.float64 if is_linear else np.float32
        self.target = -1 if schema.separate_target is None else schema.separate_target
        self._has_whole_counts = table.has_whole_counts

        self._cuts, self.scales = np.full((width, _MOST_BINS), np.nan), np.zeros(width, SCALE)
        self._choose_bins(sample, is_linear)
        self.n_bins: Ints = self.scales["n_cuts"] + 1 + (schema.has_missing & self._is_number)
        self.zero_bins = np.zeros(width, np.int64)
        if sample.raw.sparse is not None:
            each = np.arange(sample.raw.sparse.shape[1])
            codes, origins = np.empty(len(each), np.uint16), np.empty(len(each), self._precision)
            self._code(np.zeros(len(each)), np.arange(len(each) + 1), each, each, codes, origins)
            self.zero_bins[each], self.scales["origin"][each] = codes, origins
        has_factors = (self.kinds == CONTINUOUS) & (np.arange(width) != self.target)
        self.factors = factors_of(schema, np.flatnonzero(has_factors).tolist())
        self._bins_of_levels: dict[int, Array] = {}
        if len(nominal := np.flatnonzero(self.kinds == NOMINAL)):
            counts, offsets = table.level_counts(nominal)
            for column, own in zip(nominal.tolist(), np.split(counts, offsets[1:-1]), strict=True):
                n_common = max(int((own >= FEWEST_IN_A_LEVEL).sum()), 1)
                last = min(n_common, len(own) - 1, _MOST_LEVELS - 1)
                bins = np.minimum(_commonest_first(sample, column, own).argsort(), last)
                self._bins_of_levels[column] = bins.astype(np.uint16)
                self.n_bins[column], self.zero_bins[column] = last + 1, bins[0]

    def code(self, table: StoredTable) -> Part:
        """Code the rows of a table in memory that has these columns."""
        n_rows, lengths = table.n_stored, np.where(self.kinds == UNUSED, 0, table.n_stored)
        rows, matrix = np.empty(0, np.int32), _canonical(table)
        if matrix is not None:
            rows = matrix.indices.astype(np.int32)
            lengths[: matrix.shape[1]] = np.diff(matrix.indptr)
        places = offsets_of(np.append(lengths, np.full(len(self.factors), n_rows)))
        codes, standard = np.zeros(places[-1], np.uint16), np.zeros(places[-1], self._precision)
        for columns, starts, values in self._tiles(table, matrix):
            self._code(values, starts, columns, places, codes, standard)
        for column, bins in self._bins_of_levels.items():
            own = slice(places[column], places[column + 1])
            levels = table.codes(column)
            codes[own] = bins[levels[rows[own]] if lengths[column] < n_rows else levels]
            standard[own] = 0
        for start, factor in zip(places[len(lengths) :], self.factors, strict=False):
            codes[start : start + n_rows] = factor.codes(table.raw.exact(factor.column))
        weights = np.ones(n_rows) if table.weights is None else table.weights
        cells = Cells(places, rows, codes, standard)
        return Part(cells, weights, self._has_whole_counts, table.groups, table.survival)

    def is_flagged(self, part: Part, column: int) -> Bools:
        """Tell which rows have a sentinel or no value, in a dense column of numbers."""
        codes = part.cells.codes[slice(*part.cells.starts[column : column + 2])]
        scale = self.scales[column]
        is_outside = (codes < scale["first"]) | (codes > scale["last"])
        is_flagged: Bools = is_outside & self._is_number[column]
        return is_flagged

    def _code(self, values: Floats, starts: Ints, columns: Ints, *out: Array) -> None:
        _kernels.code_rows(values, starts, columns, self._cuts, self.scales, *out)

    def _choose_bins(self, sample: StoredTable, is_linear: bool) -> None:
        n_rows, matrix = sample.n_stored, _canonical(sample)
        # The outermost bins hold about as many rows as a level must.
        reach = -ndtri(min(FEWEST_IN_A_LEVEL / n_rows, 0.1))
        n_cuts = int(np.clip(n_rows // _ROWS_PER_BIN, _MOST_BINS // 4, _MOST_BINS - 8))
        ranks, buffer = ndtr(np.linspace(-reach, reach, n_cuts)), np.empty(n_rows)
        for columns, starts, values in self._tiles(sample, matrix):
            if len(values) == len(columns) * n_rows:
                ordered = np.sort(values.reshape(len(columns), n_rows)).ravel()
            else:
                ordered = values[np.lexsort((values, columns.repeat(np.diff(starts))))]
            # A target's far values are outcomes like any other.
            may_flag = (columns != self.target) & (not is_linear)
            cuts, scales = self._cuts[columns], self.scales[columns]
            _kernels.choose_bins(ordered, starts, n_rows, ranks, may_flag, cuts, scales, buffer)
            self._cuts[columns], self.scales[columns] = cuts, scales

    def _tiles(self, table: StoredTable, matrix: Any) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield a few columns of numbers at a time, end to end, with where each starts."""
        if matrix is not None:
            starts = matrix.indptr.astype(np.int64)
            yield np.arange(matrix.shape[1]), starts, matrix.data.astype(np.float64)
        for block in table.raw.blocks:
            for tile in block.tiles():
                if (is_number := self._is_number[block.positions[tile]]).any():
                    values = block.transposed(tile, np.float64)[is_number]
                    starts = table.n_stored * np.arange(len(values) + 1)
                    yield block.positions[tile][is_number], starts, values.ravel()


def _commonest_first(sample: StoredTable, column: int, counts: Floats) -> Ints:
    """Order a category's levels. Ties go by name, since the codes follow how the table came."""
    counts, categories = counts.round(6), sample.raw.categories.get(column)
    if categories is None or not len(categories) or len(set(counts.tolist())) == len(counts):
        return np.argsort(-counts, kind="stable")
    codes = np.zeros(len(counts), np.int64)
    codes[sample.codes(column)] = sample.raw.column(column)
    names = np.where(codes < 0, "", np.asarray(categories)[codes].astype(str))
    return np.lexsort((names, -counts))


def _canonical(table: StoredTable) -> Any:
    """Return the table's sparse columns, if any, with each cell once and in the rows' order."""
    matrix = table.raw.sparse
    if matrix is not None and not (matrix := matrix.tocsc()).has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
