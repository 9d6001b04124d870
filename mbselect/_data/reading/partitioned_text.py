"""Read a column of text alike in every partition, whichever of its values each one holds."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._runtime.optional import require
from ..._typing import Array
from .frames import frame_labels
from .text import read_target_text, read_text, spread

_MOST_SAMPLED = 2**14  # distinct values that decide a column's type; each partition parses them


@dataclass(frozen=True)
class Text:
    """Some or all of a column's distinct values, and any numbers or dates that they mean."""

    label: Hashable
    sample: list[Any]
    meanings: Array | None

    @classmethod
    def of(cls, distinct: Array, label: Hashable, n_targets: int) -> "Text":
        """Decide, as for a column in memory. `n_targets` counts a target's rows, or is 0."""
        read = partial(read_target_text, n_rows=n_targets) if n_targets else read_text
        return cls(label, distinct.tolist(), read(distinct.tolist(), label))

    def read(self, column: Any) -> Any:
        """Turn one partition's column into numbers or dates, or into categories that stay so."""
        pandas, known, meanings = require("pandas", "dask"), self.sample, self.meanings
        if meanings is None:
            codes, distinct = column.factorize()
            return pandas.Categorical.from_codes(codes, pandas.Index(distinct, dtype=object))
        codes, distinct = pandas.factorize(
            np.append(np.array(known, object), column.to_numpy(object))
        )
        if len(distinct) > len(known):  # beside the sample, which holds them to one format
            more = read_text(distinct.tolist(), self.label)
            if more is None or not np.array_equal(more[: len(known)], meanings, equal_nan=True):
                raise ValueError(
                    f"Column {self.label!r} holds numbers or dates as text, but one partition has "
                    "another form. Convert it with dask.dataframe.to_numeric or to_datetime."
                )
            meanings = more
        return spread(meanings, codes[len(known) :])


Texts = dict[int, Text]  # by position


def text_positions(collection: Any) -> list[int]:
    """Return the columns of a Dask collection whose dtype could hold text."""
    if frame_labels(collection) is not None:
        dtypes = list(collection.dtypes)
    else:
        dtypes = [collection.dtype] * (collection.shape[1] if collection.ndim == 2 else 1)
    is_text = require("pandas", "dask").api.types.is_string_dtype
    return [position for position, dtype in enumerate(dtypes) if is_text(dtype)]


def gather_cells(part: Any) -> list[Array]:
    """Return each column's sample of values in one partition."""
    return [_sample_values(column) for _, column in _as_frame(part).items()]


def merge_cells(first: list[Array], second: list[Array]) -> list[Array]:
    """Return each column's sample of values in the rows of both."""
    series = require("pandas", "dask").Series
    return [
        _sample_values(series(np.concatenate(both), dtype=object))
        for both in zip(first, second, strict=True)
    ]


def with_text_read(part: Any, texts: Texts) -> Any:
    """Return a partition whose text leaves nothing to decide."""
    if not texts:
        return part
    frame = _as_frame(part).copy(deep=False)
    for position, text in texts.items():
        frame.isetitem(position, text.read(frame.iloc[:, position]))
    return frame


def _sample_values(column: Any) -> Array:
    """Choose distinct values by their hash, so that it matters not where the partitions end."""
    try:
        distinct = np.asarray(column.dropna().unique(), object)
    except TypeError:  # cells that hold lists, which reading the partition reports
        return np.empty(0, object)
    spelt = np.array([str(cell) for cell in distinct], object)
    hashes = require("pandas", "dask").util.hash_array(spelt, categorize=False)
    chosen: Array = distinct[np.argsort(hashes)[:_MOST_SAMPLED]]
    return chosen


def _as_frame(part: Any) -> Any:
    return require("pandas", "dask").DataFrame(part)
