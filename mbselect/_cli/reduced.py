"""The reduced table: the selected cells as they came, for formats with types and without."""

import datetime
from collections.abc import Callable
from typing import Any, NamedTuple

from .._data.reading.cells import as_text, tidy
from .._data.reading.dates import read_iso
from .._runtime.optional import require
from .reading.layout import Sheet

_BARE_NUMBER = r"(?i)[-+]?([\d.,' ]+(e[-+]?\d+)?|inf(inity)?)"
_THOUSANDS = r"\s*[-+]?\d{1,3}\.\d{3}\s*"


class Reduced(NamedTuple):
    """Some of a file's cells, and the values that were read from them."""

    cells: Any
    values: Any
    is_text: bool  # the file has no types, so its 1.5 is no more text than a number

    @classmethod
    def of(cls, sheet: Sheet, values: Any) -> "Reduced":
        """Take the cells behind a part of the sheet's values."""
        cells = sheet.written[values.columns].loc[values.index]
        return cls(cells, values, sheet.separator is not None)

    def for_text(self) -> Any:
        """Return the cells, with dates and durations spelt as a spreadsheet reads them."""
        return self._by_column(lambda cells, _: _with_times_spelt(cells))

    def with_thousands_points(self) -> list[str]:
        """Name the columns whose 1.234 was read as 1234, as the rest of the file may show."""
        return [
            name
            for name, values in self.values.items()
            if values.dtype.kind == "i"
            and self.cells[name][values.abs() >= 1000].astype(str).str.fullmatch(_THOUSANDS).any()
        ]

    def for_workbook(self) -> Any:
        """Return the cells, with a text file's numbers and dates typed. NA stays NA."""

        def typed(cells: Any, values: Any) -> Any:
            if not self.is_text or not _say_no_more(cells, values):
                return cells
            return values.astype(object).where(values.notna(), cells.astype(object))

        return self._by_column(typed)

    def for_parquet(self) -> Any:
        """Return columns of one type each: the file's own, or else the values', or else text."""
        infer = require("pandas", "cli").api.types.infer_dtype

        def typed(cells: Any, values: Any) -> Any:
            if not self.is_text and infer(cells) not in ("mixed", "mixed-integer"):
                return cells
            if _say_no_more(cells, values):
                return values
            text = cells.astype(object).map(as_text, na_action="ignore")
            return text.mask(text == "")

        return self._by_column(typed)

    def _by_column(self, convert: Callable[[Any, Any], Any]) -> Any:
        columns = {name: convert(cells, self.values[name]) for name, cells in self.cells.items()}
        return require("pandas", "cli").DataFrame(columns)


def _say_no_more(cells: Any, values: Any) -> bool:
    """Tell whether the values hold all that their cells do: no unit, zone, or form of date."""
    if values.dtype.kind == "O":
        return False
    distinct = cells[values.notna()].unique().tolist()
    texts = [tidy(cell) for cell in distinct if isinstance(cell, str)]
    if values.dtype.kind == "M":
        return read_iso(texts) is not None and not any(text.endswith("Z") for text in texts)
    column = require("pandas", "cli").Series(texts, dtype=object)
    return values.dtype.kind == "b" or bool(column.str.fullmatch(_BARE_NUMBER).all())


def _with_times_spelt(cells: Any) -> Any:
    if cells.dtype != object and cells.dtype.kind != "m":
        return cells
    listed = cells.astype(object).where(cells.notna(), None).tolist()
    # openpyxl gives a date as its midnight.
    clocks = {cell.time() for cell in listed if isinstance(cell, datetime.datetime)}

    def spell(cell: Any) -> Any:
        if isinstance(cell, datetime.timedelta):
            minutes, rest = divmod(abs(cell), datetime.timedelta(minutes=1))
            sign = "-" * (cell < datetime.timedelta())
            fraction = f".{rest.microseconds:06}{getattr(rest, 'nanoseconds', 0):03}".rstrip(".0")
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
        is_date = type(cell) is datetime.datetime and clocks == {datetime.time()}
        return cell.date() if is_date else cell

    return require("pandas", "cli").Series(map(spell, listed), cells.index, object)
