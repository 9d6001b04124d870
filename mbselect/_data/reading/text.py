"""The one reader of text, which makes a column numbers, dates, times or categories.

Frames, Dask and the command line share it, and differ only in what they do about a `Doubt`.
"""

import datetime
import re
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array, Bools, Floats
from ...exceptions import DataWarning
from .amounts import SIGNS, are_codes, is_currency, read_amount, read_limit, read_plain
from .cells import GAP_MARKS, PYTHON_MARKS, as_text, narrow, tidy
from .dates import IN_EITHER_ORDER, read_dates, read_iso, resembles_date

MOST_LABELS = 10  # text with no more distinct values than this serves well as categories
_NEARLY_ALL = 0.8  # a column with this share of numbers or dates is meant to hold nothing else
_SAMPLE_SIZE = 40  # a column that is half measurements all but surely has a quarter in so many
_MOST_YEARS = 24  # two digits with more values than this, and none over 31, look like days
_RESEMBLES_MEASURE = re.compile(
    r"[+-]?\d[\d,:]*(?:\.\d+)?(?:[^\d@.-]\D{0,7})?"  # "8:30", "5+"
    r"|[^\d\s]{1,4} ?-?\d[\d,]*[.,]\d\d"  # an unknown currency
    r"|(?:\w+,? )?\d\d?\.? (?:de )?[^\W\d]{3,}\.? (?:de )?\d{4}.*"  # a month in another language
)
Problem = Literal["decimal", "order", "conflict", "stray", "mixture", "unread"]
_REMEDIES = {
    "order": "Convert it to dates first, as pandas.to_datetime does with a format.",
    "stray": "Replace the text with NaN to use the rest.",
    "mixture": "Replace the text with NaN to use the rest.",
}
_USUAL_REMEDY = "If it holds measurements, convert it to numbers in one unit, or to dates."


class Doubt(Exception):
    """A column seems to hold measurements, but `cell` cannot be read with certainty.

    ``decimal`` and ``order``: it has two readings. ``conflict``: it is written unlike the others.
    ``stray``: it is a word among measurements. ``mixture``: it is one of many such words.
    ``unread``: it is in a form that is not known.
    """

    def __init__(self, message: str, problem: Problem, cell: str) -> None:
        super().__init__(message)
        self.problem, self.cell = problem, cell


