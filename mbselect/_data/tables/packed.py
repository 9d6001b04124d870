"""A table in memory, held as bit planes."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain

import numpy as np

from ... import _kernels
from ..._runtime.workers import allowed_threads, slices, thread_map
from ..._typing import Array, Bools, Floats, Ints
from ..reading.raw import RawTable
from .queries import NO_COLUMN, Queries
from .schema import Schema
from .table import StoredTable, offsets_of

_WORD = 64  # rows
NO_WEIGHTS = np.empty(0)
_FEWEST_ROWS_TO_FOCUS = 50_000
_MOST_FOCUSED = 20
_CHUNKS_AT_ONCE = 8
_FEW_CELLS = 2**15  # are counted sooner than a kernel is loaded, let alone compiled


class PackedTable(StoredTable):
    """Codes packed at the fewest bits a cell; the numbers stay in the caller's own arrays."""

    def __init__(self, schema: Schema, raw: RawTable, weights: Floats | None) -> None:
        """Make room for the schema's levels, with every code 0 until it is stored."""
        super().__init__(schema, raw.n_rows, weights)
        self._raw = raw
        self._joint: tuple[Bools, Ints, PackedTable] | None = None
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
        codes = np.zeros(self.n_stored, np.int16)
        for bit in range(int(self.levels[column] - 1).bit_length()):
            plane = self.planes[self.first_planes[column] + bit].view(np.uint8)
            codes |= (
                np.unpackbits(plane, count=self.n_stored, bitorder="little").astype(np.int16) << bit
            )
        return codes

    def values(self, column: int) -> Floats:
        return self._raw.numbers(column)

    def store(self, column: int, codes: Array) -> None:
        """Write one column's codes."""
        for bit in range(int(self.levels[column] - 1).bit_length()):
            packed = np.packbits((codes & (1 << bit)) != 0, bitorder="little")
            self.planes[self.first_planes[column] + bit].view(np.uint8)[: len(packed)] = packed

    def sum_over_chunks(self, work: Callable[[StoredTable], Floats], height: int) -> Floats:
        if self.n_stored <= height:
            return work(self)
        chunks = slices(self.planes.shape[1], height // _WORD)

        def on_chunk(words: slice) -> Floats:
            return work(self._chunk(words, slice(_WORD * words.start, _WORD * words.stop)))

        # A few at a time, so that their results take little room; the order of the sum is fixed.
        batches = (chunks[some] for some in slices(len(chunks), _CHUNKS_AT_ONCE))
        parts = (thread_map(on_chunk, batch, allowed_threads()) for batch in batches)
        return reduce(np.add, chain.from_iterable(parts))

    def take(self, rows: Ints) -> StoredTable:
        part = PackedTable(self.schema, self._raw.take(rows), _taken(self.weights, rows))
        bits = self.planes.view(np.uint8).take(rows // 8, axis=1) >> (rows % 8).astype(np.uint8) & 1
        bits = np.pad(bits, [(0, 0), (0, -len(rows) % _WORD)])
        part.first_planes = self.first_planes
        part.planes = np.packbits(bits, axis=1, bitorder="little").copy(order="C").view(np.uint64)
        part.survival, part.screened = self.survival and self.survival.take(rows), self.screened
        if self.groups is not None:
            part.groups = np.unique(self.groups[rows], return_inverse=True)[1]
        return part

    def _chunk(self, words: slice, rows: slice) -> "PackedTable":
        part = PackedTable(self.schema, self._raw.take(rows), _taken(self.weights, rows))
        part.first_planes, part.planes = self.first_planes, self.planes[:, words].copy(order="C")
        return part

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
        counts = np.zeros(offsets[-1])
        weights = NO_WEIGHTS if self.weights is None else self.weights
        _kernels.count_tables(
            self.planes, self.first_planes, self.levels, self.n_stored, weights,
            queries.x, queries.y, queries.given, offsets, counts,
        )  # fmt: skip
        return counts


def _taken(weights: Floats | None, rows: Ints | slice) -> Floats | None:
    return None if weights is None else weights[rows]


def depth_of(levels: Ints) -> Ints:
    """Return how many bits each number of levels needs."""
    return np.frexp(levels - 1)[1].astype(np.int64)
