"""Read a discrete table as its distinct rows and their counts."""

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._data.coding.dense import encode_dense
from .._data.coding.kinds import Options
from .._data.reading.frames import as_array, frame_labels, is_dask, is_pandas, read_table
from .._data.reading.raw import MISSING_CATEGORY, Block, RawTable
from .._data.reading.source import MemorySource
from .._data.tables.schema import MOST_PLAIN_LEVELS
from .._data.tables.table import StoredTable
from .._typing import Array, Floats, Ints
from ._conjunctions import FREE, Conjunctions, keys_of, unconditioned

MOST_LEVELS = 32


@dataclass(frozen=True)
class Rows:
    """A table's distinct rows."""

    labels: list[Hashable]
    categories: list[list[Any]]  # each column's values, by level; None is a missing value
    levels: Ints
    codes: Conjunctions
    counts: Floats
    origins: Ints  # which distinct row each of the caller's rows is
    weights: Floats | None  # of the caller's rows

    def counted_table(self) -> StoredTable:
        """Return the distinct rows, weighted by their counts."""
        return self._encode(self.codes, self.counts)

    def table_where(self, context: Conjunctions) -> StoredTable:
        """Return the caller's own rows that satisfy a context, for a test that may skip weights."""
        agrees = ((self.codes == context) | (context == FREE)).all(axis=1)[self.origins]
        weights = None if self.weights is None else self.weights[agrees]
        return self._encode(self.codes[self.origins[agrees]], weights)

    def _encode(self, codes: Conjunctions, weights: Floats | None) -> StoredTable:
        positions = range(len(self.labels))
        raw = RawTable(self.labels, len(codes), [Block(np.array(positions), codes)])
        return encode_dense(raw, Options(dict.fromkeys(positions, True)), weights)


class Reader:
    """The caller's table, opened so that its shape can be checked before its cells are read."""

    def __init__(self, data: Any, sample_weight: Any) -> None:
        if is_dask(data):
            raise TypeError("Markov networks are learnt in memory. Call compute() on the table.")
        data = as_array(data) if isinstance(data, list | tuple) else data
        self._data = data
        self._source = MemorySource(read_table(data, keep_text=True), None, sample_weight)
        self.labels = self._source.labels
        if self._source.raw.unusable:
            label = self.labels[min(self._source.raw.unusable)]
            raise TypeError(f"Column {label!r} holds dictionaries. Unpack them into columns.")
        self._kept = np.arange(self._source.raw.n_rows)
        if (weights := np.asarray(sample_weight, np.float64)).ndim:
            self._kept = np.flatnonzero(weights)  # the source has left out the rest

    def rows(self, categories: Sequence[list[Any]] | None = None) -> Rows:
        """Code the table by known `categories`, outside which a cell is `FREE`, or by its own."""
        codes, found = unconditioned(len(self._kept), len(self.labels)), []
        for position, (values, inverse) in enumerate(self._columns(categories is None)):
            found.append(_in_order(values) if categories is None else categories[position])
            level_of = {value: level for level, value in enumerate(found[-1])}
            codes[:, position] = np.array([level_of.get(value, FREE) for value in values])[inverse]
        levels, weights = np.array([len(values) for values in found]), self._source.weights
        _, first, origins = np.unique(keys_of(codes, levels), True, True)
        counts = np.bincount(origins, weights).astype(np.float64)
        return Rows(self.labels, found, levels, codes[first], counts, origins, weights)

    def _columns(self, checked: bool) -> Iterator[tuple[list[Any], Ints]]:
        """Yield each column's distinct values, as the caller wrote them, and each row's index."""
        raw = self._source.raw
        for position, label in enumerate(self.labels):
            numbers, first, inverse = np.unique(raw.column(position), True, True)
            missing = (
                numbers == MISSING_CATEGORY if position in raw.categories else np.isnan(numbers)
            )
            if checked:
                _check_discrete(label, numbers[~missing])
            cells = _cells(self._data, self._kept[first], position)
            yield (
                [None if absent else cell for cell, absent in zip(cells, missing, strict=True)],
                inverse,
            )


def _check_discrete(label: Hashable, numbers: Array) -> None:
    if len(numbers) > MOST_PLAIN_LEVELS and (numbers != np.round(numbers)).any():
        raise ValueError(
            f"Column {label!r} is continuous, and Markov networks need discrete columns. Bin it "
            "first, for example with KBinsDiscretizer(n_bins=3, encode='ordinal')."
        )
    if len(numbers) > MOST_LEVELS:
        raise ValueError(
            f"Column {label!r} has {len(numbers):,} values, and the limit is {MOST_LEVELS}. Bin "
            "it, group its rare values with OrdinalEncoder(max_categories=...), or drop it."
        )


def _cells(data: Any, rows: Ints, position: int) -> list[Any]:
    """Fetch cells from the caller's table, since reading turns booleans and dates into numbers."""
    if is_pandas(data):
        return list(data.iloc[rows, position].tolist())
    if frame_labels(data) is not None:
        frame = nw.from_native(data, eager_only=True)
        return list(frame.get_column(frame.columns[position])[rows.tolist()].to_list())
    column = data.tocsc()[:, [position]].toarray() if sparse.issparse(data) else None
    cells = as_array(data)[rows, position] if column is None else column[rows, 0]
    return list(cells if cells.dtype.kind in "Mm" else cells.tolist())


def _in_order(values: list[Any]) -> list[Any]:
    """Sort values, with a missing one last, so that levels do not depend on the order of rows."""
    present = sorted((value for value in values if value is not None), key=repr)
    with contextlib.suppress(TypeError):  # mixed types have no order but that of their text
        present = sorted(present)
    return present + [None] * (len(present) < len(values))
