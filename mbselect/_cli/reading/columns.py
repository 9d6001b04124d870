"""Decide what each column holds: numbers, dates or categories."""

import warnings
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from ..._encoding.kinds import MOST_PLAIN_LEVELS
from ..._optional import require
from ..._typing import Floats
from .cells import DASHES, as_text, clean, is_hole, narrow
from .dates import is_date, read_dates
from .hints import Hints
from .numbers import DECIMALS, are_codes, is_quantity, read_number, read_plain, units_of

_NEARLY_ALL = 0.8  # a column with this share of numbers or dates is meant to hold nothing else


class _Column:
    """A column as its distinct cells, so that each is parsed once."""

    def __init__(self, series: Any, verbatim: bool, hints: Hints) -> None:
        self.name, self.rows, self.verbatim = series.name, series.index, verbatim
        self.codes, distinct = series.factorize()
        self.distinct = distinct.tolist()
        # Most cells of a large file are in such columns, which need no tidying, cell by cell.
        self.plain = None if hints.missing else read_plain(self.distinct)
        if self.plain is not None:
            self.words = self.cells = list(filter(None, self.distinct))
            return
        self.distinct = list(map(clean, self.distinct))
        self.words = [cell for cell in self.distinct if not is_hole(cell, hints, verbatim)]
        self.cells = [cell for cell in self.words if as_text(cell).lower() not in DASHES]

    def numbers(self, decimal: str) -> list[float | None]:
        """Return the cells' numbers under one decimal mark."""
        return [read_number(cell, decimal) for cell in self.cells]

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The cells' numbers, for each decimal mark under which all of them are numbers."""
        readings = {} if self.plain is None else {"point": self.plain}
        for decimal in set(DECIMALS) - set(readings):
            numbers = (read_number(cell, decimal) for cell in self.cells)
            leading = list(takewhile(lambda number: number is not None, numbers))
            if len(leading) == len(self.cells):
                readings[decimal] = np.array(leading, np.float64)
        return readings

    def spread(self, cells: list[Any], values: Any, dtype: Any = None) -> Any:
        """Give every row the value of its cell; a cell that is not listed is missing."""
        pandas, place = require("pandas", "cli"), {cell: at for at, cell in enumerate(cells)}
        places = np.array([*(place.get(cell, -1) for cell in self.distinct), -1])[self.codes]
        return pandas.Series(values, dtype=dtype).reindex(places).set_axis(self.rows)

    def where(self, cell: Any) -> str:
        """Point at the first row that holds a cell."""
        return f"{as_text(cell)!r} in row {self.rows[self.codes == self.distinct.index(cell)][0]}"


def read_columns(
    cells: Any, verbatim: set[str], separator: str | None, hints: Hints
) -> dict[str, Any]:
    """Return each column as a typed series. Columns that the file has typed keep their types."""
    untyped = {}
    for name, series in cells.items():
        holds_text = series.dtype.kind == "O" and series.dtype != "category"
        try:
            if holds_text or name in verbatim or (hints.missing and series.dtype.kind in "iufO"):
                untyped[name] = _Column(series, name in verbatim, hints)
        except (TypeError, NotImplementedError):
            raise ValueError(f"Column {name!r} holds lists. Pass --ignore {name!r}.") from None
    readings = [column.readings for column in untyped.values() if not column.verbatim]
    marks = {decimal for fitting in readings if len(fitting) == 1 for decimal in fitting}
    usual = hints.decimal or (marks.pop() if len(marks) == 1 else None)
    return {
        name: _read(untyped[name], usual, separator, hints) if name in untyped else series
        for name, series in cells.items()
    }


