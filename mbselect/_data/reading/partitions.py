"""Read a Dask collection one partition at a time."""

from collections.abc import Callable, Hashable
from typing import Any

from scipy import sparse

from ..._runtime.optional import require
from ..._runtime.workers import slices
from .frames import frame_labels, is_dask, read_table, read_target
from .pairing import paired_partitions, partitions_of, with_known_width
from .partitioned_text import Text, Texts, gather_cells, merge_cells, text_positions, with_text_read
from .source import Source


class PartitionedSource(Source):
    """A Dask frame or array with its target, as one lazily read `RawTable` for each partition."""

    def __init__(self, data: Any, y: Any, sample_weight: Any, name: Hashable = None) -> None:
        if sample_weight is not None:
            raise ValueError("sample_weight cannot be used with Dask input. Leave it out.")
        if not is_dask(data) or not (y is None or is_dask(y)):
            raise TypeError(
                "Only one of X and y is a Dask collection. Take both from the same Dask table, "
                "or compute() the one that is lazy."
            )
        if data.ndim != 2:
            raise ValueError(f"X must have two dimensions, but it has {data.ndim}. Reshape it.")
        data = with_known_width(data)
        super().__init__(frame_labels(data) or list(range(data.shape[1])), y, name)
        self._label = None if self.target is None else self.labels[self.target]
        self._pairs = paired_partitions(data, y)
        self._texts = (
            _type_text(data, self.features, is_target=False),
            {} if y is None else _type_text(y, [self._label], is_target=True),
        )

    def each(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return lazy results of ``work(raw, *arguments)``, None for a partition with no rows."""
        delayed = require("dask", "dask").delayed
        shared = delayed(arguments, traverse=False)
        texts = delayed(self._texts, traverse=False)
        return [delayed(_apply)(work, shared, pair, texts, self._label) for pair in self._pairs]


def _type_text(collection: Any, labels: list[Hashable], is_target: bool) -> Texts:
    """Decide how each column of text is read, in one pass over those columns alone."""
    positions = text_positions(collection)
    # Reading a partition reports repeated labels, and a target of several columns.
    width = collection.shape[1] if collection.ndim == 2 else 1
    if not positions or len(set(labels)) < width:
        return {}
    if frame_labels(collection) is not None:
        collection = collection.iloc[:, positions]
    dask, parts = require("dask", "dask"), partitions_of(collection, optimise=True)
    merged = merge_in_tree(list(map(dask.delayed(gather_cells), parts)), merge_cells)
    cells, *lengths = dask.compute(merged, *map(dask.delayed(len), parts if is_target else ()))
    return {
        position: Text.of(distinct, labels[position], sum(lengths))
        for position, distinct in zip(positions, cells, strict=True)
        if any(isinstance(cell, str) for cell in distinct)
    }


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
    work: Callable[..., Any],
    arguments: tuple[Any, ...],
    pair: tuple[Any, Any],
    texts: tuple[Texts, Texts],
    label: Hashable,
) -> Any:
    data, y = map(_dense, pair)
    if y is not None and len(y) != len(data):
        raise ValueError(
            f"A partition has {len(data)} rows of X but {len(y)} of y. Partition them alike."
        )
    if not len(data):
        return None
    data, y = map(with_text_read, (data, y), texts)
    raw = read_table(data, keep_text=True)
    return work(raw if y is None else raw.beside(read_target(y, label, keep_text=True)), *arguments)


def _dense(chunk: Any) -> Any:
    """Expand a chunk of SciPy's or of the `sparse` package; its codes will be dense anyway."""
    if sparse.issparse(chunk):
        return chunk.toarray()
    return chunk.todense() if hasattr(type(chunk), "todense") else chunk
