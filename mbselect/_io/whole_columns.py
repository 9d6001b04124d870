"""Read the columns of whole numbers that can be told only with every row at hand."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from numbers import Integral

import numpy as np

from .._typing import Array
from ..exceptions import DataWarning
from .amounts import MOST_EXACT
from .measures import MOST_LABELS
from .raw import Block, RawTable
from .reading import Undecided

_NO_NAMES = ("", "Unnamed: 0")  # the second is what pandas calls it on reading the file again


def is_unnamed(label: Hashable) -> bool:
    """Tell whether a first column's label says that its file gave it none."""
    return isinstance(label, str) and label in _NO_NAMES


def numbers_rows(values: Array) -> bool:
    """Tell whether numbers are whole and distinct. Filtering leaves gaps, and sorting any order."""
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def without_row_index(raw: RawTable) -> RawTable:
    """Set aside an index that was saved with a file: if sorted by class, it predicts the target."""
    label = raw.labels[0]
    if not is_unnamed(label) or 0 in raw.categories or not numbers_rows(raw.column(0)):
        return raw
    message = f"Column {label!r} is set aside as a file's row index. Drop it, or name it to use it."
    warnings.warn(message, DataWarning, stacklevel=2)
    return replace(raw, unusable=raw.unusable | {0: "it is a row index"})


def with_long_integers_measured(raw: RawTable) -> RawTable:
    """Count from their least the integers that floats would merge, and so were read as codes."""
    for position, distinct in raw.categories.items():
        if (
            isinstance(distinct, Undecided)
            and len(distinct) > MOST_LABELS
            and all(isinstance(cell, Integral) for cell in distinct)
            and int(max(distinct)) - (least := int(min(distinct))) <= MOST_EXACT
        ):
            offsets = np.array([*(int(cell) - least for cell in distinct), np.nan])
            raw = _with_numbers(raw, position, offsets[raw.column(position)])
    return raw


def _with_numbers(raw: RawTable, position: int, numbers: Array) -> RawTable:
    blocks = [Block(np.array([position]), numbers[:, None])]
    for block in raw.blocks:
        if (kept := block.positions != position).all():
            blocks.append(block)
        elif kept.any():
            blocks.append(Block(block.positions[kept], block.values[:, kept], block.coded))
    categories = {at: meaning for at, meaning in raw.categories.items() if at != position}
    return replace(raw, blocks=blocks, categories=categories)
