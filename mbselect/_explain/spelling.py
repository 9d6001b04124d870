"""Write values and lists as a person would."""

import datetime
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

_MOST_NAMED = 4
_FEWEST_DIGITS, _ALL_DIGITS = 3, 17


def spell(cells: Sequence[Any]) -> list[str]:
    """Write some of a column's values, with as many digits as tell them apart."""
    n_distinct = len({_spell(cell, _ALL_DIGITS) for cell in cells})
    digits = _FEWEST_DIGITS
    while len(set(words := [_spell(cell, digits) for cell in cells])) < n_distinct:
        digits += 1
    return words


def _spell(cell: Any, digits: int) -> str:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if isinstance(cell, datetime.datetime):
        parts = "minutes" if digits == _FEWEST_DIGITS else "auto"
        return cell.isoformat(" ", parts).removesuffix(" 00:00")
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        return figure(float(cell), digits)
    return str(cell)


def figure(number: float, digits: int = _FEWEST_DIGITS) -> str:
    """Write a number to so many digits, or whole if it is larger."""
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"


def listed(labels: Sequence[Hashable]) -> str:
    """Name some columns in a sentence, the first few by name."""
    names = [label if isinstance(label, str) else f"column {label}" for label in labels]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} other columns"]
    return joined(names)


def joined(names: list[str]) -> str:
    """Put commas and an "and" between some words."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
