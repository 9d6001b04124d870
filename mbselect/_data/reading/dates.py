"""Dates as text. NumPy reads those that a program writes, and dateutil all others."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..._typing import Array
from .cells import narrow

_ISO = re.compile(r"(?!0000)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?Z?)?")
# dateutil would make a date of almost any number or word, so it sees only these shapes.
IN_EITHER_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b(?!\.\d)")
_SHAPES = re.compile(
    rf"{IN_EITHER_ORDER.pattern}|\d{{4}}[-/.] ?\d\d?[-/.] ?\d\d?(?![\d.-])"
    r"|\d{4}-(?:0[1-9]|1[0-2])$|(?:0[1-9]|1[0-2])/\d{4}$"
    r"|(?=.*(?<![a-z])(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))(?=.*\d{4}|.*\d\D+\d)",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(.+?)((?: \d\d?(?::\d\d){1,2}(?: ?[AaPp][Mm])?)?)", re.DOTALL)
_FIRST = datetime.datetime(2000, 1, 1)  # which supplies what a date leaves out


def read_iso(cells: Sequence[Any]) -> Array | None:
    """Read all cells at once, if they are dates as a program writes them, with no offset."""
    with suppress(TypeError, ValueError):
        if all(map(_ISO.fullmatch, cells)):
            return np.array([cell.removesuffix("Z") for cell in cells], "M8[us]")
    return None


def resembles_date(text: str) -> bool:
    """Tell whether text starts with a date in digits, or names a month beside a year."""
    return bool(_SHAPES.match(_for_dateutil(text)))


def _for_dateutil(text: str) -> str:
    """Respell Asian dates, the colon of SAS and of web logs, and a sign that it would reverse."""
    text = (
        text
        if text.isascii()
        else re.sub("[年月년월] ?", "-", narrow(text)).replace("日", "").replace("일", "")
    )
    return re.sub(r"(?<=\d{4}):(?=\d\d:)|(?:GMT|UTC)(?=[+-]\d)", " ", text)


def read_dates(texts: Sequence[str], is_day_first: bool) -> tuple[Array, set[str]]:
    """Return dates in UTC, with NaT for any other text; and the zones that gave no offset."""
    dateutil, zones = import_module("dateutil.parser"), set()

    class Posix(dateutil.parserinfo):  # type: ignore[name-defined]
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            # Two digits are from 1969 to 2068. dateutil's own span would move with today's date.
            return year if year > 99 or century_specified else 1969 + (year - 69) % 100

    parser = dateutil.parser(Posix())

    def offset_of(zone: str | None, seconds: int | None) -> int:
        if zone and seconds is None:
            zones.add(zone)
        return seconds or 0

    @cache  # many cells share their day, or their time of day
    def parse(text: str) -> Any:
        is_turned = is_day_first and bool(IN_EITHER_ORDER.match(text))
        moment = parser.parse(text, default=_FIRST, dayfirst=is_turned, tzinfos=offset_of)
        return np.datetime64(moment.replace(tzinfo=None), "us") - np.timedelta64(
            moment.utcoffset() or 0, "us"
        )

    def read(text: str) -> Any:
        with suppress(ValueError, OverflowError):
            if resembles_date(text) and (parts := _CLOCK.fullmatch(_for_dateutil(text))):
                return parse(parts[1]) + (parse(parts[2] or "0:00") - parse("0:00"))
        return None

    return np.array(list(map(read, texts)), "M8[us]"), zones
