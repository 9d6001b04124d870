"""From the bytes of a text file to its cells: the encoding and the separator."""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from ..._optional import require
from . import limits
from .cells import clean
from .hints import Hints
from .layout import Content, Grid, name_rows

_MARKS = {  # UTF-32 comes first, since its mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WINDOWS = ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also stand inside numbers
_END = "\u200b" * 3  # a last line that is blank once tidied; only an open quotation takes it in
_SAMPLE_ROWS = 200
_SAMPLE_BYTES = 100_000


def read_delimited(content: bytes, hints: Hints) -> Content:
    """Split a text file into rows of cells."""
    text = _decode(content, hints.encoding).lstrip("\ufeff").replace("\0", "").rstrip("\x1a")
    lines, skipped = io.StringIO(f"{text}\n{_END}", newline=None), set(hints.skip_row)
    declared = re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE)
    if declared:
        skipped.add(1)
    limit = csv.field_size_limit(limits.MOST_BYTES)
    try:
        separator = hints.separator or (declared[1] if declared else _guess_separator(lines))
        limits.check_size(n_cells=text.count(separator) if separator != " " else 0)
        return Content({"": _split(lines, separator, skipped)}, separator=separator)
    finally:
        csv.field_size_limit(limit)


def _split(lines: io.StringIO, separator: str, skipped: set[int]) -> Grid:
    tidy = lru_cache(2**16)(clean)  # equal cells then share their memory too
    reader, grid, start, n_cells, width = _reader(lines, separator), {}, 1, 0, 0
    doubtful = []
    for row in reader:
        if start not in skipped:
            grid[start] = list(map(tidy, row))
        n_cells, width = n_cells + len(row), max(width, len(row))
        limits.check_size(n_cells=n_cells)
        if reader.line_num > start and _may_hide_rows(row, separator, width, start):
            doubtful.append(start)
        start = reader.line_num + 1
    if doubtful:
        warnings.warn(
            f"In {name_rows(doubtful)}, a quoted cell has several lines with separators. "
            "If those lines are rows, mend the quotation marks.",
            stacklevel=1,
        )
    return grid


def _may_hide_rows(row: list[str], separator: str, width: int, start: int) -> bool:
    """Look at a row of several lines, since a stray quotation mark swallows the rows after it."""
    if row[-1].endswith(_END):
        raise ValueError(f"Row {start} opens a quotation that never closes. Mend that row.")
    return any("\n" in cell and cell.count(separator) >= width - 1 for cell in row)


def _reader(lines: io.StringIO, separator: str) -> Any:
    lines.seek(0)
    rows = map(str.strip, lines) if separator == " " else lines
    return csv.reader(rows, delimiter=separator, skipinitialspace=True)


def _guess_separator(lines: io.StringIO) -> str:
    """Choose the separator that cuts most rows into the same number of cells."""
    agreement = {}
    for separator in _SEPARATORS:
        widths = [len(row) for row in islice(_reader(lines, separator), _SAMPLE_ROWS) if row]
        counts = Counter(width for width in widths if width > 1)
        agreement[separator] = max(counts.values(), default=0)
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] else " "


def _decode(content: bytes, encoding: str | None) -> str:
    encoding = encoding or _guess_encoding(content)
    try:
        return content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise ValueError(f"The file is not text in {encoding}. Pass another --encoding.") from None


def _guess_encoding(content: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    start = content[:_SAMPLE_BYTES]
    if (zeros := start.count(0)) > len(start) / 4:
        return "utf-16-le" if start[1::2].count(0) > zeros / 2 else "utf-16-be"
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > len(start) / 100:
        raise ValueError("The file is not text. Save it as CSV, TSV, Parquet or xlsx.")
    with suppress(UnicodeError):
        content.decode()
        return "utf-8"
    encoding = _guess_code_page(content)
    warnings.warn(
        f"The file is not UTF-8, and was read as {encoding}. If names look wrong, pass --encoding.",
        stacklevel=1,
    )
    return encoding


def _guess_code_page(content: bytes) -> str:
    lines = (line for line in content.splitlines() if not line.isascii())
    sample = b"\n".join(islice(lines, _SAMPLE_ROWS))
    # Accents stand one or two at a time, and detectors guess badly among the Latin code pages.
    if not re.search(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]", sample):
        return "cp1252"
    words = b" ".join(re.findall(rb"[\x40-\x7e]*[\x80-\xff][\x40-\xff]*", sample))
    best = require("charset_normalizer", "cli").from_bytes(words, cp_isolation=_WINDOWS).best()
    if best is None:
        raise ValueError("The file's encoding cannot be told. Pass --encoding, such as cp1251.")
    return str(best.encoding)
