"""Recognise the row index that pandas and R write before a file's columns."""

from collections.abc import Hashable

import numpy as np

from .._typing import Array

_NO_NAMES = ("", "Unnamed: 0")  # the second is what pandas calls it on reading the file again


def is_unnamed(label: Hashable) -> bool:
    """Tell whether a first column's label says that its file gave it none."""
    return isinstance(label, str) and label in _NO_NAMES


def numbers_rows(values: Array) -> bool:
    """Tell whether numbers are whole and distinct. Filtering leaves gaps, and sorting any order."""
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)
