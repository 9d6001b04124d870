"""From raw columns to a stored table: the one place that decides types and codes."""

import numpy as np

from ..reading.partitions import PartitionedSource
from ..reading.source import MemorySource, Source
from ..tables.sampling import sample_rows
from ..tables.table import StoredTable
from .dense import encode_dense
from .kinds import Options, Tally, has_levels
from .lack_of_fit import excess_lack_of_fit, sampled_cells, standardised
from .partitioned import encode_partitions
from .sparse import encode_sparse


def encode(source: Source, options: Options) -> StoredTable:
    """Type and code every column."""
    table: StoredTable
    if isinstance(source, MemorySource):
        if (target := options.open_target) is not None and has_classes(source, target):
            options = options.with_classes(target)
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


def has_classes(source: MemorySource, target: int) -> bool:
    """Tell whether a target of many whole numbers is fitted better by its levels than its order."""
    raw, weights = source.raw, source.weights
    values = raw.exact(target)
    if target in raw.categories or (values[:64] > np.floor(values[:64])).any():
        return False
    if not has_levels(Tally.of(values, weights)):
        return False
    rows = np.arange(raw.n_rows)
    if source.groups is not None:  # whose rows agree, whatever a value means
        rows = np.unique(source.groups + 1j * values, return_index=True)[1]
    elif weights is not None and not (weights % 1).any():
        rows = weights.cumsum().searchsorted(sample_rows(int(weights.sum()), 2**16), "right")
    rows, cells = sampled_cells(raw, rows)
    return excess_lack_of_fit(values[rows], standardised(cells)) > 0
