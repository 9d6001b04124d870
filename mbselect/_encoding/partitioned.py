"""Type the columns of a Dask collection, from sketches that are merged across its partitions."""

from .._io.partitions import PartitionedSource, merge_in_tree
from .._io.raw import RawTable
from .._table.partitioned import PartitionedTable
from .._table.schema import Coding, Schema
from .dense import adopt_codings
from .kinds import MOST_CODE_LEVELS, Options, choose_coding
from .sketches import Sketch


def encode_partitions(source: PartitionedSource, options: Options) -> PartitionedTable:
    """Choose one coding for each column, and have every partition apply it."""
    sketches = merge_in_tree(source.each(_sketch_columns), _merge_sketches).compute()
    if sketches is None:
        raise ValueError("The table has no rows (0 samples). Pass at least two.")
    n_rows, plans = sketches[0].n_rows, {}
    for position, sketch in enumerate(sketches):
        tally = sketch.tally()
        categorical = sketch.is_text or options.is_categorical(position, tally)
        coding = choose_coding(tally, categorical, options.bins_for(n_rows))
        if (problem := sketch.problem(categorical)) is not None:
            coding = Coding(tally.values[:0], set_aside=problem)
        plans[position] = coding, tally if len(tally.values) <= MOST_CODE_LEVELS else None
    schema = Schema.blank(source.labels)
    schema.text = {position for position, sketch in enumerate(sketches) if sketch.is_text}
    schema.infinite = {at for at, sketch in enumerate(sketches) if sketch.tally().has_infinity()}
    adopt_codings(schema, plans, options)
    if not options.uses_values:
        schema.set_aside.clear()
    return PartitionedTable(schema, n_rows, source, [sketch.vocabulary() for sketch in sketches])


def _sketch_columns(raw: RawTable) -> list[Sketch]:
    return [Sketch.of(raw, position) for position in range(len(raw.labels))]


def _merge_sketches(first: list[Sketch], second: list[Sketch]) -> list[Sketch]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]