class TextColumn:
    """A column's distinct cells. `quote` names one in a message, and `missing` are further marks.

    Attributes
    ----------
    texts : list of str
        Each cell, tidy.
    is_value : ndarray of bool
        Which of them are no mark for a missing value.
    """

    def __init__(
        self,
        cells: Sequence[Any],
        label: Hashable,
        quote: Callable[[str], str] = repr,
        missing: Sequence[str] = (),
    ) -> None:
        self._label, self._quote = label, quote
        self.texts = [as_text(tidy(cell)) for cell in cells]
        is_value = (text.lower() not in GAP_MARKS and text not in missing for text in self.texts)
        self.is_value = np.fromiter(is_value, bool)
        self._cells = np.fromiter(cells, object)[self.is_value]
        self._texts: list[str] = np.array(self.texts, object)[self.is_value].tolist()
        self._is_promising = may_be_measured(self._cells) and not are_codes(self._texts)

    def decimal_mark(self) -> str | None:
        """Return the decimal mark under which alone all cells are numbers, if there is one."""
        may_be_numbers = self._is_promising and _is_amount(self._texts[0])
        fitting = self._fitting_marks() if may_be_numbers and self._is_number().all() else []
        return fitting[0] if len(fitting) == 1 else None

    def read(
        self, decimal: str | None = None, order: str | None = None, usual: str | None = None
    ) -> Array | None:
        """Return each cell's float, date in UTC or duration; or None for categories.

        `decimal` and `order` are what the user has said. Where the cells fit both decimal marks,
        the mark is `usual`, if that is given; "no comma" lets a point pass, and doubts a comma.
        """
        if not self._is_promising or (values := self._values(decimal, order, usual)) is None:
            return None
        return spread(values, np.where(self.is_value, self.is_value.cumsum() - 1, -1))

    def _values(self, decimal: str | None, order: str | None, usual: str | None) -> Array | None:
        texts = self._texts
        is_point = decimal == "point" or (not decimal and usual in ("point", "no comma"))
        if is_point and (plain := read_plain(texts)) is not None:
            return plain
        if (moments := read_iso(texts)) is not None:
            return moments
        if _may_be_most(self._cells, lambda cell: as_span(cell) is not None):
            spans = np.array(list(map(as_span, self._cells)), "m8[us]")
            if self._are_all(~np.isnat(spans), "times"):
                return spans
        if _may_be_most(texts, resembles_date) and (moments := self._dates(order)) is not None:
            return moments
        if self._are_all(self._is_number(), "numbers"):
            return self._numbers(decimal, usual)
        if len(texts) > MOST_LABELS and all(
            resembles_date(own) or _RESEMBLES_MEASURE.fullmatch(own) for own in texts
        ):
            raise self._doubt("unread", 0, "has {}, which is no plain number or known date")
        return None

    def _doubt(self, problem: Problem, at: int | np.integer[Any], finding: str) -> Doubt:
        finding = finding.replace("{}", self._quote(self._texts[at]), 1)
        return Doubt(f"Column {self._label!r} {finding}", problem, self._texts[at])

    def _are_all(self, fits: Bools, kind: str) -> bool:
        """Tell whether all cells fit, and let no stray word turn measurements into categories."""
        if fits.all() or fits.mean() <= 0.5:
            return bool(fits.all())
        is_stray = fits.sum() > MOST_LABELS and fits.mean() >= _NEARLY_ALL
        finding = f"mixes {kind} with text such as {{}}"
        raise self._doubt("stray" if is_stray else "mixture", fits.argmin(), finding)

    @cached_property
    def _amounts(self) -> tuple[dict[str, Floats], Array]:
        """The numbers under each decimal mark, with NaN where there is none, and the units."""
        amounts = [read_amount(tidy(cell)) for cell in self._cells]
        if sum(own.is_number for own in amounts) > MOST_LABELS:
            amounts = [
                read_limit(text) or own for text, own in zip(self._texts, amounts, strict=True)
            ]
        point, comma, units = zip(*amounts, strict=True)
        return {"point": np.array(point), "comma": np.array(comma)}, np.array(units)

    def _fitting_marks(self) -> list[str]:
        return [mark for mark, numbers in self._amounts[0].items() if not np.isnan(numbers).any()]

    def _is_number(self) -> Bools:
        numbers, units = self._amounts
        is_number: Bools = ~(np.isnan(numbers["point"]) & np.isnan(numbers["comma"]))
        words = [unit for unit in set(units.tolist()) if unit.strip(SIGNS)]
        is_worded = np.isin(units, words)
        # Words are units only if they are the rule: not in "12b" among house numbers, in a few
        # doses that serve as labels, or in the many streets of addresses.
        if is_worded.sum() <= max(MOST_LABELS, len(units) / 2) or len(words) > MOST_LABELS:
            is_number &= ~is_worded
        return is_number

    def _numbers(self, decimal: str | None, usual: str | None) -> Floats:
        numbers, units = self._amounts
        # A price may lack its sign, but 0.5 beside 50%, or 950 beside 1.2K, is in another unit.
        found = sorted(set(units.tolist()))
        if len(found) > 2 or (len(found) == 2 and (found[0] or not is_currency(found[1]))):
            problem: Problem = "unread" if "".join(found).strip(SIGNS) else "conflict"
            raise self._doubt(
                problem, (units != units[0]).argmax(), f"has {{}}, and mixes the units {found}"
            )
        if decimal is None and len(self._fitting_marks()) == 2:
            decimal = usual if usual in numbers else "point"
            for at in np.flatnonzero(numbers["point"] != numbers["comma"]).tolist():
                if usual is None or (usual not in numbers and "," in self._texts[at]):
                    finding = (
                        "has {}, where the mark may stand before decimals or between thousands"
                    )
                    raise self._doubt("decimal", at, finding)
        decimal = decimal or min(numbers, key=lambda mark: int(np.isnan(numbers[mark]).sum()))
        if (misfits := np.isnan(numbers[decimal])).any():
            finding = f"has {{}}, which is no number with a decimal {decimal}"
            raise self._doubt("conflict", misfits.argmax(), finding)
        return numbers[decimal]

    def _dates(self, order: str | None) -> Array | None:
        if not find_spec("dateutil"):
            raise self._doubt("unread", 0, "has {}, and such dates need python-dateutil installed")
        texts = list(map(narrow, self._texts))
        is_day_first = order == "day-first" if order else self._is_day_first(texts)
        moments, zones = read_dates(texts, is_day_first)
        if not self._are_all(~np.isnat(moments), "dates"):
            return None
        if zones:
            warn(
                f"Column {self._label!r} has times in {min(zones)}, which are read as the clock "
                "showed them. To bring them to UTC, write an offset such as +02:00.",
                DataWarning,
            )
        return moments

    def _is_day_first(self, texts: list[str]) -> bool:
        """Tell the order from the dates that show it, since dateutil would guess cell by cell."""
        found = enumerate(map(IN_EITHER_ORDER.match, texts))
        if not (fields := [(*map(int, own.group(1, 3, 4)), at) for at, own in found if own]):
            return False
        first, second, third, places = np.array(fields).T
        if (first > 12).any() and (second > 12).any():
            other = self._quote(self._texts[places[second > 12][0]])
            finding = f"has dates in both orders, {{}} and {other}"
            raise self._doubt("conflict", places[first > 12][0], finding)
        if first.max() > 31 or (
            third.max() <= 31 and len(set(first)) <= _MOST_YEARS < len(set(third))
        ):
            raise self._doubt("order", places[0], "has {}, where the year may come first")
        if (first != second).any() and max(first.max(), second.max()) <= 12:
            finding = "has {}, where the day or the month may come first"
            raise self._doubt("order", places[first != second][0], finding)
        return not (second > 12).any()


