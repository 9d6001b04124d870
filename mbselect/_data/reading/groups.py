"""Read which rows belong together."""

from typing import Any

import numpy as np

from ..._typing import Ints
from .frames import is_dask, read_target
from .raw import MISSING_CATEGORY
from .targets import columns_of


def read_groups(groups: Any, n_rows: int) -> Ints:
    """Give each row its group's number, from 0, in the order of the groups' first rows."""
    if is_dask(groups):
        raise TypeError("groups is a Dask collection. Call compute() on it, and on the table.")
    if isinstance(groups, str) or np.ndim(groups) == 0 or len(columns_of(groups)) > 1:
        raise TypeError(
            "groups must be one column, with a label for each row, such as X['patient']. Join "
            "several columns into one label."
        )
    column = read_target(groups, "groups", keep_text=True)
    if column.n_rows != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but groups has {column.n_rows}. Pass one label for each row."
        )
    labels = column.column(0)
    is_missing = labels == MISSING_CATEGORY if column.categories else np.isnan(labels)
    if is_missing.any():
        raise ValueError(
            f"groups has a missing value at position {is_missing.argmax()}. Give that row a group, "
            "which may be one of its own, or drop it."
        )
    return renumbered(labels)


def renumbered(labels: Any) -> Ints:
    """Return numbers by first appearance, so that the labels' type and spelling do not matter."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        raise ValueError(
            "All rows are in one group, which leaves nothing to compare it with. Pass at least two "
            "groups, and better twenty; cut a single series into blocks of time."
        )
    numbers: Ints = firsts.argsort().argsort()[codes]
    return numbers
