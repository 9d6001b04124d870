"""The columns of a table as regression terms, and the regressions among them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._table.queries import Queries, look_up
from .._table.schema import NONE_MISSING, Schema
from .._table.table import StoredTable, offsets_of
from .._typing import Array, Floats, Ints
from .._workers import allowed_threads, slices, thread_map

_MOST_INDICATORS = 128
_FEWEST_ROWS_PER_INDICATOR = 3
_MOST_INTERACTIONS = 96  # as in the kernel
_MOST_TERMS = 400  # leading terms in a conditioning set; a larger set gives no answer
_OUTPUT = (5, 6)  # fields by parts
_MOST_GRAM_TERMS = 4000
_POOL_TERMS = 2048
_POOL_BYTES = 2**30


class Fit(NamedTuple):
    """What the residuals of x and y share; one row per query in each field.

    There are six parts. The first four set x's value or curves against y's value or curves. The
    last two set the product of the values against the conditioning columns, and their pairs.
    """

    residual_dof: Floats
    n_curves: Floats  # among the conditioning set's terms
    curvature: Floats  # (n_queries, 2): what those explain of x and of y, over what is left
    x_terms: Floats  # (n_queries, 6): how many terms stand on each side of each part
    y_terms: Floats
    overlap: Floats  # (n_queries, 6): Pillai's trace, the sum of squared canonical correlations
    inflation: Floats  # (n_queries, 6): how much unequal spreads raise that sum's null mean


class Expansion:
    """Which terms each column has. It depends on no rows, so every partition can apply it."""

    def __init__(self, table: StoredTable, linear: bool) -> None:
        self.schema: Schema = table.schema
        self.linear = linear
        self.n_curves = 0 if linear else 1 + int(np.clip(round(table.n_rows ** (1 / 3) / 2), 1, 8))
        self.indicated: dict[int, Array] = {}
        size = len(table.labels)
        self.bends = self.schema.continuous & (not linear)
        self.exact = np.zeros(size, np.int64)
        self.leading = np.ones(size, np.int64) + (self.schema.missing_code != NONE_MISSING)
        self.total = self.leading + self.n_curves
        if linear:
            return
        categorical = np.flatnonzero(~self.schema.continuous)
        counts = []
        if len(categorical):
            flat, offsets = table.level_counts(categorical)
            counts = np.split(flat, offsets[1:-1])
        for column, count in zip(categorical.tolist(), counts, strict=True):
            self.indicated[column] = _common_levels(count)
            self.leading[column] = self.total[column] = max(1, len(self.indicated[column]))
        for column, coding in self.schema.codings.items():
            if (scale := coding.scale) is not None:
                self.exact[column] = self.leading[column] if scale.heavy_tailed else 0
                if scale.codes is not None and table.n_rows >= 20 * len(scale.codes):
                    self.total[column] += len(scale.codes)

    def fill(self, table: StoredTable, column: int, out: Array) -> None:
        """Write a column's terms, one to a row of `out`."""
        if column in self.indicated:
            levels = self.indicated[column]
            out[:] = levels[:, None] == table.codes(column) if len(levels) else 0
            return
        values = table.values(column)
        missing, leading = np.isnan(values), self.leading[column]
        scale = self.schema.codings[column].scale if self.schema.continuous[column] else None
        if scale is None:
            out[0] = (
                table.codes(column)
                if self.schema.levels[column] <= 2
                else self._unit_range(column, values)
            )
        elif self.linear:
            out[0] = scale.standardise(values)
        else:
            smooth = out[leading - 1 : leading + self.n_curves]
            scale.fill_terms(values, smooth)
            out[0] = smooth[0]
            if scale.codes is not None and len(out) > leading + self.n_curves:
                out[leading + self.n_curves :] = scale.codes[:, None] == values
        if leading > 1:
            out[:, missing] = 0
            out[1] = missing

    def _unit_range(self, column: int, values: Floats) -> Floats:
        """Bring numbers with few levels into a range where single precision tells them apart."""
        known = self.schema.codings[column].starts if column in self.schema.codings else values
        known = known[np.isfinite(known)].astype(np.float64)
        low, high = (known.min() / 2, known.max() / 2) if len(known) else (0.0, 0.0)
        scaled: Floats = np.clip((values / 2 - low) / (high - low or 1.0), -1, 2)
        return scaled

    def layout(self, columns: Ints) -> Ints:
        """Lay `columns` out one after the other, behind the constant, as the kernel expects."""
        first = 1 + offsets_of(self.total[columns])[:-1]
        fields = (self.leading, self.total, self.exact, self.bends)
        return np.column_stack([first, *(field[columns] for field in fields)]).astype(np.int64)


def _common_levels(counts: Floats) -> Array:
    """Choose the levels that get an indicator; the others make up the baseline."""
    least = np.sort(counts)[-_MOST_INDICATORS] if len(counts) > _MOST_INDICATORS else 0
    common = np.flatnonzero((counts >= _FEWEST_ROWS_PER_INDICATOR) & (counts > least))
    return common[:-1] if len(common) == len(counts) else common


