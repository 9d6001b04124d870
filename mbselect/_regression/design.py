"""A table as the regression reads it: coded parts, their basis, and sums over them."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from .._data.tables.sampling import sample_rows
from .._data.tables.table import StoredTable, Sums
from .._typing import Floats, Ints
from .basis import Basis, moments
from .coding import Coder, Part

# The sample that sets the bins and screens the interactions. The most rows show a product that
# holds a thousandth of the variance, and a wide table gets fewer.
SAMPLED_ROWS, FEWEST_SAMPLED_ROWS, _SAMPLED_CELLS = 2**15, 2**12, 2**25


class Design:
    """The terms of a table's columns on all its rows, wherever those lie.

    Attributes
    ----------
    n_rows : float
        The rows' total weight.
    sample : Part
        A seeded sample of the rows, in memory. All of them, unless the table is long.
    """

    def __init__(self, table: StoredTable, is_linear: bool = False) -> None:
        self.table, self.n_rows = table, table.n_rows
        n_samples = np.clip(_SAMPLED_CELLS // len(table.labels), FEWEST_SAMPLED_ROWS, SAMPLED_ROWS)
        rows = sample_rows(table.n_stored, n_samples)
        is_whole = len(rows) == table.n_stored and table.in_memory
        sample = table if is_whole else table.take(rows)
        self.coder = Coder(table, _as_repeats(table, n_samples) or sample, is_linear)
        self._parts = table.map_parts(self.coder.code)
        is_coded = is_whole and len(self._parts) == 1
        self.sample: Part = self._parts[0] if is_coded else self.coder.code(sample)
        self.basis = Basis(self.coder, self.sum(partial(moments, self.coder)), self.n_rows)

    def sum(self, work: Callable[[Part], Sums]) -> Sums:
        """Add up the arrays that `work` makes of each part. On Dask it must be picklable."""
        return self.table.sum_parts(self._parts, work)

    def keep_together(self, part: Part) -> None:
        """Sum over this one part from now on, which has all the rows in the table's order."""
        self._parts, self.sample = [part], part

    def products(self, columns: Ints, terms: Ints) -> Floats:
        """Return the mean products of all terms of some columns with some other terms."""
        products: Floats = self.sum(partial(_products, self.basis, columns, terms))[0]
        return products / self.n_rows

    @cached_property
    def n_clusters(self) -> float:
        """Kish's effective number of independent groups or rows."""
        if self.table.groups is None:
            return self.n_rows
        sizes = np.bincount(self.table.groups, self.table.weights)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    @property
    def is_simple(self) -> bool:
        """Whether the rows are a simple random sample: without groups or sampling weights."""
        return self.table.groups is None and self.table.has_whole_counts


def _as_repeats(table: StoredTable, n_samples: int) -> StoredTable | None:
    """Return a sample of the rows that whole weights stand for, if a table in memory has those."""
    if not table.in_memory or table.weights is None or not table.has_whole_counts:
        return None
    repeats = sample_rows(int(table.n_rows), n_samples)
    return table.take(table.weights.cumsum().searchsorted(repeats, "right"))


def _products(basis: Basis, columns: Ints, terms: Ints, part: Part) -> Sums:
    # A few at a time, since there may be thousands.
    pieces = np.array_split(terms, range(64, len(terms), 64))
    vectors = (basis.evaluate(part, piece) * part.weights for piece in pieces)
    return [np.hstack([basis.multiply(part, columns, own) for own in vectors])]
