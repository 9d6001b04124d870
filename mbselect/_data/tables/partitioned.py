"""A table whose rows stay in the partitions of a Dask collection. Only sums come back."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ..._runtime.optional import require
from ..._runtime.workers import slices
from ..._typing import Array, Floats, Ints
from ..reading.partitions import PartitionedSource, merge_in_tree
from ..reading.raw import RawTable
from .packed import PackedTable
from .queries import Queries
from .schema import Coding, Schema
from .table import CodedRows, StoredTable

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

    def sum_over_chunks(self, work: Callable[[StoredTable], Floats], height: int) -> Floats:
        """Add up what `work` makes of each `height` rows, in one pass over the source."""
        parts = self._source.each(_sum_over_chunks, self.schema, self._vocabularies, work, height)
        total: Floats = merge_in_tree(parts, operator.add).compute()
        return total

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
        self, work: Callable[..., Any], merge: Callable[[Any, Any], Any], *arguments: Any
    ) -> Any:
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        parts = [delayed(_on_packed)(work, shared, part) for part in self._packed]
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


def _sum_over_chunks(
    raw: RawTable,
    schema: Schema,
    vocabularies: list[Any],
    work: Callable[[StoredTable], Floats],
    height: int,
) -> Any:
    def on_chunk(rows: slice) -> Floats:
        chunk = raw.take(np.arange(rows.start, rows.stop))
        table = _pack(chunk, schema, vocabularies)
        table.attach(chunk)
        return work(table)

    return sum(map(on_chunk, slices(raw.n_rows, height)))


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
