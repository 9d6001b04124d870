"""Find the table in a sheet of cells, among titles, blank rows and totals."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._data.reading.cells import as_text, narrow, tidy
from ..._data.reading.labels import find_label
from ..._data.reading.whole_columns import count_unnamed
from ..terminal import note

HEAD_ROWS = 100  # the separator and the header are looked for in so many rows
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|suma|合計|合计):?")


class Sheet(NamedTuple):
    """A pandas frame of cells, indexed by the rows' numbers in the file, from 1."""

    cells: Any
    written: Any  # the same cells before they were tidied
    separator: str | None = None
    merged: Sequence[tuple[int, int, int, int]] = ()  # left, top, right and bottom, from 1
    unnamed: Sequence[str] = ()  # the first columns, if the file gave them no names
    has_row_names: bool = False  # the file's quotes show it; False if they show nothing


def find_table(sheets: dict[str, Sheet], flags: Namespace) -> Sheet:
    """Return the rows below the header that names the target, with their columns named."""
    grids = {
        name: _without(sheet.cells, [*flags.skip_row, *_rows_like(sheet.cells)])
        for name, sheet in sheets.items()
    }
    if not any(map(len, grids.values())):
        raise ValueError("The file is empty.")
    headers = {name: _find_header(grid, flags.target) for name, grid in grids.items()}
    found = {name: number for name, number in headers.items() if number is not None}
    if not found:
        _refuse(max(grids.values(), key=len), flags.target)
    if len(found) > 1:
        raise ValueError(f"The sheets {list(found)} all have the target. Choose one with --sheet.")
    name, start = found.popitem()
    if len(sheets) > 1:
        note(f"Read the sheet {name!r}, the only one with the target.")
    grid, sheet = grids[name], sheets[name]
    header = grid.loc[start].dropna().tolist()
    rows = _body(grid, start, header)
    merged = [area for area in sheet.merged if area[1] > start]
    if wide := sorted({top for left, top, right, _ in merged if right > left}):
        note(f"In {name_rows(wide)}, a cell is merged across columns, and fills only the first.")
    for cells in (rows, sheet.written):
        _fill_merged(cells, merged)
    header = list(map(tidy, header))
    if _has_row_names(rows, start, header, sheet, flags.target):
        note(f"The header in row {start} is one cell short, so the first column has no name.")
        header = ["", *header]
    _check_widths(rows, start, header)
    kept = [at for at, cell in enumerate(header) if cell != "" or not _equals(rows[at], "").all()]

    def named(cells: Any) -> Any:
        return name_table(cells.iloc[:, : len(header)], header).iloc[:, kept]

    cells = named(rows)
    unnamed = cells.columns[: count_unnamed(header[at] for at in kept)]
    return Sheet(cells, named(sheet.written), sheet.separator, unnamed=unnamed.tolist())


