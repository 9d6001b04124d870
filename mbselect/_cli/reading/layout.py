"""Find a table's header by the target's name, and its rows among titles, blank rows and totals."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._data.reading.cells import as_text, narrow, tidy
from ..._data.reading.labels import find_label
from ..._data.reading.whole_columns import count_unnamed
from ..terminal import note

HEAD_ROWS = 100  # the header is looked for in so many
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|suma|合計|合计):?")


class Sheet(NamedTuple):
    """A pandas frame of the cells below a header, indexed by the rows' numbers in the file."""

    cells: Any
    written: Any  # the same cells before they were tidied
    header: list[Any]
    separator: str | None = None

    @property
    def unnamed(self) -> list[str]:
        """The first columns, if the file gave them no names."""
        return list(self.cells.columns[: count_unnamed(self.header)])


def find_header(head: Mapping[int, list[Any]], flags: Namespace) -> int:
    """Return the first full row that names the target, as opposed to holding it as a value."""
    keys = {at: list(map(as_key, row)) for at, row in head.items() if at not in flags.skip_row}
    keys, target = {at: row for at, row in keys.items() if any(row)}, as_key(flags.target)
    if not keys:
        raise ValueError("The file is empty.")
    # A title is not half as full as the fullest row. pandas gives its index no heading.
    filled = {
        at: sum(map(bool, row)) + (at == min(keys) and not row[0]) for at, row in keys.items()
    }
    full = [at for at in keys if 2 * filled[at] > max(filled.values())]
    for number in (at for at in full if target in keys[at]):
        place = keys[number].index(target)
        is_value = any(
            row[place : place + 1] == [target] and row != keys[number]
            for at, row in keys.items()
            if at in full
        )
        if number == full[0] or not is_value:
            if above := [at for at in keys if at < number]:
                note(f"Left out {name_rows(above)}, above the header.")
            return number
    names: list[Hashable] = [as_text(cell) for cell in head[full[0]] if as_key(cell)]
    if len(names) < 2:
        raise ValueError(
            "The file has only one column. If it has more, pass --separator or --encoding."
        )
    try:
        find_label(names, flags.target)
    except ValueError as error:
        raise ValueError(f"{error} Row {full[0]} was taken for the header.") from None
    return full[0]


def as_table(sheet: Sheet, flags: Namespace) -> Sheet:
    """Name the columns, and leave out the rows and columns that hold no data."""
    header = list(map(tidy, sheet.header))
    rows = _without(sheet.cells, [*flags.skip_row, *_rows_like(sheet.cells)])
    rows = _without(rows, _rows_like(rows, header), "repeating the header")
    if not len(rows):
        raise ValueError("The file has a header but no rows.")
    first = next(rows[at] for at in rows if rows[at].iloc[-1] != "")
    if _TOTAL.fullmatch(str(first.iloc[-1])) and first.eq(first.iloc[-1]).sum() == 1:
        rows = _without(rows, rows.index[-1:], "holding totals")
    if rows.shape[1] > len(header):
        header = ["", *header] if _has_row_names(rows, header, flags.target) else [*header, ""]
    kept = [at for at, cell in enumerate(header) if cell != "" or rows[at].ne("").any()]
    cells, written = (name_table(own, header).iloc[:, kept] for own in (rows, sheet.written))
    return Sheet(cells, written, [header[at] for at in kept], sheet.separator)


def name_table(cells: Any, header: list[Any]) -> Any:
    """Give every column a name of its own."""
    names = [tidy(as_text(cell)) or f"column {at}" for at, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {repeated[0]!r}. Give each its own name.")
    return cells.set_axis(names, axis=1)


def find_name(names: Sequence[str], wanted: str) -> str:
    """Find a column by a name as typed: exactly if possible, or else in any letter case."""
    alike = [name for name in names if as_key(name) == as_key(wanted)]
    return alike[0] if len(alike) == 1 else names[find_label(list(names), tidy(wanted))]


def name_rows(numbers: Any) -> str:
    """Name rows in a message."""
    first = ", ".join(map(str, numbers[:3]))
    if len(numbers) > 3:
        return f"{len(numbers)} rows ({first} ...)"
    return f"row{'s' * (len(numbers) > 1)} {first}"


def as_key(cell: Any) -> str:
    """Spell a cell without the differences of case, width and spacing that typing brings."""
    return " ".join(narrow(as_text(tidy(cell))).casefold().split())


def _rows_like(grid: Any, cells: Sequence[Any] = ()) -> Any:
    """Return the numbers of the rows that start with `cells`, and are blank after them."""
    places = np.arange(len(grid))
    for at in grid:
        if len(places):  # Arrow would join a whole column's chunks to take a few of its cells
            span = grid[at].iloc[places[0] : places[-1] + 1]
            is_like = span.eq(cells[at] if at < len(cells) else "").to_numpy(bool)
            places = places[is_like[places - places[0]]]
    return grid.index[places]


def _without(grid: Any, numbers: Any, why: str = "") -> Any:
    if why and len(numbers):
        note(f"Left out {name_rows(numbers)}, {why}.")
    kept = np.flatnonzero(~grid.index.isin(numbers))
    is_one_run = len(kept) and kept[-1] - kept[0] + 1 == len(kept)  # which needs no copy
    return grid.iloc[kept[0] : kept[-1] + 1] if is_one_run else grid.take(kept)


def _has_row_names(rows: Any, header: list[Any], target: str) -> bool:
    """Tell whether each row's extra cell is its name, or only follows a last separator."""
    is_last_filled = rows[len(header)].ne("").any()
    may_be_names = rows[0].is_unique and not rows[0].str.fullmatch(r"([-+]?\d*[.,]\d+)?").any()
    if is_last_filled and may_be_names:
        note("The header is one cell short, so the first column has no name.")
        return True
    if not is_last_filled and (not may_be_names or as_key(header[-1]) == as_key(target)):
        return False
    raise ValueError(
        "Every row has one cell more than the header. If the first cells are row names, put a name "
        "before the header; if not, end the header with a separator, or pass --separator."
    )
