"""Write files whole or not at all, with text that stays text."""

import datetime
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .._explanation import printable
from .._io.amounts import MOST_EXACT, SIGNS, read_amount
from .._optional import require
from .terminal import note

_FORMULA = re.compile(r"[-=+@\t\r].", re.DOTALL)  # a sign by itself is a common class label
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


def table_writer(path: Path) -> Callable[[Any, Path], None]:
    """Return the function that writes a frame in the format that the name asks for."""
    for ending, write in _WRITERS.items():
        if path.name.lower().endswith(ending):
            return write
    raise ValueError(f"The name after --output must end in one of {', '.join(_WRITERS)}.")


def _write_delimited(table: Any, path: Path, separator: str) -> None:
    formulas = set()

    def as_text(cell: Any) -> Any:
        if isinstance(cell, str) and _FORMULA.match(cell) and not _is_number(cell):
            formulas.add(cell)
            return f"'{cell}"
        return cell

    table = table.rename(columns=as_text).apply(
        lambda column: column.astype(object).map(as_text) if column.dtype.kind == "O" else column
    )
    table.to_csv(path, sep=separator, index=False)
    if formulas:
        note(
            f"An apostrophe was put before text such as {min(formulas)!r}, which a spreadsheet "
            "would run as a formula. Write .xlsx or .parquet to keep such text exactly."
        )


def _is_number(text: str) -> bool:
    amount = read_amount(text)
    return not math.isnan(amount.point) and not amount.unit.strip(SIGNS)


def _write_workbook(table: Any, path: Path) -> None:
    openpyxl = require("openpyxl", "cli")
    table = table.apply(lambda at: at.dt.tz_convert(None) if getattr(at.dtype, "tz", None) else at)
    rows = [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    longest = max(len(cell) for row in rows for cell in row if isinstance(cell, str))
    if len(rows) > _SHEET_ROWS or len(rows[0]) > _SHEET_COLUMNS or longest > _CELL_LETTERS:
        raise ValueError("The table, or a cell, is too large for xlsx. Write .csv or .parquet.")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("selected")

    spelt_out = set()

    def as_cell(name: str, value: Any) -> Any:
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
    """Tell whether xlsx, which has finite floats and milliseconds from 1900, holds a value."""
    if isinstance(value, datetime.datetime):
        return value.year >= 1900 and not value.microsecond % 1000
    if isinstance(value, float):
        return math.isfinite(value)
    return not isinstance(value, int) or abs(value) <= MOST_EXACT


_WRITERS: dict[str, Callable[[Any, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".csv.gz": partial(_write_delimited, separator=","),
    ".tsv.gz": partial(_write_delimited, separator="\t"),
    ".parquet": lambda table, path: table.to_parquet(path, index=False),
    ".xlsx": _write_workbook,
}