def name_table(cells: Any, header: list[Any]) -> Any:
    """Give every column a name of its own."""
    names = [tidy(as_text(cell)) or f"column {at}" for at, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {repeated[0]!r}. Give each its own name.")
    return cells.set_axis(names, axis=1)


def find_name(names: Sequence[str], wanted: str) -> str:
    """Find a column by a name as typed: exactly if possible, or else in any letter case."""
    alike = [name for name in names if _key(name) == _key(wanted)]
    return alike[0] if len(alike) == 1 else names[find_label(list(names), tidy(wanted))]


def name_rows(numbers: Any) -> str:
    """Name rows in a message."""
    first = ", ".join(map(str, numbers[:3]))
    if len(numbers) > 3:
        return f"{len(numbers)} rows ({first} ...)"
    return f"row{'s' * (len(numbers) > 1)} {first}"


def _key(cell: Any) -> str:
    return " ".join(narrow(tidy(as_text(cell))).casefold().split())


def _equals(column: Any, cell: Any) -> Any:
    """Tell which of a column's cells equal one, counting those past a row's end as blank."""
    return column.eq(cell).to_numpy(bool, na_value=cell == "")


def _rows_like(grid: Any, cells: Sequence[Any] = ()) -> Any:
    """Return the numbers of the rows that start with `cells`, and are blank after them."""
    places = np.arange(len(grid))
    for at in range(grid.shape[1] if len(grid) else 0):
        # Arrow would join a whole column's chunks to take a few of its cells.
        span, cell = grid[at].iloc[places[0] : places[-1] + 1], cells[at] if at < len(cells) else ""
        places = places[_equals(span, cell)[places - places[0]]]
        if not len(places):
            break
    return grid.index[places]


def _without(grid: Any, numbers: Any, why: str = "") -> Any:
    if not len(numbers):
        return grid
    if why:
        note(f"Left out {name_rows(numbers)}, {why}.")
    kept = np.flatnonzero(~grid.index.isin(numbers))
    is_one_run = len(kept) and kept[-1] - kept[0] + 1 == len(kept)  # which needs no copy
    return grid.iloc[kept[0] : kept[-1] + 1] if is_one_run else grid.take(kept)


def _possible_headers(grid: Any) -> dict[int, list[Any]]:
    """Return the early rows that are about as full as the fullest, which a title is not."""
    rows = grid[:HEAD_ROWS].to_numpy(object, na_value="")
    filled = (rows != "").sum(axis=1)
    most = filled.max(initial=0)
    filled[:1] += (rows[:1, :1] == "").any()  # pandas gives its index no heading
    return {grid.index[at]: rows[at].tolist() for at in np.flatnonzero(2 * filled > most)}


def _find_header(grid: Any, target: str) -> int | None:
    """Return the first full row that names the target, as opposed to holding it as a value."""
    key = _key(target)
    for place, (number, row) in enumerate(_possible_headers(grid).items()):
        for at in (at for at, cell in enumerate(row) if _key(cell) == key):
            if place == 0 or grid[at].eq(row[at]).sum() == len(_rows_like(grid, row)):
                return number
    return None


def _refuse(grid: Any, target: str) -> NoReturn:
    """Say why no header was found, with the nearest name in the likeliest one."""
    number, row = next(iter(_possible_headers(grid).items()))
    names: list[Hashable] = [as_text(cell) for cell in row if cell != ""]
    if len(names) > 1:
        try:
            find_label(names, target)
        except ValueError as error:
            raise ValueError(f"{error} Row {number} was taken for the header.") from None
    raise ValueError(
        "The file has only one column. If it has more, pass --separator or --encoding."
    )


def _body(grid: Any, start: int, header: list[Any]) -> Any:
    rows = _without(grid, grid.index[grid.index < start], "above the header").iloc[1:]
    rows = _without(rows, _rows_like(rows, header), "repeating the header")
    if len(header) > 1:
        rows = _without(rows, rows.index[rows[1].isna()], "with a single cell")
    if len(rows):
        at = next(at for at in rows if not _equals(rows[at].iloc[-1:], "")[0])
        word = rows[at].iloc[-1]
        if _TOTAL.fullmatch(str(word)) and rows[at].eq(word).sum() == 1:
            rows = _without(rows, rows.index[-1:], "holding totals")
    if not len(rows):
        raise ValueError("The file has a header but no rows.")
    return rows.copy(deep=False)


def _fill_merged(rows: Any, areas: Sequence[tuple[int, int, int, int]]) -> None:
    """Give a merged cell's value to each row that it spans, as whoever sees the sheet does."""
    for left, top, _, bottom in areas:
        if top in rows.index:
            rows.loc[top:bottom, left - 1] = rows.at[top, left - 1]


def _has_row_names(rows: Any, start: int, header: list[Any], sheet: Sheet, target: str) -> bool:
    """Tell whether each row starts with a name that has no cell in the header, as R writes."""
    width = len(header)
    if width not in rows or rows[width].hasnans or header[0] == "" or not rows[0].is_unique:
        return False
    if _is_longer(rows, width).any():
        return True
    # Every row ends in a separator, or else in an empty last column, which the target is not.
    if _key(header[-1]) == _key(target):
        return False
    if sheet.has_row_names:
        return True
    if rows[0].str.fullmatch(r"([-+]?\d*[.,]\d+)?").any():  # no name is blank, or a fraction
        return False
    doubt = (
        f"Every row has one cell more than the header in row {start}, and an empty last one. If "
        "the first cells are row names, put a name before the header; if not, end the header with "
        "a separator too."
    )
    if rows[0].str.isdecimal().all():  # as R numbers its rows, and as people number theirs
        raise ValueError(doubt)
    note(f"{doubt} The empty cells were left out.")
    return False


def _is_longer(rows: Any, width: int) -> Any:
    is_longer = np.zeros(len(rows), bool)
    for at in rows.columns[width:]:
        is_longer |= ~_equals(rows[at], "")
    return is_longer


def _check_widths(rows: Any, start: int, header: list[Any]) -> None:
    """Refuse a row that has too few cells or too many."""
    width, n_named = len(header), max(at for at, cell in enumerate(header, 1) if cell != "")
    for number in rows.index[_is_longer(rows, width) | rows[n_named - 1].isna()][:1]:
        raise ValueError(
            f"Row {number} has {rows.loc[number].count()} cells, but the header in row {start} "
            f"has {width}. Mend it, or pass --separator or --skip-row {number}."
        )
