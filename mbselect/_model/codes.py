"""Columns as one-byte codes. Any curve of a column is then a small table over its codes."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .._data.coding.binned import orthonormalise
from .._data.reading.raw import ALL_ROWS
from .._data.tables.scale import mid_ranks
from .._data.tables.table import StoredTable
from .._runtime.workers import CACHED_CELLS, slices
from .._stats.ties import rounded
from .._typing import Array, Bools, Floats, Ints
from .additive.design import MOST_DENSE_TERMS, Design

DEEPEST = 8  # curves of a column in a joint term, which draw a bump a fifth of its range wide
SCREENED = 3  # a line, a bend and a step
_N_CODES, _ABSENT = 256, 255
_MIDDLE, _CODES_PER_SCORE = 127, 30  # steps so fine that a line loses 0.01% of its variance
_STRETCH = 1.6  # of the ranks that waves follow, so that they still bend in the tails
_MOST_KURTOSIS = 4.5  # of a factor; a product multiplies them, and a few rows would then rule it
_LEVELS_BY_DEPTH = (6, 9, 12, 12, MOST_DENSE_TERMS)  # the commonest, which each depth tells apart
_FLAG, _VALUE = 1, 4  # the places of these among the shapes


class Curves(NamedTuple):
    """Functions of one or more columns, one to a row, and the depth at which each comes in."""

    rows: Array
    depths: Ints

    def between(self, shallow: int, deep: int) -> "Curves":
        """Return those that are deeper than `shallow`, and at most `deep`."""
        start, end = (
            bisect_right(depths := self.depths.tolist(), shallow),
            bisect_right(depths, deep),
        )
        return Curves(self.rows[start:end], self.depths[start:end])


class Coded(NamedTuple):
    """Each row's code, and orthonormal curves over the codes."""

    codes: Array
    table: Curves

    def curves(self, depth: int, rows: Ints | slice = ALL_ROWS) -> Curves:
        """Return the curves on some of the table's rows, in single precision."""
        table, depths = self.table.between(0, depth)
        return Curves(table.take(self.codes[rows], axis=1), depths)


