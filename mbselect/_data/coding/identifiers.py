"""Warn of a column that is set aside as an identifier although it tells about the target.

The target is tabulated against the column's absence, against runs of its sorted values, and against
its repeated values, and each table is tested by `association`. Values are sampled by their hashes,
so the partitions of a Dask collection agree on the sample.
"""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array, Floats, Ints, Words
from ...exceptions import DataWarning
from ..reading.raw import RawTable
from ..reading.source import MemorySource, Source
from ..tables.partitioned import PartitionedTable
from ..tables.table import StoredTable
from .association import FALSE_ALARMS, association_p_value
from .copies import scramble
from .kinds import CONSTANT, EMPTY

_MOST_VALUES = 2**14  # enough to see a column explain a few parts in a thousand
_MOST_CELLS = 2**21
_FEWEST_COMMON_ROWS, _COMMON_SHARE = 10, 0.001  # so that common values leave room for the rest
_RUNS = (2, 8, 32, 128)  # into how many runs sorted values are cut: for trends, seasons and batches
_TESTS_PER_COLUMN = 2 + 2 * len(_RUNS)

_ABSENCE = (
    "whether it is missing predicts the target. Add a column that says so, or use missing='level' "
    "with ci_test='auto'."
)
_COUNTER = (
    "its order predicts the target. If the rows were merely sorted by the target, drop it. If it "
    "stands for time or place, columns that share its trend may be selected falsely: to use it as "
    "a number, set categorical_features to a list that leaves it out."
)
_ORDER = (
    "its order predicts the target. If it holds a number, a date or a prefix that means "
    "something, pass that as a column of its own; otherwise drop it."
)
_LEVELS = (
    "rows that share a value have similar targets. Group its values into fewer categories, or "
    "encode it, as with sklearn.preprocessing.TargetEncoder; if the rows are repeats, drop it."
)


class _Sample(NamedTuple):
    """The target's counts at some of a column's values, chosen by hash so that partitions agree."""

    hashes: Words
    values: Array
    counts: Floats
    by_absence: Floats  # of all rows: those that have a value, and those that do not

    @classmethod
    def of(cls, raw: RawTable, position: int, target: Array, n_classes: int) -> "_Sample":
        column = raw.exact(position)
        is_absent = np.isnan(column)
        by_absence = count_pairs(is_absent, target, (2, n_classes))
        values, levels = np.unique(column[~is_absent], return_inverse=True)
        if position in raw.categories:
            meanings = np.fromiter(raw.categories[position], object)
            values = np.array([str(cell) for cell in meanings[values.astype(np.intp)]], object)
            checksums = (zlib.crc32(text.encode(errors="replace")) for text in values)
            hashes = scramble(np.fromiter(checksums, np.float64))
        else:
            hashes = scramble(values)
        # A common value, such as "unknown" among keys, goes ahead of the others.
        is_common = np.bincount(levels) >= max(_FEWEST_COMMON_ROWS, len(levels) * _COMMON_SHARE)
        hashes = np.where(is_common, hashes >> np.uint64(32), hashes)
        hashes, firsts, places = _least(hashes, n_classes)
        is_kept = places[levels] < len(hashes)
        shape = len(hashes), n_classes
        counts = count_pairs(places[levels[is_kept]], target[~is_absent][is_kept], shape)
        return cls(hashes, values[firsts], counts, by_absence)

    def merge(self, other: "_Sample") -> "_Sample":
        n_classes = self.counts.shape[1]
        hashes, firsts, places = _least(np.concatenate([self.hashes, other.hashes]), n_classes)
        counts, is_kept = np.zeros((len(hashes), n_classes)), places < len(hashes)
        np.add.at(counts, places[is_kept], np.concatenate([self.counts, other.counts])[is_kept])
        values = np.concatenate([self.values, other.values])[firsts]
        return _Sample(hashes, values, counts, self.by_absence + other.by_absence)


def count_pairs(first: Array, second: Array, shape: tuple[int, int]) -> Floats:
    """Count the table of two columns of codes."""
    cells = first.astype(np.intp) * shape[1] + second
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float64)


def _least(hashes: Words, n_classes: int) -> tuple[Words, Ints, Ints]:
    """Return the least distinct hashes, where each first occurs, and every hash's rank."""
    distinct, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    most = min(_MOST_VALUES, _MOST_CELLS // n_classes)
    return distinct[:most], firsts[:most], places


def warn_of_set_aside(source: Source, table: StoredTable, target: int) -> None:
    """Name each column whose values are not used, but predict the target.

    Each stored row counts once, as it does when a column is judged to be an identifier.
    """
    schema = table.schema

    unused = {at: why for at, why in schema.set_aside.items() if why not in (CONSTANT, EMPTY)}
    if isinstance(source, MemorySource):  # those that reading gave up on have had their warning
        unused = {at: why for at, why in unused.items() if at not in source.raw.unusable}
    columns = sorted({*unused, *(at for at, kind in schema.codings.items() if kind.only_absence)})
    if not columns:
        return
    n_classes, level = int(table.levels[target]), FALSE_ALARMS / _TESTS_PER_COLUMN / len(columns)
    if isinstance(source, MemorySource):
        codes = table.codes(target)
        samples: Any = (_Sample.of(source.raw, at, codes, n_classes) for at in columns)
    else:
        assert isinstance(table, PartitionedTable)
        samples = table.merge_beside(target, _sample_each, _merge_each, columns, n_classes)

    def predicts(counts: Floats) -> bool:
        return association_p_value(counts, table.is_continuous(target)) < level

    for position, sample in zip(columns, samples, strict=True):
        if finding := _finding(sample, predicts, position in unused):
            state = (
                f"is set aside, since {unused[position]}"
                if position in unused
                else "has too many values, and only its absence is used"
            )
            warn(f"Column {table.labels[position]!r} {state}, but {finding}", DataWarning)


def _sample_each(raw: RawTable, target: Array, columns: list[int], n_classes: int) -> list[_Sample]:
    return [_Sample.of(raw, position, target, n_classes) for position in columns]


def _merge_each(first: list[_Sample], second: list[_Sample]) -> list[_Sample]:
    return [a.merge(b) for a, b in zip(first, second, strict=True)]


def _finding(sample: _Sample, predicts: Callable[[Floats], bool], is_unused: bool) -> str | None:
    """Say what about a column predicts the target, and what to do."""
    if is_unused and predicts(sample.by_absence):
        return _ABSENCE
    if not len(sample.values):
        return None
    is_text = sample.values.dtype == object
    orders = [np.argsort(sample.values)]
    if is_text:  # shorter first as well, so that "row 9" comes before "row 10"
        lengths = np.array([len(text) for text in sample.values[orders[0]]])
        orders.append(orders[0][np.argsort(lengths, kind="stable")])
    sizes = sample.counts.sum(axis=1, keepdims=True)
    for order in orders:
        # A value counts once, lest the rows of one level, which agree, pass for an order.
        shares = (sample.counts / sizes)[order]
        for n_runs in _RUNS:
            starts = np.unique(np.arange(n_runs) * len(order) // n_runs)
            if predicts(np.add.reduceat(shares, starts)):
                return _COUNTER if not is_text and sizes.max() == 1 else _ORDER
    return _LEVELS if predicts(sample.counts) else None
