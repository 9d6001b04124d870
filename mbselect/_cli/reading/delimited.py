"""From a text file's bytes to its cells. The separator is the one that sets the target apart."""

import codecs
import csv
import io
import re
from argparse import Namespace
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np

from ..._runtime.optional import require
from ..terminal import note
from . import limits
from .layout import HEAD_ROWS, Sheet, as_key, find_header, name_rows

# Given more code pages, the detector takes a few Western accents for Czech or Korean.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = "\t;|, "  # a tie goes to the earlier, since commas also stand inside numbers
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_PADDING = "\0 \t\xa0\u200b\u3000\ufeff\n"


def to_utf8(content: bytes, encoding: str | None) -> bytes:
    """Return a file's text in UTF-8, with its lines ended by line feeds."""
    if encoding is None:
        detect = require("charset_normalizer", "cli").from_bytes
        # In a table, "charset=..." is a value, not a declaration.
        best = detect(content, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        if best is None:
            raise ValueError(
                "The file is not text in Unicode or cp1252. Pass --encoding, or save it as CSV, "
                "gzip, Parquet or xlsx."
            )
        if (encoding := best.encoding) not in ("ascii", "utf_8") and not best.bom:
            note(f"The file was read as {encoding}. If names look wrong, pass --encoding.")
    try:
        content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a")
    except (LookupError, UnicodeError) as error:
        raise ValueError(
            f"The file is not {encoding} ({error}). Pass another --encoding."
        ) from None
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_delimited(content: bytes, flags: Namespace) -> Sheet:
    """Split the rows below the header into cells. A row's number is that of its first line."""
    lines = _first_lines(content)
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):
        lines[0] = ""
    separators = flags.separator or (declared[1] if declared else _SEPARATORS)
    heads = {separator: _split_head(lines, separator) for separator in separators}

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows, target = heads[separator].values(), as_key(flags.target)
        naming = next((row for row in rows if len(row) > 1 and target in map(as_key, row)), [])
        width = len(naming) or max(map(len, rows), default=0)
        return bool(naming), separator != " " and width > 1, width

    if not (separator := max(separators, key=merit)).isascii():
        raise ValueError(f"The separator {separator!r} is not in ASCII. Replace it in the file.")
    start = find_header(heads[separator], flags)
    header = heads[separator][start]
    n_above = start + "".join(header).count("\n")
    body = b"".join(content.split(b"\n", n_above)[n_above:])
    if _is_padded(lines[start - 1 :], separator):
        # To Arrow, a quotation must start its cell, and each space of a run is a separator.
        padding = rf'(?<![^{re.escape(separator)}\n])(?=[ "]) *({_QUOTED})?'
        body = re.sub(padding.encode(), rb"\1", body).replace(b" \n", b"\n")
    widths = Counter(map(len, _split_head(_first_lines(body), separator, False).values()))
    width = len(header) + (widths[len(header) + 1] > 0 == widths[len(header)])  # as R writes
    cells = written = _split(body, separator, width, n_above, flags.skip_row)
    if any(
        mark.encode()[:1] in body for mark in _PADDING.replace(separator, "").replace("\n", '"')
    ):
        cells = written.apply(lambda column: column.str.strip(_PADDING))
    return Sheet(cells, written, header, separator)


def _first_lines(content: bytes) -> list[str]:
    return [
        line.decode().removesuffix("\n") for line in islice(io.BytesIO(content), HEAD_ROWS)
    ] or [""]


def _is_padded(lines: list[str], separator: str) -> bool:
    """Tell whether spaces line cells up, as opposed to standing each between two of them."""
    if separator != " ":
        return any(f'{separator} "' in line for line in lines)
    header, *rows = filter(None, _split_head(lines, " ", False).values())
    is_even = len(set(map(len, rows))) == 1 and 0 <= len(rows[0]) - len(header) <= 1
    return not (is_even and all(header) and all(map(any, list(zip(*rows, strict=True))[:-1])))


def _split_head(lines: list[str], separator: str, strips: bool = True) -> dict[int, list[str]]:
    """Return the first rows, by their numbers."""
    stripped = (line.strip(" " * strips) + "\n" for line in lines)
    reader, rows, number = csv.reader(stripped, delimiter=separator, skipinitialspace=strips), {}, 1
    try:
        for row in reader:
            rows[number], number = row, reader.line_num + 1
    except csv.Error:  # a cell is too long, as a whole line is under the wrong separator
        pass
    return rows


def _split(body: bytes, separator: str, width: int, n_above: int, skipped: list[int]) -> Any:
    """Return the rows that have so many cells, and refuse any other that may hold data."""
    pandas, arrow, reader = (require(name, "cli") for name in ("pandas", "pyarrow", "pyarrow.csv"))
    cut, has_quotes, n_breaks = re.escape(separator), b'"' in body, body.count(b"\n")
    limits.check_size(n_cells=width * n_breaks)
    if has_quotes and re.search(rf'\\"[^"{cut}\n]'.encode(), body):
        raise ValueError(
            r'The file has \" for a quotation mark. Save it with "", as write.csv does.'
        )
    names, others = list(map(str, range(width))), list[Any]()

    def put_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    parsing = reader.ParseOptions(
        delimiter=separator,
        newlines_in_values=has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=put_aside,
    )
    typing = reader.ConvertOptions(column_types=dict.fromkeys(names, arrow.string()))
    body += b"\n\n"  # only an open quotation takes in the last line
    for use_threads in (True, False):  # Arrow numbers the rows that it puts aside on one thread
        others.clear()
        options = reader.ReadOptions(use_threads=use_threads, block_size=2**23, column_names=names)
        table = reader.read_csv(arrow.BufferReader(body), options, parsing, typing)
        if not others:
            break
    cells = table.to_pandas(types_mapper=pandas.ArrowDtype).set_axis(range(width), axis=1)
    n_lines, places = np.ones(len(cells) + len(others), int), [row.number - 1 for row in others]
    cells.index, doubtful = np.delete(np.arange(len(n_lines)), places), []
    n_lines[places] += np.array([row.text.count("\n") for row in others], int)
    for _, column in cells.items() if len(n_lines) < n_breaks + 2 else ():
        tall = column[column.str.contains("\n", regex=False)]
        n_lines[tall.index] += tall.str.count("\n").to_numpy(int)
        doubtful += tall.index[tall.str.count(cut) >= width - 1].tolist()
    numbers = n_above + 1 + n_lines.cumsum() - n_lines
    if n_lines[-1] > 1:
        raise ValueError(f"Row {numbers[-1]} opens a quotation that never closes. Mend that row.")
    if doubtful:
        note(
            f"In {name_rows(numbers[sorted(doubtful)])}, a quoted cell has several lines with "
            "separators. If those lines are rows, mend the quotation marks."
        )
    _report_others(dict(zip(numbers[places].tolist(), others, strict=True)), separator, skipped)
    return cells.set_axis(numbers[cells.index])


def _report_others(rows: dict[int, Any], separator: str, skipped: list[int]) -> None:
    filled = [
        at for at, row in rows.items() if row.text.strip(_PADDING + separator) and at not in skipped
    ]
    for number in filled:
        if (row := rows[number]).actual_columns > 1:
            raise ValueError(
                f"Row {number} has {row.actual_columns} cells, but the header has "
                f"{row.expected_columns}. Mend it, or pass --separator or --skip-row {number}."
            )
    if filled:
        note(f"Left out {name_rows(filled)}, with a single cell.")