class Codes:
    """The codes of a table's columns, each made when it is first needed."""

    def __init__(self, design: Design, table: StoredTable) -> None:
        self._design, self._table = design, table
        self._coded: dict[int, Coded] = {}

    def __getitem__(self, column: int) -> Coded:
        if column not in self._coded:
            self.prepare([column])
        return self._coded[column]

    def prepare(self, columns: Iterable[int]) -> None:
        """Code many columns at once."""
        table, new = self._table, [at for at in columns if at not in self._coded]
        numbers = [at for at in new if at not in self._design.shares]
        for piece in slices(len(numbers), CACHED_CELLS // max(table.n_stored, _N_CODES * DEEPEST)):
            values, scores = np.array([self._scores(at) for at in numbers[piece]]).swapaxes(0, 1)
            coded = _code_numbers(values, scores, table.weights)
            self._coded.update(zip(numbers[piece], coded, strict=True))
        categories = np.setdiff1d(new, numbers).astype(np.int64)
        for n_levels in np.unique(table.levels[categories]).tolist():
            alike = categories[table.levels[categories] == n_levels].tolist()
            for piece in slices(len(alike), CACHED_CELLS // max(table.n_stored, n_levels**2)):
                order = np.array([self._design.level_order[at] for at in alike[piece]])
                coded = _code_levels(list(map(table.codes, alike[piece])), order, table.weights)
                self._coded.update(zip(alike[piece], coded, strict=True))

    def code(self, values: Floats) -> Coded:
        """Code numbers that are no column, such as fitted values."""
        # Rounded, so that values which differ only by the order of summation stay tied.
        places = np.unique(values.round(6), return_inverse=True)[1]
        scores = ndtri(mid_ranks(np.bincount(places, self._table.weights)))[places]
        return _code_numbers(values[None], scores[None], self._table.weights)[0]

    def _scores(self, column: int) -> tuple[Floats, Floats]:
        """Return a column of numbers and its normal scores, with NaN where it has no value."""
        table, schema = self._table, self._table.schema
        if schema.continuous[column]:
            scale, values = self._design.scale(column), table.values(column)
            standard = scale.standardise(values)
            for sentinel in scale.sentinels:
                standard[values == sentinel] = np.nan
            return standard, scale.interpolate(standard, ndtri(scale.ranks))
        levels = table.codes(column)
        is_present = np.arange(table.levels[column]) != schema.missing_code[column]
        counts = np.bincount(levels, table.weights, len(is_present)) * is_present
        scores = np.where(is_present, ndtri(mid_ranks(counts)), np.nan)
        return levels.astype(np.float64), scores[levels]


def _shapes() -> Floats:
    """Return the normal score of each code, and waves in it, with room for a flag and the value."""
    scores = (np.arange(_N_CODES) - _MIDDLE) / _CODES_PER_SCORE
    waves = np.cos(np.pi * np.outer(np.arange(2, DEEPEST + 1), ndtr(scores / _STRETCH)))
    shapes = np.insert(np.vstack([scores, waves]), [_FLAG, _VALUE - 1], 0, axis=0)
    shapes[:, _ABSENT] = np.arange(len(shapes)) == _FLAG
    return shapes


_SHAPES = _shapes()


def _code_numbers(values: Floats, scores: Floats, weights: Floats | None) -> list[Coded]:
    """Bin each of several columns by its normal scores, which lead where its tails are heavy."""
    steps = np.clip(np.rint(scores * _CODES_PER_SCORE) + _MIDDLE, 0, _ABSENT - 1)
    codes = np.where(np.isnan(steps), _ABSENT, steps).astype(np.uint8)
    weighted = values if weights is None else values * weights
    counts = np.array([np.bincount(own, weights, _N_CODES) for own in codes], np.float64)
    sums = np.array([np.bincount(*pair, _N_CODES) for pair in zip(codes, weighted, strict=True)])
    tables = np.tile(_SHAPES, (len(codes), 1, 1))
    tables[:, _VALUE, :_ABSENT] = (sums / np.maximum(counts, 1e-300))[:, :_ABSENT]
    is_tame = _kurtosis(tables[:, _VALUE, :_ABSENT], counts[:, :_ABSENT]) < _MOST_KURTOSIS
    tables[is_tame, 0], tables[is_tame, _VALUE] = tables[is_tame, _VALUE], tables[is_tame, 0]
    is_live = orthonormalise(tables, counts)
    # The flag of absence shares a depth with the bend, so that it costs a plain product nothing.
    depths = np.cumsum(is_live & (np.arange(len(_SHAPES)) != _FLAG), axis=1)
    depths[:, _FLAG] += 1
    return list(
        map(_coded, codes, tables.astype(np.float32), depths, is_live & (depths <= DEEPEST))
    )


def _kurtosis(values: Floats, counts: Floats) -> Floats:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    squares = (values - (values * shares).sum(axis=1, keepdims=True)) ** 2
    variances = np.maximum((squares * shares).sum(axis=1), 1e-100)
    kurtosis: Floats = (squares * squares * shares).sum(axis=1) / variances**2
    return kurtosis


def _code_levels(columns: list[Array], order: Ints, weights: Floats | None) -> list[Coded]:
    """Give each column's commonest levels indicators. Equally common ones share a depth."""
    n_levels = order.shape[1]
    counts = np.array([np.bincount(levels, weights, n_levels) for levels in columns], np.float64)
    counts, n_named = np.take_along_axis(counts, order, 1), min(n_levels, _LEVELS_BY_DEPTH[-1])
    n_as_common = (rounded(counts)[:, None] >= rounded(counts[:, :n_named, None])).sum(axis=2)
    depths = 1 + np.searchsorted(_LEVELS_BY_DEPTH, n_as_common)
    tables = np.eye(n_named, n_named + 1) * (depths <= len(_LEVELS_BY_DEPTH))[:, :, None]
    pooled = np.column_stack([counts[:, :n_named], counts[:, n_named:].sum(axis=1)])
    is_live = orthonormalise(tables, pooled, least_share=0)
    code_of = np.minimum(order.argsort(axis=1), n_named).astype(np.uint8)
    codes = map(np.take, code_of, columns)
    return list(map(_coded, codes, tables.astype(np.float32), depths, is_live))


def _coded(codes: Array, table: Array, depths: Ints, is_live: Bools) -> Coded:
    return Coded(codes, Curves(table[is_live], depths[is_live]))
