"""A table whose rows stay in the partitions of a Dask collection. Only sums come back."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from ..._runtime.optional import require
from ..._typing import Array, Floats, Ints
from ..reading.partitions import PartitionedSource, merge_in_tree
from ..reading.raw import Block, RawTable
from .packed import PackedTable
from .queries import Queries
from .schema import Coding, Schema
from .table import CodedRows, StoredTable, Sums, add_sums, offsets_of

_MOST_DISTINCT_ROWS = 2**21  # that may be brought together on one worker


class PartitionedTable(StoredTable):
    """Partitions are coded alike and kept, packed, on the workers; a batch costs one pass.

    A text column's vocabulary numbers its categories, alike in all partitions.
    """

    in_memory = False

    def __init__(
        self, schema: Schema, n_stored: int, source: PartitionedSource, vocabularies: list[Any]
    ) -> None:
        super().__init__(schema, n_stored, None)
        self._source, self._vocabularies = source, vocabularies
        self._packed = require("dask", "dask").persist(*source.each(_pack, schema, vocabularies))

    def codes(self, column: int) -> NoReturn:
        raise TypeError(
            "This test reads single rows, so it cannot work from sums over Dask partitions. Use "
            "ci_test='auto', 'pooled', 'g', 'chi2', 'cmi', 'regression' or 'fisher-z' with "
            "missing='level', or compute() a sample of the table."
        )

    values = codes

    def count(self, queries: Queries, offsets: Ints) -> Floats:
        counts: Floats = self._sum(PackedTable.count, operator.add, queries, offsets)
        return counts

    def coded_rows(self, queries: Queries) -> Iterator[CodedRows]:
        """Yield each set of columns' distinct rows, with their counts, unless they are too many."""
        sets = [tuple(sorted({x, y, *given})) for x, y, given in queries]
        for columns in dict.fromkeys(sets):
            rows, weights = self._sum(_distinct_rows, _merge_rows, list(columns))
            if len(rows):
                places = np.flatnonzero([other == columns for other in sets])
                yield CodedRows(places, np.array(columns), rows.T, weights)

    def _take(self, rows: Ints | slice) -> StoredTable:
        dask, rows = require("dask", "dask"), np.asarray(rows)
        lengths = dask.compute(*(dask.delayed(_length)(part) for part in self._packed))
        starts, order = offsets_of(np.array(lengths)), rows.argsort()
        wanted = np.split(rows[order], rows[order].searchsorted(starts[1:-1]))
        parts = self._source.each(all_numbered, self._vocabularies)
        picks = [
            dask.delayed(np.take)(part, own - start, axis=0)
            for part, own, start in zip(parts, wanted, starts, strict=False)
            if len(own)
        ]
        values = np.concatenate(dask.compute(*picks))[order.argsort()]
        raw = RawTable(self.labels, len(rows), [Block(np.arange(len(self.labels)), values)])
        return _with_numbers(raw, self.schema, self._vocabularies)

    def map_parts(self, work: Callable[[StoredTable], Any]) -> list[Any]:
        parts = self._source.each(_map_parts, self.schema, self._vocabularies, work)
        return list(require("dask", "dask").persist(*parts))

    def sum_parts(self, parts: list[Any], work: Callable[[Any], Sums]) -> Sums:
        sums: Sums = self._sum(_sum_parts, add_sums, work, parts=parts)
        return sums

    def merge_beside(
        self,
        column: int,
        work: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        *arguments: Any,
    ) -> Any:
        """Merge ``work(raw, the column's codes, *arguments)`` over one pass of the source."""
        coding, vocabulary = self.schema.codings[column], self._vocabularies[column]
        parts = self._source.each(_beside, column, coding, vocabulary, work, *arguments)
        return merge_in_tree(parts, merge).compute()

    def _sum(
        self,
        work: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        *arguments: Any,
        parts: list[Any] | None = None,
    ) -> Any:
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        parts = [delayed(_on_packed)(work, shared, part) for part in parts or self._packed]
        return merge_in_tree(parts, merge).compute()


class _Partition(PackedTable):
    """Tells Dask its size, so that a worker can balance partitions and spill them to disk."""

    def __sizeof__(self) -> int:
        return int(self.planes.nbytes)


def _on_packed(
    work: Callable[..., Any], arguments: tuple[Any, ...], part: PackedTable | None
) -> Any:
    return None if part is None else work(part, *arguments)


def _beside(
    raw: RawTable,
    column: int,
    coding: Coding,
    vocabulary: Any,
    work: Callable[..., Any],
    *arguments: Any,
) -> Any:
    return work(raw, coding.encode(numbered(raw, column, vocabulary)), *arguments)


def _pack(raw: RawTable, schema: Schema, vocabularies: list[Any]) -> PackedTable:
    table = _Partition(schema, RawTable(raw.labels, raw.n_rows), None)
    for position, vocabulary in enumerate(vocabularies):
        table.store(position, schema.codings[position].encode(numbered(raw, position, vocabulary)))
    return table


def numbered(raw: RawTable, position: int, vocabulary: dict[Any, int] | None) -> Array:
    """Return one partition's column, with text numbered by the vocabulary, or else -1."""
    if vocabulary is None or position not in raw.categories:
        return raw.exact(position)
    known = (vocabulary.get(meaning, -1) for meaning in raw.categories[position])
    numbers: Array = np.array([*known, np.nan])[raw.column(position)]
    return numbers


def all_numbered(raw: RawTable, vocabularies: list[Any]) -> Floats:
    """Do the same for every column, as (rows, columns)."""
    columns = [numbered(raw, position, own) for position, own in enumerate(vocabularies)]
    return np.array(columns, np.float64).T


def _length(part: PackedTable | None) -> int:
    return 0 if part is None else part.n_stored


def _with_numbers(raw: RawTable, schema: Schema, vocabularies: list[Any]) -> PackedTable:
    table = _pack(raw, schema, vocabularies)
    table.raw = raw
    return table


def _map_parts(
    raw: RawTable, schema: Schema, vocabularies: list[Any], work: Callable[[StoredTable], Any]
) -> list[Any]:
    return _with_numbers(raw, schema, vocabularies).map_parts(work)


def _sum_parts(parts: list[Any], work: Callable[[Any], Sums]) -> Sums:
    return reduce(add_sums, map(work, parts))


def _distinct_rows(table: PackedTable, columns: list[int]) -> tuple[Array, Floats]:
    _, firsts, counts = np.unique(table.strata(columns), return_index=True, return_counts=True)
    return np.column_stack([table.codes(column)[firsts] for column in columns]), counts.astype(
        np.float64
    )


def _merge_rows(first: tuple[Array, Floats], second: tuple[Array, Floats]) -> tuple[Array, Floats]:
    """Merge counted rows; none at all stands for more than may be brought together."""
    if len(first[0]) and len(second[0]):
        rows = np.concatenate([first[0], second[0]])
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) <= _MOST_DISTINCT_ROWS:
            return rows[firsts], np.bincount(inverse, np.concatenate([first[1], second[1]])).astype(
                np.float64
            )
    return first[0][:0], first[1][:0]
