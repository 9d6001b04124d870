"""Type the columns of a Dask collection, from sketches that are merged across its partitions."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._typing import Floats
from ..reading.partitions import PartitionedSource, merge_in_tree
from ..reading.raw import RawTable
from ..tables.partitioned import PartitionedTable, all_numbered
from ..tables.sampling import sample_rows
from ..tables.schema import Schema
from .kinds import Options, choose_coding, has_levels, unusable
from .lack_of_fit import SAMPLED_ROWS, excess_lack_of_fit, standardised
from .sketches import Sketch


def encode_partitions(source: PartitionedSource, options: Options) -> PartitionedTable:
    """Choose one coding for each column, and have every partition apply it."""
    sketches = merge_in_tree(source.each(_sketch_columns), _merge_sketches).compute()
    if sketches is None:
        raise ValueError("The table has no rows (0 samples). Pass at least two.")
    n_rows, target, schema = sketches[0].n_rows, options.open_target, Schema.blank(source.labels)
    vocabularies = [sketch.vocabulary() for sketch in sketches]
    if target is not None and has_levels(sketches[target].numeric):
        samples = source.each(_sample, vocabularies, SAMPLED_ROWS / n_rows)
        cells = merge_in_tree(samples, np.append).compute().reshape(-1, len(sketches))
        if excess_lack_of_fit(cells[:, target], standardised(cells)) > 0:
            options = options.with_classes(target)
    schema.text = {at for at, sketch in enumerate(sketches) if sketch.is_text}
    schema.dates = {at for at, sketch in enumerate(sketches) if sketch.is_date}
    schema.infinite = {at for at, sketch in enumerate(sketches) if sketch.numeric.has_infinity()}
    for position, sketch in enumerate(sketches):
        categorical = sketch.is_text or options.categorical.get(position)
        if (problem := sketch.problem(categorical)) is not None:
            schema.adopt(position, unusable(problem, sketch.numeric.missing > 0, options))
        else:
            coding = choose_coding(sketch.tally(), categorical, options)
            schema.adopt(position, replace(coding, whole=None) if sketch.thinned else coding)
    if not options.uses_values:
        schema.set_aside.clear()
    return PartitionedTable(schema, n_rows, source, vocabularies)


def _sample(raw: RawTable, vocabularies: list[Any], share: float) -> Floats:
    rows = sample_rows(raw.n_rows, 1 + int(share * raw.n_rows))
    return all_numbered(raw.take(rows), vocabularies)


def _sketch_columns(raw: RawTable) -> list[Sketch]:
    return [Sketch.of(raw, position) for position in range(len(raw.labels))]


def _merge_sketches(first: list[Sketch], second: list[Sketch]) -> list[Sketch]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]
