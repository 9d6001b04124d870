"""From the text of a file to its cells."""

import re
from argparse import Namespace
from collections import defaultdict
from typing import Any

import numpy as np

from ..._runtime.optional import require
from ..terminal import note
from . import dialect, limits
from .layout import Sheet, name_rows

_PADDING = " \t\xa0\u200b\u3000\ufeff"


def read_delimited(content: bytes, flags: Namespace) -> Sheet:
    """Split text into cells. A row's number is that of its first line."""
    first = content[:16].decode(errors="ignore")
    if declared := re.match(r'"?sep=(.)"?(?=\n)', first, re.IGNORECASE):
        content = content.removeprefix(declared[0].encode())
    separator = flags.separator or (declared[1] if declared else None)
    content = dialect.with_quotes_doubled(content, separator)
    lines = dialect.first_lines(content)
    separator = separator or dialect.guess_separator(lines)
    if is_aligned := separator == " " and dialect.is_aligned(lines):
        lines = [" ".join(line.split()) for line in lines]
    width = dialect.usual_width(lines, separator)[0]
    cut = separator if separator.isascii() else "\x1f"  # Arrow splits at a single byte
    content = content if cut == separator else content.replace(separator.encode(), cut.encode())
    if len(content) > limits.MOST_CELLS:
        n_cuts = content.count(cut.encode()) if cut != " " else (width - 1) * content.count(b"\n")
        limits.check_size(n_cells=n_cuts + content.count(b"\n"))
    has_quotes = b'"' in content
    if is_aligned or (
        has_quotes and cut != " " and re.search(f'{re.escape(cut)} +"'.encode(), content)
    ):
        # To Arrow, a quotation must start its cell, and each space of a run is a separator.
        start = rf'(?<![^{re.escape(cut)}\n])(?=[ "]) *({dialect.QUOTED})?'
        content = re.sub(start.encode(), rb"\1", content)
        content = content.replace(b" \n", b"\n") if is_aligned else content
    if has_quotes or not content.endswith(b"\n"):
        content += b"\n\n"  # only an open quotation takes in the empty line at the end
    cells = _split(content, cut, width)
    has_tall_rows = has_quotes and len(cells) < content.count(b"\n")
    cells.index = _first_lines(cells, cut, width) if has_tall_rows else cells.index + 1
    written, spaces = cells, (space.encode()[:1] for space in _PADDING.replace(cut, ""))
    if has_tall_rows or any(space in content for space in spaces):
        cells = cells.apply(lambda column: column.str.strip(f"{_PADDING}\n"))
    return Sheet(cells, written, separator, has_row_names=dialect.shows_row_names(lines, separator))


def _split(content: bytes, separator: str, width: int) -> Any:
    """Return every row, numbered from 0, with nulls past the end of a short one."""
    pandas, arrow, csv = (require(name, "cli") for name in ("pandas", "pyarrow", "pyarrow.csv"))
    others: dict[int, dict[int, str]] = defaultdict(dict)  # rows of other widths, by width

    def put_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    def read(handler: Any) -> Any:
        names = list(map(str, range(width)))
        block = int(np.clip(2**12 * width, 2**22, 2**30))  # bytes; each must hold many whole rows
        return csv.read_csv(
            arrow.BufferReader(content),
            csv.ReadOptions(column_names=names, use_threads=not handler, block_size=block),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, arrow.string()), check_utf8=False),
        )

    try:
        table = read(None)
    except arrow.ArrowInvalid:  # rows differ in width, and Arrow numbers them only on one thread
        try:
            table = read(put_aside)
        except arrow.ArrowInvalid as error:
            raise ValueError(f"The file cannot be split ({error}). Mend its quotes.") from None
    cells = table.to_pandas(types_mapper=pandas.ArrowDtype).set_axis(range(width), axis=1)
    if not others:
        return cells
    numbers = [number for rows in others.values() for number in rows]
    limits.check_size(n_cells=(len(cells) + len(numbers)) * max(others))
    parts = [cells.set_axis(np.delete(np.arange(len(cells) + len(numbers)), numbers))]
    for other, rows in others.items():
        joined = "".join(f"{row}\n" for row in rows.values()).encode()
        parts.append(_split(joined, separator, other).set_axis(list(rows)))
    return pandas.concat(parts).sort_index()


def _first_lines(cells: Any, separator: str, width: int) -> Any:
    """Find each row's line, and look at rows of several: a stray quotation mark swallows rows."""
    n_lines, doubtful = np.ones(len(cells), int), set()
    for _, column in cells.items():
        tall = column[column.str.contains("\n", regex=False, na=False)]
        n_lines[tall.index] += tall.str.count("\n").to_numpy(int)
        doubtful |= set(tall.index[tall.str.count(re.escape(separator)) >= width - 1])
    firsts = 1 + np.cumsum(n_lines) - n_lines
    if n_lines[-1] > 1:
        raise ValueError(f"Row {firsts[-1]} opens a quotation that never closes. Mend that row.")
    if doubtful:
        note(
            f"In {name_rows(firsts[sorted(doubtful)])}, a quoted cell has several lines with "
            "separators. If those lines are rows, mend the quotation marks."
        )
    return firsts
