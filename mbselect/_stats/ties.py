"""Break ties by content, so that no answer depends on the order of rows or columns."""

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._typing import Floats, Ints
from .contingency import Wanted, summarise

_KEPT_BITS = 26  # half of a double's: far above rounding error, far below any real difference
_MOST_WORK = 1e9  # rows counted for one set of signatures, which takes about a second


def rounded(values: Floats) -> Floats:
    """Drop the digits that depend on the order of summation, so that equal values compare equal."""
    fractions, exponents = np.frexp(values)
    shortened: Floats = np.ldexp(np.rint(fractions * 2**_KEPT_BITS), exponents - _KEPT_BITS)
    return shortened


def signatures(table: StoredTable, columns: Ints) -> Floats:
    """Return each column's association with all others. Copies and recodings get the same one.

    Where that would cost too much, as it can only in tables where ties are mere chance, the
    columns are compared with each other alone.
    """
    probes, cost = table.schema.usable(), len(columns) * (table.n_stored + 2000)
    if cost * len(probes) > _MOST_WORK:
        probes = columns
    if cost * len(probes) > 10 * _MOST_WORK:
        return np.zeros(len(columns))
    queries = Queries.of(np.tile(probes, len(columns)), np.repeat(columns, len(probes)))
    return signatures_from(summarise(table, queries, Wanted.G).statistic.reshape(len(columns), -1))


def signatures_from(statistics: Floats) -> Floats:
    """Reduce each row of statistics to one number, on which weak associations still tell."""
    return rounded(np.sqrt(1 + statistics).sum(axis=1))
