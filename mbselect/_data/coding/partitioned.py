"""Type the columns of a Dask collection, from sketches that are merged across its partitions."""

from dataclasses import dataclass
from typing import Any

from ..._typing import Floats
from ..reading.partitions import PartitionedSource, merge_in_tree
from ..reading.raw import RawTable
from ..tables.partitioned import PartitionedTable, numbered
from ..tables.schema import Coding, Schema
from .dense import adopt_codings
from .disguises import Pair, may_be_disguised, unmask
from .kinds import MOST_CODE_LEVELS, Options, Tally, choose_coding
from .rows import count_coded
from .sketches import Sketch


def encode_partitions(source: PartitionedSource, options: Options) -> PartitionedTable:
    """Choose one coding for each column, and have every partition apply it."""
    sketches = merge_in_tree(source.each(_sketch_columns), _merge_sketches).compute()
    if sketches is None:
        raise ValueError("The table has no rows (0 samples). Pass at least two.")
    n_rows, plans, suspects = sketches[0].n_rows, {}, {}
    for position, sketch in enumerate(sketches):
        tally = sketch.tally()
        categorical = sketch.is_text or options.is_categorical(position, tally)
        coding = choose_coding(tally, categorical, options.bins_for(n_rows))
        if (problem := sketch.problem(categorical)) is not None:
            coding = Coding(tally.values[:0], set_aside=problem)
        if may_be_disguised(tally, coding) and (coding.set_aside or not sketch.thinned):
            suspects[position] = tally
        plans[position] = coding, tally if len(tally.values) <= MOST_CODE_LEVELS else None
    schema = Schema.blank(source.labels)
    schema.text = {position for position, sketch in enumerate(sketches) if sketch.is_text}
    schema.infinite = {at for at, sketch in enumerate(sketches) if sketch.tally().has_infinity()}
    adopt_codings(schema, plans, options)
    vocabularies = [sketch.vocabulary() for sketch in sketches]
    if options.uses_values:
        unmask(schema, suspects, options, _RowsInPartitions(source, sketches, vocabularies))
    else:
        schema.set_aside.clear()
    return PartitionedTable(schema, n_rows, source, vocabularies)


@dataclass
class _RowsInPartitions:
    """The `Rows` of a Dask collection. All the pairs are counted in one pass."""

    source: PartitionedSource
    sketches: list[Sketch]
    vocabularies: list[Any]

    def tally(self, position: int) -> Tally:
        return self.sketches[position].tally()

    def count(self, pairs: list[Pair]) -> list[Floats]:
        parts = self.source.each(_count_partition, pairs, self.vocabularies)
        tables: list[Floats] = merge_in_tree(parts, _add_tables).compute()
        return tables

    def count_originals(self, pair: Pair) -> None:
        return None  # copies cannot be told from sums


def _count_partition(raw: RawTable, pairs: list[Pair], vocabularies: list[Any]) -> list[Floats]:
    return list(count_coded(lambda at: numbered(raw, at, vocabularies[at]), pairs, None))


def _add_tables(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return [a + b for a, b in zip(first, second, strict=True)]


def _sketch_columns(raw: RawTable) -> list[Sketch]:
    return [Sketch.of(raw, position) for position in range(len(raw.labels))]


def _merge_sketches(first: list[Sketch], second: list[Sketch]) -> list[Sketch]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]