def _read(column: _Column, usual: str | None, separator: str | None, hints: Hints) -> Any:
    cells = column.cells
    if not column.words and len(column.rows):
        warnings.warn(
            f"Column {column.name!r} has no values. If it holds formulas, open the file in a "
            "spreadsheet and save it, which stores their results.",
            stacklevel=1,
        )
    if column.verbatim or not cells or are_codes(cells):
        return _categories(column)
    if all(as_text(cell).lower() in ("true", "false") for cell in cells):
        return column.spread(cells, [as_text(cell).lower() == "true" for cell in cells], "boolean")
    if column.readings:
        return _numbers(column, hints.decimal or _decimal(column, usual, separator))

    point, comma = map(column.numbers, DECIMALS)
    is_number = [pair != (None, None) for pair in zip(point, comma, strict=True)]
    if all(is_number):
        raise _misfit(column, "comma" if point.count(None) > comma.count(None) else "point")
    _check_mixture(column, is_number, "numbers")
    if all(dated := list(map(is_date, cells))):
        dates = read_dates(cells, hints.dates, column.name)
        if dates.notna().all():
            return column.spread(cells, dates)
        dated = dates.notna().tolist()
    _check_mixture(column, dated, "dates")
    if len(cells) > MOST_PLAIN_LEVELS and all(map(is_quantity, cells)):
        warnings.warn(
            f"Column {column.name!r} has {column.where(cells[0])}, and is read as categories. "
            "If it holds measurements, write them as plain numbers.",
            stacklevel=1,
        )
    return _categories(column)


def _decimal(column: _Column, usual: str | None, separator: str | None) -> str:
    """Settle the decimal mark by the column itself, or else by the rest of the file."""
    if len(column.readings) == 1:
        return next(iter(column.readings))
    differs = np.flatnonzero(column.readings["point"] != column.readings["comma"])
    if usual or not len(differs):
        return usual or "point"
    # Where the point stands between thousands, files are separated by semicolons.
    if separator != ";" and not any("," in column.cells[at] for at in differs):
        return "point"
    raise ValueError(
        f"Column {column.name!r} has {column.where(column.cells[differs[0]])}, where the mark may "
        "stand before decimals or between thousands. Pass --decimal point or --decimal comma."
    )


def _misfit(column: _Column, decimal: str) -> ValueError:
    stray = column.cells[column.numbers(decimal).index(None)]
    return ValueError(
        f"Column {column.name!r} has {column.where(stray)}, which is no number with a decimal "
        f"{decimal}. Write its numbers one way, or pass --text {column.name!r}."
    )


def _numbers(column: _Column, decimal: str) -> Any:
    if decimal not in column.readings:
        raise _misfit(column, decimal)
    # A price may lack its sign, but 0.5 beside 50% could be either 50% or 0.5%.
    if len(units := units_of(column.cells)) > 1 and ("%" in units or len(units - {""}) > 1):
        raise ValueError(
            f"Column {column.name!r} mixes the units {sorted(units)}. Convert its numbers to one "
            f"of them, or pass --text {column.name!r}."
        )
    values = column.readings[decimal]
    whole = (np.abs(values) < 2**53).all() and not (values % 1).any()
    return column.spread(column.cells, values, "Int64" if whole else None)


def _check_mixture(column: _Column, fits: list[bool], kind: str) -> None:
    """Do not let a stray word quietly turn measurements into categories."""
    if 2 * sum(fits) <= len(fits):
        return
    name, stray = column.name, column.cells[fits.index(False)]
    found = f"Column {name!r} holds {kind}, but has {column.where(stray)}"
    if sum(fits) > MOST_PLAIN_LEVELS and np.mean(fits) >= _NEARLY_ALL:
        raise ValueError(
            f"{found}. Mend it, or pass --missing {as_text(stray)!r}, --skip-row, or "
            f"--text {name!r} to read the column as categories."
        )
    warnings.warn(
        f"{found}, so it is read as categories. If that is no value, pass --missing or --skip-row.",
        stacklevel=1,
    )


def _categories(column: _Column) -> Any:
    # They are not merged, since Aa and aa may well be different things.
    spellings: dict[str, Any] = {}
    for cell in [] if column.verbatim else column.words:
        first = spellings.setdefault(narrow(as_text(cell)).casefold().rstrip("."), cell)
        if first != cell:
            warnings.warn(
                f"Column {column.name!r} has both {column.where(first)} and {column.where(cell)}, "
                "which are read as different categories. If they are one, spell them alike.",
                stacklevel=1,
            )
            break
    return column.spread(column.words, list(map(as_text, column.words)), object).astype("category")
