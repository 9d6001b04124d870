"""A table whose rows stay in the partitions of a Dask collection. Only sums come back."""

import operator
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from .._optional import require
from .._typing import Array, Floats, Ints
from .._workers import slices
from .encoding import adopt_codings
from .kinds import MOST_CODE_LEVELS, Coding, Options, choose_coding
from .packed import PackedTable
from .queries import Queries
from .raw import RawTable
from .reading import frame_labels, is_dask, is_dask_array, read_table, read_target
from .schema import Schema
from .sketches import Sketch
from .source import Source, target_label
from .summary import Summary, Wanted
from .table import Table
from .terms import Expansion

_MOST_GRAM_TERMS = 4000
_MOST_DISTINCT_ROWS = 2**21


class PartitionedSource(Source):
    """A Dask frame or array with its target, as one lazily read `RawTable` for each partition."""

    def __init__(self, data: Any, y: Any, sample_weight: Any) -> None:
        if sample_weight is not None:
            raise ValueError("sample_weight cannot be used with Dask input. Leave it out.")
        if not is_dask(data) or not (y is None or is_dask(y)):
            raise TypeError(
                "Only one of X and y is a Dask collection. Take both from the same Dask table, "
                "or compute() the one that is lazy."
            )
        if data.ndim != 2:
            raise ValueError(f"X must have two dimensions, but it has {data.ndim}. Reshape it.")
        self.labels = frame_labels(data) or list(range(data.shape[1]))
        self.n_features = len(self.labels)
        parts, label = _partitions(data), None
        targets = [None] * len(parts)
        if y is not None:
            label = target_label(y, self.labels)
            self.labels = [*self.labels, label]
            targets = _partitions(_aligned(y, data, parts) if is_dask_array(y) else y)
        if len(targets) != len(parts):
            raise ValueError(
                f"X has {len(parts)} partitions but y has {len(targets)}. Partition them alike."
            )
        self._parts = [(part, target, label) for part, target in zip(parts, targets, strict=True)]
        self._sketches: list[Sketch] = []

    def each(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return lazy results of ``work(raw, *arguments)``, None for a partition with no rows."""
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        return [delayed(_apply)(work, shared, *part) for part in self._parts]

    def encode(self, options: Options, threads: int) -> Table:
        sketches = _reduce(self.each(_sketch_columns), _merge_sketches).compute()
        if sketches is None:
            raise ValueError("The table has no rows (0 samples). Pass at least two.")
        self._sketches = sketches
        n_rows, plans = sketches[0].n_rows, {}
        for position, sketch in enumerate(sketches):
            tally = sketch.tally()
            categorical = sketch.is_text or options.is_categorical(position, tally)
            coding = choose_coding(tally, categorical, options.bins_for(n_rows))
            if (problem := sketch.problem(categorical)) is not None:
                coding = Coding(tally.values[:0], set_aside=problem)
            plans[position] = coding, tally if len(tally.values) <= MOST_CODE_LEVELS else None
        schema = Schema.blank(self.labels)
        schema.text = {position for position, sketch in enumerate(sketches) if sketch.is_text}
        schema.appended_target = len(self.labels) > self.n_features
        adopt_codings(schema, plans, options)
        if not options.uses_values:
            schema.set_aside.clear()
        return PartitionedTable(schema, n_rows, self, [sketch.vocabulary() for sketch in sketches])

    def has_infinity(self, column: int) -> bool:
        return bool(np.isinf(self._sketches[column].tally().values).any())


class PartitionedTable(Table):
    """Partitions are coded alike and kept, packed, on the workers; a batch costs one pass."""

    _has_rows = False

    def __init__(
        self, schema: Schema, n_rows: float, source: PartitionedSource, vocabularies: list[Any]
    ) -> None:
        super().__init__(schema, n_rows, None)
        self._source, self._vocabularies = source, vocabularies
        self._packed = require("dask", "dask").persist(*source.each(_pack, schema, vocabularies))

    def codes(self, column: int) -> NoReturn:
        raise TypeError(
            "This test reads single rows, so it cannot work from sums over Dask partitions. Use "
            "ci_test='auto', 'pooled', 'g', 'chi2', 'cmi', 'regression' or 'fisher-z' with "
            "missing='level', or compute() a sample of the table."
        )

    values = codes

    def _pieces(self, sizes: Ints) -> list[slice]:
        pieces = np.cumsum(sizes) // 2**22
        ends = [0, *(np.flatnonzero(np.diff(pieces)) + 1).tolist(), len(sizes)]
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def _sum(
        self, work: Callable[..., Any], merge: Callable[[Any, Any], Any], *arguments: Any
    ) -> Any:
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        return _reduce(
            [delayed(_on_packed)(work, shared, part) for part in self._packed], merge
        ).compute()

    def _count(self, queries: Queries, offsets: Ints) -> Floats:
        counts: Floats = self._sum(PackedTable._count, operator.add, queries, offsets)
        return counts

    def _summarise_huge(self, queries: Queries, wanted: Wanted) -> Floats:
        """Count each set of columns' distinct rows, then summarise those as weighted rows."""
        out = np.zeros((len(queries), len(Summary._fields)))
        out[:, 2:4] = self.n_rows  # as many strata as rows: no power, unless an answer is found
        sets = [tuple(sorted({x, y, *given})) for x, y, given in queries]
        for columns in dict.fromkeys(sets):
            rows, weights = self._sum(_distinct_rows, _merge_rows, list(columns))
            if len(rows):
                asked = np.array([other == columns for other in sets])
                table = PackedTable.from_codes(list(rows.T), self.levels[list(columns)], weights)
                out[asked] = table._summarise_huge(
                    queries[asked].renumbered(np.array(columns)), wanted
                )
        return out

    def _gram(self, expansion: Expansion) -> Floats:
        """Return the products of all terms with each other, the constant first."""
        if (n_terms := expansion.total.sum()) > _MOST_GRAM_TERMS:
            raise ValueError(
                f"A regression test on Dask input takes at most {_MOST_GRAM_TERMS} terms, and "
                f"these columns make {n_terms}. Pass fewer columns, or use ci_test='pooled'."
            )
        grams = self._source.each(_gram, self._schema, self._vocabularies, expansion)
        gram: Floats = _reduce(grams, operator.add).compute()
        return gram


class _Partition(PackedTable):
    """Tells Dask its size, so that a worker can balance partitions and spill them to disk."""

    def __sizeof__(self) -> int:
        return int(self._planes.nbytes)


def _partitions(collection: Any) -> list[Any]:
    if is_dask_array(collection):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        return list(whole_rows.to_delayed().ravel())
    # Dask would fuse the files of a narrow selection, such as y, which then no longer matches X.
    with require("dask", "dask").config.set({"optimization.tune.active": False}):
        parts = collection.to_delayed()
    if len(parts) != collection.npartitions:  # older versions have no such setting
        parts = collection.to_delayed(optimize_graph=False)
    return list(parts)


def _aligned(y: Any, data: Any, parts: list[Any]) -> Any:
    """Cut an array where the table is cut. Unknown lengths cost a pass, if they are needed."""
    dask = require("dask", "dask")
    if is_dask_array(data) and not np.isnan(data.shape[0]):
        lengths = data.chunks[0]
    elif y.numblocks[0] == len(parts):
        return y
    else:
        lengths = dask.compute(*map(dask.delayed(len), parts))
    y = y.copy().compute_chunk_sizes() if np.isnan(y.shape[0]) else y
    if sum(lengths) != len(y):
        raise ValueError(f"X has {sum(lengths)} rows but y has {len(y)}. Pass one for each row.")
    return y.rechunk({0: lengths})


def _reduce(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """Merge lazy results in a tree, so that no worker holds many at once."""
    delayed = require("dask", "dask").delayed
    while len(parts) > 1:
        parts = [delayed(_fold)(merge, *parts[piece]) for piece in slices(len(parts), 8)]
    return parts[0]


def _fold(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    total = None
    for part in parts:
        total = part if total is None else total if part is None else merge(total, part)
    return total


def _apply(
    work: Callable[..., Any], arguments: tuple[Any, ...], data: Any, y: Any, label: Hashable
) -> Any:
    if y is not None and len(y) != len(data):
        raise ValueError(
            f"A partition has {len(data)} rows of X but {len(y)} of y. Partition them alike."
        )
    if not len(data):
        return None
    raw = read_table(data)
    return work(raw if y is None else raw.beside(read_target(y, label)), *arguments)


def _on_packed(
    work: Callable[..., Any], arguments: tuple[Any, ...], part: PackedTable | None
) -> Any:
    return None if part is None else work(part, *arguments)


def _sketch_columns(raw: RawTable) -> list[Sketch]:
    return [Sketch.of(raw, position) for position in range(len(raw.labels))]


def _merge_sketches(first: list[Sketch], second: list[Sketch]) -> list[Sketch]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]


def _pack(raw: RawTable, schema: Schema, vocabularies: list[Any]) -> PackedTable:
    table = _Partition(schema, RawTable(raw.labels, raw.n_rows), None)
    for position, vocabulary in enumerate(vocabularies):
        table._store(
            position, schema.codings[position].encode(Sketch.numbers(raw, position, vocabulary))
        )
    return table


def _gram(raw: RawTable, schema: Schema, vocabularies: list[Any], expansion: Expansion) -> Floats:
    layout = expansion.layout(np.arange(len(raw.labels)))
    size = 1 + expansion.total.sum()
    gram = np.zeros((size, size))
    for rows in slices(raw.n_rows, 2**22 // size):
        part = raw.take(np.arange(rows.start, rows.stop))
        table = _pack(part, schema, vocabularies)
        table._raw = part
        terms = np.ones((size, part.n_rows))
        for position, (first, _, total, _, _) in enumerate(layout):
            expansion.fill(table, position, terms[first : first + total])
        gram += terms @ terms.T
    return gram


def _distinct_rows(table: PackedTable, columns: list[int]) -> tuple[Array, Floats]:
    _, firsts, counts = np.unique(table._strata(columns), return_index=True, return_counts=True)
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
