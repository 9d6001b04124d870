"""A table in memory, held as bit planes."""

from collections.abc import Sequence

import numpy as np

from ... import _kernels
from ..._typing import Array, Bools, Floats, Ints
from ..reading.raw import RawTable
from .quantiles import bin_starts
from .queries import NO_COLUMN, Queries
from .schema import Schema
from .table import StoredTable, offsets_of

_WORD = 64  # rows
NO_WEIGHTS = np.empty(0)
_FEWEST_ROWS_TO_FOCUS = 50_000
_MOST_FOCUSED = 20
_FEW_CELLS = 2**15  # are counted sooner than a kernel is loaded, let alone compiled


class PackedTable(StoredTable):
    """Codes packed at the fewest bits a cell; the numbers stay in the caller's own arrays.

    The `unbinned` columns get their codes when those are first read, as a regression never does.
    """

    def __init__(self, schema: Schema, raw: RawTable, weights: Floats | None) -> None:
        """Make room for the schema's levels, with every code 0 until it is stored."""
        super().__init__(schema, raw.n_rows, weights)
        self.raw = raw
        self._joint: tuple[Bools, Ints, PackedTable] | None = None
        self.unbinned = np.zeros(len(schema.labels), bool)
        self.first_planes = offsets_of(depth_of(schema.levels))
        self.planes = np.zeros((self.first_planes[-1], (raw.n_rows + 63) // 64), np.uint64)

    @classmethod
    def from_codes(cls, codes: list[Array], levels: Ints, weights: Floats | None) -> "PackedTable":
        """Pack columns that are coded already, and have no numbers behind them."""
        schema = Schema.blank(list(range(len(codes))))
        schema.levels[:] = levels
        table = cls(schema, RawTable(schema.labels, len(codes[0])), weights)
        for column, values in enumerate(codes):
            table.store(column, values)
        return table

    def codes(self, column: int) -> Array:
        self._bin([column])
        codes = np.zeros(self.n_stored, np.int16)
        for bit in range(int(self.levels[column] - 1).bit_length()):
            plane = self.planes[self.first_planes[column] + bit].view(np.uint8)
            codes |= (
                np.unpackbits(plane, count=self.n_stored, bitorder="little").astype(np.int16) << bit
            )
        return codes

    def values(self, column: int) -> Floats:
        return self.raw.numbers(column)

    def store(self, column: int, codes: Array) -> None:
        """Write one column's codes."""
        for bit in range(int(self.levels[column] - 1).bit_length()):
            packed = np.packbits((codes & (1 << bit)) != 0, bitorder="little")
            self.planes[self.first_planes[column] + bit].view(np.uint8)[: len(packed)] = packed

    def _take(self, rows: Ints | slice) -> StoredTable:
        weights = None if self.weights is None else self.weights[rows]
        part = PackedTable(self.schema, self.raw.take(rows), weights)
        part.first_planes, part.unbinned = self.first_planes, self.unbinned.copy()
        if isinstance(rows, slice):  # which starts at a whole word
            part.planes = self.planes[:, rows.start // _WORD : -(-rows.stop // _WORD)].copy()
            return part
        part.planes = np.zeros((len(self.planes), part.planes.shape[1]), np.uint64)
        stored = np.flatnonzero(~self.unbinned.repeat(np.diff(self.first_planes)))
        bits = self.planes[stored].view(np.uint8)[:, rows // 8] >> (rows % 8).astype(np.uint8) & 1
        packed = np.packbits(bits, axis=1, bitorder="little")
        part.planes.view(np.uint8)[stored, : packed.shape[1]] = packed
        return part

    def _bin(self, columns: Ints | list[int]) -> None:
        """Store the quantile bins of those columns that still lack them."""
        for column in np.compress(self.unbinned[columns], columns).tolist():
            values, has_missing = self.values(column), bool(self.schema.has_missing[column])
            is_present = ~np.isnan(values)
            distinct, codes = np.unique(values[is_present], return_inverse=True)
            counts = np.bincount(codes, None if self.weights is None else self.weights[is_present])
            starts = bin_starts(distinct, counts, self.levels[column] - has_missing)
            codes = starts[1:].searchsorted(values, "right")
            self.store(column, np.where(is_present, codes, self.schema.missing_code[column]))
            self.unbinned[column] = False

    def level_counts(self, columns: Ints) -> tuple[Floats, Ints]:
        if len(columns) * self.n_stored > _FEW_CELLS or not len(columns):
            return super().level_counts(columns)
        counts = [np.bincount(self.codes(at), self.weights, self.levels[at]) for at in columns]
        return np.concatenate(counts, dtype=np.float64), offsets_of(self.levels[columns])

    def focus(self, columns: Sequence[int]) -> None:
        """Count the columns' joint table once, if it is much shorter than the rows."""
        if self.n_stored < _FEWEST_ROWS_TO_FOCUS or not 4 <= len(columns) <= _MOST_FOCUSED:
            return
        chosen = np.array(sorted(columns))
        if self._joint and self._joint[0][chosen].all():
            return
        levels = self.levels[chosen]
        if np.log(levels).sum() <= np.log(min(self.n_stored / 5, 2**20)):
            whole = Queries.of(chosen[-1], chosen[-2], chosen[:-2])
            counts = self.count(whole, np.array([0, levels.prod()]))
            cells = np.flatnonzero(counts)
            codes = list(np.unravel_index(cells, levels))
            is_held = np.zeros(len(self.levels) + 1, bool)
            is_held[chosen] = is_held[NO_COLUMN] = True
            self._joint = is_held, chosen, PackedTable.from_codes(codes, levels, counts[cells])

    def count(self, queries: Queries, offsets: Ints) -> Floats:
        if focused := self._joint:  # read once, since another search may replace it
            is_held, columns, joint = focused
            if all(is_held[field].all() for field in (queries.x, queries.y, queries.given)):
                return joint.count(queries.renumbered(columns), offsets)
        if len(queries) and self.unbinned.any():
            self._bin(queries.columns())
        counts = np.zeros(offsets[-1])
        weights = NO_WEIGHTS if self.weights is None else self.weights
        _kernels.count_tables(
            self.planes, self.first_planes, self.levels, self.n_stored, weights,
            queries.x, queries.y, queries.given, offsets, counts,
        )  # fmt: skip
        return counts


def depth_of(levels: Ints) -> Ints:
    """Return how many bits each number of levels needs."""
    return np.frexp(levels - 1)[1].astype(np.int64)
