"""Read a Dask collection one partition at a time."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .._optional import require
from .._workers import slices
from .reading import frame_labels, is_dask, is_dask_array, read_table, read_target
from .source import Source


class PartitionedSource(Source):
    """A Dask frame or array with its target, as one lazily read `RawTable` for each partition."""

    def __init__(self, data: Any, y: Any, sample_weight: Any) -> None:
        if sample_weight is not None:
            raise ValueError("sample_weight cannot be used with Dask input. Leave it out.")
        if not is_dask(data) or not (y is None or is_dask(y)):
            raise TypeError(
                "Only one of X and y is a Dask collection. Take both from the same Dask table, "
                "or compute() the one that is lazy."
            )
        if data.ndim != 2:
            raise ValueError(f"X must have two dimensions, but it has {data.ndim}. Reshape it.")
        super().__init__(frame_labels(data) or list(range(data.shape[1])), y)
        parts, label = _partitions(data), None
        targets = [None] * len(parts)
        if self.target is not None:
            label = self.labels[self.target]
            targets = _partitions(_aligned(y, data, parts) if is_dask_array(y) else y)
        if len(targets) != len(parts):
            raise ValueError(
                f"X has {len(parts)} partitions but y has {len(targets)}. Partition them alike."
            )
        self._parts = [(part, target, label) for part, target in zip(parts, targets, strict=True)]

    def each(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return lazy results of ``work(raw, *arguments)``, None for a partition with no rows."""
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        return [delayed(_apply)(work, shared, *part) for part in self._parts]


def _partitions(collection: Any) -> list[Any]:
    if is_dask_array(collection):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        return list(whole_rows.to_delayed().ravel())
    # Dask would fuse the files of a narrow selection, such as y, which then no longer matches X.
    with require("dask", "dask").config.set({"optimization.tune.active": False}):
        parts = collection.to_delayed()
    if len(parts) != collection.npartitions:  # older versions have no such setting
        parts = collection.to_delayed(optimize_graph=False)
    return list(parts)


def _aligned(y: Any, data: Any, parts: list[Any]) -> Any:
    """Cut an array where the table is cut. Unknown lengths cost a pass, if they are needed."""
    dask = require("dask", "dask")
    if is_dask_array(data) and not np.isnan(data.shape[0]):
        lengths = data.chunks[0]
    elif y.numblocks[0] == len(parts):
        return y
    else:
        lengths = dask.compute(*map(dask.delayed(len), parts))
    y = y.copy().compute_chunk_sizes() if np.isnan(y.shape[0]) else y
    if sum(lengths) != len(y):
        raise ValueError(f"X has {sum(lengths)} rows but y has {len(y)}. Pass one for each row.")
    return y.rechunk({0: lengths})


def merge_in_tree(parts: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """Merge lazy results in a tree, so that no worker holds many at once."""
    delayed = require("dask", "dask").delayed
    while len(parts) > 1:
        parts = [delayed(_fold)(merge, *parts[piece]) for piece in slices(len(parts), 8)]
    return parts[0]


def _fold(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    total = None
    for part in parts:
        total = part if total is None else total if part is None else merge(total, part)
    return total


def _apply(
    work: Callable[..., Any], arguments: tuple[Any, ...], data: Any, y: Any, label: Hashable
) -> Any:
    if y is not None and len(y) != len(data):
        raise ValueError(
            f"A partition has {len(data)} rows of X but {len(y)} of y. Partition them alike."
        )
    if not len(data):
        return None
    raw = read_table(data)
    return work(raw if y is None else raw.beside(read_target(y, label)), *arguments)
