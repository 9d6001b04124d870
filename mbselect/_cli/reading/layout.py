"""Find the table in a grid of cells, among titles, blank rows and totals."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any, NamedTuple, NoReturn

from ..._io.labels import find_label
from ..._optional import require
from .cells import as_text, clean, narrow
from .hints import Hints

Grid = dict[int, list[Any]]  # rows by their numbers in the file, from 1

_MOST_ROWS_ABOVE = 100
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|suma|合計|合计):?", re.I
)


class Content(NamedTuple):
    """What a file holds: sheets of cells by name, or a frame if the format has its own header."""

    sheets: dict[str, Grid]
    frame: Any = None
    separator: str | None = None


def find_table(content: Content, hints: Hints) -> Any:
    """Return the cells as a frame with named columns, indexed by the rows' numbers in the file."""
    if (frame := content.frame) is not None:
        frame.index, frame.columns = range(1, len(frame) + 1), _names(frame.columns.tolist())
        return frame.drop(index=list(hints.skip_row), errors="ignore")
    grids = {
        sheet: {
            number: row
            for number, row in grid.items()
            if number not in hints.skip_row and _filled(row)
        }
        for sheet, grid in content.sheets.items()
    }
    if not any(grids.values()):
        raise ValueError("The file is empty.")
    headers = {sheet: _find_header(grid, hints.target) for sheet, grid in grids.items()}
    found = [(sheet, number) for sheet, number in headers.items() if number is not None]
    if not found:
        _refuse(max(grids.values(), key=len), hints.target)
    if len(found) > 1:
        sheets = [sheet for sheet, _ in found]
        raise ValueError(f"The sheets {sheets} all have the target. Choose one with --sheet.")
    sheet, header = found[0]
    if len(grids) > 1:
        warnings.warn(f"Read the sheet {sheet!r}, the only one with the target.", stacklevel=1)
    return _frame(grids[sheet], header)


def find_name(names: Sequence[str], wanted: str) -> str:
    """Find a column by a name as typed: exactly if possible, or else in any letter case."""
    alike = [name for name in names if _key(name) == _key(wanted)]
    if len(alike) == 1:
        return alike[0]
    labels: list[Hashable] = list(names)
    return names[find_label(labels, clean(wanted))]


def name_rows(numbers: Sequence[int]) -> str:
    """Name rows in a message."""
    first = ", ".join(map(str, numbers[:3]))
    if len(numbers) > 3:
        return f"{len(numbers)} rows ({first} ...)"
    return f"row{'s' * (len(numbers) > 1)} {first}"


def _key(cell: Any) -> str:
    return " ".join(narrow(clean(as_text(cell))).casefold().split())


def _filled(row: list[Any]) -> int:
    return len(row) - row.count("")


def _possible_headers(grid: Grid) -> list[int]:
    """Return the early rows that are about as full as the fullest, which a title is not."""
    early = {number: _filled(row) for number, row in islice(grid.items(), _MOST_ROWS_ABOVE)}
    return [number for number, count in early.items() if 2 * count > max(early.values())]


def _find_header(grid: Grid, target: str) -> int | None:
    """Return the first full row that names the target, as opposed to holding it as a value."""
    key, possible = _key(target), _possible_headers(grid)
    for number in possible:
        header = grid[number]
        for at in (at for at, cell in enumerate(header) if _key(cell) == key):
            recurs = (row[at : at + 1] == [header[at]] and row != header for row in grid.values())
            if number == possible[0] or not any(recurs):
                return number
    return None


def _refuse(grid: Grid, target: str) -> NoReturn:
    """Say why no header was found, with the nearest name in the likeliest one."""
    number = _possible_headers(grid)[0]
    names: list[Hashable] = [as_text(cell) for cell in grid[number] if cell != ""]
    if len(names) > 1:
        try:
            find_label(names, target)
        except ValueError as error:
            raise ValueError(f"{error} Row {number} was taken for the header.") from None
    raise ValueError("The file has only one column. If it should have more, pass --separator.")


def _frame(grid: Grid, start: int) -> Any:
    header = grid[start]
    _skip([number for number in grid if number < start], "above the header")
    rows = {number: row for number, row in grid.items() if number > start}
    for number in _skip([at for at, row in rows.items() if row == header], "repeating the header"):
        del rows[number]
    notes = [at for at, row in rows.items() if len(row) == 1 < len(header)]
    for number in _skip(notes, "with a single cell"):
        del rows[number]
    for number in _skip(_totals(rows), "holding totals"):
        del rows[number]
    if not rows:
        raise ValueError("The file has a header but no rows.")

    width, n_named = len(header), max(at for at, cell in enumerate(header, 1) if cell != "")
    for number, row in rows.items():
        if len(row) != width:
            if len(row) < n_named or _filled(row[width:]):
                raise ValueError(
                    f"Row {number} has {len(row)} cells, but the header in row {start} has "
                    f"{width}. Mend it, or pass --separator or --skip-row {number}."
                )
            rows[number] = (row + [""] * width)[:width]
    frame = require("pandas", "cli").DataFrame(list(rows.values()), list(rows), dtype=object)
    frame.columns = _names(header)
    blank = [at for at, cell in enumerate(header) if cell == "" and (frame.iloc[:, at] == "").all()]
    return frame.drop(columns=frame.columns[blank])


def _skip(numbers: list[int], why: str) -> list[int]:
    if numbers:
        warnings.warn(f"Left out {name_rows(numbers)}, {why}.", stacklevel=1)
    return numbers


def _totals(rows: Grid) -> list[int]:
    """Return the last row if it starts with a word for a total that no other row has there."""
    if not rows:
        return []
    last = next(reversed(rows))
    at, label = next((at, cell) for at, cell in enumerate(rows[last]) if cell != "")
    if not (isinstance(label, str) and _TOTAL.fullmatch(label)):
        return []
    return [last] if sum(row[at : at + 1] == [label] for row in rows.values()) == 1 else []


def _names(header: list[Any]) -> list[str]:
    names = [clean(as_text(cell)) or f"column {at}" for at, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {repeated[0]!r}. Give each its own name.")
    return names
