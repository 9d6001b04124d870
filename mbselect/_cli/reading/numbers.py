"""Numbers as they are written around the world."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from ..._typing import Floats
from .cells import narrow

_UNITS = "$€£¥₹%"
_SPACES = " '\u2019\u00a0\u202f\u2009"  # what may stand between thousands, besides the other mark
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and that of thousands
DECIMALS = tuple(_MARKS)
_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{between}{_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for decimal, (mark, between) in _MARKS.items()
}
_TO_PLAIN = {
    decimal: str.maketrans(mark, ".", between + _SPACES)
    for decimal, (mark, between) in _MARKS.items()
}
_UNIT = re.compile(rf"\s*[{_UNITS}]\s*")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it
_QUANTITY = re.compile(r"[+-]?\d[\d.,:]*\D{0,8}")
_NOT_PLAIN = re.compile(r"[^0-9.eE+-]")
_CODE = re.compile(r"0\d+|\d{17,}")  # a number would lose its first zero, or its last digits


def read_number(cell: Any, decimal: str) -> float | None:
    """Return a cell's number under one decimal mark, or None if it is not a number."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float | Decimal) else None
    if not _PATTERNS[decimal].fullmatch(cell):
        cell = _UNIT.sub("", narrow(cell), count=1)
        if negative := _NEGATIVE.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        if not _PATTERNS[decimal].fullmatch(cell):
            return None
    return float(cell.translate(_TO_PLAIN[decimal]))


def read_plain(cells: list[Any]) -> Floats | None:
    """Read the filled cells at once, if all are numbers as a program writes them."""
    with suppress(TypeError, ValueError):
        if not _NOT_PLAIN.search("".join(cells)):
            return np.array(list(filter(None, cells)), np.float64)
    return None


def is_quantity(cell: Any) -> bool:
    """Tell whether a cell resembles a measurement, such as "12 kg" or "8:30"."""
    return bool(_QUANTITY.fullmatch(str(cell)))


def units_of(cells: list[Any]) -> set[str]:
    """Return the signs of currency or percent on numbers, and "" if some have none."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    joined = "".join(texts)
    units = {unit for unit in _UNITS if unit in joined}
    return units | ({""} if sum(map(joined.count, units)) < len(cells) else set())


def are_codes(cells: list[Any]) -> bool:
    """Tell whether digits are codes, such as postal codes, that numbers would change."""
    are_digits = all(isinstance(cell, str) and cell.isdigit() for cell in cells)
    return are_digits and any(map(_CODE.fullmatch, cells))
