"""Read the columns of whole numbers that can be told only with every row at hand."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import takewhile
from numbers import Integral

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array
from ...exceptions import DataWarning
from .amounts import MOST_EXACT
from .frames import Undecided
from .raw import Block, RawTable
from .text import MOST_LABELS

# pandas makes up the second on reading such a file, and numbers it if that was saved again.
_NO_NAME = re.compile(r"|Unnamed: 0(\.\d+)*")


def count_unnamed(labels: Iterable[Hashable]) -> int:
    """Count the first columns to which their file gave no name."""
    return len(list(takewhile(lambda label: _NO_NAME.fullmatch(str(label)), labels)))


def numbers_rows(values: Array) -> bool:
    """Tell whether numbers are whole and distinct. Filtering leaves gaps, and sorting any order."""
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def without_row_index(raw: RawTable) -> RawTable:
    """Set aside an index that was saved with a file: if sorted by class, it predicts the target."""
    for position in range(count_unnamed(raw.labels)):
        if position not in raw.categories and numbers_rows(raw.column(position)):
            warn(
                f"Column {raw.labels[position]!r} is set aside as a file's row index. Drop it, or "
                "name it to use it.",
                DataWarning,
            )
            raw = replace(raw, unusable=raw.unusable | {position: "it is a row index"})
    return raw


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
