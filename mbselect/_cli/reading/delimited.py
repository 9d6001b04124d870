"""From the bytes of a text file to its cells."""

import codecs
import math
import re
from argparse import Namespace
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..._optional import require
from ..terminal import note
from . import limits
from .layout import HEAD_ROWS, Sheet, name_rows

# Unicode and Windows' code pages. Given cp1250 too, the detector takes Western accents for Czech.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]
_MOST_CHAOS = 0.2  # the detector's own default
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also stand inside numbers
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_PADDING = " \t\xa0\u200b\u3000\ufeff"
_HEAD_BYTES = 2**20


def to_utf8(content: bytes, encoding: str | None) -> bytes:
    """Return a file's text in UTF-8, with its lines ended by line feeds."""
    if encoding is None:
        detector = require("charset_normalizer", "cli")
        # A byte-order mark or valid UTF-8 is hardly ever chance, however odd the text looks.
        matches = detector.from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
        sure = [match for match in matches if match.bom or "utf_8" in match.could_be_from_charset]
        best = next(iter(sure or [match for match in matches if match.chaos < _MOST_CHAOS]), None)
        if best is None:
            raise ValueError(
                "The file is not text in a usual encoding. Pass --encoding, or save it as CSV in "
                "UTF-8, Parquet or xlsx."
            )
        if not best.encoding.startswith(("ascii", "utf")):
            note(f"The file was read as {best.encoding}. If names look wrong, pass --encoding.")
        content = content if best.encoding in ("ascii", "utf_8") else str(best).encode()
    else:
        try:
            content = content.decode(encoding).encode()
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
        except UnicodeError:
            raise ValueError(
                f"The file is not text in {encoding}. Pass another --encoding."
            ) from None
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").rstrip(b"\x1a")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_delimited(content: bytes, flags: Namespace) -> Sheet:
    """Split text into cells. A row's number is that of its first line."""
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    if declared := re.match(r'"?sep=(.)"?(?=\n)', head, re.IGNORECASE):
        content = content.removeprefix(declared[0].encode())
    lines = (
        re.sub(rf"(?<![^{_SEPARATORS} \n]){_QUOTED}", '""', head).strip().split("\n")[:HEAD_ROWS]
    )
    separator = flags.separator or (declared[1] if declared else _guess_separator(lines))
    width = _usual_width(
        [" ".join(line.split()) for line in lines] if separator == " " else lines, separator
    )[0]
    cut = separator if separator.isascii() else "\x1f"  # Arrow splits at a single byte
    content = content if cut == separator else content.replace(separator.encode(), cut.encode())
    if len(content) > limits.MOST_CELLS:
        n_cuts = content.count(cut.encode()) if cut != " " else (width - 1) * content.count(b"\n")
        limits.check_size(n_cells=n_cuts + content.count(b"\n"))
    has_quotes = b'"' in content
    if cut == " " or (has_quotes and re.search(f'{re.escape(cut)} +"'.encode(), content)):
        # To Arrow, a quotation must start its cell, and each space of a run is a separator.
        start = rf'(?<![^{re.escape(cut)}\n])(?=[ "]) *({_QUOTED})?'
        content = re.sub(start.encode(), rb"\1", content)
        content = content.replace(b" \n", b"\n") if cut == " " else content
    if has_quotes or not content.endswith(b"\n"):
        content += b"\n\n"  # only an open quotation takes in the empty line at the end
    cells = _split(content, cut, width)
    has_tall_rows = has_quotes and len(cells) < content.count(b"\n")
    cells.index = _first_lines(cells, cut, width) if has_tall_rows else cells.index + 1
    spaces = (space.encode()[:1] for space in _PADDING.replace(cut, ""))
    if has_tall_rows or any(space in content for space in spaces):
        cells = cells.apply(lambda column: column.str.strip(f"{_PADDING}\n"))
    return Sheet(cells, separator)


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """Return the number of cells that most lines have, other than one, and how many have it."""
    widths = Counter(line.count(separator) + 1 for line in lines if separator in line)
    return widths.most_common(1)[0] if widths else (1, 0)


def _guess_separator(lines: list[str]) -> str:
    best = max(_SEPARATORS, key=lambda separator: _usual_width(lines, separator)[1])
    return best if _usual_width(lines, best)[1] else " "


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
