"""Read a column of text as numbers or dates, or say exactly what stands in the way.

Frames and the command line share this, and differ only in what they do about a `Doubt`.
"""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array, Bools, Floats
from ...exceptions import DataWarning
from .amounts import SIGNS, are_codes, is_currency, read_amount, read_limit, read_plain
from .cells import as_text, tidy
from .dates import WrittenDate, as_span, join_dates, read_iso, split_date

MOST_LABELS = 10  # text with no more distinct values than this serves well as categories
_NEARLY_ALL = 0.8  # a column with this share of numbers or dates is meant to hold nothing else
_SAMPLE_SIZE = 40  # a column that is half measurements all but surely has a quarter in so many
_MOST_YEARS = 24  # two digits with more values than this, and none over 31, look like days
_RESEMBLES_MEASURE = re.compile(
    r"[+-]?\d[\d,:]*(?:\.\d+)?(?:[^\d@.-]\D{0,7})?"  # "8:30", "5+"
    r"|[^\d\s]{1,4} ?-?\d[\d,]*[.,]\d\d"  # an unknown currency
    r"|(?:\w+,? )?\d\d?\.? (?:de )?[^\W\d]{3,}\.? (?:de )?\d{4}.*"  # a month in another language
    r"|(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})[T ]\d.*"  # an unknown form of time
)

Problem = Literal["decimal", "order", "conflict", "stray", "mixture", "unread"]


class Doubt(Exception):
    """A column seems to hold measurements, but `cell` cannot be read with certainty.

    ``decimal`` and ``order``: it has two readings. ``conflict``: it is written unlike the others.
    ``stray``: it is a word among measurements. ``mixture``: it is one of many such words.
    ``unread``: it is in a form that is not known.
    """

    def __init__(self, message: str, problem: Problem, cell: Any) -> None:
        super().__init__(message)
        self.problem, self.cell = problem, cell


