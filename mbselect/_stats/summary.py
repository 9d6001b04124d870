"""Statistics of contingency tables, from whichever source counted them."""

from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import _kernels
from .._table.queries import Queries
from .._table.table import number_strata
from .._typing import Array, Floats, Ints

_LEVEL_BITS = 10  # enough for the most levels that a column can have
_POOL_SIZE = 65  # one more than the most degrees of freedom that the kernel pools


class Wanted(IntEnum):
    """Which statistic to compute; `POOLED` is G with the three last fields of `Summary`."""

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


def summarise_tables(
    counts: Floats,
    offsets: Ints,
    x_levels: Ints,
    y_levels: Ints,
    wanted: Wanted,
    whole: bool = True,
) -> Floats:
    """Return a row of `Summary` fields for each flat table; `whole` if all counts are."""
    out = np.empty((len(x_levels), len(Summary._fields)))
    height = int(((x_levels + 1) * (y_levels + 1)).max()) + 2
    block, pool = (
        np.empty((height, max(1, min(136, 2**16 // height)))),
        np.empty((_POOL_SIZE, _POOL_SIZE)),
    )
    deviances = _deviances()[: None if whole else 0]
    _kernels.summarise_tables(
        counts, offsets, x_levels, y_levels, int(wanted), deviances, block, pool, out
    )
    return out


@cache
def _deviances() -> Array:
    table = np.zeros((48, 48, 48), np.float32)
    _kernels.tabulate_deviances(table)
    return table


def summarise_rows(
    codes: Array, levels: Ints, weights: Floats | None, wanted: Wanted, queries: Queries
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

    out = np.empty((len(queries), len(Summary._fields)))
    scratch, ends = _scratch(levels.max()), np.cumsum(opens_cell.sum(axis=1)).tolist()
    for q, (start, stop) in enumerate(pairwise([0, *ends])):
        shape = stop - start, levels[queries.x[q]], levels[queries.y[q]]
        arguments: list[Any] = [field[start:stop] for field in cells]
        arguments += [*shape, int(wanted), *scratch, out[q]]
        _kernels.summarise_cells(*arguments)
    return out


def _scratch(levels: int) -> tuple[Floats, Ints, Floats]:
    return (
        np.zeros((2, levels)),
        np.empty((2, levels), np.int64),
        np.empty((_POOL_SIZE, _POOL_SIZE)),
    )
