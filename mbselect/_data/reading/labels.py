"""Find the columns that a caller names."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np


def find_label(labels: list[Hashable], label: Hashable) -> int:
    """Return the position of `label`, or raise an error that suggests the nearest one."""
    try:
        return labels.index(label)
    except ValueError:
        from difflib import get_close_matches

        names = {str(known).lower(): known for known in labels}
        nearest = get_close_matches(str(label).lower(), names, n=1)
        hint = f"Did you mean {names[nearest[0]]!r}?" if nearest else f"The first are {labels[:5]}."
        raise ValueError(f"There is no column {label!r}. {hint}") from None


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
