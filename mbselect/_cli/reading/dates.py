"""Dates as they are written around the world."""

import datetime
import re
from typing import Any

from ..._optional import require
from .cells import narrow

_TIME = r"(?P<time>(?:[T ]|, ?)\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?({_YEAR}){_TIME}")
_PLAIN = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY}[-. ]*{_MONTH}[-, ]*{_YEAR}|{_MONTH} {_DAY},? {_YEAR})"
    + _TIME,
    re.IGNORECASE,
)
_CENTURY_STARTS = 69  # as in POSIX, a year of two digits is one from 1969 to 2068


def is_date(cell: Any) -> bool:
    """Tell whether a cell is a date, or has the shape of one."""
    if not isinstance(cell, str):
        return isinstance(cell, datetime.date)
    return bool(_PLAIN.fullmatch(narrow(cell)) or _YEAR_LAST.fullmatch(narrow(cell)))


def read_dates(cells: list[Any], order: str | None, name: str) -> Any:
    """Return dates in UTC, with NaT for a day that does not exist."""
    texts = [narrow(str(cell)) for cell in cells]
    matches = [_YEAR_LAST.fullmatch(text) for text in texts]
    order = order or _find_order([match for match in matches if match], name)
    for at, match in enumerate(matches):
        if match:
            day, month = match.group(1, 3) if order == "day-first" else match.group(3, 1)
            year = int(match[4])
            year += 0 if year > 99 else 1900 if year >= _CENTURY_STARTS else 2000
            time = (match["time"] or "").lstrip("T, ")
            # The parser would swap an impossible month with the day.
            texts[at] = f"{year}-{month}-{day} {time}" if int(month) <= 12 else ""
    pandas = require("pandas", "cli")
    return pandas.to_datetime(texts, format="mixed", errors="coerce", utc=True).tz_localize(None)


def _find_order(matches: list[re.Match[str]], name: str) -> str:
    day_first = [match[0] for match in matches if int(match[1]) > 12]
    month_first = [match[0] for match in matches if int(match[3]) > 12]
    either = [match[0] for match in matches if int(match[1]) != int(match[3])]
    if day_first and month_first:
        raise ValueError(
            f"Column {name!r} has dates in both orders, {day_first[0]!r} and {month_first[0]!r}. "
            f"Write them one way, or pass --text {name!r}."
        )
    if either and not day_first and not month_first:
        raise ValueError(
            f"Column {name!r} has dates such as {either[0]!r}, where the day or the month may come "
            f"first. Pass --dates day-first or --dates month-first, or --text {name!r}."
        )
    return "month-first" if month_first else "day-first"