def read_text(distinct: Sequence[Any], label: Hashable) -> Array | None:
    """Read a frame's distinct values as `TextColumn` does, and turn any doubt into a warning."""
    is_text = any(isinstance(cell, str | bytes) for cell in distinct)
    if len(distinct) <= MOST_LABELS or not is_text or not may_be_measured(distinct):
        return None
    column, values = TextColumn(distinct, label), None
    for usual in ("no comma", "point"):
        try:
            values = column.read(usual=usual)
            break
        except Doubt as doubt:
            if doubt.problem != "decimal":
                remedy = _REMEDIES.get(doubt.problem, _USUAL_REMEDY)
                warn(f"{doubt}, so each value is read as a category. {remedy}", DataWarning)
                return None
            remedy = "It is read as thousands; if that is wrong, convert it to numbers."
            warn(f"{doubt}. {remedy}", DataWarning)
    gaps = (column.texts[at] for at in np.flatnonzero(~column.is_value))
    marks = [text for text in gaps if text.lower() not in PYTHON_MARKS and text != "None"]
    if marks and values is not None:
        kind = {"M": "dates", "m": "times"}.get(values.dtype.kind, "numbers")
        warn(
            f"Column {label!r} mixes {kind} with text such as {marks[0]!r}, which is read as "
            "missing. Replace it with NaN to say so.",
            DataWarning,
        )
    return values


def read_target_text(distinct: Sequence[Any], label: Hashable, n_rows: int) -> Array | None:
    """Do the same for a target. Labels that repeat are classes, however they are spelt."""
    if all(as_text(cell).removeprefix("-").isdecimal() for cell in distinct):
        return None
    if 2 * len(distinct) > n_rows:
        return read_text(distinct, label)
    if len(distinct) > MOST_LABELS and all(map(_is_amount, distinct)):
        warn(
            f"The target {label!r} holds text, such as {distinct[0]!r}, so it is read as "
            f"{len(distinct)} classes. If it is a quantity, convert it to numbers.",
            DataWarning,
        )
    return None


def spread(values: Array, codes: Array) -> Array:
    """Look up floats, dates or durations, where a code of -1 stands for a missing one."""
    looked_up: Array = np.append(values, np.array([None], values.dtype))[codes]
    return looked_up


def as_span(cell: Any) -> datetime.timedelta | None:
    """Return a typed duration, or the time from midnight to a typed time of day."""
    if isinstance(cell, datetime.time):
        start = datetime.datetime.min
        return datetime.datetime.combine(start, cell, tzinfo=None) - start
    return cell if isinstance(cell, datetime.timedelta) else None


def may_be_measured(cells: Any) -> bool:
    """Tell from a sample whether to look closer, which spares categories and identifiers."""
    return len(cells) > 0 and _may_be_most(cells, _is_promising)


def _may_be_most(cells: Any, fits: Callable[[Any], bool]) -> bool:
    sample = cells[:: max(1, len(cells) // _SAMPLE_SIZE)]
    return 4 * sum(map(fits, sample)) >= len(sample)


def _is_promising(cell: Any) -> bool:
    text = as_text(tidy(cell))
    resembles = resembles_date(text) or bool(_RESEMBLES_MEASURE.fullmatch(text))
    return resembles or _is_amount(cell) or as_span(cell) is not None


def _is_amount(cell: Any) -> bool:
    return read_amount(tidy(cell)).is_number
