"""From raw columns to a stored table: the one place that decides types and codes."""

from dataclasses import replace

from ..reading.partitions import PartitionedSource
from ..reading.source import MemorySource, Source
from ..tables.table import StoredTable
from .dense import encode_dense
from .kinds import Options
from .partitioned import encode_partitions
from .sparse import encode_sparse


def encode(source: Source, options: Options) -> StoredTable:
    """Type and code every column."""
    table: StoredTable
    options = replace(options, finds_labels=source.groups is None)
    if isinstance(source, MemorySource):
        encode_raw = encode_dense if source.raw.sparse is None else encode_sparse
        table = encode_raw(source.raw, options, source.weights)
        table.schema.set_aside.update(source.raw.unusable)
    else:
        assert isinstance(source, PartitionedSource)
        table = encode_partitions(source, options)
    table.schema.separate_target = source.target
    table.groups, table.survival = source.groups, source.survival
    table.schema.unordered = {at for at, is_category in options.categorical.items() if is_category}
    return table