class Regressions:
    """Runs regressions on a bounded pool of terms, whose products are worked out once."""

    def __init__(self, table: StoredTable, linear: bool = False) -> None:
        self._table = table
        self._expansion = Expansion(table, linear)
        self._layout = np.zeros((len(table.labels), 5), np.int64)
        self._weights = np.empty(0) if table.weights is None else table.weights
        self._terms: Array = np.empty((0, 0), np.float32)
        self._gram, self._used = np.empty((0, 0)), 0
        # Where the pool cannot hold every column, terms are kept aside to save working them out.
        self._kept_aside: dict[int, Array] = {}
        self._spare_bytes = _POOL_BYTES // 4 if self._expansion.total.sum() >= _POOL_TERMS else 0
        if not table.in_memory:
            self._layout = self._expansion.layout(np.arange(len(table.labels)))
            self._gram = _summed_gram(table, self._expansion)

    def fit(self, queries: Queries, use_rows: bool) -> Fit:
        """Regress each query's x and y on its set. Without `use_rows`, see no interactions."""
        out = np.zeros((len(queries), *_OUTPUT))
        feasible = look_up(self._expansion.leading, queries.given, 0).sum(axis=1) <= _MOST_TERMS
        if feasible.any():
            parts = [self._run(batch, use_rows) for batch in self._loaded(queries[feasible])]
            out[feasible] = np.concatenate(parts)
        return Fit(
            out[:, 4, 0], out[:, 4, 1], out[:, 4, 2:4], out[:, 0], out[:, 1], out[:, 2], out[:, 3]
        )

    def _run(self, queries: Queries, use_rows: bool) -> Floats:
        total, leading = self._expansion.total, self._expansion.leading
        room = int(min(self._table.n_rows / 10, 256))
        z_leading = look_up(leading, queries.given, 0).sum(axis=1).max()
        z_total = min(look_up(total, queries.given, 0).sum(axis=1).max(), 2 * z_leading + room)
        width = int(3 + z_total + total[queries.x].max() + total[queries.y].max())
        z_depth = min(_MOST_INTERACTIONS, z_leading * (z_leading + 3) // 2)
        depth = max(z_depth, leading[queries.x].max(), leading[queries.y].max())
        height = self._terms.shape[1]

        def run(piece: slice) -> Floats:
            batch = queries[piece]
            out = np.zeros((len(batch), *_OUTPUT))
            sides = np.empty((3, depth, height if use_rows else 0), np.float32)
            _kernels.regress(
                self._terms, self._weights, self._gram, self._layout, batch.x, batch.y,
                batch.given, room, use_rows, np.empty((width, width)), sides, out,
            )  # fmt: skip
            return out

        work = width**3 + 4 * width * height  # for one query; pieces are short so Ctrl-C is heard
        threads = allowed_threads() if work * len(queries) > 1e7 else 1
        step = min(int(5e8 / work), -(-len(queries) // threads))
        return np.concatenate(thread_map(run, slices(len(queries), step), threads))

    def _loaded(self, queries: Queries) -> Iterator[Queries]:
        """Yield a batch in order, in pieces, each once its columns are in the pool."""
        if not self._table.in_memory:
            yield queries
            return
        total, columns = self._expansion.total, queries.columns()
        height = self._terms.shape[1] or len(self._table.codes(0))
        capacity = max(
            len(self._terms), min(1 + total.sum(), _POOL_TERMS, _POOL_BYTES // (4 * height))
        )
        needed = 1 + total[columns].sum()
        if needed > capacity and len(queries) > 1:
            yield from self._loaded(queries[: len(queries) // 2])
            yield from self._loaded(queries[len(queries) // 2 :])
            return

        absent = columns[self._layout[columns, 0] == 0]
        if self._used + total[absent].sum() > len(self._terms):
            if len(self._terms) < max(capacity, needed):
                self._terms = np.empty((max(capacity, needed), height), np.float32)
                self._gram = np.empty((len(self._terms), len(self._terms)))
            self._terms[0], self._layout[:], self._used, absent = 1, 0, 1, columns
            self._gram[0, 0] = np.nan
        if len(absent):
            self._layout[absent] = self._expansion.layout(absent)
            self._layout[absent, 0] += self._used - 1
            old, self._used = self._used, self._used + total[absent].sum()
            self._gram[old : self._used, : self._used] = self._gram[:old, old : self._used] = np.nan
            thread_map(self._fill, absent.tolist(), allowed_threads() if height > 20_000 else 1)
        yield queries

    def _fill(self, column: int) -> None:
        first = self._layout[column, 0]
        out = self._terms[first : first + self._expansion.total[column]]
        if column in self._kept_aside:
            out[:] = self._kept_aside[column]
            return
        self._expansion.fill(self._table, column, out)
        if self._spare_bytes >= out.nbytes:
            self._kept_aside[column], self._spare_bytes = out.copy(), self._spare_bytes - out.nbytes


def _summed_gram(table: StoredTable, expansion: Expansion) -> Floats:
    """Return the products of all terms with each other, the constant first."""
    if (n_terms := expansion.total.sum()) > _MOST_GRAM_TERMS:
        raise ValueError(
            f"A regression test on Dask input takes at most {_MOST_GRAM_TERMS} terms, and "
            f"these columns make {n_terms}. Pass fewer columns, or use ci_test='pooled'."
        )
    work, height = partial(_chunk_gram, expansion), 2**22 // (1 + n_terms)
    gram: Floats = table.sum_over_chunks(work, height)  # type: ignore[attr-defined]
    return gram


def _chunk_gram(expansion: Expansion, chunk: StoredTable) -> Floats:
    terms = np.ones((1 + expansion.total.sum(), chunk.n_stored))
    for column, (first, _, total, _, _) in enumerate(
        expansion.layout(np.arange(len(chunk.labels)))
    ):
        expansion.fill(chunk, column, terms[first : first + total])
    return terms @ terms.T