class TextColumn:
    """A column's distinct cells, tidy and with none missing. `quote` names one in a message."""

    def __init__(
        self, cells: Sequence[Any], label: Hashable, quote: Callable[[Any], str] = repr
    ) -> None:
        self._cells, self._label, self._quote = cells, label, quote
        self._is_promising = bool(cells) and may_be_measured(cells) and not are_codes(cells)

    @cached_property
    def _amounts(self) -> tuple[dict[str, Floats], Array]:
        """The numbers under each decimal mark, with NaN where there is none, and the units."""
        amounts = list(map(read_amount, self._cells))
        if (
            sum(not math.isnan(own.point) or not math.isnan(own.comma) for own in amounts)
            > MOST_LABELS
        ):
            amounts = [
                read_limit(cell) or own for cell, own in zip(self._cells, amounts, strict=True)
            ]
        point, comma, units = zip(*amounts, strict=True)
        return {"point": np.array(point), "comma": np.array(comma)}, np.array(units)

    def decimal_mark(self) -> str | None:
        """Return the decimal mark under which alone all cells are numbers, if there is one."""
        may_be_numbers = self._is_promising and _is_amount(self._cells[0])
        fitting = self._fitting_marks() if may_be_numbers and self._is_number().all() else []
        return fitting[0] if len(fitting) == 1 else None

    def read(
        self, decimal: str | None = None, order: str | None = None, usual: str | None = None
    ) -> Array | None:
        """Return floats, dates in UTC, durations, or None for categories.

        `decimal` and `order` are what the user has said. Where the cells fit both decimal marks,
        the mark is `usual`, if that is given; "no comma" lets a point pass, and doubts a comma.
        """
        if not self._is_promising:
            return None
        point_is_usual = decimal == "point" or (not decimal and usual in ("point", "no comma"))
        if point_is_usual and (plain := read_plain(self._cells)) is not None:
            return plain
        if (moments := read_iso(self._cells)) is not None:
            return moments
        if _may_be_most(self._cells, _is_span):
            spans = np.array(list(map(as_span, self._cells)), "m8[us]")
            if self._are_all(~np.isnat(spans), "times"):
                return spans
        if _may_be_most(self._cells, split_date):
            dates = list(map(split_date, self._cells))
            if 2 * dates.count(None) < len(dates):
                moments = join_dates(dates, order or self._order(dates))
                if self._are_all(~np.isnat(moments), "dates"):
                    self._warn_of_zones(dates)
                    return moments
        if self._are_all(self._is_number(), "numbers"):
            return self._numbers(decimal, usual)
        if len(self._cells) > MOST_LABELS and all(map(_resembles_measure, self._cells)):
            raise self._doubt("unread", 0, "has {}, which is no plain number or known date")
        return None

    def _doubt(self, problem: Problem, at: int | np.integer[Any], finding: str) -> Doubt:
        cell = self._cells[int(at)]
        finding = finding.replace("{}", self._quote(cell), 1)
        return Doubt(f"Column {self._label!r} {finding}", problem, cell)

    def _are_all(self, fits: Bools, kind: str) -> bool:
        """Tell whether all cells fit, and let no stray word turn measurements into categories."""
        if fits.all() or fits.mean() <= 0.5:
            return bool(fits.all())
        is_stray = fits.sum() > MOST_LABELS and fits.mean() >= _NEARLY_ALL
        finding = f"mixes {kind} with text such as {{}}"
        raise self._doubt("stray" if is_stray else "mixture", fits.argmin(), finding)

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
            are_signs = not "".join(found).strip(SIGNS)
            finding = f"has {{}}, and mixes the units {found}"
            at = (units != units[0]).argmax()
            raise self._doubt("conflict" if are_signs else "unread", at, finding)
        if decimal is None and len(self._fitting_marks()) == 2:
            decimal = self._settle_decimal(usual)
        decimal = decimal or min(numbers, key=lambda mark: int(np.isnan(numbers[mark]).sum()))
        if (misfits := np.isnan(numbers[decimal])).any():
            finding = f"has {{}}, which is no number with a decimal {decimal}"
            raise self._doubt("conflict", misfits.argmax(), finding)
        return numbers[decimal]

    def _settle_decimal(self, usual: str | None) -> str:
        numbers = self._amounts[0]
        if usual in numbers:
            return str(usual)
        for at in np.flatnonzero(numbers["point"] != numbers["comma"]).tolist():
            if usual is None or "," in self._cells[at]:
                finding = "has {}, where the mark may stand before decimals or between thousands"
                raise self._doubt("decimal", at, finding)
        return "point"

    def _order(self, dates: list[WrittenDate | None]) -> str:
        """Tell whether the day or the month comes first, from the dates that show it."""
        days = {date.day: at for at, date in enumerate(dates) if date}
        open_days = [(*map(int, day.fields), at) for day, at in days.items() if day.needs_order()]
        if not open_days:
            return "day-first"
        first, second, third, places = np.array(open_days).T
        if (first > 12).any() and (second > 12).any():
            other = self._quote(self._cells[places[second > 12][0]])
            finding = f"has dates in both orders, {{}} and {other}"
            raise self._doubt("conflict", places[first > 12][0], finding)
        if third.max() <= 31 and len(set(first)) <= _MOST_YEARS < len(set(third)):
            raise self._doubt("order", places[0], "has {}, where the year may come first")
        if (first != second).any() and max(first.max(), second.max()) <= 12:
            finding = "has {}, where the day or the month may come first"
            raise self._doubt("order", places[first != second][0], finding)
        return "month-first" if (second > 12).any() else "day-first"

    def _warn_of_zones(self, dates: list[WrittenDate | None]) -> None:
        if zones := {date.unknown_zone for date in dates if date and date.unknown_zone}:
            warn(
                f"Column {self._label!r} has times in {min(zones)}, which names no single time "
                "zone, so they are read as UTC. Write an offset such as +02:00 instead.",
                DataWarning,
            )


def may_be_measured(cells: Sequence[Any]) -> bool:
    """Tell from a sample whether to look closer, which spares categories and identifiers."""
    return _may_be_most(cells, _is_promising)


def _may_be_most(cells: Sequence[Any], fits: Callable[[Any], Any]) -> bool:
    sample = cells[:: max(1, len(cells) // _SAMPLE_SIZE)]
    return 4 * sum(bool(fits(tidy(cell))) for cell in sample) >= len(sample)


def _is_promising(cell: Any) -> bool:
    return _is_amount(cell) or _is_span(cell) or _resembles_measure(cell) or bool(split_date(cell))


def _is_span(cell: Any) -> bool:
    return as_span(cell) is not None


def _is_amount(cell: Any) -> bool:
    point, comma, _ = read_amount(cell)
    return not (math.isnan(point) and math.isnan(comma))


def _resembles_measure(cell: Any) -> bool:
    return bool(_RESEMBLES_MEASURE.fullmatch(as_text(cell)))
