"""Numbers as they are written around the world, with their currencies and units."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Floats
from .cells import narrow

MOST_EXACT = 2**53  # a float cannot tell larger whole numbers from their neighbours
SIGNS = "%$¢£¤¥฿" + "".join(map(chr, range(0x20A0, 0x20C1)))  # the range is Unicode's currencies

# Only a currency may stand before a number, since other letters there make a name, such as "P12".
_CURRENCY = re.compile(
    rf"[A-Z]{{0,3}}[{SIGNS}]|(?:[Kk]r|Rs|Rp|RM|S?Fr|zł|Kč)\.?|AED|ARS|AUD|BDT|BGN|BHD|BRL|BTC|CAD"
    "|CHF|CLP|CNY|COP|CZK|DKK|DZD|EGP|ETB|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|IQD|ISK|JOD|JPY|KES|KRW"
    "|KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD"
    "|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|UYU|VND|XAF|XOF|ZAR"
)
_PARTS = re.compile(
    r"(\D*?)((?:(?<![^\W\d])[.,])?\d(?:[\d.,' ]*\d)?(?:[.,](?![^\se]))?(?:e[+-]?\d+)?)(.*)",
    re.IGNORECASE,
)
_BEFORE = re.compile(r"([-+(]?) ?([^-+( ]*) ?([-+(]?) ?")
_UNIT = rf"(?:[^\W\d_]|[{SIGNS}‰°℃℉/])(?:[^\d\s,;:()+-]| ?[^\W\d]|(?<=[mt])[23]\b){{0,15}}"
# ",-" closes a price with no cents.
_AFTER = re.compile(rf"(?:[.,]-)? ?(\)|-(?= ?[{SIGNS}]))? ?({_UNIT})? ?([-)]?)")
_SIGN_OF = {"#": 1, "+#": 1, "-#": -1, "#-": -1, "(#)": -1}  # the last two are accountants'
_LIMIT = re.compile(r"([<≤>≥])=? ?(.+)")
_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)
_NOT_PLAIN = re.compile(r"[^0-9.eE+-]")

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and that of thousands
_LAKHS = r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # as digits are grouped in India
_DIGITS = {
    decimal: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{between}' ]\d{{3}})+{_LAKHS if between == ',' else ''})"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for decimal, (mark, between) in _MARKS.items()
}


class Amount(NamedTuple):
    """A cell's number under either decimal mark, or NaN where it has none, and its unit."""

    point: float
    comma: float
    unit: str = ""

    @property
    def is_number(self) -> bool:
        """Whether either mark gives one."""
        return not (math.isnan(self.point) and math.isnan(self.comma))


_NO_AMOUNT = Amount(np.nan, np.nan)


def read_amount(cell: Any) -> Amount:
    """Read one tidy cell."""
    if not isinstance(cell, str):
        return Amount(float(cell), float(cell)) if isinstance(cell, Real | Decimal) else _NO_AMOUNT
    if not (parts := _PARTS.fullmatch(narrow(cell))):
        return Amount(float(cell), float(cell)) if _INFINITY.fullmatch(cell) else _NO_AMOUNT
    before, digits, after = parts.groups()
    sign, unit = _read_affixes(before, after)
    if not sign:
        return _NO_AMOUNT
    bare = digits.replace(" ", "").replace("'", "")
    point = float(bare.replace(",", "")) if _DIGITS["point"].fullmatch(digits) else np.nan
    bare = bare.replace(".", "").replace(",", ".")
    comma = float(bare) if _DIGITS["comma"].fullmatch(digits) else np.nan
    return Amount(sign * point, sign * comma, unit)


def read_limit(cell: str) -> Amount | None:
    """Read a cell such as "<0.5" as a number of its own beyond the limit; None for any other.

    Half of the limit is the custom for what an assay cannot detect.
    """
    if not (parts := _LIMIT.fullmatch(narrow(cell))):
        return None
    *limits, unit = read_amount(parts[2])
    step = -0.5 if parts[1] in "<≤" else 0.5
    point, comma = (limit + step * abs(limit) for limit in limits)
    return Amount(point, comma, unit)


@lru_cache(256)
def _read_affixes(before: str, after: str) -> tuple[int, str]:
    """Return the sign and the unit that surround digits. A sign of 0 says they are no number."""
    left, right = _BEFORE.fullmatch(before), _AFTER.fullmatch(after)
    if not left or not right or (left[2] and not _CURRENCY.fullmatch(left[2])):
        return 0, ""
    signs = f"{left[1]}{left[3]}#{right[1] or ''}{right[3]}"
    unit = re.sub(r"(?<=[a-z]{3})s$", "", right[2] or "")  # "1 day" stands beside "2 days"
    return _SIGN_OF.get(signs, 0), left[2] + unit


def is_currency(unit: str) -> bool:
    """Tell whether a unit is a currency's sign or code."""
    return unit != "%" and bool(_CURRENCY.fullmatch(unit))


def read_plain(cells: Sequence[Any]) -> Floats | None:
    """Read all cells at once, if they are numbers as a program writes them."""
    with suppress(TypeError, ValueError):
        if not _NOT_PLAIN.search("".join(cells)):
            return np.array(cells, np.float64)
    return None


def are_codes(cells: Sequence[Any]) -> bool:
    """Tell whether digits are codes, of which numbers would lose a first zero or last digits."""
    if not all(str(cell).removeprefix("-").isdecimal() for cell in cells):
        return False
    return any(
        (text[0] == "0" and len(text) > 1) or (len(text) > 15 and abs(float(text)) >= MOST_EXACT)
        for text in map(str, cells)
    )
