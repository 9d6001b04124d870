"""Decide whether a frame's or an array's column of text holds numbers, dates or categories."""

from collections.abc import Hashable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array, Floats
from ...exceptions import DataWarning
from .cells import GAP_MARKS, PYTHON_MARKS, tidy
from .measures import MOST_LABELS, Doubt, TextColumn, may_be_measured

# Text that counts from 0 or 1 without a gap numbers classes or people, unless it has about as many
# values as ages, percentages or the days of a year do.
_MEASURED_RUNS = range(51, 367)
_REMEDIES = {
    "order": "Convert it to dates first, as pandas.to_datetime does with a format.",
    "stray": "Replace the text with NaN to use the rest.",
    "mixture": "Replace the text with NaN to use the rest.",
}
_USUAL_REMEDY = "If it holds measurements, convert it to numbers in one unit, or to dates."


def read_text(distinct: Sequence[Any], label: Hashable, is_target: bool = False) -> Floats | None:
    """Return the number that each of a column's distinct values means, or None for categories.

    A date counts microseconds from 1970, as a typed one does, and a mark for a missing value is
    NaN. Doubtful text gets a `DataWarning`. A target's whole numbers are classes.
    """
    if len(distinct) <= MOST_LABELS or not any(isinstance(cell, str | bytes) for cell in distinct):
        return None
    if isinstance(distinct[0], bytes):
        distinct = [
            cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in distinct
        ]
    if not may_be_measured(distinct):
        return None
    cells = list(map(tidy, distinct))
    if _are_class_numbers(cells, is_target):
        return None
    is_present = [not isinstance(cell, str) or cell.lower() not in GAP_MARKS for cell in cells]
    values = _read(TextColumn(list(compress(cells, is_present)), label))
    if values is None:
        return None
    gaps = (cells[at] for at in np.flatnonzero(np.logical_not(is_present)))
    if marks := [cell for cell in gaps if cell.lower() not in PYTHON_MARKS and cell != "None"]:
        kind = {"M": "dates", "m": "times"}.get(values.dtype.kind, "numbers")
        _warn(
            f"Column {label!r} mixes {kind} with text such as {marks[0]!r}, which is read as "
            "missing. Replace it with NaN to say so."
        )
    numbers = np.full(len(cells), np.nan)
    numbers[is_present] = values.astype(np.float64)
    return numbers


def _are_class_numbers(cells: list[Any], is_target: bool) -> bool:
    """Tell whether digits were made text so as to be classes, as callers often do."""
    if is_target:
        return all(str(cell).removeprefix("-").isdecimal() for cell in cells)
    written, n_cells = set(cells), len(cells)
    return n_cells not in _MEASURED_RUNS and any(
        all(str(first + step) in written for step in range(n_cells)) for first in (0, 1)
    )


def _read(column: TextColumn, usual: str = "no comma") -> Array | None:
    try:
        return column.read(usual=usual)
    except Doubt as doubt:
        if doubt.problem == "decimal":
            _warn(f"{doubt}. It is read as thousands; if that is wrong, convert it to numbers.")
            return _read(column, "point")
        remedy = _REMEDIES.get(doubt.problem, _USUAL_REMEDY)
        _warn(f"{doubt}, so each value is read as a category. {remedy}")
        return None


def _warn(message: str) -> None:
    warn(message, DataWarning)
