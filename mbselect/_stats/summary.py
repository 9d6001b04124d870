"""Statistics of contingency tables, from whichever source counted them."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._data.tables.queries import Queries
from .._data.tables.table import number_strata
from .._kernels.records import EMPTY, Request
from .._typing import Array, Floats, Ints

_LEVEL_BITS = 10  # enough for the most levels that a column can have
_MOST_POOLED_DOF = 64  # two columns of nine levels; the pooled statistic costs the cube of this
# Cochran's rule: from this expected count on, a cell's share of G is near enough its large-sample
# one. Below it, the mean is summed over the cell's exact distribution.
_LARGE_MEAN = 5.0
_TABULATED_ROWS = 48  # smaller strata look their means up, in a table that stays in cache


class Wanted(IntEnum):
    """Which statistic to compute; `POOLED` is G with its mean and the pooled statistic."""

    G = 0
    PEARSON = 1
    POOLED = 2


class Summary(NamedTuple):
    """One entry per table in each field."""

    statistic: Floats
    dof: Floats  # from the occupied rows and columns of each stratum
    n_strata: Floats
    n_rows: Floats
    expected: Floats  # the mean of G over tables with the same margins
    pooled: Floats  # the generalised Cochran-Mantel-Haenszel statistic
    pooled_dof: Floats
    trend: Floats  # the covariance of ordered levels' codes, summed over the strata
    trend_variance: Floats

    @property
    def trend_statistic(self) -> Floats:
        """Mantel's chi-square, of one degree of freedom. G bounds it, which tames rare cells."""
        return np.minimum(self.trend**2 / np.maximum(self.trend_variance, EMPTY), self.statistic)


def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    wanted: Wanted,
    whole: bool = True,
    n_ordered: Ints | None = None,
) -> Floats:
    """Return a row of `Summary` fields for each flat table; `whole` if all counts are."""
    deviances = _deviances()[: None if whole else 0]
    levels = x_levels, y_levels, _or_none_ordered(n_ordered, len(x_levels))
    return _as_rows(
        _kernels.summarise_tables(counts, offsets, *levels, _request(wanted), deviances)
    )


def summarise_rows(
    codes: Array,
    levels: Ints,
    weights: Floats | None,
    wanted: Wanted,
    queries: Queries,
    n_ordered: Ints | None = None,
) -> Floats:
    """Do the same by sorting rows into their cells. `codes` has a row for each column."""
    keys = number_strata(codes, levels, queries.given)
    keys = (keys << _LEVEL_BITS | codes[queries.y]) << _LEVEL_BITS | codes[queries.x]
    if weights is None:
        keys.sort(axis=1)
    else:
        order = keys.argsort(axis=1)
        keys, weights = np.take_along_axis(keys, order, axis=1), weights[order].ravel()
    opens_cell = np.ones(keys.shape, bool)
    opens_cell[:, 1:] = keys[:, 1:] != keys[:, :-1]
    firsts = np.flatnonzero(opens_cell)
    counts = np.add.reduceat(np.ones(keys.size) if weights is None else weights, firsts)
    keys, mask = keys.ravel()[firsts], 2**_LEVEL_BITS - 1
    cells = keys >> 2 * _LEVEL_BITS, keys & mask, keys >> _LEVEL_BITS & mask, counts

    offsets = np.append(0, np.cumsum(opens_cell.sum(axis=1)))
    sides = levels[queries.x], levels[queries.y], _or_none_ordered(n_ordered, len(queries))
    return _as_rows(_kernels.summarise_cells(*cells, offsets, *sides, _request(wanted)))


def _or_none_ordered(n_ordered: Ints | None, n_tables: int) -> Ints:
    return np.zeros((n_tables, 2), np.int64) if n_ordered is None else n_ordered


@cache
def _request(wanted: Wanted) -> Request:
    return Request(wanted == Wanted.PEARSON, wanted == Wanted.POOLED, _MOST_POOLED_DOF, _LARGE_MEAN)


@cache
def _deviances() -> Array:
    table = np.zeros((_TABULATED_ROWS,) * 3, np.float32)
    _kernels.tabulate_deviances(table, _LARGE_MEAN)
    return table


def _as_rows(records: Array) -> Floats:
    """View the kernels' records, whose fields are those of `Summary`, as rows of numbers."""
    return np.ndarray((len(records), len(Summary._fields)), np.float64, records)
