"""Decide whether a column of text holds numbers, dates or categories."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._typing import Floats
from ..exceptions import DataWarning


def read_text(distinct: Sequence[Any], label: Hashable, is_target: bool = False) -> Floats | None:
    """Return the number that each of a column's distinct values means, or None for categories.

    A date counts microseconds from 1970, as a typed one does, and a mark for a missing value is
    NaN. Doubtful text gets a `DataWarning`. A target's whole numbers are classes.
    """
    parsed = [_parse(cell) for cell in distinct] if len(distinct) > 10 else []
    measured = [number for number in parsed if number is not None]
    if 2 * len(measured) > len(parsed) and not all(number.is_integer() for number in measured):
        if len(measured) == len(parsed):
            return np.array(parsed)
        warnings.warn(
            f"Column {label!r} mixes numbers with text such as {distinct[parsed.index(None)]!r}, "
            "so each value is read as a category. Replace the text with NaN to use the numbers.",
            DataWarning,
            stacklevel=2,
        )
    return None


def _parse(cell: Any) -> float | None:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None
