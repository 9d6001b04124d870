"""Statistics of contingency tables, from whichever source counted them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._typing import Floats, Ints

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


class Cells(NamedTuple):
    """The occupied cells of one table, sorted by stratum."""

    strata: Ints
    x: Ints
    y: Ints
    counts: Floats


def summarise_tables(
    counts: Floats, offsets: Ints, x_levels: Ints, y_levels: Ints, wanted: Wanted
) -> Floats:
    """Return a row of `Summary` fields for each flat table."""
    out = np.empty((len(x_levels), len(Summary._fields)))
    scratch = _scratch(max(x_levels.max(), y_levels.max()))
    _kernels.summarise_tables(counts, offsets, x_levels, y_levels, int(wanted), *scratch, out)
    return out


def summarise_cells(cells: Cells, x_levels: int, y_levels: int, wanted: Wanted) -> Floats:
    """Return the `Summary` fields of one table."""
    out = np.empty(len(Summary._fields))
    scratch = _scratch(max(x_levels, y_levels))
    _kernels.summarise_cells(*cells, len(cells.x), x_levels, y_levels, int(wanted), *scratch, out)
    return out


def _scratch(levels: int) -> tuple[Floats, Ints, Floats]:
    return (
        np.zeros((2, levels)),
        np.empty((2, levels), np.int64),
        np.empty((_POOL_SIZE, _POOL_SIZE)),
    )
