"""Write files whole or not at all, with text that stays text."""

import datetime
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .._data.reading.amounts import MOST_EXACT, SIGNS, read_amount
from .._data.reading.cells import GAP_MARKS, tidy
from .._explain.explanation import printable
from .._runtime.optional import require
from .reduced import Reduced
from .terminal import note

_FORMULA = re.compile(r"[-=+@].", re.DOTALL)  # a sign by itself is a common class label
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767


def check_destinations(source: Path, destinations: Sequence[Path]) -> None:
    """Refuse, before any work, a path that cannot be written or would replace another."""
    for at, path in enumerate(destinations):
        for other in (source, *destinations[:at]):
            both_exist = path.exists() and other.exists()
            if path.resolve() == other.resolve() or (both_exist and path.samefile(other)):
                what = "the input" if other is source else "the other output"
                raise ValueError(f"Writing {path} would replace {what}. Choose another name.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not an ordinary file. Give the name of a file to write.")
        if not os.access(folder := path.resolve().parent, os.W_OK) or not folder.is_dir():
            raise ValueError(f"The folder {folder} does not exist, or cannot be written to.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if all goes well."""
    final = path.resolve()
    with TemporaryDirectory(prefix=".mbselect-", dir=final.parent) as folder:
        yield (draft := Path(folder, path.name))
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)


def table_writer(path: Path) -> Callable[[Reduced, Path], None]:
    """Return the function that writes a table in the format that the name asks for."""
    for ending, write in _WRITERS.items():
        if path.name.lower().endswith(ending):
            return write
    raise ValueError(f"The name after --output must end in one of {', '.join(_WRITERS)}.")


def _write_delimited(reduced: Reduced, path: Path, separator: str) -> None:
    formulas = set()

    def as_text(cell: Any) -> Any:
        if isinstance(cell, str) and _is_formula(cell):
            formulas.add(cell)
            return f"'{cell}"
        return cell

    table = reduced.for_text().rename(columns=as_text)
    for name, column in table.items():
        if column.dtype.kind in "OU":
            # As objects, since pandas would make floats of whole numbers with a gap.
            cells = list(map(as_text, column.tolist()))
            table[name] = require("pandas", "cli").Series(cells, table.index, object)
    # The writer quotes only those line breaks that are part of its own.
    texts = [*table, *table.select_dtypes(object).to_numpy().ravel()]
    has_return = any(isinstance(cell, str) and "\r" in cell for cell in texts)
    table.to_csv(path, sep=separator, index=False, lineterminator="\r\n" if has_return else None)
    if names := reduced.with_thousands_points():
        note(
            f"In {', '.join(map(repr, names))}, a point stands between thousands, as it came. Read "
            "the new file with --decimal comma, or write .xlsx or .parquet."
        )
    if formulas:
        note(
            f"An apostrophe was put before text such as {min(formulas)!r}, which a spreadsheet "
            "would run as a formula. Write .xlsx or .parquet to keep such text exactly."
        )


def _is_formula(cell: str) -> bool:
    if not _FORMULA.match(text := tidy(cell)):  # a spreadsheet may skip what stands before the sign
        return False
    amount = read_amount(text)
    return not (amount.is_number and not amount.unit.strip(SIGNS)) and text not in GAP_MARKS


def _write_workbook(reduced: Reduced, path: Path) -> None:
    openpyxl = require("openpyxl", "cli")
    table = reduced.for_workbook()
    for name, column in table.items():
        if str(getattr(column.dtype, "tz", None)) == "UTC":  # as a time with no zone is read
            table[name] = column.dt.tz_convert(None)
    rows = [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    longest = max(len(cell) for row in rows for cell in row if isinstance(cell, str))
    if len(rows) > _SHEET_ROWS or len(rows[0]) > _SHEET_COLUMNS or longest > _CELL_LETTERS:
        raise ValueError("The table, or a cell, is too large for xlsx. Write .csv or .parquet.")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("selected")

    spelt_out = set()

    def as_cell(name: str, value: Any) -> Any:
        if value is None or (isinstance(value, str) and not value):
            return None
        if not _fits_a_cell(value):
            spelt_out.add(name)
        elif isinstance(value, float) and float(f"{value:.16g}") != value:
            cell = openpyxl.cell.WriteOnlyCell(sheet, repr(value))
            cell.data_type = "n"  # openpyxl would write only 16 of the 17 digits
            return cell
        elif not isinstance(value, str):
            return value
        text = _NOT_IN_XML.sub(lambda match: printable(match[0]), str(value))
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
        return cell

    for row in rows:
        sheet.append(list(map(as_cell, rows[0], row)))
    workbook.save(path)
    if spelt_out:
        note(
            f"Some values of {', '.join(map(repr, sorted(spelt_out)))} were written as text, since "
            "xlsx would change them. Write .parquet to keep their types."
        )


def _fits_a_cell(value: Any) -> bool:
    """Tell whether xlsx holds a value. It has finite floats, and milliseconds with no zone."""
    if isinstance(value, datetime.date) and value.year < 1900:
        return False
    if isinstance(value, datetime.datetime | datetime.time):
        is_finer = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
        return not is_finer and value.tzinfo is None
    if isinstance(value, datetime.timedelta):
        return not value % datetime.timedelta(milliseconds=1)
    if isinstance(value, Decimal):
        return Decimal(f"{float(value):.16g}") == value
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) <= MOST_EXACT
    return isinstance(value, str | datetime.date)


_WRITERS: dict[str, Callable[[Reduced, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".csv.gz": partial(_write_delimited, separator=","),
    ".tsv.gz": partial(_write_delimited, separator="\t"),
    ".parquet": lambda reduced, path: reduced.for_parquet().to_parquet(path, index=False),
    ".xlsx": _write_workbook,
}
