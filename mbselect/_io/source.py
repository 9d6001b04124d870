"""What the caller passed: a table, and perhaps a target and weights."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._typing import Floats
from .raw import RawTable
from .reading import frame_labels, is_dask, is_dask_array, read_table, read_target


class Source:
    """The caller's table and target, opened but not yet typed.

    Attributes
    ----------
    labels : list
        Every column's label.
    n_features : int
        How many columns the caller's table has. They come first.
    target : int or None
        The position of a target that was passed by itself.
    """

    def __init__(self, features: list[Hashable], y: Any) -> None:
        self.labels, self.n_features = list(features), len(features)
        self.target = None if y is None else len(features)
        if y is not None:
            self.labels.append(_target_label(y, features))

    @property
    def features(self) -> list[Hashable]:
        """The labels of the caller's table."""
        return self.labels[: self.n_features]


class MemorySource(Source):
    """A source whose rows are at hand, as ``raw`` columns with their ``weights``."""

    def __init__(
        self, data: Any, y: Any = None, sample_weight: Any = None, *, keep_text: bool = False
    ) -> None:
        self.raw: RawTable = read_table(data, keep_text)
        super().__init__(self.raw.labels, y)
        if self.target is not None:
            target = read_target(y, self.labels[self.target])
            if target.n_rows != self.raw.n_rows:
                raise ValueError(
                    f"X has {self.raw.n_rows} rows but y has {target.n_rows}: inconsistent numbers "
                    "of samples. Pass one target value for each row."
                )
            self.raw = self.raw.beside(target)
        self.weights = _read_weights(sample_weight, self.raw.n_rows)
        if self.weights is not None and not self.weights.all():
            rows = np.flatnonzero(self.weights)
            self.raw, self.weights = self.raw.take(rows), self.weights[rows]


def open_source(data: Any, y: Any = None, sample_weight: Any = None) -> Source:
    """Read data that is in memory, or prepare to read a Dask collection."""
    if is_dask(data) or is_dask(y):
        from .partitions import PartitionedSource

        return PartitionedSource(data, y, sample_weight)
    return MemorySource(data, y, sample_weight)


def _target_label(y: Any, labels: list[Hashable]) -> Hashable:
    """Name a separate target as it names itself, or "y", but never as one of the columns."""
    if columns := frame_labels(y):
        name = columns[0]
    else:  # a Dask array's name is only a key
        name = None if is_dask_array(y) else getattr(y, "name", None)
    label: Hashable = "y" if name is None or name == "" else name
    while label in labels:
        label = f"{label} (target)"
    return label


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
