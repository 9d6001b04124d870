"""Cut Dask collections into lazy pieces, in which each row of X stands beside its own target."""

import operator
from typing import Any

import numpy as np

from ..._runtime.optional import require
from .frames import is_dask_array

# How Dask names the tasks that end a shuffle. Two runs of one may order the rows differently.
_SHUFFLES = ("diskshuffle-", "taskshuffle-", "simpleshuffle-", "p2pshuffle-", "hashjoinp2p-")


def paired_partitions(data: Any, y: Any) -> list[Any]:
    """Return a lazy ``(rows, targets)`` for each partition, from one evaluation of their graph.

    Optimised one by one, X and y would each get a copy of the steps that they share.
    """
    delayed = require("dask", "dask").delayed
    if y is None:
        return [delayed(_pair)(part, None) for part in partitions_of(data, optimise=True)]
    shuffles = _shuffles(data)
    if shuffles != _shuffles(y):
        raise ValueError(
            "X and y do not come from the same run of a Dask shuffle (a merge, a sort or "
            "set_index), so their rows may be in different orders. Take both from the shuffled "
            "table as a frame and a series, or persist() that table before making arrays of it."
        )
    if not is_dask_array(data) and not is_dask_array(y):
        _require_as_many(data.npartitions, y.npartitions)
        pairs = data.map_partitions(
            _pair, y, meta=(None, object), enforce_metadata=False, align_dataframes=False
        )
        # Even within one graph, Dask may shuffle X's columns apart from y's.
        return partitions_of(pairs, optimise=not shuffles)

    # An array that is made from a frame holds an optimised copy of the frame's graph.
    parts = partitions_of(data, optimise=not shuffles and not is_dask_array(data))
    targets = partitions_of(
        _cut_to_match(y, data, parts) if is_dask_array(y) else y, optimise=False
    )
    _require_as_many(len(parts), len(targets))
    return list(map(delayed(_pair), parts, targets))


def with_known_width(data: Any) -> Any:
    """Measure an array whose columns were chosen by a lazy mask."""
    is_unknown = is_dask_array(data) and np.isnan(data.shape[1:]).any()
    return data.copy().compute_chunk_sizes() if is_unknown else data


def _pair(rows: Any, targets: Any) -> tuple[Any, Any]:
    return rows, targets


def _shuffles(collection: Any) -> set[str]:
    names = {key[0] for key in collection.__dask_graph__() if isinstance(key, tuple)}
    return {name for name in names if isinstance(name, str) and name.startswith(_SHUFFLES)}


def _require_as_many(n_parts: int, n_targets: int) -> None:
    if n_parts != n_targets:
        raise ValueError(f"X has {n_parts} partitions but y has {n_targets}. Partition them alike.")


def partitions_of(collection: Any, optimise: bool) -> list[Any]:
    """Return a collection's lazy pieces, each of whole rows."""
    if is_dask_array(collection):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        return list(whole_rows.to_delayed(optimize_graph=optimise).ravel())
    # Dask would fuse the files of a narrow selection, such as y, which then no longer matches X.
    with require("dask", "dask").config.set({"optimization.tune.active": False}):
        parts = collection.to_delayed(optimize_graph=optimise)
    if len(parts) != collection.npartitions:  # older versions have no such setting
        parts = collection.to_delayed(optimize_graph=False)
    return list(parts)


def _cut_to_match(y: Any, data: Any, parts: list[Any]) -> Any:
    """Cut an array where the table is cut. Unknown lengths cost a pass."""
    dask = require("dask", "dask")
    if is_dask_array(data) and not np.isnan(data.shape[0]):
        lengths = data.chunks[0]
    else:
        shapes = dask.compute(*map(dask.delayed(operator.attrgetter("shape")), parts))
        lengths = tuple(shape[0] for shape in shapes)
    y = y.copy().compute_chunk_sizes() if np.isnan(y.shape).any() else y
    if sum(lengths) != len(y):
        raise ValueError(f"X has {sum(lengths)} rows but y has {len(y)}. Pass one for each row.")
    return y.rechunk({0: lengths})
