"""From what the caller passed to an encoded table."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from .._typing import Floats
from .encoding import encode
from .kinds import CONSTANT, EMPTY, Options
from .reading import frame_labels, is_dask, is_dask_array, read_table, read_target
from .schema import NO_HOLES, find_label
from .sparse import SparseTable
from .table import Table

TARGET_TYPES = ("auto", "binary", "multiclass", "continuous")


class Source:
    """The caller's table, target and weights, read and checked but not yet encoded.

    A separate target becomes the last column.
    """

    def __init__(self, data: Any, y: Any = None, sample_weight: Any = None) -> None:
        self.raw = read_table(data)
        self.n_features = len(self.raw.labels)
        if y is not None:
            target = read_target(y, target_label(y, self.raw.labels))
            if target.n_rows != self.raw.n_rows:
                raise ValueError(
                    f"X has {self.raw.n_rows} rows but y has {target.n_rows}: inconsistent numbers "
                    "of samples. Pass one target value for each row."
                )
            self.raw = self.raw.beside(target)
        self.labels = self.raw.labels
        self.weights = _read_weights(sample_weight, self.raw.n_rows)
        if self.weights is not None and not self.weights.all():
            rows = np.flatnonzero(self.weights)
            self.raw, self.weights = self.raw.take(rows), self.weights[rows]

    def encode(self, options: Options, threads: int) -> Table:
        """Type and code every column."""
        table: Table
        if self.raw.sparse is None:
            table = encode(self.raw, options, self.weights, threads)
        else:
            table = SparseTable(self.raw, options, self.weights)
        table._threads = threads
        table._schema.appended_target = len(self.labels) > self.n_features
        return table

    def has_infinity(self, column: int) -> bool:
        """Tell whether a column has an infinite value."""
        values = self.raw.column(column)
        return values.dtype.kind == "f" and bool(np.isinf(values).any())


def open_source(data: Any, y: Any = None, sample_weight: Any = None) -> Source:
    """Read data that is in memory, or prepare to read a Dask collection."""
    if is_dask(data) or is_dask(y):
        from .partitioned import PartitionedSource

        return PartitionedSource(data, y, sample_weight)
    return Source(data, y, sample_weight)


def target_label(y: Any, labels: list[Hashable]) -> Hashable:
    """Name a separate target as it names itself, or "y", but never as one of the columns."""
    if columns := frame_labels(y):
        name = columns[0]
    else:  # a Dask array's name is only a key
        name = None if is_dask_array(y) else getattr(y, "name", None)
    label: Hashable = "y" if name is None or name == "" else name
    while label in labels:
        label = f"{label} (target)"
    return label


def as_columns(columns: Any) -> list[Any]:
    """List the labels in a collection, or a single label."""
    is_collection = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(columns) if is_collection else [columns]


def positions_of(columns: Any, labels: list[Hashable], parameter: str) -> list[int]:
    """Resolve labels, positions or a boolean mask. A whole number is a label if there is one."""
    if columns is None:
        return []
    chosen = as_columns(columns)
    if chosen and all(isinstance(column, bool | np.bool_) for column in chosen):
        if len(chosen) != len(labels):
            raise ValueError(
                f"{parameter} is a mask of {len(chosen)} entries, but there are {len(labels)} "
                "columns. Give one entry for each, or list the columns by name."
            )
        return [position for position, flag in enumerate(chosen) if flag]
    known = {label: position for position, label in enumerate(labels)}
    positions = []
    for column in chosen:
        if isinstance(column, Hashable) and column in known:
            positions.append(known[column])
        elif isinstance(column, int | np.integer) and 0 <= column < len(labels):
            positions.append(int(column))
        else:
            try:
                find_label(labels, column)
            except ValueError as error:
                raise ValueError(f"In {parameter}: {error}") from None
    return sorted(set(positions))


def declared_types(
    source: Source, categorical_features: Any, target: int | None, target_type: str
) -> dict[int, bool]:
    """Return, for each column whose type the caller has set, whether it is categorical."""
    if target_type not in TARGET_TYPES:
        raise ValueError(f"target_type must be one of {TARGET_TYPES}, not {target_type!r}.")
    declared: dict[int, bool] = {}
    if not (isinstance(categorical_features, str) and categorical_features == "auto"):
        features = source.labels[: source.n_features]
        listed = positions_of(categorical_features, features, "categorical_features")
        declared = {at: False for at in range(len(features)) if at != target}
        declared.update(dict.fromkeys(listed, True))
    if target is not None and target_type != "auto":
        declared[target] = target_type != "continuous"
    return declared


def check_target(source: Source, table: Table, target: int, target_type: str) -> None:
    """Raise if nothing can be learnt about the target, or it is not what the caller said."""
    schema, name = table._schema, f"The target {table.labels[target]!r}"
    problem = schema.set_aside.get(target)
    if schema.hole_code[target] != NO_HOLES or problem == EMPTY:
        raise ValueError(f"{name} has missing values (NaN). Drop those rows, or fill them in.")
    if problem == CONSTANT:
        rows = "only 1 sample" if table.n_rows == 1 else "only one class"
        raise ValueError(f"{name} has {rows}. Pass rows with at least two different values.")
    if problem:
        raise ValueError(
            f"{name} cannot be predicted: {problem}. Choose another column or group its values; "
            "if they are measurements, pass them as numbers with target_type='continuous'."
        )
    if target_type == "binary" and schema.levels[target] > 2:
        raise ValueError(
            f"{name} has {schema.levels[target]} classes, but target_type is 'binary'. "
            "Use 'multiclass' or 'auto'."
        )
    if target_type == "continuous" and target in schema.text:
        raise ValueError(
            f"{name} holds categories. Convert it to numbers, or use target_type='auto'."
        )
    if source.has_infinity(target):
        raise ValueError(f"{name} has infinite values. Drop those rows, or replace the values.")


def _read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Read weights as numbers of rows. Fractional ones are scaled to their effective number."""
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            "sample_weight must hold a number for each row. To weight classes, pass the result "
            "of sklearn.utils.class_weight.compute_sample_weight."
        ) from None
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Pass one for each of the {n_rows} rows."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError(
            "sample_weight has negative, missing or infinite values. Use numbers from 0 up."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least two rows a positive weight.")
    if (weights % 1).any():
        weights /= weights.max()
        weights *= weights.sum() / (weights**2).sum()
    return None if (weights == 1).all() else weights
