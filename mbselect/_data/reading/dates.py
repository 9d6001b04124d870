"""Dates as they are written around the world."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Array
from .cells import narrow

# Hours east of Greenwich. Parsers differ on these names, and most read "GMT+2" as two hours west.
# Those of North America are as in RFC 5322; names with several meanings, such as IST, are left out.
_ZONES = {"": 0, "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10}
_ZONES |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONES |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10}
_CLOCK = re.compile(
    r"(?:[T:_]|,? +(?:at |- )?|^)(?P<clock>\d\d?(?::\d\d){1,2}(?:[.,]\d+)?|\d\d?(?= ?[AaPp][Mm]\b))"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?(?: ?(?P<zone>[A-Z]{1,5})(?![A-Za-z]))?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?!\d))?"
    r"(?(sign)(?: ?[(\[].*[)\]]| [A-Z]{3,5}$)?)"  # after an offset, a zone's name adds nothing
)
_PLAIN_ISO = re.compile(r"(?!0000)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?Z?)?")

# Spelt out, since the names in `calendar` and `strptime` follow the locale.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_FILLER = re.compile(
    r"\b(?:(?:mon|tue?s?|wed(?:nes)?|thu?r?s?|fri|sat(?:ur)?|sun)(?:day)?|of|the)\b"
    r"|(?<=\d)(?:st|nd|rd|th)\b"
)
_IN_DIGITS = re.compile(
    r"\d\d?([-/.]) ?\d\d?\1 ?(?:\d\d){1,2}\.?|\d{4}([-/.]) ?\d\d?\2 ?\d\d?\.?"
    r"|\d{4}-(?:0[1-9]|1[0-2])|(?:0[1-9]|1[0-2])/\d{4}|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]"
)
# By a date's shape: Y is four digits, n is one or two, and M is a month's name.
_FORMATS = {"Ynn": "%Y %m %d", "YMn": "%Y %m %d", "Yn": "%Y %m", "YM": "%Y %m"}
_FORMATS |= {"nMY": "%d %m %Y", "nMn": "%d %m %y", "MnY": "%m %d %Y", "Mnn": "%m %d %y"}
_FORMATS |= {"MY": "%m %Y", "nY": "%m %Y"}
_FORMATS_BY_ORDER = {
    "day-first": _FORMATS | {"nnY": "%d %m %Y", "nnn": "%d %m %y"},
    "month-first": _FORMATS | {"nnY": "%m %d %Y", "nnn": "%m %d %y"},
}
_NOT_A_TIME = np.iinfo(np.int64).min


class Day(NamedTuple):
    """The part of a date before its time: its shape, and its fields in the order written."""

    shape: str
    fields: tuple[str, ...]

    def needs_order(self) -> bool:
        """Tell whether the shape leaves open which field is the day."""
        return self.shape not in _FORMATS


class WrittenDate(NamedTuple):
    """A date whose day may yet be read in two orders."""

    day: Day
    moment: int  # microseconds from the day's start in UTC
    unknown_zone: str = ""


def read_iso(cells: Sequence[Any]) -> Array | None:
    """Read all cells at once, if they are dates as a program writes them, with no offset."""
    with suppress(TypeError, ValueError):
        if all(map(_PLAIN_ISO.fullmatch, cells)):
            return np.array([cell.removesuffix("Z") for cell in cells], "M8[us]")
    return None


def as_span(cell: Any) -> datetime.timedelta | None:
    """Return a typed duration, or the time from midnight to a typed time of day."""
    if isinstance(cell, datetime.time):
        start = datetime.datetime.min
        return datetime.datetime.combine(start, cell, tzinfo=None) - start
    return cell if isinstance(cell, datetime.timedelta) else None


def split_date(cell: Any) -> WrittenDate | None:
    """Take a tidy cell apart, or return None if it does not have the shape of a date."""
    text = narrow(str(cell))
    if not (time := _CLOCK.search(text)):
        return WrittenDate(day, 0) if (day := _split_day(text)) else None
    day = _split_day(f"{text[: time.start()]} {text[time.end() :]}".strip(", "))
    hour, minute, second = map(float, [*time["clock"].replace(",", ".").split(":"), "0", "0"][:3])
    if not day or hour > 24 or minute > 59 or second >= 61:
        return None
    if time["half"] and hour <= 12:
        hour = hour % 12 + 12 * (time["half"] in "Pp")
    zone = time["zone"] or ""
    if time["sign"]:
        offset = int(f"{time['sign']}1") * (int(time["hours"]) + int(time["minutes"] or 0) / 60)
    else:
        offset = _ZONES.get(zone, 0)
    moment = round(1e6 * (3600 * (hour - offset) + 60 * minute + second))
    return WrittenDate(day, moment, "" if time["sign"] or zone in _ZONES else zone)


def join_dates(dates: Sequence[WrittenDate | None], order: str) -> Array:
    """Return the dates in UTC, with NaT for None and for a day that does not exist."""
    starts = {}
    for day in {date.day for date in dates if date}:
        with suppress(ValueError):
            style = _FORMATS_BY_ORDER[order][day.shape]
            start = datetime.datetime.strptime(" ".join(day.fields), style)
            starts[day] = int(np.datetime64(start, "us").astype(np.int64))
    moments = (
        starts[date.day] + date.moment if date and date.day in starts else _NOT_A_TIME
        for date in dates
    )
    return np.fromiter(moments, np.int64).view("M8[us]")


@lru_cache(4096)
def _split_day(text: str) -> Day | None:
    text = _FILLER.sub("", text.lower()).strip(",. ")
    words = re.findall(r"\d+|[a-z]+", text)
    shape = "".join(
        "M" if word in _MONTH_NUMBERS else {1: "n", 2: "n", 4: "Y"}.get(len(word), "?")
        for word in words
        if word.isdigit() or word in _MONTH_NUMBERS
    )
    is_worded = "M" in shape and re.fullmatch(r"[-/.,' a-z\d]+", text)
    is_known = len(shape) == len(words) and shape in _FORMATS_BY_ORDER["day-first"]
    if is_known and (is_worded or _IN_DIGITS.fullmatch(text)):
        return Day(shape, tuple(_MONTH_NUMBERS.get(word, word) for word in words))
    return None
