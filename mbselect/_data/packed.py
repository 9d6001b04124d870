"""A table in memory, held as bit planes."""

import numpy as np

from .. import _kernels
from .._typing import Array, Floats, Ints
from .queries import Queries
from .raw import RawTable
from .schema import Schema
from .table import Table, offsets_of

NO_WEIGHTS = np.empty(0)


class PackedTable(Table):
    """Codes packed at the fewest bits a cell; the numbers stay in the caller's own arrays."""

    def __init__(self, schema: Schema, raw: RawTable, weights: Floats | None) -> None:
        """Make room for the schema's levels, with every code 0 until it is stored."""
        super().__init__(schema, raw.n_rows if weights is None else float(weights.sum()), weights)
        self._raw = raw
        self._height = raw.n_rows
        self._first = offsets_of(depth_of(schema.levels))
        self._planes = np.zeros((self._first[-1], (raw.n_rows + 63) // 64), np.uint64)

    @classmethod
    def from_codes(cls, codes: list[Array], levels: Ints, weights: Floats | None) -> "PackedTable":
        """Pack columns that are coded already, and have no numbers behind them."""
        schema = Schema.blank(list(range(len(codes))))
        schema.levels[:] = levels
        table = cls(schema, RawTable(schema.labels, len(codes[0])), weights)
        for column, values in enumerate(codes):
            table._store(column, values)
        return table

    def codes(self, column: int) -> Array:
        codes = np.zeros(self._height, np.int16)
        for bit in range(int(self.levels[column] - 1).bit_length()):
            plane = self._planes[self._first[column] + bit].view(np.uint8)
            codes |= (
                np.unpackbits(plane, count=self._height, bitorder="little").astype(np.int16) << bit
            )
        return codes

    def values(self, column: int) -> Floats:
        return self._raw.numbers(column)

    def _store(self, column: int, codes: Array) -> None:
        for bit in range(int(self.levels[column] - 1).bit_length()):
            packed = np.packbits((codes & (1 << bit)) != 0, bitorder="little")
            self._planes[self._first[column] + bit].view(np.uint8)[: len(packed)] = packed

    def _count(self, queries: Queries, offsets: Ints) -> Floats:
        counts = np.zeros(offsets[-1])
        weights = NO_WEIGHTS if self.weights is None else self.weights
        _kernels.count_tables(
            self._planes, self._first, self.levels, self._height, weights,
            queries.x, queries.y, queries.given, offsets, counts,
        )  # fmt: skip
        return counts


def depth_of(levels: Ints) -> Ints:
    """Return how many bits each number of levels needs."""
    return np.frexp(levels - 1)[1].astype(np.int64)
