"""Each column's terms: a series basis that is orthonormal over the table's weighted rows.

=============  ====================================================================================
continuous     its *line* (the value, or its normal score if the tails are heavy); a *flag* for
               missing values and for each sentinel; and *curves*: the squared normal score, then
               cos(k pi u) of the rank u. A heavy-tailed column has its value among the curves.
ordinal        its place in the order, the same flags, and as many curves as span all its levels
nominal        Helmert's contrasts of its levels, the commonest first
=============  ====================================================================================

Whole numbers and dates also have the indicators of their factors. Any other term is
``table[bin] + slope * value``, so its product with any vector follows from a histogram.
Terms are numbered across the table, column by column. A *block* is a set of terms that enters a
model together: one tier of a column's terms, or what one step in basis size adds to the tensor
product of up to four columns' terms.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._data.tables.sampling import GOLDEN
from .._data.tables.table import Sums, offsets_of
from .._kernels.records import CONTINUOUS, CURVES, LANES, LINEAR, N_TIERS, NOMINAL, UNUSED
from .._runtime.workers import slices
from .._typing import Array, Bools, Floats, Ints
from .coding import FEWEST_IN_A_LEVEL, Coder, Factor, Part

NO_TERM, MOST_FACTORS = -1, 4
BOTH_LINES = -1  # the level of a block with two close columns' lines, whose difference may tell
MANY_LEVELS = 32  # a category with more is left out of graphs, and has no effect for its rarer ones
# How many terms of a number, and of a category, an interaction has at each basis size. Each step
# about doubles its degrees of freedom.
NUMBER_WIDTHS, _CATEGORY_WIDTHS = np.array([1, 2, 3, 5, 8]), np.array([4, 7, 10, 14, 18])
FEWEST_ROWS = 20  # that a term must rest on, or a chance overlap with another would seem real
N_BASIS_SIZES = len(NUMBER_WIDTHS)
_MOST_CURVES = 8  # by which point a smooth effect is all but removed


class Block(NamedTuple):
    """A tier of one column, or a basis size of the interaction of several, in ascending order."""

    columns: tuple[int, ...]
    level: int


def as_factors(terms: Ints) -> Ints:
    """Pad rows of terms, each of which stands for their product."""
    factors = np.full((len(terms), MOST_FACTORS), NO_TERM)
    factors[:, : terms.shape[1]] = terms
    return factors


def moments(coder: Coder, part: Part) -> Sums:
    """Return the sums over some rows that a `Basis` is built from."""
    bin_starts = offsets_of(coder.n_bins)
    sums = np.zeros((bin_starts[-1], 2)), np.zeros((len(coder.kinds), 3))
    _kernels.add_moments(*part.cells, part.weights, coder.zero_bins, bin_starts, *sums)
    return *sums, sum_by_level(coder.factors, part, part.weights)


def sum_by_level(factors: list[Factor], part: Part, vector: Floats) -> Floats:
    """Sum a vector over each level of each factor, and then over its missing values."""
    bin_starts = offsets_of(np.array([len(own.values) + 1 for own in factors], np.int64))
    sums, unused = np.zeros((bin_starts[-1], 2)), np.zeros((len(factors), 3))
    cells = part.cells._replace(starts=part.cells.starts[-len(factors) - 1 :])
    vector = np.ascontiguousarray(vector)
    _kernels.add_moments(*cells, vector, bin_starts, bin_starts, sums, unused)
    return sums[:, 0]


class Basis:
    """The terms of all columns. It holds no rows, so every part can apply it.

    Attributes
    ----------
    starts : ndarray of shape (n_columns + 1,)
        The number of each column's first term.
    edges : ndarray of shape (n_columns, N_TIERS + 1)
        Where each tier starts among the column's terms, and where the last ends.
    n_terms, n_leading, n_tested : ndarray of shape (n_columns,)
        How many terms a column has; how many give its value, as the line and flags or all the
        contrasts do; and by how many it is tested.
    kurtoses : ndarray
        The fourth moment of each term, by its number.
    widths : ndarray of shape (n_columns, N_DEPTHS)
        How many of its first terms a column brings to an interaction of each basis size.
    derived : list of Factor
        The factors. Their terms are numbered after all those above.
    level_sizes, level_starts : ndarray
        The weight of each of their levels, or 0 if it has too little; and where each one's start.
    """

    def __init__(self, coder: Coder, sums: Sums, n_rows: float) -> None:
        self.kinds = kinds = coder.kinds
        n_flags = coder.n_bins - 1 - coder.scales["last"] + coder.scales["first"]
        # The cube root is the rate at which a series estimate gains from more terms.
        n_smooth = int(np.clip(round(n_rows ** (1 / 3) * 0.6), 2, _MOST_CURVES))
        n_curves = np.where(kinds == CONTINUOUS, n_smooth, coder.n_bins)
        n_curves[kinds == LINEAR], n_curves[kinds == UNUSED] = -1, -2 - n_flags[kinds == UNUSED]
        room = np.minimum(
            coder.n_bins, np.where(kinds == NOMINAL, n_curves, n_curves + n_flags + 2)
        )
        table_starts = offsets_of(room * (coder.n_bins + 1))
        self._tables, self.kurtoses = np.zeros(table_starts[-1]), np.zeros(room.sum())
        self.edges = np.zeros((len(kinds), N_TIERS + 1), np.int64)
        _kernels.build_terms(
            kinds, coder.scales, coder.target, n_curves, offsets_of(coder.n_bins), sums[0] / n_rows,
            sums[1] / n_rows, table_starts, self._tables, self.edges, self.kurtoses,
            np.empty((4, coder.n_bins.max() + 1)),
        )  # fmt: skip

        self.n_terms = self.edges[:, -1].copy()
        self.starts = offsets_of(self.n_terms)
        self.n_leading = np.where(kinds == NOMINAL, self.n_terms, self.edges[:, CURVES])
        self.n_tested = np.where(kinds == CONTINUOUS, self.edges[:, CURVES + 1], self.n_terms)
        by_number = NUMBER_WIDTHS + np.outer(self.n_leading - 1, NUMBER_WIDTHS > 1)
        widths = np.where((kinds == NOMINAL)[:, None], _CATEGORY_WIDTHS, by_number)
        self.widths: Ints = np.minimum(widths, self.n_terms[:, None])

        owners = np.arange(len(kinds)).repeat(self.n_terms)
        places, n_bins = np.arange(len(owners)) - self.starts[owners], coder.n_bins[owners]
        tables = table_starts[owners] + places * (n_bins + 1)
        self._layout = np.column_stack([owners, tables, n_bins, coder.zero_bins[owners]])
        self._most_bins = int(coder.n_bins.max())
        self._factors: dict[Block, Ints] = {}
        self.derived, self.level_sizes = coder.factors, sums[2]
        self._add_indicators(n_rows)

    def _add_indicators(self, n_rows: float) -> None:
        """Give each level of a factor a term, but for its first and those that are too rare.

        The terms share one table, with a single 1, into which each looks from its own place.
        """
        lengths = np.array([len(own.values) + 1 for own in self.derived], np.int64)
        self.level_starts = starts = offsets_of(lengths)
        self.level_sizes[starts[1:] - 1] = 0
        self.level_sizes[self.level_sizes < FEWEST_IN_A_LEVEL] = 0
        owners, common = np.arange(len(lengths)).repeat(lengths), np.flatnonzero(self.level_sizes)
        levels = common[1:][np.diff(owners[common]) == 0]
        # The column's smooth terms make its last few indicators redundant. Were those of adjacent
        # levels, the smooth terms would be nearly collinear on them, and the sweeps unstable.
        levels = levels[
            np.lexsort(((levels - starts[owners[levels]]) * GOLDEN % 1, owners[levels]))
        ]
        owners, longest = owners[levels], int(lengths.max(initial=0))
        tables = len(self._tables) + longest - (levels - starts[owners])
        layout = [len(self.kinds) + owners, tables, lengths[owners], 0 * owners]
        self._tables = np.append(self._tables, np.arange(2 * longest + 1) == longest)
        self._layout = np.vstack([self._layout, np.transpose(layout)])
        kurtoses = n_rows / self.level_sizes[levels]
        self.kurtoses = np.append(self.kurtoses[: self.starts[-1]], kurtoses)
        bounds = self.starts[-1] + owners.searchsorted(np.arange(len(lengths) + 1))
        self._indicators = {
            Block((own.column,), own.level): range(*bounds[at : at + 2])
            for at, own in enumerate(self.derived)
        }

    def is_common(self, n_rows: float) -> Bools:
        """Tell which columns' lines rest on enough of so many rows to show a product or an edge.

        A term's kurtosis is about all the rows over the number that it rests on.
        """
        kurtoses = np.append(self.kurtoses, np.inf)[self.starts[:-1]]
        is_common: Bools = (self.n_terms > 0) & (kurtoses <= max(n_rows / FEWEST_ROWS, 10))
        return is_common

    def terms(self, columns: Ints, counts: Ints) -> Ints:
        """Return the numbers of so many first terms of each of some columns."""
        offsets = counts.cumsum() - counts
        terms: Ints = np.arange(counts.sum()) + (self.starts[columns] - offsets).repeat(counts)
        return terms

    def bins_of(self, terms: Ints) -> Ints:
        """Return, for each term: its column or factor, its number of bins, and the bin of 0."""
        return self._layout[terms].T[[0, 2, 3]]

    def values_at(self, terms: Ints, bins: Ints) -> Floats:
        """Return each term's value in a bin. Past its last bin stands its slope."""
        values: Floats = self._tables[self._layout[terms, 1] + bins]
        return values

    def factors(self, block: Block) -> Ints:
        """Return, for each of a block's terms, the terms whose product it is; padded."""
        if block not in self._factors:
            columns, level = block
            starts = [int(self.starts[column]) for column in columns]
            if level == BOTH_LINES:
                return as_factors(np.array(starts)[:, None])
            if len(columns) == 1 and level >= N_TIERS:
                return as_factors(np.array(self._indicators.get(block, ()), np.int64)[:, None])
            places: list[tuple[int, ...]]
            if len(columns) == 1:
                places = list(product(range(*self.edges[columns[0], level : level + 2].tolist())))
            else:
                widths = self.widths[list(columns)]
                old = {*product(*map(range, (widths[:, level - 1] * (level > 0)).tolist()))}
                places = [
                    k for k in product(*map(range, widths[:, level].tolist())) if k not in old
                ]
            terms = np.array(places, np.int64).reshape(-1, len(columns)) + starts
            self._factors[block] = as_factors(terms)
        return self._factors[block]

    def evaluate(self, part: Part, factors: Ints, out: Array | None = None) -> Array:
        """Return terms, or products of terms, with the shape (terms, rows)."""
        out = np.empty((len(factors), len(part))) if out is None else out
        factors = factors[:, None] if factors.ndim == 1 else factors
        factors, buffer = np.ascontiguousarray(factors), np.empty(len(part))
        _kernels.evaluate_terms(*part.cells, self._layout, self._tables, factors, out, buffer)
        return out

    def multiply(self, part: Part, columns: Ints, vectors: Floats) -> Floats:
        """Multiply all terms of some columns by vectors over the rows; (terms, vectors)."""
        n_terms, products = self.n_terms[columns].sum(), []
        buffer, lanes = _aligned(self._most_bins + 8), _aligned(len(part))
        for some in slices(len(vectors), LANES):
            width, out = some.stop - some.start, _aligned(n_terms)
            lanes[:, :width], totals = vectors[some].T, np.zeros(LANES)
            totals[:width] = vectors[some].sum(axis=1)
            _kernels.multiply_terms(
                *part.cells, self._layout, self._tables, self.starts, columns, lanes, totals, out,
                buffer,
            )  # fmt: skip
            products.append(out[:, :width])
        return np.hstack(products)


def _aligned(n_samples: int) -> Floats:
    """Return zeros in `LANES` columns, each row in one cache line, which is thrice as fast."""
    spare = np.zeros(LANES * (n_samples + 1))
    start = -spare.ctypes.data // 8 % LANES
    return spare[start : start + LANES * n_samples].reshape(n_samples, LANES)
