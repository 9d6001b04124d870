"""Read which rows belong together."""

from typing import Any

import numpy as np

from ..._typing import Array, Ints
from .frames import is_dask, read_target
from .raw import MISSING_CATEGORY
from .targets import columns_of


def read_groups(groups: Any, n_rows: int) -> Ints:
    """Give each row its group's number, from 0, in the order of the groups' first rows."""
    return renumbered(_read_labels(groups, n_rows, "groups", "X['patient']"))


def read_environments(environments: Any, n_rows: int) -> Ints:
    """Give each row its environment's number, from 0."""
    labels = _read_labels(environments, n_rows, "environments", "X['site']")
    numbers: Ints = np.unique(labels, return_inverse=True)[1]
    return numbers


def _read_labels(given: Any, n_rows: int, name: str, example: str) -> Array:
    if is_dask(given):
        raise TypeError(f"{name} is a Dask collection. Call compute() on it, and on the table.")
    if isinstance(given, str) or np.ndim(given) == 0 or len(columns_of(given)) > 1:
        raise TypeError(
            f"{name} must be one column, with a label for each row, such as {example}. Join "
            "several columns into one label."
        )
    column = read_target(given, name, keep_text=True)
    if column.n_rows != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {column.n_rows}. Pass one label for each row."
        )
    labels = column.column(0)
    is_missing = labels == MISSING_CATEGORY if column.categories else np.isnan(labels)
    if is_missing.any():
        raise ValueError(
            f"{name} has a missing value at position {is_missing.argmax()}. Give that row a label, "
            "which may be one of its own, or drop it."
        )
    return labels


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
