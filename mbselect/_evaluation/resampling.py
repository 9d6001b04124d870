"""What every caller that fits on some of the rows needs: the table, the target and the splits."""

from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._data.coding import encode, has_classes
from .._data.coding.kinds import Options, check_target, declared_types
from .._data.reading.frames import as_array, is_dask, is_pandas, read_table
from .._data.reading.raw import RawTable
from .._data.reading.source import MemorySource, read_weights
from .._data.reading.targets import columns_of, is_survival, read_survival
from .._typing import Array, Bools, Floats, Ints

Split = tuple[Ints, Ints]


def open_for_splitting(
    X: Any, y: Any, target_type: str, sample_weight: Any, groups: Any, caller: str
) -> MemorySource:
    """Check the input, and read it with the target to stratify by. Every row is kept."""
    if is_dask(X) or is_dask(y):
        raise TypeError(
            f"{caller} draws rows from a table in memory. Call compute() on the Dask "
            "collection, or on a sample of it; joblib's Dask backend can then spread the fits."
        )
    if is_survival(y, target_type):
        y = read_survival(y)
    elif len(columns := columns_of(y)) > 1:
        y = next(iter(columns.values()))
    source = MemorySource(X, y, None, groups)
    read_weights(sample_weight, source.raw.n_rows)
    return source


def read_outcome(source: MemorySource, target_type: str) -> tuple[Array, bool]:
    """Return the target as numbers, with classes numbered from 0, and whether it is continuous."""
    target = source.n_features
    declared = declared_types(source, "auto", target, target_type).get(target)
    alone = source.part([], np.arange(source.raw.n_rows))
    if declared is None and has_classes(source, target):
        declared = True
    table = encode(alone, Options({} if declared is None else {0: declared}))
    check_target(table, 0, target_type)
    values, is_continuous = source.raw.numbers(target), table.is_continuous(0)
    return values if is_continuous else np.unique(values, return_inverse=True)[1], is_continuous


def read_cells(X: Any) -> tuple[RawTable, Floats, Bools]:
    """Return a table as read, as a matrix with NaN for what is not finite, and its text columns."""
    raw = read_table(X)
    if raw.sparse is not None:
        raise ValueError(
            "The default model takes no large sparse matrix. Pass an estimator that does."
        )
    cells = np.column_stack([raw.numbers(at) for at in range(len(raw.labels))])
    cells[np.isinf(cells)] = np.nan
    return raw, cells, np.isin(np.arange(len(raw.labels)), list(raw.categories))


def read_splits(splits: Iterable[Any], n_rows: int) -> list[Split]:
    """Return the positions of the training and test rows, however each split lists them."""
    pairs = [tuple(split) if isinstance(split, Iterable) else () for split in splits]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "Each split must be a pair: its training rows and its test rows. To give each row's "
            "fold instead, use sklearn.model_selection.PredefinedSplit."
        )
    return [(_positions(train, n_rows), _positions(test, n_rows)) for train, test in pairs]


def _positions(rows: Any, n_rows: int) -> Ints:
    try:
        positions: Ints = np.arange(n_rows)[rows if isinstance(rows, slice) else np.asarray(rows)]
    except IndexError:
        positions = np.arange(0)
    if positions.ndim != 1 or not len(positions):
        raise ValueError(
            f"Each side of a split must name some of the {n_rows} rows, by whole positions from 0 "
            "or by a mask with a boolean for each row. The labels of an index will not do."
        )
    return positions


def indexable(data: Any) -> Any:
    """Return a table or a column in a form from which rows are cheap to take."""
    if sparse.issparse(data):
        return data.tocsr()
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return data if is_pandas(data) or wrapped is not data else as_array(data)


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a weight for each row, as the caller gave them, or else ones."""
    return np.ones(n_rows) * (1 if sample_weight is None else np.asarray(sample_weight, np.float64))


def commonest(codes: Floats, most: int) -> Floats:
    """Return, in their own order, at most so many of the values that occur most often."""
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:most]])
